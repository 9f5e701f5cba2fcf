"""Outliers as rows with few or far neighbours (Knorr and Ng, 1998; Ramaswamy, Rastogi and Shim, 2000)."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceEstimator
from clusterkit.kernels.corpus import Search
from clusterkit.kernels.neighbors import find_nearest
from clusterkit.kernels.parameters import check_choice, check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, MetricLike
from clusterkit.outliers.detector import Detector, as_labels, count_or_share


class DistanceOutliers(Detector, DistanceEstimator):
    """Flag the rows whose neighbours are farthest or, given a `radius`, those that have few within it.

    A fit stops looking around a row as soon as it cannot be an outlier. A new row at distance 0 from a fitted one
    scores as that one does.

    Parameters
    ----------
    n_outliers : int or float
        How many rows to flag, or what share. A row that scores 0 is never one. Ties go to the lowest rows, though
        `predict` flags all that tie.
    n_neighbors : int
        Other rows; all of them if there are fewer.
    aggregate : {"last", "mean"}
        The score is the distance to the last of them, or the mean distance.
    radius, fraction : float
        With a radius, a row is a DB(p, D) outlier if at least this fraction of all rows lie beyond it. The score is
        that fraction, and the three parameters above have no effect.
    metric, metric_params, n_jobs, verbose
        As in `DBSCAN`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 for an outlier, and else 1.
    outlier_indices_ : ndarray
        The most unusual first; in order of row, given a radius.
    outlier_scores_ : ndarray of shape (n_samples,)
        Exact for every row. That takes the full search, which is made when they are first read.
    threshold_ : float
    """

    def __init__(
        self,
        n_outliers: int | float = 0.01,
        *,
        n_neighbors: int = 5,
        aggregate: str = "last",
        radius: float | None = None,
        fraction: float = 0.99,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_outliers = n_outliers
        self.n_neighbors = n_neighbors
        self.aggregate = aggregate
        self.radius = radius
        self.fraction = fraction
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    _own_scores: Doubles | None

    def fit(self, X: Data, y: None = None) -> Self:
        """Fit rows of any kind."""
        with self._fitting() as run:
            corpus = self._read_training(X, run)
            n = len(corpus)
            self._radius = None if self.radius is None else check_real(self.radius, "radius")
            if self._radius is None:
                self._k = min(check_integer(self.n_neighbors, "n_neighbors"), n - 1)
                self._mean = check_choice(self.aggregate, "aggregate", ("last", "mean")) == "mean"
                count = count_or_share(self.n_outliers, "n_outliers", n)
                index = corpus.index(run)
                rows, scores = (
                    native.most_isolated(index, self._k, self._mean, count, run)
                    if n > 1
                    else (np.zeros(1, int), np.zeros(1))
                )
                self.outlier_indices_ = rows[scores > 0]
                self.threshold_ = float(np.nextafter(scores[scores > 0][-1], 0)) if scores[0] > 0 else 0.0
            else:
                beyond = math.ceil(check_real(self.fraction, "fraction", positive=True, most=1) * n * (1 - 1e-12))
                self.outlier_indices_ = np.flatnonzero(
                    native.mark_isolated(corpus.index(run), self._radius, n - beyond + 1, run)
                )
                self.threshold_ = (beyond - 0.5) / n
            outlying = np.zeros(n, bool)
            outlying[self.outlier_indices_] = True
            self.labels_, self._corpus = as_labels(outlying), corpus.own()
            # Precomputed distances are not kept, so their scores cannot wait.
            self._own_scores = self._measure(corpus.search(None, run), run) if self.metric == "precomputed" else None
        return self

    @property
    def outlier_scores_(self) -> Doubles:
        self._check_fitted("labels_")
        if self._own_scores is None:
            with running(self.n_jobs) as run:
                self._own_scores = self._measure(self._corpus.search(None, run), run)
        return self._own_scores

    def _scores(self, X: Data) -> Doubles:
        with running(self.n_jobs) as run:
            return self._measure(self._corpus.search(self._read_new(X, run), run), run)

    def _measure(self, search: Search, run: native.Run) -> Doubles:
        n = len(self._corpus)
        if self._radius is not None:
            return (n - native.count_within(search.tree, search.queries, self._radius, 1, run)) / n
        plan = search.plan._replace(result=search.plan.working)
        distances = find_nearest(search._replace(plan=plan), self._k + 1, run)[0]
        if self._k == 0:
            return distances[:, 0].astype(np.float64)
        others = np.where(distances[:, :1] == 0, distances[:, 1:], distances[:, :-1])
        # Summed in order, as the fit does.
        return (
            others.cumsum(axis=1, dtype=np.float64)[:, -1] / self._k if self._mean else others[:, -1].astype(np.float64)
        )
