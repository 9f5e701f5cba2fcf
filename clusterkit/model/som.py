"""Self-organising maps (Kohonen, 1982)."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh
from sklearn.utils.extmath import randomized_svd

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import counted
from clusterkit.base.components import Order, Sample
from clusterkit.base.coordinates import Coordinates, read_against
from clusterkit.base.estimator import (
    Seed,
    WeightedClusterer,
    as_random_state,
    as_sample_weight,
    check_weighted_squares,
    row_weight,
)
from clusterkit.base.labels import present_rows
from clusterkit.kernels.assignment import assign
from clusterkit.kernels.inputs import as_array, as_rows
from clusterkit.kernels.neighbors import knn
from clusterkit.kernels.parameters import ParameterError, check_choice, check_integer
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.types import Data, Doubles, Floats, Ids
from clusterkit.model.decay import check_decay, during

_ADJACENT = 1.01  # Neighbours on either kind of map are 1 apart.
_LONGEST_SIDE = 4096


class SOM(WeightedClusterer):
    """Fit a grid of units to the rows so that neighbours on the grid are near each other in the data.

    A row draws its nearest unit, and others by exp(-g^2 / 2 sigma^2), where g is their distance from it on the grid.

    Parameters
    ----------
    shape : (int, int)
        The grid's rows and columns, each at most 4,096. Unit (r, c) has the label ``r * shape[1] + c``.
    topology : {"rectangular", "hexagonal"}
    algorithm : {"batch", "online"}
        Set each unit to a weighted mean once a pass, on all threads; or move the units for each row in turn.
    max_iter : int
        Passes over the rows.
    sigma : float or (float, float), optional
        Its first and last values; by default half the longer side, and 0.5.
    learning_rate : float or (float, float)
        The share of the way that a winner moves, if online.
    init : {"pca", "random"} or array
        A sheet along the two principal axes, random rows, or the units themselves.
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_units, n_features)
    positions_ : ndarray of shape (n_units, 2)
        On the map, across and down. Odd rows of a hexagonal map lie half a step to the right.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest unit. Some units may have none.
    u_matrix_ : ndarray of `shape`
        Each unit's mean distance to its neighbours. Ridges part clusters.
    quantization_error_ : float
        That of the fitted rows.
    n_iter_ : int
    """

    def __init__(
        self,
        shape: tuple[int, int] = (10, 10),
        *,
        topology: str = "rectangular",
        algorithm: str = "batch",
        max_iter: int = 20,
        sigma: float | tuple[float, float] | None = None,
        learning_rate: float | tuple[float, float] = (0.5, 0.01),
        init: str | ArrayLike = "pca",
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.algorithm = algorithm
        self.max_iter = max_iter
        self.sigma = sigma
        self.learning_rate = learning_rate
        self.init = init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit dense rows. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            online = check_choice(self.algorithm, "algorithm", ("batch", "online")) == "online"
            random, epochs = as_random_state(self.random_state), check_integer(self.max_iter, "max_iter")
            data, weights = self._begin(X, sample_weight, random, run)
            rate, sigma = self._schedules()
            for epoch in counted("learning", epochs, run):
                if online:
                    rows = random.permutation(present_rows(data.size, weights))
                    self._pull(data, weights, rows, during(rate, epoch, epochs), during(sigma, epoch, epochs))
                else:
                    self._smooth(data, weights, during(sigma, epoch, epochs - 1)[0] if epochs > 1 else sigma[1])
            self._finish(data, weights, epochs)
        return self

    def partial_fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """One online pass over more rows, at the last rate and sigma. The first rows get a whole `fit`."""
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, sample_weight=sample_weight)
        with self._fitting() as run:
            self._check_unchanged("shape", self._shape)
            data = read_against(self, X, "cluster_centers_", run, read=as_rows)[0]
            weights, ((_, rate), (_, sigma)) = as_sample_weight(sample_weight, data.size), self._schedules()
            self._pull(data, weights, present_rows(data.size, weights), (rate, rate), (sigma, sigma))
            self._finish(data, weights, self.n_iter_ + 1)
        return self

    def predict(self, X: Data) -> Ids:
        """The nearest unit to each row. ``positions_[labels]`` puts the rows on the map."""
        with running(self.n_jobs) as run:
            data, units = read_against(self, X, "cluster_centers_", run, read=as_rows)
            return data.labels(units)

    def quantization_error(self, X: Data) -> float:
        """The mean distance from a row to its nearest unit."""
        return float(assign(*self._meet(X), n_jobs=self.n_jobs)[1].mean(dtype=np.float64))

    def topographic_error(self, X: Data) -> float:
        """The share of the rows whose two nearest units are not neighbours. On a rectangular map, a unit has 8."""
        rows, units = self._meet(X)
        nearest = self.positions_[knn(units, rows, min(2, len(units)), n_jobs=self.n_jobs)[1]]
        return float((np.abs(nearest[:, 0] - nearest[:, -1]).max(axis=1) > _ADJACENT).mean())

    def _meet(self, X: Data) -> tuple[Floats, Floats]:
        with running(self.n_jobs) as run:
            data, units = read_against(self, X, "cluster_centers_", run, read=as_rows)
        return data.rows.values, units

    def _schedules(self) -> tuple[tuple[float, float], tuple[float, float]]:
        sigma = (max(*self._shape, 1) / 2, 0.5) if self.sigma is None else self.sigma
        first, last = check_decay(sigma, "sigma", 1e100)
        return check_decay(self.learning_rate, "learning_rate", 1), (max(first, 1e-3), max(last, 1e-3))

    def _begin(
        self, X: Data, sample_weight: ArrayLike | None, random: np.random.RandomState, run: native.Run
    ) -> tuple[Coordinates, Doubles | None]:
        if np.shape(self.shape) != (2,):
            raise ParameterError(f"shape must be the grid's numbers of rows and columns; got {self.shape!r}.")
        height, width = self._shape = tuple(check_integer(side, "shape", 1, _LONGEST_SIDE) for side in self.shape)
        hexagonal = check_choice(self.topology, "topology", ("rectangular", "hexagonal")) == "hexagonal"
        rows = as_rows(X, "X", run)
        self._check_columns(X, rows.shape, remember=True)
        (n, d), k = rows.shape, height * width
        check_memory(80 * k * (d + 4), f"A map of {k:,} units of {d:,} columns", "Use a smaller shape.")
        down, across = np.divmod(np.arange(k), width)
        self.positions_ = (
            np.c_[across + down % 2 / 2, down * math.sqrt(0.75)] if hexagonal else np.c_[across, down] * 1.0
        )
        weights, given = as_sample_weight(sample_weight, n), None
        if not isinstance(self.init, str):
            array = as_array(self.init, "init")
            given = as_rows(array.reshape(k, d) if array.shape == (height, width, d) else array, "init", run)
            if given.shape != (k, d):
                raise ValueError(
                    f"init must have a row of {d} values for each of the {k} units; got shape {array.shape}."
                )
        check_weighted_squares(weights, rows.magnitude, d)
        data = Coordinates(rows, False, run, given)
        if given is not None:
            self.cluster_centers_ = given.values.astype(np.float64)
        elif check_choice(self.init, "init", ("pca", "random")) == "random":
            present = present_rows(n, weights)
            self.cluster_centers_ = data.as_centers(random.choice(present, k, replace=k > len(present))).astype(
                np.float64
            )
        else:
            self.cluster_centers_ = self._sheet(Sample(data, weights))
        return data, weights

    def _sheet(self, sample: Sample) -> Doubles:
        """One standard deviation each way, with the grid's longer side on the first axis."""
        data, mean = sample.data, sample.overall.centers
        d, sides = data.dimension, np.ptp(self.positions_, axis=0)
        if d <= 200:
            covariance = sample.moments(Order.PRODUCTS, np.zeros(data.size, np.int32), mean).spreads[0]
            variances, axes = eigh(covariance, subset_by_index=(max(d - 2, 0), d - 1))
        else:  # Without a d x d matrix.
            shares = np.full(data.size, 1.0) if sample.weights is None else sample.weights
            gaps = (data.rows.values - mean) * np.sqrt(shares / sample.mass)[:, None]
            _, lengths, directions = randomized_svd(gaps, min(2, data.size), random_state=0)
            variances, axes = lengths[::-1] ** 2, directions[::-1].T
        axes = (
            axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(len(variances))]) * np.sqrt(variances.clip(0))
        ).T[::-1]
        places = ((2 * self.positions_ - sides) / np.where(sides > 0, sides, 1))[:, np.argsort(-sides, kind="stable")]
        return mean + places[:, : len(axes)] @ axes

    def _pull(
        self,
        data: Coordinates,
        weights: Doubles | None,
        rows: Ids,
        rate: tuple[float, float],
        sigma: tuple[float, float],
    ) -> None:
        units = self.cluster_centers_.astype(np.float64, order="C")
        weights = None if weights is None else weights / row_weight(weights)
        native.train_units(
            data.points, weights, rows, units, np.zeros(len(units)), rate, False, self.positions_, sigma, data.run
        )
        self.cluster_centers_ = units

    def _smooth(self, data: Coordinates, weights: Doubles | None, sigma: float) -> None:
        """Rows are summed by winner first. The kernel then splits into a factor across and a factor down."""
        means, masses = data.means(self.cluster_centers_, weights)
        origin, masses = means[masses.argmax()], masses / masses.max()
        sums = np.c_[(means - origin) * masses[:, None], masses].reshape(*self._shape, -1)
        places, smoothed = self.positions_.reshape(*self._shape, 2), np.zeros_like(sums)

        def kernel(to: Doubles, source: Doubles) -> Doubles:
            values = np.exp((to[:, None] - source) ** 2 / (-2 * sigma**2))
            return np.where(values > 1e-140, values, 0)

        parities = range(min(2, len(places)))  # Odd rows may be shifted against even ones.
        for to in parities:
            for source in parities:
                across = np.einsum("ab,rbf->raf", kernel(places[to, :, 0], places[source, :, 0]), sums[source::2])
                smoothed[to::2] += np.einsum(
                    "ab,bcf->acf", kernel(places[to::2, 0, 1], places[source::2, 0, 1]), across
                )
        smoothed = smoothed.reshape(len(means), -1)
        reached = smoothed[:, -1:] > 0
        self.cluster_centers_ = np.where(
            reached, origin + smoothed[:, :-1] / np.where(reached, smoothed[:, -1:], 1), means
        )

    def _finish(self, data: Coordinates, weights: Doubles | None, passes: int) -> None:
        self.cluster_centers_ = units = self.cluster_centers_.astype(data.dtype)
        self.labels_, distances = assign(data.rows.values, units, n_jobs=self.n_jobs)
        self.quantization_error_, self.n_iter_ = (
            float(np.average(distances.astype(np.float64), weights=weights)),
            passes,
        )
        firsts, seconds = self._neighbors()
        gaps = np.linalg.norm(np.subtract(units[firsts], units[seconds], dtype=np.float64), axis=1)
        ends = np.r_[firsts, seconds]
        degrees = np.bincount(ends, minlength=len(units)).clip(1)
        self.u_matrix_ = (np.bincount(ends, np.r_[gaps, gaps], len(units)) / degrees).reshape(self._shape)

    def _neighbors(self) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        """Each pair of units that share a side."""
        k, width = len(self.positions_), self._shape[1]
        steps = np.unique([1, max(width - 1, 1), width, width + 1])
        firsts = np.repeat(np.arange(k), len(steps))
        seconds = firsts + np.tile(steps, k)
        firsts, seconds = firsts[seconds < k], seconds[seconds < k]
        near = np.linalg.norm(self.positions_[firsts] - self.positions_[seconds], axis=1) < _ADJACENT
        return firsts[near], seconds[near]
