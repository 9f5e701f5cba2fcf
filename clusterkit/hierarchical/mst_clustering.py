"""Clusters as the pieces of a minimum spanning tree (Zahn, 1971)."""

from collections.abc import Mapping
from typing import Any, Self

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import check_n_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.base.inconsistency import EdgeCutter
from clusterkit.kernels.parameters import ParameterError
from clusterkit.kernels.spanning import span
from clusterkit.kernels.types import Data, MetricLike


class MSTClustering(EdgeCutter, Hierarchy):
    """Cut the longest edges of the minimum spanning tree, or those that are much longer than their neighbours.

    Cutting the longest is single linkage. With neither `n_clusters` nor `threshold`, the *inconsistent* edges are cut,
    which separates clusters of different densities. All are judged on the uncut tree, so long edges close together can
    mask each other. Identical rows count as one there.

    Parameters
    ----------
    n_clusters : int, optional
    threshold : float, optional
        Cut the edges that are longer.
    depth : int
        An edge is compared with those within this many steps of each of its ends.
    deviations, ratio : float
        It must exceed their mean by this many standard deviations, and be more than `ratio` times that mean.
    sides : {"both", "either"}
        At which of its ends, among those that have other edges.
    metric, metric_params, n_jobs, verbose
        As for `DBSCAN`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters in order of their first rows.
    n_clusters_ : int
    edges_, weights_ : ndarray
        The tree, as `minimum_spanning_tree` gives it.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        Single linkage.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        threshold: float | None = None,
        depth: int = 2,
        deviations: float = 3.0,
        ratio: float = 2.0,
        sides: str = "both",
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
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
        with self._fitting() as run:
            if self.n_clusters is not None and self.threshold is not None:
                raise ParameterError("Give n_clusters or threshold, not both.")
            self._check_rule()
            corpus = self._read_training(X, run)
            if self.n_clusters is not None:
                check_n_clusters(self.n_clusters, len(corpus))
            self.edges_, self.weights_ = span(corpus, run)
            self.linkage_matrix_ = native.merge_along(self.edges_, self.weights_, len(corpus), run)
            by_length = self.n_clusters is not None or self.threshold is not None
            self.labels_ = (
                self.cut(self.n_clusters, self.threshold) if by_length else self._cut_inconsistent(len(corpus), run)
            )
            self.n_clusters_ = int(self.labels_.max()) + 1
            self._corpus = corpus.own()
        return self
