"""ROCK (Guha, Rastogi and Shim, 1999)."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import counted
from clusterkit.base.estimator import Seed, as_random_state, check_n_clusters, warn_of_unused_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.categorical.item_model import ItemModel
from clusterkit.kernels.distances import cdist
from clusterkit.kernels.hierarchy import cut
from clusterkit.kernels.parameters import ParameterError, check_integer, check_real
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.sparse import as_csr
from clusterkit.kernels.types import Data, Indices


class ROCK(ItemModel, Hierarchy):
    """Merge the clusters that have most links, against what their sizes would give. A link is a common neighbour.

    It takes a table of categories, whose gaps are left out, or transactions: a list of lists or sets, a sparse matrix,
    or a table that is all booleans or all 0 and 1.

    Parameters
    ----------
    n_clusters : int
        Not counting noise. More are left if the links run out.
    theta : float
        Below 1. Two rows are neighbours if their Jaccard similarity is at least this.
    min_cluster_size : int
        Smaller clusters are noise.
    sample_size : int
        With more rows, it clusters a random sample of this many, in up to 4 bytes times its square, and labels the
        others as `predict` does.
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    n_clusters_ : int
    linkage_matrix_ : ndarray
        Over `sample_indices_`. A height is 1 over the goodness of the merge, and can fall.
    sample_indices_ : ndarray
    leaves_ : ndarray of shape (n_samples,)
        Each row's place in the sample, or that of its most similar row there.
    items_ : list
    """

    _state_version, _renamed = 2, {"max_samples": "sample_size"}

    def __init__(
        self,
        n_clusters: int = 2,
        theta: float = 0.5,
        *,
        min_cluster_size: int = 2,
        sample_size: int = 10_000,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.theta = theta
        self.min_cluster_size = min_cluster_size
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster a table or transactions."""
        with self._fitting() as run:
            self._theta = check_real(self.theta, "theta", most=1)
            self._least = check_integer(self.min_cluster_size, "min_cluster_size")
            if self._theta == 1:
                raise ParameterError("theta must be below 1, where no links are expected.")
            rows, most = self._read_items(X, run, learn=True), check_integer(self.sample_size, "sample_size")
            n, size = rows.shape[0], min(rows.shape[0], most)
            k = check_n_clusters(self.n_clusters, size)
            check_memory(4.3 * size**2, f"Linking {size:,} rows", "Lower sample_size.")
            chosen = (
                np.arange(n)
                if n == size
                else np.sort(as_random_state(self.random_state).choice(n, size, replace=False))
            )
            sample = rows[chosen]
            self._sample = sample.indices.astype(np.int32), sample.indptr.astype(np.int64)
            bits = np.zeros((size, -(-size // 64) * 8), np.uint8)
            for block, near, _ in self._compare(sample, run):
                np.fill_diagonal(near[:, block], False)
                bits[block, : -(-size // 8)] = np.packbits(near, axis=1, bitorder="little")
            merges, heights = native.rock(bits.view(np.uint64), 1 + 2 * self._exponent, run)
            self.linkage_matrix_ = native.merge_along(merges, heights, size, run)
            self._sample_labels = self._stop_at(k)
            labels, leaves = np.empty((2, n), np.int64)
            others = np.setdiff1d(np.arange(n), chosen, assume_unique=True)
            labels[others], leaves[others] = self._place(rows[others], run)
            labels[chosen], leaves[chosen] = self._sample_labels, np.arange(size)
            self.sample_indices_, self.leaves_ = chosen, leaves
            self.labels_, self.n_clusters_ = labels, int(labels.max()) + 1
            warn_of_unused_clusters(self.n_clusters_, k)
        return self

    def cut(self, n_clusters: int | None = None, height: float | None = None) -> Indices:
        """Other labels from the same tree, through `leaves_`. `n_clusters` counts as it does in `fit`."""
        self._check_fitted("linkage_matrix_")
        if n_clusters is None or height is not None:
            return self._without_small(cut(self.linkage_matrix_, n_clusters=n_clusters, height=height))[self.leaves_]
        return self._stop_at(check_n_clusters(n_clusters, len(self.sample_indices_)))[self.leaves_]

    def predict(self, X: Data) -> Indices:
        """The cluster that has most of each row's neighbours, against its size; -1 if none has any."""
        with running(self.n_jobs) as run:
            return self._place(self._read_items(X, run), run)[0]

    @property
    def _exponent(self) -> float:
        return (1 - self._theta) / (1 + self._theta)

    def _compare(self, rows: csr_array, run: native.Run) -> Iterator[tuple[slice, Any, Any]]:
        """For blocks of the rows, which sampled rows are their neighbours, and the distances."""
        items, starts = self._sample
        width = max(rows.shape[1], items.max(initial=0) + 1)
        sample = csr_array((np.ones(len(items), np.float32), items, starts), shape=(len(starts) - 1, width))
        sample = as_csr(sample, "The fitted sample")
        rows = csr_array((np.ones(rows.nnz, np.float32), rows.indices, rows.indptr), shape=(rows.shape[0], width))
        dense, step = width <= 2048, max(2**22 // sample.shape[0], 1)
        fitted = sample.toarray() if dense else sample
        for number in counted("neighbours", -(-rows.shape[0] // step), run):
            some = rows[block := slice(number * step, min((number + 1) * step, rows.shape[0]))]
            distances = cdist(some.toarray() if dense else some, fitted, "jaccard", n_jobs=self.n_jobs)
            near = distances <= 1 - self._theta + 1e-7  # A ratio that is meant to equal theta may round past it.
            near[np.diff(some.indptr) == 0], near[:, np.diff(starts) == 0] = False, False
            yield block, near, distances

    def _place(self, rows: csr_array, run: native.Run) -> tuple[Indices, Indices]:
        """Each row's cluster, and its most similar sampled row."""
        labels, leaves = np.full((2, rows.shape[0]), -1, np.int64)
        sizes = np.bincount(self._sample_labels + 1, minlength=1)
        order, starts = np.argsort(self._sample_labels, kind="stable"), sizes.cumsum()[:-1]
        for block, near, distances in self._compare(rows, run):
            leaves[block] = distances.argmin(axis=1)
            if len(starts):
                scores = (
                    np.add.reduceat(near.take(order, axis=1), starts, axis=1, dtype=np.int32)
                    / (sizes[1:] + 1) ** self._exponent
                )
                labels[block] = np.where(scores.any(axis=1), scores.argmax(axis=1), -1)
        return labels, leaves

    def _stop_at(self, k: int) -> Indices:
        """The sample's labels when it last has k clusters that are no noise, or else as many as it ever has."""
        tree, n = self.linkage_matrix_, len(self.linkage_matrix_) + 1
        large = (np.r_[np.ones(n), tree[:, 3]] >= self._least).astype(np.int64)
        changes = large[n:] - large[tree[:, :2].astype(np.int64)].sum(axis=1)
        counts = np.r_[large[:n].sum(), changes[np.isfinite(tree[:, 2])]].cumsum()
        return self._without_small(cut(tree, n_clusters=n - int(np.flatnonzero(counts >= min(k, counts.max()))[-1])))

    def _without_small(self, labels: Indices) -> Indices:
        kept = np.bincount(labels) >= self._least
        return np.where(kept, kept.cumsum() - 1, -1)[labels]
