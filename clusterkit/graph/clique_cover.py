"""Overlapping clusters as maximal cliques, and their percolation (Palla and others, 2005)."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.cliques import find_cliques
from clusterkit.graph.covers import Cover
from clusterkit.graph.reading import read_graph
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.proximity import adjacency, near_pairs
from clusterkit.kernels.types import Data, MetricLike


class CliqueCover(Cover):
    """The largest sets in which every two are joined. Each lies within one of any looser threshold, Ozawa-style.

    Parameters
    ----------
    threshold : float, optional
        The least strength of an edge or, given a `metric`, the greatest distance.
    overlap : int, optional
        Unite the cliques that share this many vertices, and drop those that have no more.
    max_cliques : int
        More are an error; one of over 100 vertices counts as several. A graph can have 3^(n/3).
    metric : optional
        None takes an adjacency matrix or a NetworkX graph. Any other takes rows, as in `DBSCAN`.
    metric_params, n_jobs, verbose
        As in `DBSCAN`.

    Attributes
    ----------
    clusters_ : list of ndarray
        An isolated vertex is one.
    labels_ : ndarray of shape (n_samples,)
        The largest cluster that holds each; -1 if none does.
    """

    def __init__(
        self,
        threshold: float | None = None,
        *,
        overlap: int | None = None,
        max_cliques: int = 1_000_000,
        metric: MetricLike | None = None,
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.threshold = threshold
        self.overlap = overlap
        self.max_cliques = max_cliques
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cover a graph, or rows."""
        with self._fitting() as run:
            self._forget_fit()
            overlap = None if self.overlap is None else check_integer(self.overlap, "overlap")
            if self.metric is None:
                matrix = read_graph(X, run).matrix
                if self.threshold is not None:
                    matrix = matrix >= check_real(self.threshold, "threshold", positive=True)
            else:
                corpus = self._read_training(X, run)
                edges = near_pairs(corpus, "radius", 0, check_real(self.threshold, "threshold", finite=False), run)[0]
                matrix = adjacency(edges, np.ones(len(edges)), len(corpus))
                self._corpus = corpus.own()
            vertices, starts = find_cliques(matrix, self.max_cliques, "max_cliques", "tighten threshold", run)
            n, sizes = matrix.shape[0], np.diff(starts)
            if overlap is not None:
                vertices, sizes = vertices[(sizes > overlap).repeat(sizes)], sizes[sizes > overlap]
                groups = native.percolate(vertices, np.r_[0, sizes.cumsum()], n, overlap, run)
                groups, vertices = np.divmod(np.unique(groups.repeat(sizes).astype(np.int64) * n + vertices), n)
                sizes = np.bincount(groups)
            self._keep(vertices, sizes, n)
        return self
