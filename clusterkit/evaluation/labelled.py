"""What the scores share: the clusters to be scored, and complete distances between their rows."""

from typing import Any

import numpy as np

from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.metrics.precomputed import Distances
from clusterkit.kernels.types import Indices


def check_complete(corpus: Corpus) -> Corpus:
    """Refuses precomputed distances that leave out a pair."""
    items = corpus.items
    if isinstance(items, Distances) and not items.complete and getattr(items.matrix, "nnz", 0) < len(corpus) ** 2:
        raise ValueError(
            "This score needs every distance, but the precomputed X is a sparse graph or holds infinity. "
            "Pass the rows and their metric: no matrix is made of them."
        )
    return corpus


def is_scorable(labels: Indices) -> bool:
    """Whether there are two clusters, and one with several rows."""
    sizes = np.bincount(labels + 1)[1:]
    return bool(np.count_nonzero(sizes) >= 2 and sizes.max() > 1)


def check_scorable(labels: Indices, score: str) -> Indices:
    if not is_scorable(labels):
        noise = np.count_nonzero(labels < 0)
        raise ValueError(
            f"Number of labels is {len(np.unique(labels[labels >= 0]))}. Valid values are 2 to n_samples - 1 "
            f"(inclusive): {score} needs two clusters, and one with several rows."
            + f" The {noise:,} rows of noise (-1) are no cluster, and are not counted."
            * bool(noise)
        )
    return labels


def check_defined(values: Any, score: str) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"The metric gives infinite distances, so {score} is undefined.")
