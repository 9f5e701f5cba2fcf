"""DIANA (Kaufman and Rousseeuw, 1990)."""

from collections.abc import Mapping
from typing import Any, Self

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.estimator import check_n_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.kernels.types import Data, Indices, MetricLike


class DIANA(DistanceClusterer, Hierarchy):
    """Split the widest cluster, again and again.

    The row that is farthest from the others on average starts a splinter group, which then takes each row that is
    nearer to it, on average, than to the rest. That takes about O(n^2) time, and linear memory.

    Parameters
    ----------
    n_clusters : int
    metric, metric_params, n_jobs, verbose
        As for `DBSCAN`, but every distance must be finite.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters in order of their first rows.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        A height is the diameter of the cluster that was split.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        with self._fitting() as run:
            corpus = self._read_training(X, run)
            check_n_clusters(self.n_clusters, len(corpus))
            self.linkage_matrix_ = native.merge_along(*native.diana(corpus.space(run), run), len(corpus), run)
            self.labels_ = self.cut(self.n_clusters)
            self._corpus = corpus.own()
        return self

    def predict(self, X: Data) -> Indices:
        """The label of each row's nearest fitted row."""
        return self._nearest_labels(X)
