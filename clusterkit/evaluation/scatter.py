"""Scores from the clusters' means and the rows' distances to them."""

from typing import Any, NamedTuple, Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.labels import read_labels
from clusterkit.evaluation.labelled import check_scorable
from clusterkit.kernels.distances import cdist
from clusterkit.kernels.inputs import Rows, SparseRows, read_rows
from clusterkit.kernels.precision import DOUBLE
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.types import Data, Doubles, Floats, Ids, Indices


class Scatter(NamedTuple):
    """Of the rows that are not noise, in float64."""

    labels: Ids
    sizes: Indices
    means: Doubles
    squares: Floats  # Each row's squared distance to its cluster's mean.

    @classmethod
    def of(cls, rows: Rows | SparseRows, labels: Indices, run: native.Run) -> Self:
        if labels.min() < 0:
            rows, labels = rows.take(np.flatnonzero(labels >= 0)), labels[labels >= 0]
        sizes = np.bincount(labels)
        codes, sizes = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[labels], sizes[sizes > 0]
        check_memory(32 * len(sizes) * rows.shape[1], f"The means of {len(sizes):,} clusters", "Use the silhouette.")
        data = Coordinates(rows.astype(DOUBLE), False, run)
        means = native.cluster_means(data.points, None, codes, len(sizes), run)[1]
        return cls(codes, sizes, means, data.squares(means, codes))


def _read(X: Data, labels: Any, score: str, run: native.Run) -> Scatter:
    rows = read_rows(X, "X", run)
    return Scatter.of(rows, check_scorable(read_labels(labels, rows.shape[0])[0], score), run)


def calinski_harabasz_score(X: Data, labels: Any, *, n_jobs: int | None = None) -> float:
    """The variance between the clusters over that within them (Caliński and Harabasz, 1974). Higher is better.

    It takes dense or sparse rows, in linear time, and leaves out noise (-1). With no variance within, it is 1.
    """
    with running(n_jobs) as run:
        _, sizes, means, squares = _read(X, labels, "the Calinski-Harabasz score", run)
    n, k, offsets = len(squares), len(sizes), means - means[0]
    between, within = sizes @ ((offsets - sizes @ offsets / n) ** 2).sum(axis=1), squares.sum()
    return float(between / within * (n - k) / (k - 1)) if within else 1.0


def davies_bouldin_score(X: Data, labels: Any, *, n_jobs: int | None = None) -> float:
    """The mean, over the clusters, of the worst ratio of two clusters' radii to their distance (Davies and Bouldin,
    1979). Lower is better.

    It takes dense or sparse rows, in O(nd + k²d), and leaves out noise (-1). Clusters with the same mean are not
    compared.
    """
    with running(n_jobs) as run:
        codes, sizes, means, squares = _read(X, labels, "the Davies-Bouldin score", run)
    radii, total, step = np.bincount(codes, np.sqrt(squares)) / sizes, 0.0, 2**20 // len(sizes) + 1
    for top in range(0, len(sizes), step):
        gaps = cdist(means[top : top + step], means, n_jobs=n_jobs)
        gaps[gaps == 0] = np.inf
        total += ((radii[top : top + step, None] + radii) / gaps).max(axis=1).sum()
    return float(total / len(sizes))
