"""Clusters from each row's nearest neighbours."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.graph.covers import Cover
from clusterkit.graph.reading import read_graph
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.neighbors import find_others
from clusterkit.kernels.parameters import check_choice, check_integer
from clusterkit.kernels.spanning import span
from clusterkit.kernels.types import Data, MetricLike


class NeighborCover(Cover):
    """Make clusters in which no row is without its nearest neighbours.

    Parameters
    ----------
    n_neighbors : int
        Other rows, for "neighborhoods".
    method : {"neighborhoods", "closest_pairs", "components"}
        Each row with its nearest, as overlapping clusters, each listed once; the closest pairs joined until no row is
        alone, which is single linkage at the greatest nearest-neighbour distance; or each row joined to its nearest.
    metric : optional
        As in `DBSCAN`. None takes an adjacency matrix or a NetworkX graph, whose strongest edges are nearest.
    metric_params, n_jobs, verbose
        As in `DBSCAN`.

    Attributes
    ----------
    clusters_ : list of ndarray
    labels_ : ndarray of shape (n_samples,)
        The largest cluster that holds each row.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        method: str = "neighborhoods",
        metric: MetricLike | None = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.method = method
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cover rows of any kind, or a graph."""
        with self._fitting() as run:
            self._forget_fit()
            method = check_choice(self.method, "method", ("neighborhoods", "closest_pairs", "components"))
            if self.metric is None:
                corpus = Corpus.read(read_graph(X, run).rescaled().matrix.power(-1), "precomputed", {}, run)
            else:
                corpus = self._read_training(X, run)
                self._corpus = corpus.own()
            n, k = len(corpus), check_integer(self.n_neighbors, "n_neighbors") if method == "neighborhoods" else 1
            distances, ids = find_others(corpus, min(k, n - 1), run)
            if method == "neighborhoods":
                ids = np.sort(ids, axis=1)
                ids = ids[native.group_equal_rows(ids.astype(np.float64), run)[0]]
                self._keep(ids[ids >= 0], (ids >= 0).sum(axis=1), n)
            else:
                edges = ids[found := ids[:, -1] >= 0][:, [0, -1]]
                if method == "closest_pairs":
                    edges, lengths = span(corpus, run)
                    edges = edges[lengths <= distances[found, -1].max(initial=0)]
                labels = native.components(np.ascontiguousarray(edges), n, run)
                self._keep(np.argsort(labels, kind="stable"), np.bincount(labels), n)
        return self
