"""CURE (Guha, Rastogi and Shim, 1998)."""

from typing import Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import read_against
from clusterkit.base.estimator import Seed, as_random_state, check_n_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.base.labels import split_by_label
from clusterkit.kernels.assignment import assign
from clusterkit.kernels.hierarchy import cut
from clusterkit.kernels.inputs import as_rows
from clusterkit.kernels.neighbors import knn
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.precision import working_dtype
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Indices


class CURE(Hierarchy):
    """Merge the clusters whose representatives are closest: a few scattered members, moved towards their mean.

    Parameters
    ----------
    n_clusters : int
    n_representatives : int
    shrink : float
        The share of the way to the mean. At 1 this is centroid linkage; at 0, with enough representatives, single
        linkage. Shrinking resists outliers, and breaks hollow shapes.
    sample_size : int or None
        With more rows than this, only a random sample is merged, and the rest join their nearest representative.
    random_state, n_jobs, verbose
        As for `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    representatives_, representative_labels_ : ndarray
    linkage_matrix_ : ndarray of shape (n_merged - 1, 4)
        Over the rows that were merged.
    leaves_ : ndarray of shape (n_samples,)
        Each row's leaf: its own, or that of the nearest sampled row of its cluster.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        n_representatives: int = 10,
        shrink: float = 0.3,
        sample_size: int | None = 2500,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_representatives = n_representatives
        self.shrink = shrink
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        with self._fitting() as run:
            count, shrink = (
                check_integer(self.n_representatives, "n_representatives"),
                check_real(self.shrink, "shrink", most=1),
            )
            rows = as_rows(X, "X", run)
            self._check_columns(X, rows.shape, remember=True)
            working_dtype(rows)
            n = rows.shape[0]
            k = check_n_clusters(self.n_clusters, n)
            size = n if self.sample_size is None else min(n, check_integer(self.sample_size, "sample_size", k))
            chosen = (
                np.arange(n)
                if size == n
                else np.sort(as_random_state(self.random_state).choice(n, size, replace=False))
            )
            origin = np.median(rows.values[:: n // 15 + 1], axis=0).astype(float)
            sample = rows.values[chosen] - origin
            self.linkage_matrix_ = native.merge_along(*native.cure(sample, count, shrink, run), size, run)
            own = cut(self.linkage_matrix_, n_clusters=k)
            members = split_by_label(np.arange(size), own)
            scattered = [native.scatter(sample[group], count, shrink) for group in members]
            self.representatives_ = np.concatenate(scattered) + origin
            self.representative_labels_ = np.repeat(np.arange(k), list(map(len, scattered)))
            leaves = np.empty(n, np.int64)
            if size < n:
                labels = self.representative_labels_[assign(rows.values, self.representatives_, n_jobs=self.n_jobs)[0]]
                others = split_by_label(np.arange(n), labels, k)
                for group, rest in zip(members, others, strict=True):
                    leaves[rest] = group[
                        knn(rows.values[chosen[group]], rows.values[rest], 1, n_jobs=self.n_jobs)[1][:, 0]
                    ]
            leaves[chosen] = np.arange(size)
            self.leaves_, self.labels_ = leaves, own[leaves]
        return self

    def predict(self, X: Data) -> Indices:
        """The cluster of each row's nearest representative. A merged row may have another label."""
        with running(self.n_jobs) as run:
            data, centers = read_against(self, X, "representatives_", run, read=as_rows)
            return self.representative_labels_[data.labels(centers)]
