"""Distances that are given: a square matrix, its condensed form, or a sparse graph."""

import math
from typing import Any, NamedTuple

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import as_array, as_floats, as_sparse_rows, check_shape, is_sparse
from clusterkit.kernels.metrics.metric import Metric, Plan
from clusterkit.kernels.precision import DOUBLE, SINGLE
from clusterkit.kernels.types import Data, Floats, Indices


class Distances(NamedTuple):
    """Rows of distances to the fitted items. A model keeps none: its queries bring all that it needs."""

    name: str
    shape: tuple[int, ...]
    matrix: Any = None  # An array, 1-D if condensed; a CSR array; or None.
    layout: native.Layout = native.Layout.RECTANGLE
    complete: bool = False  # Whether it is dense and finite.

    @property
    def data(self) -> int:
        return self.shape[0]

    def take(self, chosen: Indices) -> Distances:
        """Of the fitted items."""
        from scipy.spatial.distance import squareform

        condensed = self.layout is native.Layout.CONDENSED
        square = squareform(self.matrix) if condensed else self.matrix
        part = square[chosen][:, chosen].sorted_indices() if is_sparse(square) else square[np.ix_(chosen, chosen)]
        return self._replace(
            shape=part.shape, matrix=part, layout=native.Layout.SYMMETRIC if condensed else self.layout
        )

    def to(self, items: Indices) -> Distances:
        """Only the distances to some of the fitted items."""
        return Distances(self.name, (self.shape[0], len(items)), self.matrix.take(items, axis=1))

    def joined(self, *others: Distances) -> Distances:
        return Distances(self.name, self.shape)


class Precomputed(Metric[Distances]):
    """Infinite distances, and those that a sparse matrix leaves out, are no edges. A stored 0 is one."""

    def read(self, X: Data, name: str, run: native.Run) -> Distances:
        if is_sparse(X):
            return Distances(name, X.shape, _undirected(_read_graph(X, name, run), name))
        array = as_array(X, name)
        if array.ndim == 1:
            n = (1 + math.isqrt(1 + 8 * len(array))) // 2
            if n * (n - 1) // 2 != len(array):
                raise ValueError(
                    f"{name} is 1-D, but its {len(array)} values are not the n (n - 1) / 2 pairs of any n."
                )
            return _read_matrix(array, X, name, run)._replace(shape=(n, n), layout=native.Layout.CONDENSED)
        check_shape(array.shape, name)
        distances = _read_matrix(array, X, name, run)
        matrix = distances.matrix
        _check_square(matrix.shape, name)
        tolerance = _tolerance(matrix)
        _check_diagonal(matrix.diagonal(), tolerance, name)
        gap, i, j = native.find_asymmetry(matrix, run)
        if gap > tolerance:
            raise ValueError(
                f"{name} is not symmetric: [{i}, {j}] is {matrix[i, j]}, but [{j}, {i}] is {matrix[j, i]}."
            )
        return distances._replace(layout=native.Layout.UPPER if gap else native.Layout.SYMMETRIC)

    def read_queries(self, X: Data, name: str, fitted: Distances, run: native.Run) -> Distances:
        if is_sparse(X):
            return Distances(name, X.shape, _read_graph(X, name, run))
        check_shape((array := as_array(X, name)).shape, name, may_be_empty=True)
        return _read_matrix(array, X, name, run)

    def restore(self, data: Data, run: native.Run) -> Distances:
        return Distances("X", (data, data))

    def plan(self, *inputs: Distances) -> Plan:
        n, queries = inputs[0].shape[0], inputs[-1]
        if queries.matrix is None:
            raise ValueError("Precomputed distances are not kept: pass them as the queries.")
        if queries.shape[1] != n:
            raise ValueError(f"{queries.name} needs a distance to each of {n} rows; it has {queries.shape[1]} columns.")
        return Plan(queries.matrix.dtype, queries.matrix.dtype, is_sparse(queries.matrix))

    def space(self, items: Distances, plan: Plan, run: native.Run) -> native.Space:
        (rows, columns), matrix = items.shape, items.matrix
        if matrix is not None and matrix.dtype == plan.working and is_sparse(matrix) == plan.sparse:
            if not plan.sparse:
                return native.matrix_space(matrix, rows, columns, items.layout)
            indices, starts = matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64, copy=False)
            return native.graph_space(matrix.data, indices, starts, columns)
        # These are the fitted items under another matrix's plan, where only their number counts.
        nothing = np.empty(0, plan.working)
        if plan.sparse:
            return native.graph_space(nothing, np.empty(0, np.int32), np.zeros(rows + 1, np.int64), columns)
        return native.matrix_space(nothing, rows, 0, native.Layout.RECTANGLE)


def _read_matrix(array: Any, X: Data, name: str, run: native.Run) -> Distances:
    values = as_floats(array, X, name)
    place, infinite = native.inspect_distances(values, run)
    if place >= 0:
        *row, column = map(int, np.unravel_index(place, values.shape))
        raise _no_distance(
            name, float(values.flat[place]), f"row {row[0]}, column {column}" if row else f"place {column}"
        )
    return Distances(name, values.shape, values, complete=not infinite)


def _read_graph(X: Data, name: str, run: native.Run) -> Any:
    graph = as_sparse_rows(X, name, run).data
    if (place := native.inspect_distances(graph.data, run)[0]) >= 0:
        row = np.searchsorted(graph.indptr, place, "right") - 1
        raise _no_distance(name, graph.data[place], f"row {row}, column {graph.indices[place]}")
    return graph


def _undirected(graph: Any, name: str) -> Any:
    """Each edge in both directions, the shorter where both are given, and a stored 0 from each row to itself."""
    from scipy.sparse import csr_array

    _check_square(graph.shape, name)
    _check_diagonal(graph.diagonal(), _tolerance(graph.data), name)
    # SciPy drops zeros, so it gets codes that are positive and fall as the distances rise.
    bits = np.dtype(f"u{graph.dtype.itemsize}")
    codes = csr_array((~np.abs(graph.data).view(bits), graph.indices, graph.indptr), shape=graph.shape)
    steps = np.arange(graph.shape[0] + 1, dtype=graph.indices.dtype)
    loops = csr_array((~np.zeros(graph.shape[0], bits), steps[:-1], steps), shape=graph.shape)
    both = codes.maximum(codes.T).maximum(loops)
    return csr_array(((~both.data).view(graph.dtype), both.indices, both.indptr), shape=graph.shape)


def _tolerance(values: Floats) -> float:
    """How far rounding, in whatever made the distances, may have moved one. A square root magnifies it near 0."""
    sample = values.ravel()[:: values.size // 9973 | 1]
    return {SINGLE: 2e-3, DOUBLE: 1e-5}[values.dtype] * float(sample[np.isfinite(sample)].max(initial=0))


def _check_square(shape: tuple[int, ...], name: str) -> None:
    if shape[0] != shape[1]:
        raise ValueError(f"With metric='precomputed', {name} must be square; got shape {shape}.")


def _check_diagonal(diagonal: Floats, tolerance: float, name: str) -> None:
    if diagonal[row := int(diagonal.argmax())] > tolerance:
        raise ValueError(
            f"{name} has {diagonal[row]} on its diagonal at row {row}, but a row's distance to itself is 0. "
            "If these are similarities, turn them into distances."
        )


def _no_distance(name: str, value: float, where: str) -> ValueError:
    if math.isnan(value):
        return ValueError(f"{name} contains NaN (a missing value) at {where}.")
    return ValueError(f"Negative values in data are no distances: {name} has {value} at {where}.")
