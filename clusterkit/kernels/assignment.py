"""The nearest of some centres."""

from typing import Any

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.metrics.names import make_spaces
from clusterkit.kernels.precision import in_dtype
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats, Ids, MetricLike


def assign(
    X: Data,
    centers: Data,
    metric: MetricLike = "euclidean",
    *,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> tuple[Ids, Floats]:
    """The nearest centre to each row of `X`, without a matrix of distances. The other parameters are `cdist`'s.

    Returns
    -------
    labels : int32 ndarray of shape (n,)
        Rows of `centers`; the lowest on a tie.
    distances : ndarray of shape (n,)
        The row minima of ``cdist(X, centers, metric)``, to the last bit.
    """
    if not params and (small := native.small_assign(X, centers, metric, n_jobs, verbose)):
        return small
    with running(n_jobs, verbose) as run:
        (rows, candidates), plan = make_spaces(metric, params, run, X=X, centers=centers)
        if len(candidates) == 0:
            raise ValueError("centers is empty: at least one centre is required.")
        labels, distances = native.nearest_items(rows, candidates, run)
        return labels, in_dtype(distances, plan.result)
