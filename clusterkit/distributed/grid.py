"""Counting the rows of Dask arrays and frames in the cells of a grid."""

from functools import partial
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.distributed.partitions import Block, Partitions
from clusterkit.distributed.source import Source, is_lazy
from clusterkit.kernels.grid import GridCounts, choose_edges, column_bounds, count_cells
from clusterkit.kernels.inputs import as_array
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Floats, Ids


def grid_count(
    X: Data, bins: Any = 10, range: Any = None, *, weights: Any = None, n_jobs: int | None = None, verbose: bool = False
) -> GridCounts:
    """`clusterkit.grid_count` for Dask arrays and frames, with the same arguments and the same NumPy result.

    The rows are streamed: once to count them, and once before that if a column's range must be found.
    """
    with running(n_jobs, verbose) as run:
        if getattr(X, "ndim", 2) == 1:
            X = X.to_frame() if hasattr(X, "to_frame") else (X if is_lazy(X) else as_array(X, "X"))[:, None]
        partitions = Partitions(Source(X), weights, n_jobs, keep=False, name="weights")
        edges = choose_edges(bins, range, partitions.shape, partial(_overall_bounds, partitions))
        nothing = np.empty((0, len(edges)), np.int32), np.empty(0)
        cells, counts = map(np.concatenate, zip(nothing, *partitions.map(partial(_count, edges)), strict=True))
        # The partitions' cells are themselves weighted rows, on a grid of whole numbers.
        whole = [np.arange(len(axis), dtype=np.float64) for axis in edges]
        cells, counts = count_cells(cells, cells.astype(np.float64), whole, counts, run) if len(cells) else nothing
        return GridCounts(cells, counts.astype(np.int64) if weights is None else counts, edges)


def _overall_bounds(partitions: Partitions) -> Floats:
    lows, highs = np.transpose(partitions.map(_bounds), (2, 0, 1))
    return np.c_[lows.min(axis=0), highs.max(axis=0)].astype(partitions.source.dtype)


def _bounds(block: Block, run: native.Run) -> Doubles:
    return column_bounds(block.rows.values, block.rows.values, run)


def _count(edges: list[Doubles], block: Block, run: native.Run) -> tuple[Ids, Doubles]:
    return count_cells(block.rows.values, block.rows.values, edges, block.weights, run)
