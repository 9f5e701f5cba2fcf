"""Scores that set the gaps between clusters against the gaps within them, under any metric."""

from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.groups import Groups
from clusterkit.base.labels import read_labels
from clusterkit.evaluation.labelled import check_complete, check_defined, check_scorable
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.metrics.names import is_euclidean
from clusterkit.kernels.parameters import ParameterError, check_integer
from clusterkit.kernels.runtime import running
from clusterkit.kernels.spanning import span
from clusterkit.kernels.types import Data, MetricLike


def dunn_score(
    X: Data,
    labels: Any,
    *,
    metric: MetricLike = "euclidean",
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> float:
    """Dunn's (1974) index: the least distance between two clusters over the greatest within one. Higher is better.

    Noise is left out. It is 0 if two clusters share a point, and otherwise infinite if each is a single point. It takes
    a spanning tree and at most the pairs within each cluster. The parameters are `silhouette_samples`'s.
    """
    with running(n_jobs, verbose) as run:
        corpus = check_complete(Corpus.read(X, metric, params, run))
        codes = read_labels(labels, len(corpus))[0]
        if check_scorable(codes, "Dunn's index").min() < 0:
            corpus, codes = corpus.holding(corpus.items.take(np.flatnonzero(codes >= 0))), codes[codes >= 0]
        # The shortest edge between two clusters is in a minimum spanning tree.
        edges, lengths = span(corpus, run)
        gap = float(lengths[codes[edges[:, 0]] != codes[edges[:, 1]]].min(initial=np.inf))
        space, clusters = corpus.space(run), Groups.of(codes)
        ends = _possible_ends(space, clusters, run) if is_euclidean(metric, params) else clusters
        diameter = float(native.within_groups(space, *ends.arrays, *ends.arrays, run)[:, 2].max())
        check_defined([gap, diameter], "Dunn's index")
        return gap and (gap / diameter if diameter else np.inf)


def _possible_ends(space: native.Space, clusters: Groups, run: native.Run) -> Groups:
    """The rows that the triangle inequality, about a central row of each cluster, leaves to end the longest pair."""
    some = clusters.spread(64)
    middles = some.least(native.within_groups(space, *some.arrays, *some.arrays, run)[:, 2])
    depths = native.within_groups(space, *clusters.arrays, *middles.arrays, run)[:, 2]
    known = native.within_groups(space, *clusters.arrays, *clusters.least(-depths).arrays, run)[:, 2].max()
    radii = clusters.max(depths)
    return clusters.where(depths + radii[clusters.owners] >= known * (1 - 1e-3))


def dbcv_score(
    X: Data,
    labels: Any,
    *,
    metric: MetricLike = "euclidean",
    dimension: int | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> float:
    """Density-based clustering validation (Moulavi et al., 2014), from -1 to 1, for clusters of any shape.

    A cluster scores high if its sparsest inner link is denser than its densest link to another. Noise, and clusters of
    one row, count as rows that score 0. Where links tie, that to the densest row is taken, so the order of the rows
    does not matter. It takes O(n²) distances in O(n) memory.

    Parameters
    ----------
    X, labels, metric, n_jobs, verbose, **params
        As for `silhouette_samples`.
    dimension : int, optional
        The power of the distance by which density falls: the number of columns by default. Strings and precomputed
        distances need it.
    """
    with running(n_jobs, verbose) as run:
        corpus = check_complete(Corpus.read(X, metric, params, run))
        if dimension is None:
            if metric == "precomputed" or len(corpus.items.shape) < 2:
                raise ParameterError("X has no columns from which to tell its dimension: pass dimension.")
            dimension = corpus.items.shape[1]
        codes = read_labels(labels, len(corpus))[0]
        codes = np.where(np.bincount(codes + 1)[codes + 1] > 1, codes, -1)
        clusters = Groups.of(check_scorable(codes, "DBCV, for which a lone row is noise,"))
        within, between = native.density_validity(
            corpus.space(run), *clusters.arrays, check_integer(dimension, "dimension"), run
        )
        check_defined(larger := np.maximum(within, between), "DBCV")
        return float(clusters.sizes @ ((between - within) / np.where(larger > 0, larger, 1)) / len(corpus))
