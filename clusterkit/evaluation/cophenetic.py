"""How well a hierarchy keeps the distances."""

import math
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.evaluation.labelled import check_complete
from clusterkit.kernels.hierarchy import read_merges, read_rows_or_condensed
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, MetricLike


def cophenetic_correlation(
    Z: Any,
    X: Data,
    *,
    metric: MetricLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> float:
    """The correlation, over all pairs of rows, of their distance with the height at which they merge.

    It is the first result of SciPy's `cophenet`, in O(n) memory.

    Parameters
    ----------
    Z : linkage matrix or fitted hierarchy
        With a leaf for each row.
    X : array-like of shape (n, d) or (n * (n - 1) // 2,)
        The rows, or their condensed distances.
    metric, n_jobs, verbose, **params
        As for `cdist`. By default, the metric is the hierarchy's, or else Euclidean.
    """
    if metric is None:
        metric, params = getattr(Z, "metric", "euclidean"), dict(getattr(Z, "metric_params", None) or {}) | params
    if hasattr(Z, "_check_fitted"):
        Z._check_fitted("linkage_matrix_")
    with running(n_jobs, verbose) as run:
        merges = read_merges(getattr(Z, "linkage_matrix_", Z))
        corpus = check_complete(read_rows_or_condensed(X, metric, params, run))
        if len(corpus) != len(merges) + 1:
            raise ValueError(f"Z has {len(merges) + 1:,} leaves, but X has {len(corpus):,} rows: each needs a leaf.")
        if np.isinf(merges[:, 2]).any():
            raise ValueError("Z joins parts at infinite height, so the correlation is undefined.")
        correlation = native.cophenetic_correlation(corpus.space(run), merges, run) if len(merges) else math.nan
    if math.isnan(correlation):
        raise ValueError("The correlation is undefined: the distances or the heights are all equal, or not finite.")
    return correlation
