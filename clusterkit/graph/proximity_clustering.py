"""Clusters as the components of a proximity graph, less its long edges."""

from collections.abc import Mapping
from typing import Any, Self

from clusterkit import _clusterkit_native as native
from clusterkit.base.inconsistency import EdgeCutter
from clusterkit.kernels.proximity import near_pairs
from clusterkit.kernels.types import Data, MetricLike


class ProximityGraphClustering(EdgeCutter):
    """Cut the edges of a `proximity_graph` that are longer than `threshold` or, without it, than those around them.

    The rule is that of `MSTClustering`. In a graph with cycles, an edge counts once for each way to reach it. Long
    edges side by side mask each other, so by default the graph is sparse and `deviations` is low. Gabriel and Delaunay
    graphs have many such edges between clusters, so give those a `threshold`.

    Parameters
    ----------
    kind, n_neighbors, radius
        As in `proximity_graph`.
    threshold, depth, deviations, ratio, sides
        As in `MSTClustering`.
    metric, metric_params, n_jobs, verbose
        As in `DBSCAN`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    n_clusters_ : int
    edges_, weights_ : ndarray
        The whole graph, and the lengths.
    """

    def __init__(
        self,
        kind: str = "relative",
        *,
        n_neighbors: int = 10,
        radius: float | None = None,
        threshold: float | None = None,
        depth: int = 3,
        deviations: float = 2.0,
        ratio: float = 2.5,
        sides: str = "both",
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kind = kind
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.threshold = threshold
        self.depth = depth
        self.deviations = deviations
        self.ratio = ratio
        self.sides = sides
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster rows of any kind."""
        with self._fitting() as run:
            self._check_rule()
            corpus = self._read_training(X, run)
            self.edges_, self.weights_ = near_pairs(corpus, self.kind, self.n_neighbors, self.radius, run)
            if self.threshold is None:
                self.labels_ = self._cut_inconsistent(len(corpus), run)
            else:
                self.labels_ = native.components(self.edges_[self.weights_ <= self._reach], len(corpus), run)
            self.n_clusters_, self._corpus = int(self.labels_.max()) + 1, corpus.own()
        return self
