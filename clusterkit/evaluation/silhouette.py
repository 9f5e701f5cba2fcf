"""The silhouette (Rousseeuw, 1987)."""

from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Seed, as_random_state
from clusterkit.base.groups import Groups
from clusterkit.base.labels import read_labels
from clusterkit.evaluation.labelled import check_complete, check_defined, check_scorable
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.parameters import check_choice, check_integer
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Indices, MetricLike


def silhouette_samples(
    X: Data,
    labels: Any,
    *,
    metric: MetricLike = "euclidean",
    noise: str = "drop",
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> Doubles:
    """How much nearer each row is to its own cluster than to the next: (b - a) / max(a, b), from -1 to 1.

    Here a is its mean distance to the rest of its cluster, and b the least mean distance to another cluster. A row that
    is alone scores 0. It takes n² / 2 distances, in O(n) memory.

    Parameters
    ----------
    X : array-like of shape (n, d)
        Or any data that the metric takes. Under "precomputed", every distance must be there.
    labels : array-like of shape (n,)
        Of any kind. -1 and gaps are noise.
    metric, n_jobs, verbose, **params
        As for `cdist`.
    noise : {"drop", "singletons"}
        Noise is never one cluster. It is left out, and scores NaN; or each such row is a cluster of its own.

    Returns
    -------
    ndarray of shape (n,)
    """
    with running(n_jobs, verbose) as run:
        corpus = check_complete(Corpus.read(X, metric, params, run))
        clusters = _read_clusters(labels, len(corpus), noise)
        values = np.full(len(corpus), np.nan)
        values[clusters.rows] = _silhouettes(corpus.space(run), clusters, run)
        return values


def silhouette_score(
    X: Data,
    labels: Any,
    *,
    metric: MetricLike = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = None,
    noise: str = "drop",
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> float:
    """The mean of `silhouette_samples`, over the rows that it scores. Higher is better.

    Parameters
    ----------
    X, labels, metric, noise, n_jobs, verbose, **params
        As for `silhouette_samples`.
    sample_size : int, optional
        Estimate it from this many random rows. A cluster that gets fewer than two is given two, at its true weight.
    random_state : int, RandomState or Generator, optional
    """
    with running(n_jobs, verbose) as run:
        corpus = check_complete(Corpus.read(X, metric, params, run))
        return mean_silhouette(corpus, labels, noise, sample_size, random_state, run)


def mean_silhouette(
    corpus: Corpus, labels: Any, noise: str, sample_size: int | None, random_state: Seed, run: native.Run
) -> float:
    clusters, weights = _read_clusters(labels, len(corpus), noise), None
    if sample_size is not None:
        size = check_integer(sample_size, "sample_size")
        clusters, weights = _sample(clusters, len(corpus), size, as_random_state(random_state))
    return float(np.average(_silhouettes(corpus.space(run), clusters, run), weights=weights))


def _read_clusters(labels: Any, n: int, noise: str) -> Groups:
    codes, names = read_labels(labels, n)
    if check_choice(noise, "noise", ("drop", "singletons")) == "singletons":
        codes = np.where(codes < 0, len(names) - 1 + np.cumsum(codes < 0), codes)
    return Groups.of(check_scorable(codes, "the silhouette"))


def _silhouettes(space: native.Space, clusters: Groups, run: native.Run) -> Doubles:
    own, nearest = native.silhouette_means(space, *clusters.arrays, run)
    check_defined(larger := np.maximum(own, nearest), "the silhouette")
    defined = (larger > 0) & (clusters.sizes > 1)[clusters.owners]
    return np.divide(nearest - own, larger, out=np.zeros(len(own)), where=defined)


def _sample(clusters: Groups, n: int, size: int, random: np.random.RandomState) -> tuple[Groups, Doubles]:
    """The rows that scikit-learn draws, with those next in its order that small clusters need; and their weights."""
    labels: Indices = np.full(n, -1)
    labels[clusters.rows] = clusters.owners
    order = random.permutation(n)
    order = order[labels[order] >= 0]
    shuffled, drawn = Groups.of(labels[order]), np.bincount(labels[order[:size]], minlength=len(clusters))
    counts = np.maximum(drawn, np.minimum(clusters.sizes, 2))
    sample = shuffled.first(counts)
    weights = np.where(counts > drawn, clusters.sizes / counts * min(size / len(order), 1), 1)
    return Groups(order[sample.rows].astype(np.int32), sample.starts), weights.repeat(counts)
