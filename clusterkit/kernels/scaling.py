"""Putting columns on one scale."""

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import as_rows
from clusterkit.kernels.precision import working_dtype
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats


def standardize(X: Data, *, n_jobs: int | None = None) -> Floats:
    """Each column less its mean, over its mean absolute deviation, which outliers inflate less than the standard one.

    A constant column becomes zeros. The result is an array: float32 if `X` is, else float64.
    """
    with running(n_jobs) as run:
        rows = as_rows(X, "X", run)
        working_dtype(rows, power=1)
        return native.standardize(rows.values, run)
