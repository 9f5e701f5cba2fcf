"""Highly connected subgraphs (Hartuv and Shamir, 2000)."""

from typing import Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.graph.reading import Graph, GraphClusterer, read_graph
from clusterkit.kernels.parameters import check_flag
from clusterkit.kernels.types import Data, Ids


class HCS(GraphClusterer):
    """Split a graph at minimum cuts until each part of s vertices needs more than s / 2 edges cut to split it.

    Edges are counted, whatever their weights. A cluster has three or more vertices, at most two steps apart.

    Parameters
    ----------
    adopt : bool
        Afterwards, let each lone vertex join the cluster that has most of its neighbours, if that stays highly
        connected.
    n_jobs, verbose
        As in `KMeans`. It runs on one thread.

    Attributes
    ----------
    labels_ : ndarray of shape (n_vertices,)
        -1 for a lone vertex.
    """

    def __init__(
        self,
        *,
        adopt: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.adopt = adopt
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster an adjacency matrix, dense or sparse, or a NetworkX graph."""
        with self._fitting() as run:
            adopt, graph = check_flag(self.adopt, "adopt"), read_graph(X, run)
            labels = native.highly_connected(graph.arrays, run)
            self.labels_ = _adopt(graph, labels) if adopt else labels
        return self


def _adopt(graph: Graph, labels: Ids) -> Ids:
    (firsts, seconds, _), starts = graph.edges, graph.matrix.indptr
    inner_degrees = np.bincount(firsts[labels[firsts] == labels[seconds]], minlength=graph.size)
    for vertex in np.flatnonzero(labels < 0):
        around = seconds[starts[vertex] : starts[vertex + 1]]
        clusters, counts = np.unique(labels[around][labels[around] >= 0], return_counts=True)
        if counts.max(initial=0) < 2:
            continue
        members = np.flatnonzero(labels == clusters[counts.argmax()])
        degrees = np.r_[inner_degrees[members] + np.isin(members, around), counts.max()]
        if 2 * degrees.min() > len(degrees):
            inner_degrees[np.r_[members, vertex]], labels[vertex] = degrees, labels[members[0]]
    return labels
