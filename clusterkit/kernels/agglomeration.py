"""The merges of every linkage, as edges between rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import Rows, is_sparse
from clusterkit.kernels.metrics.names import is_euclidean, make_metric
from clusterkit.kernels.metrics.precomputed import Distances
from clusterkit.kernels.parameters import ParameterError, check_choice
from clusterkit.kernels.runtime import check_memory
from clusterkit.kernels.spanning import span
from clusterkit.kernels.types import Doubles, Floats, Indices, MetricLike

WITH_CENTERS = ("centroid", "median", "ward")
METHODS = ("single", "complete", "average", "weighted", *WITH_CENTERS)


def check_method(method: Any, name: str, metric: MetricLike, params: Mapping[str, Any], min_samples: int = 1) -> None:
    if check_choice(method, name, METHODS) not in WITH_CENTERS:
        return
    make_metric(metric, params)  # A mistake in these is named first.
    if metric != "precomputed" and not is_euclidean(metric, params):
        raise ParameterError(
            f"{method} linkage needs plain Euclidean distances; got the metric {metric!r}"
            + f" with {', '.join(params)}" * bool(params)
            + "."
        )
    if min_samples != 1:
        raise ParameterError(f"{method} linkage needs plain Euclidean distances, so min_samples must be 1.")


def centered(rows: Floats) -> Doubles:
    """A float64 copy about a typical row, in which means keep their digits however far off the origin is."""
    sample = np.sort(rows[:: len(rows) // 15 + 1], axis=0)
    return np.subtract(rows, sample[len(sample) // 2], dtype=np.float64)


def agglomerate(
    corpus: Corpus, method: str, run: native.Run, weights: Doubles | None = None, min_samples: int = 1
) -> tuple[Indices, Doubles]:
    """Equal rows merge first, and rows of weight 0 join their nearest other row at height 0."""
    hosts = None
    if weights is not None and not weights.all():
        nearest = corpus.nearest_chosen(present := weights > 0, run)[1]
        hosts = np.where(present, np.arange(len(corpus)), np.where(nearest < 0, np.flatnonzero(present)[-1], nearest))
    elif isinstance(corpus.items, Rows) and method != "single" and min_samples == 1 and len(corpus) > 500:
        firsts, groups = native.group_equal_rows(corpus.items.values, run)
        hosts = firsts[groups] if len(firsts) < len(groups) else None
    if hosts is None:
        return _merge(corpus, method, run, weights, min_samples)
    own = hosts == np.arange(len(hosts))
    kept, guests = np.flatnonzero(own), np.flatnonzero(~own)
    edges, heights = agglomerate(
        corpus.holding(corpus.items.take(kept)),
        method,
        run,
        np.bincount(hosts, weights)[kept].astype(float),
        min_samples,
    )
    return np.r_[np.c_[hosts[guests], guests], kept[edges]], np.r_[np.zeros(len(guests)), heights]


def _merge(
    corpus: Corpus, method: str, run: native.Run, weights: Doubles | None, min_samples: int
) -> tuple[Indices, Doubles]:
    if method == "single":
        return span(corpus, run, min_samples=min_samples)
    kind = native.Linkage[method.upper()]
    if method in WITH_CENTERS and isinstance(rows := corpus.items, Rows):
        corpus.metric.plan(rows)  # It refuses rows that are out of range.
        # Centroid and median linkage ask for one nearest centre at a time, which in many dimensions reads every row.
        if len(corpus) > (500 if method == "ward" else min(max(128 * rows.shape[1], 500), 8192)):
            return native.link_centers(centered(rows.values), weights, kind, run)
        corpus = corpus.holding(rows.astype(np.float64))
    space = corpus.space(run)
    if method in WITH_CENTERS and isinstance(corpus.items, Distances):
        given = corpus.items.matrix.data if is_sparse(corpus.items.matrix) else corpus.items.matrix
        largest = native.extent(given, run)[0] if corpus.items.complete else given.max(initial=0, where=given < np.inf)
        if largest and not 1e-140 < largest < 1e140:
            raise ValueError(
                f"The squares of distances of up to {largest:.3g} leave the range of float64. Rescale them."
            )
    cores = None if min_samples == 1 else native.core_distances(corpus.index(run), min_samples, run).astype(float)
    groups = None
    if method not in WITH_CENTERS and len(space) > 1000 and not callable(corpus.choice):
        groups = native.link_neighbors(corpus.index(run), weights, cores, kind, run)
    size = len(space if groups is None else groups)
    advice = "Single linkage needs no matrix; nor do Ward, centroid and median linkage of dense rows."
    check_memory(8 * size**2, f"The {size:,} x {size:,} matrix of {method} linkage", advice)
    return native.link_in_matrix(space, groups, weights, cores, kind, run)
