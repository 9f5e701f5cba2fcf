"""Outliers as the tails of a normal distribution."""

import math
import warnings
from typing import Self

import numpy as np
from scipy.special import chdtr, chdtri, fdtri, ndtr, ndtri, stdtrit

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import counted
from clusterkit.base.components import Components, Order, Sample, whitening_factors
from clusterkit.base.coordinates import Coordinates
from clusterkit.kernels.inputs import as_rows
from clusterkit.kernels.parameters import check_choice, check_flag, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles
from clusterkit.outliers.detector import Detector, as_labels


class StatisticalOutliers(Detector):
    """Flag the rows that a normal distribution would hardly produce.

    Parameters
    ----------
    method : {"zscore", "grubbs", "mahalanobis"}
        A row's greatest z-score over the columns; Grubbs's test on each column, repeated until it passes; or the
        Mahalanobis distance, which also sees rows that break a correlation.
    robust : bool
        Keep outliers from masking each other. Z-scores then use the median and the median absolute deviation. Grubbs's
        test looks past up to a fifth of the rows (Rosner, 1983). Mahalanobis distances start from the most compact
        three quarters (Rousseeuw and Van Driessen, 1999), and need twice as many rows as columns.
    threshold : float, optional
        The greatest z-score of an inlier. By default 3 for one column, and so much more for several that a normal
        row is as rarely flagged.
    alpha : float, optional
        The level of the other two: by default 0.05 for each column under Grubbs, and 0.025 for each row under
        Mahalanobis.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    outlier_scores_ : ndarray of shape (n_samples,)
        In standard deviations. A column that is constant counts for nothing.
    threshold_ : float
    labels_ : ndarray of shape (n_samples,)
        -1 for an outlier, and else 1.
    location_, scale_ : ndarray of shape (n_features,)
    covariance_ : ndarray of shape (n_features, n_features)
        For "mahalanobis".
    """

    def __init__(
        self,
        method: str = "zscore",
        *,
        robust: bool = True,
        threshold: float | None = None,
        alpha: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.robust = robust
        self.threshold = threshold
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Fit dense rows."""
        with self._fitting() as run:
            self._forget_fit()
            method, robust = (
                check_choice(self.method, "method", ("zscore", "grubbs", "mahalanobis")),
                check_flag(self.robust, "robust"),
            )
            alpha = (
                (0.05 if method == "grubbs" else 0.025)
                if self.alpha is None
                else check_real(self.alpha, "alpha", positive=True, most=0.5)
            )
            data = Coordinates(as_rows(X, "X", run), False, run.quiet())
            self._check_columns(X, data.rows.shape, remember=True)
            columns = (data.rows.values[:, f].astype(np.float64) for f in counted("columns", data.dimension, run))
            estimates = [
                _grubbs(column, alpha, robust) if method == "grubbs" else _robust(column) if robust else _plain(column)
                for column in columns
            ]
            self.location_, self.scale_, coarse = np.array(estimates).T
            if method == "mahalanobis":
                self._fit_covariance(data, alpha, robust, coarse > 0)
            elif method == "grubbs":
                self.threshold_ = _critical(data.size, alpha)
            elif self.threshold is None:
                self.threshold_ = round(-float(ndtri(ndtr(-3) / max(np.count_nonzero(self.scale_), 1))), 12)
            else:
                self.threshold_ = check_real(self.threshold, "threshold")
            self.outlier_scores_ = self._measure(data)
            self.labels_ = as_labels(self.outlier_scores_ > self.threshold_)
            if (share := (self.labels_ < 0).mean()) > 0.3:
                message = (
                    f"{share:.0%} of the rows are flagged, so they are not one normal group. Use LocalOutlierFactor."
                )
                warnings.warn(message, stacklevel=2)
        return self

    def _scores(self, X: Data) -> Doubles:
        with running(self.n_jobs) as run:
            self._check_columns(X, (rows := as_rows(X, "X", run)).shape, remember=False)
            return self._measure(Coordinates(rows, False, run))

    def _measure(self, data: Coordinates) -> Doubles:
        if hasattr(self, "covariance_"):
            return np.sqrt(self._squares(data))
        scores, units = np.empty(data.size), np.where(self.scale_ > 0, self.scale_, np.inf)[:, None]
        for first in range(0, data.size, step := max(2**16 // data.dimension, 16)):
            block = np.subtract(data.rows.values[first : first + step].T, self.location_[:, None], order="C")
            scores[first : first + step] = (np.abs(block, out=block) / units).max(axis=0)
        return scores

    def _squares(self, data: Coordinates) -> Doubles:
        varying = np.flatnonzero(self.scale_)
        pairs, factor = np.ix_(varying, varying), np.zeros(self.covariance_.shape)
        factor[pairs] = whitening_factors(self.covariance_[pairs] + np.diag(1e-9 * self.scale_[varying] ** 2))
        return Components(self.location_[None], factor[None]).assign(data)[1]

    def _fit_covariance(self, data: Coordinates, alpha: float, robust: bool, coarse: np.ndarray) -> None:
        n, d, sample, spreads = data.size, int(np.count_nonzero(self.scale_)), Sample(data, None), self.scale_**2
        if d and n <= (1 + robust) * d:
            raise ValueError(
                f"Mahalanobis distances in {d} columns need more than {(1 + robust) * d} rows; X has {n}. "
                "Use method='zscore'."
            )

        def refit(kept: np.ndarray, share: float, freedom: int) -> Doubles:
            """From the kept rows, which are taken to be the central share of a normal distribution."""
            moments = sample.moments(Order.PRODUCTS, kept.astype(np.int32) - 1, self.location_[None])
            self.location_, self.covariance_ = (
                moments.centers[0],
                moments.spreads[0] * (share / chdtr(freedom + 2, chdtri(freedom, 1 - share))),
            )
            # Where most rows agree, a part of them tells nothing of the spread.
            np.einsum("ff->f", self.covariance_)[coarse] = np.maximum(np.diag(self.covariance_), spreads)[coarse]
            return self._squares(data)

        def settle(squares: Doubles, share: float, freedom: int, by_rank: bool) -> Doubles:
            kept = np.zeros(n, bool)
            for _ in range(30):
                bar = (
                    np.partition(squares, place := math.ceil(share * n) - 1)[place]
                    if by_rank
                    else _beyond(n, freedom, 1 - share)
                )
                if np.count_nonzero(kept != (kept := squares <= bar)) <= n // 2000 or not kept.any():
                    break
                squares = refit(kept, share, freedom)
            return squares

        self.covariance_ = np.diag(spreads)
        squares = settle(self._squares(data), 0.75, d, True) if robust and d else refit(np.ones(n, bool), 1, max(d, 1))
        units = np.where(self.scale_ > 0, self.scale_, 1)
        freedom = max(int((np.linalg.eigvalsh(self.covariance_ / units / units[:, None]) > 1e-9).sum()), 1)
        if robust and d:
            settle(squares * (chdtri(freedom, 0.5) / (np.median(squares) or 1)), 0.99, freedom, False)
        self.threshold_ = float(_beyond(n, freedom, alpha) if robust else chdtri(freedom, alpha)) ** 0.5


def _beyond(n: int, d: int, alpha: float) -> float:
    """The squared distance that a share alpha of normal rows exceed, if the estimate is from n other rows."""
    return d * (n * n - 1) / (n * (n - d)) * fdtri(d, n - d, 1 - alpha) if n > d else chdtri(d, alpha)


# Each of these gives a column's location and scale, and whether most of its values are equal.


def _plain(column: Doubles) -> tuple[float, float, bool]:
    offsets = column - column[0]
    return column[0] + offsets.mean(), offsets.std(), False


def _robust(column: Doubles) -> tuple[float, float, bool]:
    gaps = np.abs(column - (median := float(np.median(column))))
    if (usual := np.median(gaps)) > 0 or not gaps.any():
        return median, usual * 1.482602218505602, False
    # The root mean square, had every gap the median size of those above 0.
    return median, np.median(gaps[gaps > 0]) * math.sqrt(np.count_nonzero(gaps) / len(gaps)), True


def _critical(n: float, alpha: float) -> float:
    """Of Grubbs's two-sided test."""
    return (n - 1) / math.sqrt(n * (1 + (n - 2) / stdtrit(n - 2, alpha / (2 * n)) ** 2)) if n > 2 else 3.0


def _grubbs(column: Doubles, alpha: float, robust: bool) -> tuple[float, float, bool]:
    """Of the values that pass, with the scale at which they score below the whole column's critical value."""
    values, n = np.sort(column), len(column)
    statistics, from_below = native.peel_extremes(values, max((n - 1) // 2, 0))
    gone, bar = 0, _critical(n - len(statistics) + 1, alpha) if len(statistics) else 0  # No step has a lower one.
    for step in np.flatnonzero(statistics > bar).tolist():
        if step > gone and not (robust and step < n // 5):
            break
        if statistics[step] > _critical(n - step, alpha):
            gone = step + 1
    low = int(from_below[gone - 1]) if gone else 0
    kept = values[low : n - gone + low]
    location, deviation, _ = _plain(kept)
    # An inlier scores at most the threshold and an outlier more, also where the rest are all equal.
    gaps = np.abs(np.r_[values[:low], values[n - gone + low :]] - location)
    reach = deviation * math.sqrt(len(kept) / max(len(kept) - 1, 1)) * _critical(len(kept), alpha)
    reach = max(reach, location - kept[0], kept[-1] - location) * (1 + 1e-12) or (gaps.min() / 2 if gone else 0)
    return location, reach / _critical(n, alpha), False
