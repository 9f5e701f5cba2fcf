"""Genie (Gagolewski, Bartoszuk and Cena, 2016)."""

from collections.abc import Mapping
from typing import Any, Self

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.estimator import check_n_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.kernels.parameters import check_real
from clusterkit.kernels.spanning import span
from clusterkit.kernels.types import Data, Indices, MetricLike


class Genie(DistanceClusterer, Hierarchy):
    """Single linkage that does not leave outliers as clusters of their own.

    While the Gini index of the clusters' sizes is above `gini_threshold`, only a smallest cluster may merge.

    Parameters
    ----------
    n_clusters : int
    gini_threshold : float
        From 0, for clusters of like sizes, to 1, for single linkage.
    metric, metric_params, n_jobs, verbose
        As for `DBSCAN`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters in order of their first rows.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        A height is the length of the edge taken, so it can be lower than the one before.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        gini_threshold: float = 0.3,
        *,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.gini_threshold = gini_threshold
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        with self._fitting() as run:
            threshold = check_real(self.gini_threshold, "gini_threshold", most=1)
            corpus = self._read_training(X, run)
            n = len(corpus)
            check_n_clusters(self.n_clusters, n)
            self.linkage_matrix_ = native.merge_along(
                *native.genie_order(*span(corpus, run), n, threshold, run), n, run
            )
            self.labels_ = self.cut(self.n_clusters)
            self._corpus = corpus.own()
        return self

    def predict(self, X: Data) -> Indices:
        """The label of each row's nearest fitted row."""
        return self._nearest_labels(X)
