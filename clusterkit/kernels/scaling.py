"""Putting columns on one scale."""

import numpy as np

from clusterkit.kernels.inputs import as_rows
from clusterkit.kernels.precision import working_dtype
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats


def standardize(X: Data) -> Floats:
    """Each column less its mean, over its mean absolute deviation, which outliers inflate less than the standard one.

    A constant column becomes zeros. The result is an array: float32 if `X` is, else float64.
    """
    with running(None) as run:
        rows = as_rows(X, "X", run)
    working_dtype(rows, power=1)
    offsets = np.subtract(rows.values, rows.values[0], dtype=np.float64)
    offsets -= offsets.mean(axis=0)
    spreads = np.abs(offsets).mean(axis=0)
    offsets /= np.where(spreads > 0, spreads, 1)
    return offsets.astype(rows.values.dtype, copy=False)
