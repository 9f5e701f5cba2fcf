"""The grid that suits some rows, where the user has not given one."""

import math
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.fences import fence
from clusterkit.base.labels import present_rows
from clusterkit.kernels.grid import check_bins, check_range, column_bounds, make_edges
from clusterkit.kernels.types import Data, Doubles, Floats, Indices

_SAMPLE = 2**14


class Layout:
    """Spans that leave out far outliers, and bins that suit the density. Both come from at most 16,384 rows."""

    def __init__(self, X: Data, values: Floats, weights: Doubles | None, given: Any, run: native.Run) -> None:
        self.run, self.size = run.quiet(), len(values)
        given_spans = check_range(given, values.shape[1])
        bounds = column_bounds(X, values, run)
        if weights is not None and not weights.all():
            present = present_rows(len(values), weights)
            values, weights, self.size = values[present], weights[present], len(present)
            bounds = column_bounds(X, values, run)
        if self.size > _SAMPLE:  # Steps of the golden ratio fall in with no period of the rows.
            chosen = np.sort((np.arange(_SAMPLE) * 0.6180339887498949 % 1 * self.size).astype(np.int64))
            values, weights = values.take(chosen, axis=0), None if weights is None else weights[chosen]
        self.sample = values
        fenced = fence(values, weights, bounds)
        self.spans = np.array(
            [own if span is None else span for own, span in zip(fenced, given_spans, strict=True)], np.float64
        )
        self.varying = self.spans[:, 0] < self.spans[:, 1]

    def edges(self, bins: Any) -> list[Doubles]:
        """A constant column has one bin."""
        each = check_bins(bins.tolist() if isinstance(bins, np.ndarray) and bins.ndim == 1 else bins, len(self.spans))
        return make_edges(
            [
                entry if varies or not isinstance(entry, int) else 1
                for entry, varies in zip(each, self.varying, strict=True)
            ],
            self.spans,
        )

    def bins_holding(self, count: float, most: int = 4096) -> Indices:
        """The most bins on each axis that leave about `count` distinct rows in the cell of the median one.

        Beyond the sample, cells grow both finer and fuller. An axis has no more bins than distinct values.
        """
        rows = self.sample[native.group_equal_rows(self.sample, self.run)[0]]
        ordered = np.sort(rows, axis=0)
        distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1], axis=0)

        if self.varying.sum() == 1:  # On a line, one cell that is thin by chance parts a cluster.
            count = max(count, 3 * len(rows) ** 0.5)

        def suits(bins: int) -> bool:
            edges = self.edges(np.minimum(bins, distinct))
            return typical_count(native.count_cells(rows, edges, None, self.run)[1]) >= count

        low, high = 1, min(most, int(distinct.max())) + 1
        while high > max(low + 1, 1.05 * low):
            middle = max(round(math.sqrt(low * high)), low + 1)
            low, high = (middle, high) if suits(middle) else (low, middle)
        growth = (self.size / len(self.sample)) ** (1 / (2 * self.varying.sum() + 4))
        return np.minimum(min(round(max(low, 2) * growth), most), distinct)


def typical_count(counts: Doubles) -> float:
    """That of the cell of the median row."""
    ordered = np.sort(counts)
    return float(ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]) if len(counts) else 0
