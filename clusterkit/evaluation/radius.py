"""A radius for DBSCAN, from the distances to each row's neighbours."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, MetricLike


def suggest_eps(
    X: Data, min_samples: int = 5, metric: MetricLike = "euclidean", *, n_jobs: int | None = None, **params: Any
) -> float:
    """An `eps` for `DBSCAN`: the knee of the sorted distances from each row to its `min_samples`th nearest.

    The knee is where that curve turns some times as steep as it is between its first and its ninth decile, so strays do
    not move it, however far off they lie. Repeated rows count once. It is a starting point:
    `clusterkit.plot.k_distance` shows the curve, and `HDBSCAN` needs no radius.

    Parameters
    ----------
    X : array-like of shape (n, d)
        Or any data that the metric takes.
    min_samples : int
        As for `DBSCAN`: it counts the row itself. 1 is taken as 2.
    metric, n_jobs, **params
        As for `knn`. The result is in the metric's unit, such as metres for "geo".
    """
    return find_knee(k_distances(X, min_samples, metric, params, n_jobs), min_samples)


def k_distances(
    X: Data, min_samples: int, metric: MetricLike, params: Mapping[str, Any], n_jobs: int | None
) -> Doubles:
    """Rising, of the distinct rows that have so many neighbours."""
    with running(n_jobs) as run:
        corpus = Corpus.read(X, metric, params, run)
        k = max(check_integer(min_samples, "min_samples", 1, len(corpus)), 2)
        distinct = np.flatnonzero(native.nearest_earlier(corpus.index(run), 0, run)[1] < 0)
        if len(distinct) < 2:
            raise ValueError("X needs at least two different rows.")
        if len(distinct) < len(corpus):
            corpus = corpus.holding(corpus.items.take(distinct))
        distances = np.sort(native.core_distances(corpus.index(run), min(k, len(corpus)), run)).astype(float)
    if distances[0] == np.inf:
        raise ValueError(f"No row of X has the {k - 1} neighbours that min_samples={min_samples} needs.")
    return distances[distances < np.inf]


def find_knee(distances: Doubles, min_samples: int) -> float:
    """Of some rising distances. Those to few neighbours vary more by chance, so their curve must turn steeper."""
    steepness = np.clip(35 / min_samples, 2, 8)
    low, high = np.quantile(distances, [0.1, 0.9], method="lower")
    gains = np.linspace(0, steepness * (high - low) / 0.8, len(distances)) - distances
    return float(distances[np.argmax(gains)] if high > low else high)
