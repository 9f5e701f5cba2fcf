"""The local outlier factor (Breunig, Kriegel, Ng and Sander, 2000)."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.metaestimators import available_if

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceEstimator, check_search_options
from clusterkit.kernels.neighbors import find_nearest, find_others
from clusterkit.kernels.parameters import check_choice, check_flag, check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats, Indices, MetricLike
from clusterkit.outliers.detector import Detector, as_labels


def _needs_novelty(wanted: bool) -> Any:
    def check(model: LocalOutlierFactor) -> bool:
        if bool(model.novelty) != wanted:
            raise AttributeError(f"This method needs novelty={wanted}: new rows are scored only under novelty=True.")
        return True

    return available_if(check)


class LocalOutlierFactor(Detector, DistanceEstimator):
    """Score each row by how much denser its neighbours' surroundings are than its own; a drop-in for scikit-learn's.

    Parameters
    ----------
    n_neighbors : int
    algorithm, leaf_size
        Accepted as in scikit-learn, and without effect.
    metric, p, metric_params
        As in `DBSCAN`.
    contamination : "auto" or float
        The share of outliers, at most 0.5. "auto" flags factors above 1.5.
    novelty : bool
        Offer `predict`, `decision_function` and `score_samples` for new rows, in place of `fit_predict`.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    outlier_scores_ : ndarray of shape (n_samples,)
        The factors: about 1 for an inlier. Among more repeats than `n_neighbors`, where the density would be infinite,
        it is taken as twice the greatest elsewhere.
    negative_outlier_factor_ : ndarray of shape (n_samples,)
    labels_ : ndarray of shape (n_samples,)
        -1 for an outlier, and else 1.
    threshold_, offset_ : float
        The factor above which a row is an outlier, and minus that.
    n_neighbors_, n_samples_fit_, effective_metric_, effective_metric_params_
        As in scikit-learn.
    """

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: MetricLike = "minkowski",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.contamination = contamination
        self.novelty = novelty
        self.n_jobs = n_jobs
        self.verbose = verbose

    fit_predict = _needs_novelty(False)(Detector.fit_predict)
    predict = _needs_novelty(True)(Detector.predict)
    score_samples = _needs_novelty(True)(Detector.score_samples)
    decision_function = _needs_novelty(True)(Detector.decision_function)

    def fit(self, X: Data, y: None = None) -> Self:
        """Fit rows of any kind."""
        with self._fitting() as run:
            check_search_options(self.algorithm, self.leaf_size)
            check_flag(self.novelty, "novelty")
            if isinstance(self.contamination, str):
                check_choice(self.contamination, "contamination", ("auto",))
            else:
                check_real(self.contamination, "contamination", positive=True, most=0.5)
            corpus = self._read_training(X, run, self.p)
            self.n_samples_fit_ = n = len(corpus)
            if check_integer(self.n_neighbors, "n_neighbors") > n:
                message = f"n_neighbors ({self.n_neighbors}) is greater than the total number of samples ({n}). "
                warnings.warn(message + "n_neighbors will be set to (n_samples - 1) for estimation.", stacklevel=2)
            self.n_neighbors_ = min(self.n_neighbors, n - 1)
            distances, ids = _complete(*find_others(corpus, self.n_neighbors_, run))
            self._lists = (distances, ids) if self.metric == "precomputed" else None  # The matrix is not kept.
            first = min(self.n_neighbors_, 1)  # A lone row is its own neighbour.
            self._reaches = distances[:, -1].astype(np.float64)
            spacings = native.mean_over_neighbors(ids, distances, first, self._reaches, run)
            self._floor = float(spacings.min(initial=np.inf, where=spacings > 0) / 2) if spacings.any() else 1e-20
            if spacings.any() and self._floor < 1e-300:
                raise ValueError("Some distances are so small that densities overflow float64. Rescale X.")
            self._densities = 1 / np.maximum(spacings, self._floor)
            factors = native.mean_over_neighbors(ids, None, first, self._densities, run) / self._densities
            self.outlier_scores_: Floats = factors.astype(distances.dtype, copy=False)
            self.negative_outlier_factor_ = -self.outlier_scores_
            share = self.contamination
            self.threshold_ = (
                1.5 if isinstance(share, str) else -float(np.percentile(self.negative_outlier_factor_, 100 * share))
            )
            self.labels_, self._corpus = as_labels(self.outlier_scores_ > self.threshold_), corpus.own()
            self.effective_metric_, self.effective_metric_params_ = _effective(self.metric, corpus.params)
        return self

    def kneighbors(self, X: Data = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances to the nearest fitted rows, and those rows. Without X, those of each fitted row but itself."""
        self._check_fitted("labels_")
        most = self.n_samples_fit_ if X is not None else self.n_neighbors_ if self._lists else self.n_samples_fit_ - 1
        k = check_integer(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors", 1, most)
        with running(self.n_jobs) as run:
            if X is None:
                distances, ids = (
                    part[:, 1 : k + 1].copy() for part in self._lists or _complete(*find_others(self._corpus, k, run))
                )
            else:
                distances, ids = self._neighbors(X, k, run)
        return (distances, ids) if return_distance else ids

    def kneighbors_graph(
        self, X: Data = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_matrix:
        """The same as a sparse matrix of ones, or of "distance"s."""
        ones = check_choice(mode, "mode", ("connectivity", "distance")) == "connectivity"
        distances, ids = self.kneighbors(X, n_neighbors)
        entries = np.ones(ids.size) if ones else distances.ravel(), ids.ravel(), np.arange(len(ids) + 1) * ids.shape[1]
        return csr_matrix(entries, shape=(len(ids), self.n_samples_fit_))

    def _neighbors(self, X: Data, k: int, run: native.Run) -> tuple[Floats, Indices]:
        return _complete(*find_nearest(self._corpus.search(self._read_new(X, run), run), k, run))

    def _scores(self, X: Data) -> Any:
        with running(self.n_jobs) as run:
            distances, ids = self._neighbors(X, max(self.n_neighbors_, 1), run)
            spacings = np.maximum(native.mean_over_neighbors(ids, distances, 0, self._reaches, run), self._floor)
            return (native.mean_over_neighbors(ids, None, 0, self._densities, run) * spacings).astype(distances.dtype)


def _complete(distances: Floats, ids: Indices) -> tuple[Floats, Indices]:
    if (lacking := ids[:, -1] < 0).any():
        raise ValueError(f"Row {lacking.argmax()} has fewer than n_neighbors neighbours at a finite distance.")
    if distances.dtype.kind != "f":
        distances = distances.astype(np.float64)
    return distances, ids


def _effective(metric: MetricLike, params: Mapping[str, Any]) -> tuple[MetricLike, dict[str, Any]]:
    name = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(params.get("p", 2))
    return (name, {}) if metric == "minkowski" and name and params.get("w") is None else (metric, dict(params))
