"""Hierarchies, as SciPy's linkage matrices."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.agglomeration import agglomerate, check_method
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import as_array, as_floats
from clusterkit.kernels.metrics.names import make_metric
from clusterkit.kernels.parameters import ParameterError, check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Indices, MetricLike


def linkage(
    X: Data,
    method: str = "single",
    metric: MetricLike = "euclidean",
    *,
    min_samples: int = 1,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> Doubles:
    """Merge the two closest clusters until one is left.

    Parameters
    ----------
    X : array-like of shape (n, d) or (n * (n - 1) // 2,)
        Rows, or condensed distances. A square matrix is read as distances only under "precomputed".
    method : {"single", "complete", "average", "weighted", "centroid", "median", "ward"}
        SciPy's. The last three need Euclidean distances, which given ones are taken to be; on many dense rows they
        use linear memory, as single linkage always does. Among equally close pairs the choice is fixed, but depends on
        row order.
    metric, min_samples, n_jobs, verbose, **params
        As for `minimum_spanning_tree`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        SciPy's linkage matrix: row i joins two clusters, at a height, into cluster n + i of a size. Parts that are not
        connected join last, at infinite height.
    """
    plain = type(min_samples) is int and min_samples == 1 and not params
    if plain and (small := native.small_linkage(X, method, metric, n_jobs, verbose)) is not None:
        return small
    with running(n_jobs, verbose) as run:
        check_method(method, "method", metric, params, min_samples)
        corpus = read_rows_or_condensed(X, metric, params, run)
        merges = agglomerate(corpus, method, run, min_samples=check_integer(min_samples, "min_samples", 1, len(corpus)))
        return native.merge_along(*merges, len(corpus), run)


def cut(
    Z: ArrayLike, *, n_clusters: int | None = None, height: float | None = None, n_jobs: int | None = None
) -> Indices:
    """Flat clusters from a linkage matrix, numbered from 0 in order of their first rows.

    Parameters
    ----------
    Z : array-like of shape (n - 1, 4)
    n_clusters : int, optional
        Undo the last merges to leave exactly this many, whatever their heights.
    height : float, optional
        Or keep the merges that are at most this high and contain no higher one.
    """
    with running(n_jobs) as run:
        merges = read_merges(Z)
        if (n_clusters is None) == (height is None):
            raise ParameterError("Give exactly one of n_clusters and height.")
        if height is not None:
            return native.cut(merges, len(merges), check_real(height, "height", finite=False), run)
        n = len(merges) + 1
        return native.cut(merges, n - check_integer(n_clusters, "n_clusters", 1, n), math.inf, run)


def read_merges(Z: ArrayLike) -> Doubles:
    if (array := as_array(Z, "Z")).ndim != 2 or array.shape[1] != 4:
        raise ValueError(f"Z must be a linkage matrix, of shape (n - 1, 4); got shape {array.shape}.")
    return as_floats(array, None, "Z").astype(np.float64, copy=False)


def read_rows_or_condensed(X: Data, metric: MetricLike, params: dict[str, Any], run: native.Run) -> Corpus:
    if isinstance(metric, str) and _is_flat_numbers(X):
        make_metric(metric, {})  # The name of whatever made the distances is welcome, but no other.
        return Corpus.read(X, "precomputed", params, run)
    corpus = Corpus.read(X, metric, params, run)
    values = corpus.items.data if corpus.items.shape == (len(corpus),) * 2 and metric != "precomputed" else None
    if (
        isinstance(values, np.ndarray)
        and len(values) > 2
        and not values.diagonal().any()
        and (values == values.T).all()
    ):
        message = "X looks like a matrix of distances, but is read as rows. If it is one, pass metric='precomputed'."
        warnings.warn(message, UserWarning, stacklevel=3)
    return corpus


def _is_flat_numbers(X: Data) -> bool:
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], float | int | np.number)
    return len(getattr(X, "shape", ())) == 1 and np.asarray(X[:1]).dtype.kind in "iuf"
