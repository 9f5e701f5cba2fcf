"""Outliers as an exception set, after Arning, Agrawal and Raghavan (1996)."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from clusterkit.base.alternation import counted
from clusterkit.base.components import Components, Order, Sample
from clusterkit.base.coordinates import Coordinates
from clusterkit.kernels.inputs import as_rows
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles
from clusterkit.outliers.detector import Detector, as_labels, count_or_share

_STARTS, _SHORTLIST = 8, 8


class DeviationOutliers(Detector):
    """Flag the set of rows whose removal smooths the rest most: by their number times the fall in total variance.

    It is a local search from several starts, by adding, removing and swapping rows. Normal data would give up about
    30% of their rows, so the set usually reaches `max_outliers`.

    Parameters
    ----------
    max_outliers : int or float
        A number of rows, or a share of them.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 for an outlier, and else 1.
    outlier_scores_ : ndarray of shape (n_samples,)
        The distance from `location_`, the mean of the other rows.
    smoothing_factor_ : float
    threshold_ : float
        Halfway between the scores of the outliers and of the rest.
    """

    def __init__(
        self,
        max_outliers: int | float = 0.05,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_outliers = max_outliers
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Fit dense rows."""
        with self._fitting() as run:
            data = Coordinates(as_rows(X, "X", run), False, run.quiet())
            self._check_columns(X, data.rows.shape, remember=True)
            search = _Search(
                Sample(data, None), min(count_or_share(self.max_outliers, "max_outliers", data.size), data.size - 1)
            )
            rows = np.unique(np.linspace(0, data.size - 1, _STARTS).astype(int))
            starts = np.r_[search.sample.overall.centers, data.as_centers(rows)]
            results = [search.trim(starts[start]) for start in counted("searching", len(starts), run)]
            # Single moves gain little on many rows, so only the best start gets them there.
            results = sorted(results, key=search.loss)[: 1 if data.size > 1000 else None]
            outlying = min(map(search.polish, results), key=search.loss)
            self.location_ = search.rest(outlying)[0]
            self.smoothing_factor_ = max(float(data.size * search.variance - search.loss(outlying)), 0)
            self.outlier_scores_ = scores = self._measure(data)
            self.threshold_ = float(scores[~outlying].max())
            if outlying.any():
                self.threshold_ = (self.threshold_ + float(scores[outlying].min())) / 2
            self.labels_ = as_labels(outlying)
        return self

    def _scores(self, X: Data) -> Doubles:
        with running(self.n_jobs) as run:
            self._check_columns(X, (rows := as_rows(X, "X", run)).shape, remember=False)
            return self._measure(Coordinates(rows, False, run))

    def _measure(self, data: Coordinates) -> Doubles:
        return np.sqrt(Components(self.location_[None]).assign(data)[1])


class _Search:
    """The factor is greatest where the scatter of the rest, plus the whole variance for each outlier, is least."""

    def __init__(self, sample: Sample, most: int) -> None:
        self.sample, self.most, self.variance = sample, most, float(sample.overall.variances.sum())

    def rest(self, outlying: NDArray[np.bool_]) -> tuple[Doubles, float]:
        """The mean and the scatter."""
        near = self.sample.data.as_centers(np.array([outlying.argmin()]))
        moments = self.sample.moments(Order.SQUARES, -outlying.astype(np.int32), near)
        return moments.centers[0], float(moments.masses[0] * moments.variances.sum())

    def loss(self, outlying: NDArray[np.bool_]) -> float:
        return self.rest(outlying)[1] + self.variance * np.count_nonzero(outlying)

    def squares(self, center: Doubles) -> Doubles:
        return Components(center[None]).assign(self.sample.data)[1]

    def trim(self, center: Doubles) -> NDArray[np.bool_]:
        """Flag the farthest rows that are worth it, move to the mean of the rest, and repeat."""
        last = None
        for _ in range(100):
            squares, outlying = self.squares(center), np.zeros(self.sample.data.size, bool)
            farthest = _least(-squares, self.most)
            outlying[farthest[squares[farthest] > self.variance]] = True
            if last is not None and np.array_equal(outlying, last):
                break
            center, last = self.rest(outlying)[0], outlying
        return outlying

    def polish(self, outlying: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Make the best single move, by its exact gain, while there is one."""
        outlying, data = outlying.copy(), self.sample.data
        seen = set[int]()  # Rows that differ only in their last digits can make a move and its reverse both gain.
        while (state := hash(tuple(np.flatnonzero(outlying).tolist()))) not in seen:
            seen.add(state)
            center, scatter = self.rest(outlying)
            squares, inside, outside = self.squares(center), np.flatnonzero(~outlying), np.flatnonzero(outlying)
            leaving, joining = (
                inside[_least(-squares[inside], _SHORTLIST)],
                outside[_least(squares[outside], _SHORTLIST)],
            )
            m, gaps = (
                len(inside),
                (data.as_centers(leaving)[:, None].astype(np.float64) - data.as_centers(joining)) ** 2,
            )
            moves = [
                (squares[a] - squares[b] + gaps[i, j].sum() / m, [a, b])
                for i, a in enumerate(leaving)
                for j, b in enumerate(joining)
            ]
            moves += [(self.variance - squares[b] * m / (m + 1), [b]) for b in joining]
            moves += [(squares[a] * m / (m - 1) - self.variance, [a]) for a in leaving if len(outside) < self.most]
            gain, rows = max(moves, key=lambda move: move[0], default=(0, []))
            if gain <= 1e-12 * (scatter / m + self.variance):
                break
            outlying[rows] ^= True
        return outlying


def _least(values: Doubles, count: int) -> NDArray[np.integer]:
    """The places of the least values, in order of place; the first ones on a tie."""
    if count == 0 or count >= len(values):
        return np.arange(min(count, len(values)))
    bar = np.partition(values, count - 1)[count - 1]
    below = np.flatnonzero(values < bar)
    return np.sort(np.r_[below, np.flatnonzero(values == bar)[: count - len(below)]])
