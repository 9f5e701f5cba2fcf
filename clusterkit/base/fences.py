"""The span of a column without its far outliers, which would else squeeze all other rows into one bin."""

import math

import numpy as np

from clusterkit.base.estimator import row_weight
from clusterkit.kernels.types import Doubles, Floats


def fence(rows: Floats, weights: Doubles | None, bounds: Doubles) -> Doubles:
    """Each column's bounds, drawn in to half the span of its bulk beyond that bulk: all but 0.5% at each end."""
    if weights is None:
        ordered, skip = np.sort(rows, axis=0), math.ceil(len(rows) / 200)
        if len(rows) < 10:
            return bounds
        low, high = ordered[skip].astype(np.float64), ordered[-1 - skip].astype(np.float64)
    else:
        order = np.argsort(rows, axis=0)
        total, one_row = weights.sum(), row_weight(weights)
        if total < 10 * one_row:
            return bounds
        skipped = math.ceil(total / one_row / 200) * one_row * (1 + 1e-9)
        low, high = (
            np.take_along_axis(
                rows, np.take_along_axis(side, (weights[side].cumsum(axis=0) > skipped).argmax(axis=0)[None], 0), 0
            )[0].astype(np.float64)
            for side in (order, order[::-1])
        )
    margins = np.where(high > low, high / 2 - low / 2, np.inf)
    with np.errstate(over="ignore"):  # A fence beyond float64 leaves the bound as it is.
        return np.c_[np.maximum(bounds[:, 0], low - margins), np.minimum(bounds[:, 1], high + margins)]
