"""Dense or sparse rows for methods that take means."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Clusterer
from clusterkit.kernels.distances import cdist
from clusterkit.kernels.inputs import Rows, SparseRows, as_rows, read_rows
from clusterkit.kernels.metrics.numeric import inverse_norms
from clusterkit.kernels.precision import DOUBLE, result_dtype, working_dtype
from clusterkit.kernels.runtime import allocate
from clusterkit.kernels.types import Data, Doubles, Floats, Ids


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

    def labels(self, centers: Floats) -> Ids:
        return native.nearest_centers(self.points, self._typed(centers), False, self.run)[0]

    def labels_and_error(self, centers: Floats, weights: Doubles | None) -> tuple[Ids, float]:
        """Each row's nearest centre, and the weighted sum of the squared distances to them."""
        labels, squares = native.nearest_centers(self.points, self._typed(centers), True, self.run)
        return labels, float((squares if weights is None else squares * weights).sum(dtype=DOUBLE))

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
