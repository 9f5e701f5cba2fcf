"""The exact optimum of k-means on one feature."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import (
    WeightedClusterer,
    as_sample_weight,
    check_n_clusters,
    scaled_weights,
    warn_of_unused_clusters,
)
from clusterkit.base.labels import present_rows
from clusterkit.kernels.inputs import Rows, as_array, as_rows, is_sparse
from clusterkit.kernels.precision import working_dtype
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Ids


class KMeans1D(WeightedClusterer):
    """The clusters of least squared error among numbers, also called Jenks's natural breaks.

    It is exact, and needs no start. Time is about O(n log n) and memory O(n), whatever `n_clusters` is. Weights
    under 1e-12 of their total are lost to rounding in the search.

    Parameters
    ----------
    n_clusters : int
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, 1)
        Rising. There are fewer if fewer values differ.
    breaks_ : ndarray of shape (n_clusters - 1,)
        Halfway between the centres. A value on a break goes to the lower cluster.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster a sequence of numbers, or one column. A weight of w acts as w copies of the value."""
        with self._fitting() as run:
            rows = self._read(X, run, remember=True)
            working_dtype(rows)
            values, given = rows.values[:, 0], as_sample_weight(sample_weight, rows.shape[0])
            k, (weights, scale) = check_n_clusters(self.n_clusters, len(values), given), scaled_weights(given)
            if weights is None:
                ordered = np.sort(values).astype(np.float64, copy=False)
            else:
                present = present_rows(len(values), weights)
                order = present[np.argsort(values[present])]
                ordered, weights = values[order].astype(np.float64, copy=False), weights[order]
            ends, means, error = native.kmeans_1d(ordered, weights, k, run)
            self.cluster_centers_, self.inertia_ = means[:, None], error * scale
            # Rounding must not move a break past a fitted value.
            self.breaks_ = np.clip(
                (means[:-1] + means[1:]) / 2, ordered[ends[:-1] - 1], np.nextafter(ordered[ends[:-1]], -np.inf)
            )
            self.labels_ = native.count_below(self.breaks_, values, run)
            warn_of_unused_clusters(len(means), k)
        return self

    def predict(self, X: Data) -> Ids:
        """The nearest centre to each value."""
        self._check_fitted("breaks_")
        with running(self.n_jobs) as run:
            return native.count_below(self.breaks_, self._read(X, run, remember=False).values[:, 0], run)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        return tags

    def _read(self, X: Data, run: native.Run, remember: bool) -> Rows:
        if not is_sparse(X) and (array := as_array(X, "X")).ndim == 1:
            self._check_columns(array, array.shape, remember=remember)
            return as_rows(array[:, None], "X", run)
        rows = as_rows(X, "X", run)
        if rows.shape[1] != 1:
            raise ValueError(f"KMeans1D takes one feature, but X has {rows.shape[1]}. KMeans takes more.")
        self._check_columns(X, rows.shape, remember=remember)
        return rows
