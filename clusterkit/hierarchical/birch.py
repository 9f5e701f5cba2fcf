"""BIRCH (Zhang, Ramakrishnan and Livny, 1996)."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import Coordinates, read_against
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.kernels.agglomeration import centered
from clusterkit.kernels.hierarchy import cut
from clusterkit.kernels.inputs import Rows, SparseRows, as_rows, read_rows
from clusterkit.kernels.parameters import check_flag, check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Floats, Indices


class Birch(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Hierarchy):
    """Summarise the rows as small subclusters in one pass, and cluster those; a drop-in for scikit-learn's class.

    Subclusters keep means and deviations rather than sums of squares, so a far origin does no harm. The order of the
    rows matters.

    Parameters
    ----------
    threshold : float
        The greatest radius (root mean square) of a subcluster.
    branching_factor : int
        The most entries in a node of the tree.
    n_clusters : int, estimator or None
        A number joins the subclusters by Ward's linkage, weighted by their sizes. An estimator is cloned and fitted to
        their centres. None leaves them as they are.
    compute_labels : bool
    max_subclusters : int, optional
        Beyond this many the threshold rises. By default as many as fill 256 MiB, and at least 20,000.
    n_jobs, verbose
        As for `KMeans`.

    Attributes
    ----------
    subcluster_centers_, subcluster_sizes_, subcluster_labels_ : ndarray
    labels_, leaves_ : ndarray of shape (n_samples,)
        With `compute_labels`: the cluster and the nearest subcluster of each row of the last batch.
    threshold_ : float
        As it has risen.
    linkage_matrix_ : ndarray of shape (n_subclusters - 1, 4)
        If `n_clusters` is a number.
    """

    _records: Doubles  # The tree: for each entry its weight, its scatter, its number of children and its mean.

    def __init__(
        self,
        *,
        threshold: float = 0.5,
        branching_factor: int = 50,
        n_clusters: Any = 3,
        compute_labels: bool = True,
        max_subclusters: int | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.threshold = threshold
        self.branching_factor = branching_factor
        self.n_clusters = n_clusters
        self.compute_labels = compute_labels
        self.max_subclusters = max_subclusters
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Start again from these dense or sparse rows."""
        return self._grow(X, afresh=True)

    def partial_fit(self, X: Data = None, y: None = None) -> Self:
        """Add rows to the tree. Without any, only cluster the subclusters again."""
        if X is not None:
            return self._grow(X, afresh=not hasattr(self, "_records"))
        self._check_fitted("_records")
        with self._fitting() as run:
            self._check_parameters()
            self._join(run)
        return self

    def fit_predict(self, X: Data, y: None = None) -> Indices:
        """Fit, and return the rows' labels."""
        return self.fit(X).labels_ if self.compute_labels else self.fit(X).predict(X)

    def predict(self, X: Data) -> Indices:
        """The cluster of each row's nearest subcluster."""
        with running(self.n_jobs) as run:
            data, centers = read_against(self, X, "subcluster_centers_", run)
            return self.subcluster_labels_[data.labels(centers)]

    def transform(self, X: Data) -> Floats:
        """The distance from each row to each subcluster."""
        with running(self.n_jobs) as run:
            data, centers = read_against(self, X, "subcluster_centers_", run)
            return data.distances(centers, self.n_jobs)

    def cut(self, n_clusters: int | None = None, height: float | None = None) -> Indices:
        """Other labels for the rows of the last batch, from the same tree."""
        self._check_fitted("_records")
        if not hasattr(self, "leaves_") or not hasattr(self, "linkage_matrix_"):
            raise ValueError("cut needs a fit with compute_labels=True and a number as n_clusters.")
        return self._clusters_of(self.leaves_, cut(self.linkage_matrix_, n_clusters=n_clusters, height=height))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.subcluster_centers_)

    def _check_parameters(self) -> None:
        check_real(self.threshold, "threshold", positive=True)
        check_integer(self.branching_factor, "branching_factor", 2)
        check_flag(self.compute_labels, "compute_labels")
        if self.n_clusters is not None and not hasattr(self.n_clusters, "fit_predict"):
            check_integer(self.n_clusters, "n_clusters")
        if self.max_subclusters is not None:
            check_integer(self.max_subclusters, "max_subclusters")

    def _grow(self, X: Data, afresh: bool) -> Self:
        with self._fitting() as run:
            self._check_parameters()
            rows, data = self._read_batch(X, afresh, run)
            records = np.empty((0, 3 + data.dimension)) if afresh else self._records
            most = self.max_subclusters or max(20_000, 2**28 // (16 * data.dimension + 64))
            threshold = self.threshold if afresh else max(self.threshold, self._risen)
            self._records, self.threshold_ = self._insert(data, records, threshold, most)
            self._risen: float = self.threshold_ if self.threshold_ > self.threshold * 1.05 else 0
            leaves = self._records[self._records[:, 2] == 0]
            dtype = data.dtype if afresh else np.promote_types(data.dtype, self.subcluster_centers_.dtype)
            self.subcluster_centers_: Floats = leaves[:, 3:].astype(dtype)
            self.subcluster_sizes_ = leaves[:, 0].copy()
            for name in "leaves_", "labels_":
                self.__dict__.pop(name, None)
            if self.compute_labels:
                centers = as_rows(self.subcluster_centers_, "subcluster_centers_", run)
                self.leaves_ = self._nearest_leaves(rows, centers, run)
            self._join(run)
        return self

    def _read_batch(self, X: Data, afresh: bool, run: native.Run) -> tuple[Rows | SparseRows, Coordinates]:
        rows = read_rows(X, "X", run)
        self._check_columns(X, rows.shape, remember=afresh)
        return rows, Coordinates(rows, False, run)

    def _insert(self, data: Coordinates, records: Doubles, threshold: float, most: int) -> tuple[Doubles, float]:
        return native.grow_feature_tree(data.points, records, self.branching_factor, threshold, most, data.run)

    def _nearest_leaves(self, rows: Rows | SparseRows, centers: Rows, run: native.Run) -> Indices:
        return Coordinates(rows, False, run, centers).labels(centers.values).astype(np.int64)

    def _clusters_of(self, leaves: Indices, clusters: Indices) -> Indices:
        return clusters[leaves]

    def _join(self, run: native.Run) -> None:
        centers, k = self.subcluster_centers_, self.n_clusters
        self.__dict__.pop("linkage_matrix_", None)
        self.subcluster_labels_ = np.arange(len(centers))
        if hasattr(k, "fit_predict"):
            self.subcluster_labels_ = clone(k).fit_predict(centers) if len(centers) > 1 else self.subcluster_labels_
        elif k is not None:
            merges = native.link_centers(centered(centers), self.subcluster_sizes_, native.Linkage.WARD, run)
            self.linkage_matrix_ = native.merge_along(*merges, len(centers), run)
            self.subcluster_labels_ = cut(self.linkage_matrix_, n_clusters=min(k, len(centers)))
            if len(centers) < k:
                message = (
                    f"Number of subclusters found ({len(centers)}) by BIRCH is less than ({k}). Decrease the threshold."
                )
                warnings.warn(message, ConvergenceWarning, stacklevel=4)
        if hasattr(self, "leaves_"):
            self.labels_ = self._clusters_of(self.leaves_, self.subcluster_labels_)
