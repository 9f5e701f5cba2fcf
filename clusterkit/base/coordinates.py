"""Dense or sparse rows for methods that take means."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.distances import cdist
from clusterkit.kernels.inputs import Rows, SparseRows, as_rows, as_sparse_rows, is_sparse
from clusterkit.kernels.metrics.numeric import no_direction
from clusterkit.kernels.precision import DOUBLE, result_dtype, working_dtype
from clusterkit.kernels.runtime import allocate
from clusterkit.kernels.types import Data, Doubles, Floats, Ids


def read_rows(X: Data, name: str, run: native.Run) -> Rows | SparseRows:
    return as_sparse_rows(X, name, run) if is_sparse(X) else as_rows(X, name, run)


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
        self._scales = _inverse_norms(rows, weights, run) if spherical else None
        magnitude = 1.0 if spherical else rows.magnitude
        if isinstance(rows, Rows):
            self.points = native.dense_points(rows.values, self._scales, magnitude)
            return
        if self._scales is not None:
            units = rows.values * np.repeat(self._scales, np.diff(rows.starts))
            self.rows = rows = rows._replace(values=units.astype(self.dtype, copy=False), magnitude=1.0)
        self.points = native.sparse_points(rows.values, rows.indices, rows.starts, self.dimension, magnitude)

    def as_matrix(self) -> Any:
        """The rows as an array or a CSR array."""
        return self.rows.data

    def subset(self, chosen: NDArray[np.integer]) -> Self:
        """The chosen rows, in the same precision."""
        some = self.as_matrix()[chosen]
        if isinstance(self.rows, Rows):
            return type(self)(self.rows._replace(values=some, smallest=math.inf), self.spherical, self.run)
        return type(self)(as_sparse_rows(some, "X", self.run)._replace(smallest=math.inf), self.spherical, self.run)

    def as_centers(self, chosen: NDArray[np.integer]) -> Floats:
        """A dense copy of the chosen rows."""
        centers = self.as_matrix()[chosen]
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


def _inverse_norms(rows: Rows | SparseRows, weights: Doubles | None, run: native.Run) -> Doubles:
    if isinstance(rows, Rows):
        scales = native.inverse_norms(rows.values, run)
    else:
        scales = np.full(rows.shape[0], np.inf)
        filled = np.diff(rows.starts) > 0
        with np.errstate(divide="ignore", over="ignore"):
            scales[filled] = 1 / np.hypot.reduceat(np.abs(rows.values, dtype=DOUBLE), rows.starts[:-1][filled])
    undefined = np.isinf(scales)
    if (at_fault := undefined if weights is None else undefined & (weights > 0)).any():
        raise no_direction(rows.name, int(np.argmax(at_fault)))
    scales[undefined] = 0
    return scales
