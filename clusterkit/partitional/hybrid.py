"""k-means subclusters joined by single link (after Murty and Krishna, 1981)."""

import math
import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from clusterkit.base.coordinates import read_against
from clusterkit.base.estimator import (
    Seed,
    WeightedClusterer,
    as_sample_weight,
    check_n_clusters,
    warn_of_unused_clusters,
)
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.kernels.hierarchy import cut, linkage
from clusterkit.kernels.inputs import read_rows
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Indices
from clusterkit.partitional.kmeans import KMeans


class HybridClustering(Hierarchy, WeightedClusterer):
    """Cover the rows with many small k-means clusters, and join their centres by single linkage.

    A subcluster that straddles a gap bridges it.

    Parameters
    ----------
    n_clusters : int
    n_subclusters : int, optional
        By default the greater of 4 `n_clusters` and the square root of the number of rows.
    random_state, n_jobs, verbose
        As for `KMeans`.

    Attributes
    ----------
    labels_, leaves_ : ndarray of shape (n_samples,)
        Each row's cluster, and its subcluster.
    subcluster_centers_, subcluster_labels_ : ndarray
    linkage_matrix_ : ndarray of shape (n_subclusters - 1, 4)
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        n_subclusters: int | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_subclusters = n_subclusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows."""
        with self._fitting() as run:
            rows = read_rows(X, "X", run)
            self._check_columns(X, rows.shape, remember=True)
            weights = as_sample_weight(sample_weight, rows.shape[0])
            k = check_n_clusters(self.n_clusters, rows.shape[0], weights)
            n = rows.shape[0] if weights is None else int(np.count_nonzero(weights))
            count = (
                max(4 * k, math.ceil(n**0.5))
                if self.n_subclusters is None
                else check_integer(self.n_subclusters, "n_subclusters", k)
            )
            cover = KMeans(min(count, n), random_state=self.random_state, n_jobs=self.n_jobs, verbose=self.verbose)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                cover.fit(rows.data, sample_weight=weights)
            used = np.bincount(cover.labels_, minlength=cover.n_clusters) > 0
            self.subcluster_centers_, self.leaves_ = cover.cluster_centers_[used], (np.cumsum(used) - 1)[cover.labels_]
            self.linkage_matrix_ = linkage(self.subcluster_centers_, n_jobs=self.n_jobs)
            self.subcluster_labels_ = cut(self.linkage_matrix_, n_clusters=min(k, int(used.sum())))
            self.labels_ = self.subcluster_labels_[self.leaves_]
            warn_of_unused_clusters(int(used.sum()), k)
        return self

    def predict(self, X: Data) -> Indices:
        """The cluster of each row's nearest subcluster."""
        with running(self.n_jobs) as run:
            data, centers = read_against(self, X, "subcluster_centers_", run)
            return self.subcluster_labels_[data.labels(centers)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
