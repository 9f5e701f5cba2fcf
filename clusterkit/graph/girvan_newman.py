"""Girvan and Newman's (2002) division by edge betweenness."""

from typing import Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import check_n_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.graph.reading import GraphClusterer, read_graph
from clusterkit.graph.scores import modularity_of
from clusterkit.kernels.types import Data


class GirvanNewman(GraphClusterer, Hierarchy):
    """Remove the edge that most shortest paths cross, again and again, so that the graph falls into communities.

    An edge's length is 1 over its weight. It takes O(E^2 V) time, so for beyond some 10,000 edges use `Leiden`.

    Parameters
    ----------
    n_clusters : int, optional
        By default, the number with the greatest modularity.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_vertices,)
    n_clusters_ : int
    modularity_ : float
    linkage_matrix_ : ndarray of shape (n_vertices - 1, 4)
        A split's height is the number of edges that were left before it.
    removed_edges_ : ndarray of shape (n_edges, 2)
        In order; the lowest pair on a tie.
    betweenness_ : ndarray of shape (n_edges,)
        Of each when it was removed.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster an adjacency matrix, dense or sparse, or a NetworkX graph."""
        with self._fitting() as run:
            graph = read_graph(X, run).rescaled()
            n, degrees = graph.size, graph.degrees
            k = None if self.n_clusters is None else check_n_clusters(self.n_clusters, n)
            (edges, self.betweenness_), splits, cuts, products = native.girvan_newman(graph.arrays, degrees, run)
            heights = len(edges) - splits[::-1].astype(np.float64)
            self.linkage_matrix_ = native.merge_along(edges[splits[::-1]], heights, n, run)
            total = degrees.sum() or 1
            gains = np.cumsum(np.r_[0, products / total**2 - cuts / total])
            self.n_clusters_ = k or n - len(splits) + int(np.argmax(gains >= gains.max() - 1e-13))
            self.removed_edges_, self.labels_ = edges, self.cut(self.n_clusters_)
            self.modularity_ = modularity_of(graph, self.labels_)
        return self
