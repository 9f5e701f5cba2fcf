"""Counting rows in the cells of a grid."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import as_array, as_floats, as_unchecked_rows, as_weights, check_finite, is_sparse
from clusterkit.kernels.parameters import ParameterError, check_integer
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.types import Data, Doubles, Floats, Ids

MOST_EDGES = 2**26


class GridCounts(NamedTuple):
    cells: Ids
    counts: NDArray[Any]
    edges: list[Doubles]


def grid_count(
    X: Data,
    bins: Any = 10,
    range: Any = None,
    *,
    weights: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> GridCounts:
    """Count the rows in each occupied cell of a grid, with the bins of `numpy.histogramdd`.

    Memory follows the rows and not the grid, so it can have any number of cells.

    Parameters
    ----------
    X : array or frame of shape (n, d), or an array of shape (n,)
    bins : int, or a sequence with an int or the edges for each column
        There can be 2^26 edges in all. A bin holds its lower edge, and the last also its upper one.
    range : sequence of (low, high) or None for each column, optional
        By default, the column's least and greatest value. Rows outside the grid are not counted.
    weights : array of shape (n,), optional
        None may be negative.
    n_jobs, verbose
        As in `cdist`.

    Returns
    -------
    cells : int32 ndarray of shape (m, d)
        The bins of each cell that holds any weight, in lexicographic order.
    counts : ndarray of shape (m,)
        Int64, or float64 if there are weights.
    edges : list of ndarray
    """
    if weights is None and (small := native.small_grid_count(X, bins, range, n_jobs, verbose)):
        return GridCounts._make(small)
    with running(n_jobs, verbose) as run:
        X = as_array(X, "X")[:, None] if getattr(X, "ndim", 2) == 1 and not is_sparse(X) else X
        values = as_unchecked_rows(X, "X", run, may_be_empty=True)
        n, d = values.shape
        edges = choose_edges(bins, range, (n, d), lambda: column_bounds(X, values, run).astype(values.dtype))
        by_row = None if weights is None or n == 0 else as_weights(weights, "weights", n, may_be_zero=True)
        cells, counts = count_cells(X, values, edges, by_row, run)
        return GridCounts(cells, counts.astype(np.int64) if weights is None else counts, edges)


def choose_edges(bins: Any, range: Any, shape: tuple[int, int], find_bounds: Callable[[], Floats]) -> list[Doubles]:
    """The columns' bounds are found only if needed. They have the rows' dtype, in which NumPy, too, spaces edges."""
    n, d = shape
    each, spans = check_bins(bins, d), check_range(range, d)
    bounds: Any = [(0, 1)] * d
    if n and any(span is None and isinstance(count, int) for count, span in zip(each, spans, strict=True)):
        bounds = find_bounds()
    return make_edges(each, [bound if span is None else span for span, bound in zip(spans, bounds, strict=True)])


def count_cells(
    X: Data, values: Floats, edges: list[Doubles], weights: Doubles | None, run: native.Run
) -> tuple[Ids, Doubles]:
    """`values` are the rows of X, and need not have been checked."""
    n, d = values.shape
    if sum(math.log2(len(axis) - 1) for axis in edges) > 27:
        check_memory(n * (50 + 5 * d), f"Sorting {n:,} rows into cells", "Use fewer bins, or fewer rows at a time.")
    cells, counts, all_inside = native.count_cells(values, edges, weights, run)
    if not all_inside or not all(math.isfinite(axis[0]) and math.isfinite(axis[-1]) for axis in edges):
        check_finite(X, values, run)
    return cells.reshape(-1, d), counts


def column_bounds(X: Data, values: Floats, run: native.Run) -> Doubles:
    """The least and the greatest value of each column, which must be finite."""
    bounds = native.column_bounds(values, run).reshape(2, -1).T
    if not np.isfinite(bounds).all():
        check_finite(X, values, run)
    return bounds


def check_bins(bins: Any, d: int) -> list[int | Doubles]:
    if not hasattr(bins, "__len__") or isinstance(bins, str) or getattr(bins, "ndim", 1) == 0:
        bins = [bins] * d
    if len(bins) != d:
        raise ParameterError(f"bins must be one number, or have an entry for each of the {d} columns; got {len(bins)}.")
    each: list[int | Doubles] = []
    for entry in bins:
        if np.ndim(entry) == 0:
            each.append(check_integer(entry.item() if isinstance(entry, np.ndarray) else entry, "bins"))
            continue
        edges = as_floats(as_array(entry, "bins"), None, "bins").astype(np.float64)
        if edges.ndim != 1 or len(edges) < 2 or not (edges[:-1] <= edges[1:]).all():
            raise ParameterError(f"bins must give a column two or more edges that never fall; got {entry!r}.")
        each.append(edges)
    if (total := sum(entry + 1 if isinstance(entry, int) else len(entry) for entry in each)) > MOST_EDGES:
        raise ValueError(f"bins asks for {total:,} edges, but the limit is {MOST_EDGES:,}.")
    return each


def check_range(spans: Any, d: int) -> list[Any]:
    if spans is None:
        return [None] * d
    if (
        not hasattr(spans, "__len__")
        or len(spans) != d
        or any(span is not None and np.shape(span) != (2,) for span in spans)
    ):
        raise ParameterError(f"range must have (low, high) or None for each of the {d} columns; got {spans!r}.")
    for span in spans:
        if span is not None and not (
            np.asarray(span).dtype.kind in "iuf" and -math.inf < span[0] <= span[1] < math.inf
        ):
            raise ParameterError(f"range must give finite bounds that do not fall; got {span!r}.")
    return list(spans)


def make_edges(bins: list[int | Doubles], spans: Any) -> list[Doubles]:
    edges = []
    for column, (entry, (low, high)) in enumerate(zip(bins, spans, strict=True)):
        if isinstance(entry, int):
            dtype = np.float32 if np.result_type(low, high, 1.0) == np.float32 else np.float64
            if not float(high) - float(low) < float(np.finfo(dtype).max):
                raise ValueError(f"Column {column} spans from {low:.3g} to {high:.3g}, which overflows. Rescale it.")
            entry = native.spaced_edges(np.array([low, high], dtype), entry)
        edges.append(entry)
    return edges
