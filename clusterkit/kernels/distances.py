"""Matrices of distances."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.metrics.metric import Plan
from clusterkit.kernels.metrics.names import make_spaces
from clusterkit.kernels.precision import DOUBLE, narrow
from clusterkit.kernels.runtime import allocate, running
from clusterkit.kernels.types import Data, Floats, MetricLike

_ADVICE = "Take a block of rows at a time, pass a memory-mapped out=, or use assign, which needs no matrix."


def cdist(
    XA: Data,
    XB: Data,
    metric: MetricLike = "euclidean",
    *,
    out: Floats | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> Floats:
    """The distance from every row of `XA` to every row of `XB`, as in SciPy.

    Parameters
    ----------
    XA, XB : array-like of shape (n_a, d) and (n_b, d)
        Or sparse matrices, mixed tables or strings, as the metric needs.
    metric : str, Gower or callable
        - Numbers: braycurtis, canberra, chebyshev, cityblock (manhattan), correlation, cosine, euclidean, hamming,
          mahalanobis, minkowski, seuclidean, sqeuclidean.
        - Truth values: dice, jaccard, matching, rogerstanimoto, sokalsneath.
        - Mixed tables: gower. Places: geo, haversine.
        - Strings: hamming, jaro_winkler, levenshtein, ngram, normalized_levenshtein, prefix, soundex, substring,
          suffix.
        - A function of two rows.
    out : ndarray of shape (n_a, n_b), optional
        Where to write the result: C-ordered, and float64 or of the result's dtype.
    n_jobs : int, optional
        Threads; by default every core allowed.
    verbose : bool
        Show a progress bar.
    **params
        The metric's own, such as `p`, column weights `w`, variances `V`, or an inverse covariance `VI`.

    Returns
    -------
    ndarray of shape (n_a, n_b)
        float32 if both inputs are, int32 for counts of edits, else float64.
    """
    shortcut = native.small_string_cdist if type(XA) is list else native.small_cdist
    if out is None and not params and (small := shortcut(XA, XB, metric, n_jobs, verbose)) is not None:
        return small
    with running(n_jobs, verbose) as run:
        (a, b), plan = make_spaces(metric, params, run, XA=XA, XB=XB)
        return _fill(
            out, (len(a), len(b)), plan, (XA, XB), lambda result, whole: native.cdist(a, b, result, whole, run)
        )


def pdist(
    X: Data,
    metric: MetricLike = "euclidean",
    *,
    out: Floats | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> Floats:
    """The distances of all pairs i < j of rows of `X`, in SciPy's condensed form. The parameters are `cdist`'s.

    Returns
    -------
    ndarray of shape (n * (n - 1) // 2,)
    """
    if out is None and not params and (small := native.small_pdist(X, metric, n_jobs, verbose)) is not None:
        return small
    with running(n_jobs, verbose) as run:
        (space,), plan = make_spaces(metric, params, run, X=X)
        pairs = len(space) * (len(space) - 1) // 2
        return _fill(out, (pairs,), plan, (X,), lambda result, whole: native.pdist(space, result, whole, run))


def _fill(
    out: Floats | None,
    shape: tuple[int, ...],
    plan: Plan,
    data: tuple[Data, ...],
    write: Callable[[Floats, bool], None],
) -> Floats:
    if out is None:
        out = allocate(shape, plan.result, "distances", _ADVICE)
    elif not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array; got {type(out).__name__}.")
    elif out.shape != shape or out.dtype not in (plan.result, DOUBLE):
        raise ValueError(f"out must have shape {shape} and dtype {plan.result}; got {out.shape} and {out.dtype}.")
    elif not (out.flags.c_contiguous and out.flags.writeable and out.flags.aligned):
        raise ValueError("out must be C-ordered, aligned and writeable.")
    elif any(np.may_share_memory(out, X) for X in data if hasattr(X, "__array__") and plan.result.kind == "f"):
        raise ValueError("out must not overlap the input.")
    if out.dtype == plan.working:
        write(out, False)
    elif out.dtype == np.int32:
        write(out.view(plan.working), True)
    elif out.dtype == DOUBLE:
        # The narrower distances go in the back half, which the front does not reach until they have been read.
        flat = out.reshape(-1)
        packed = flat.view(plan.working)[flat.size :]
        write(packed.reshape(shape), False)
        for first in range(0, flat.size, 2**18):
            flat[first : first + 2**18] = packed[first : first + 2**18].copy()
    else:
        write(distances := allocate(shape, plan.working, "distances", _ADVICE), False)
        narrow(distances, out)
    return out
