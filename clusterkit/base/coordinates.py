"""Dense or sparse rows for methods that take means."""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Clusterer, weighted_total
from clusterkit.kernels.distances import cdist
from clusterkit.kernels.inputs import Rows, SparseRows, as_rows, read_rows
from clusterkit.kernels.metrics.numeric import inverse_norms
from clusterkit.kernels.precision import DOUBLE, result_dtype, working_dtype
from clusterkit.kernels.runtime import allocate
from clusterkit.kernels.types import Data, Doubles, Floats, Ids


class Partition(NamedTuple):
    centers: Floats
    labels: Ids
    squared_error: float
    steps: int
    used: int  # Clusters that have a row of positive weight.


def least_error(partitions: Iterable[Partition]) -> Partition:
    """Rounding alone does not make a later one better."""
    return reduce(
        lambda best, each: each if each.squared_error < best.squared_error * (1 - 1e-12) else best, partitions
    )


class Coordinates:
    """Checked rows in a precision that holds their squares and those of `centers`, at unit length if `spherical`.

    Rows of weight 0 are absent from a fit, so they need no direction.
    """

    def __init__(
        self,
        rows: Rows | SparseRows,
        spherical: bool,
        run: native.Run,
        centers: Rows | None = None,
        weights: Doubles | None = None,
    ) -> None:
        inputs = (rows,) if centers is None else (rows, centers)
        self.dtype = result_dtype(*inputs) if spherical else working_dtype(*inputs)
        self.rows = rows = rows.astype(self.dtype)
        self.size, self.dimension = rows.shape
        self.spherical, self.run = spherical, run
        self._scales = inverse_norms(rows, weights, run) if spherical else None
        magnitude = 1.0 if spherical else rows.magnitude
        if isinstance(rows, Rows):
            self.points = native.dense_points(rows.values, self._scales, magnitude)
            return
        if self._scales is not None:
            units = rows.values * np.repeat(self._scales, np.diff(rows.starts))
            self.rows = rows = rows._replace(values=units.astype(self.dtype, copy=False), magnitude=1.0)
        self.points = native.sparse_points(rows.values, rows.indices, rows.starts, self.dimension, magnitude)

    def subset(self, chosen: NDArray[Any]) -> Self:
        """The chosen rows, in the same precision."""
        return type(self)(self.rows.take(chosen)._replace(smallest=math.inf), self.spherical, self.run)

    def as_centers(self, chosen: NDArray[np.integer]) -> Floats:
        """A dense copy of the chosen rows."""
        centers = self.rows.data[chosen]
        if isinstance(self.rows, SparseRows):
            return centers.toarray()
        return centers if self._scales is None else (centers * self._scales[chosen, None]).astype(self.dtype)

    def draw_rows(self, k: int, weights: Doubles | None, random: np.random.RandomState) -> NDArray[np.integer]:
        """k different rows, by weight. This and `spread_rows` take the same draws as scikit-learn's starts do."""
        chances = np.full(self.size, 1 / self.size) if weights is None else weights / weights.sum()
        return random.choice(self.size, k, replace=False, p=chances)

    def spread_rows(self, k: int, weights: Doubles | None, random: np.random.RandomState) -> Ids:
        """By greedy k-means++."""
        first, others = random.random_sample(), random.random_sample((k - 1, 2 + int(math.log(k))))
        return native.kmeans_plus_plus(self.points, weights, first, others, self.run)

    def kmeans(self, start: Floats, weights: Doubles | None, max_iter: int = 300, tol: float = 1e-4) -> Partition:
        """By Lloyd's algorithm."""
        centers = start.astype(self.dtype, order="C")
        return Partition(centers, *native.lloyd(self.points, weights, centers, max_iter, tol, self.spherical, self.run))

    def best_kmeans(self, k: int, starts: int, random: np.random.RandomState) -> Partition:
        """Of some starts by k-means++."""
        return least_error(self.kmeans(self.as_centers(self.spread_rows(k, None, random)), None) for _ in range(starts))

    def means(self, centers: Floats, weights: Doubles | None) -> tuple[Doubles, Doubles]:
        """The mean and the weight of the rows that are nearest to each centre. One that has none stays."""
        means, masses = centers.astype(DOUBLE, order="C"), np.zeros(len(centers))
        rows = np.arange(self.size, dtype=np.int32)
        native.minibatch_step(self.points, weights, rows, self.spherical, means, masses, self.run.quiet())
        return means, masses

    def squares(self, centers: Floats, labels: Ids) -> Floats:
        """Each row's squared distance to the centre that labels it."""
        return native.squares_to_centers(self.points, self._typed(centers), labels, self.run)

    def labels(self, centers: Floats) -> Ids:
        return native.nearest_centers(self.points, self._typed(centers), False, self.run)[0]

    def labels_and_error(self, centers: Floats, weights: Doubles | None) -> tuple[Ids, float]:
        """Each row's nearest centre, and the weighted sum of the squared distances to them."""
        labels, squares = native.nearest_centers(self.points, self._typed(centers), True, self.run)
        return labels, weighted_total(squares, weights)

    def distances(self, centers: Floats, n_jobs: int | None) -> Floats:
        """From every row to every centre: Euclidean, or cosine if spherical."""
        advice = "Transform a block of rows at a time, or use predict."
        out = allocate((self.size, len(centers)), self.dtype, "distances", advice)
        rows, centers = self.rows, self._typed(centers)
        if isinstance(rows, Rows):
            return cdist(rows.values, centers, "cosine" if self.spherical else "euclidean", out=out, n_jobs=n_jobs)
        native.sparse_squared_distances(rows.values, rows.indices, rows.starts, self.dimension, centers, out, self.run)
        return np.divide(out, 2, out=out) if self.spherical else np.sqrt(out, out=out)

    def _typed(self, centers: Floats) -> Floats:
        return centers.astype(self.dtype, copy=False)


def read_against(
    model: Clusterer,
    X: Data,
    attribute: str,
    run: native.Run,
    spherical: bool = False,
    read: Callable[..., Rows | SparseRows] = read_rows,
) -> tuple[Coordinates, Floats]:
    """New rows for a fitted model, and the centres in one of its attributes."""
    model._check_fitted(attribute)
    rows = read(X, "X", run)
    model._check_columns(X, rows.shape, remember=False)
    centers = as_rows(getattr(model, attribute), attribute, run)
    return Coordinates(rows, spherical, run, centers), centers.values
