"""Clustering by mutual neighbourhood distance (Gowda and Krishna, 1978)."""

from collections.abc import Mapping
from typing import Any, Self

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.kernels.neighbors import find_nearest
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.types import Data, Indices, MetricLike


class MutualNeighborClustering(DistanceClusterer, Hierarchy):
    """Join rows that rank high among each other's neighbours, whatever the density around them.

    The mutual neighbourhood distance of two rows is the sum of each one's rank among the other's neighbours, so at
    least 2. Equal distances are ranked by row. Identical rows are always joined.

    Parameters
    ----------
    threshold : int
        Join the pairs whose mutual neighbourhood distance is at most this.
    metric, metric_params, n_jobs, verbose
        As for `DBSCAN`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters in order of their first rows.
    n_clusters_ : int
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        Merges in order of mutual neighbourhood distance, which is their height, and then of distance. Beyond
        `threshold` the heights are infinite.
    """

    def __init__(
        self,
        threshold: int = 10,
        *,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.threshold = threshold
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        with self._fitting() as run:
            check_integer(self.threshold, "threshold", 2)
            corpus = self._read_training(X, run)
            n = len(corpus)
            most = min(self.threshold, 2 * n)
            distances, neighbors = find_nearest(corpus.search(None, run), min(most, n), run)
            edges, sums = native.mutual_neighbor_edges(neighbors, distances.astype(float, copy=False), most, run)
            self.linkage_matrix_ = native.merge_along(edges, sums, n, run)
            self.labels_ = self.cut(height=most)
            self.n_clusters_ = int(self.labels_.max()) + 1
            self._corpus = corpus.own()
        return self

    def predict(self, X: Data) -> Indices:
        """The label of each row's nearest fitted row."""
        return self._nearest_labels(X)
