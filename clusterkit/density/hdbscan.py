"""HDBSCAN (Campello, Moulavi and Sander, 2013)."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import check_search_options
from clusterkit.base.estimator import WeightedClusterer, as_sample_weight
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.base.labels import split_by_label
from clusterkit.density.anchored import AnchoredClusterer
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.parameters import ParameterError, check_choice, check_flag, check_integer, check_real, is_word
from clusterkit.kernels.types import Data, Doubles, Indices, MetricLike

# The parameters that act after the tree is built.
_SELECTION = (
    "min_cluster_size",
    "cluster_selection_epsilon",
    "max_cluster_size",
    "cluster_selection_method",
    "allow_single_cluster",
    "store_centers",
)


class HDBSCAN(AnchoredClusterer, Hierarchy, WeightedClusterer):
    """Run DBSCAN at every radius and keep the clusters that last longest; a drop-in for scikit-learn's class.

    The tree is exact and takes linear memory under every metric. Merges of equal height happen together, so the order
    of the rows does not matter. A distance of 0 counts as half the least other height, so every score is finite.

    Parameters
    ----------
    min_cluster_size : int
    min_samples : int, optional
        A row's core distance is that to its `min_samples`th nearest, itself included. By default `min_cluster_size`.
    cluster_selection_epsilon : float
        Clusters that part below this distance stay one.
    max_cluster_size : int, optional
        "eom" chooses none larger.
    metric, metric_params, algorithm, leaf_size, n_jobs, verbose
        As for `DBSCAN`. The parts of a disconnected graph are clustered side by side.
    alpha : float
        Divides the distances between rows, but not the core distances.
    cluster_selection_method : {"eom", "leaf"}
        The most stable clusters (excess of mass), or the smallest.
    allow_single_cluster : bool
    store_centers : {None, "centroid", "medoid", "both"}
    copy
        Accepted as in scikit-learn, and without effect: X is never changed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters in order of their first rows; -1 is noise.
    probabilities_ : ndarray of shape (n_samples,)
        How firmly each row belongs to its cluster, from 0 for noise to 1.
    outlier_scores_ : ndarray of shape (n_samples,)
        GLOSH: from 0 at a peak of density towards 1 far from it.
    condensed_tree_ : structured ndarray
        Each `child`, of `child_size`, leaves its `parent` at `lambda_val` = 1 / distance. Rows are numbered from 0 and
        clusters from n_samples, the root.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        Single linkage under mutual reachability.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
        As `store_centers` asks, weighted by the probabilities.
    """

    _weights: Doubles | None

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool | str = "warn",
        *,
        verbose: bool = False,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of w acts as w copies of the row. One of weight 0 merely hangs from its nearest row."""
        with self._fitting() as run:
            self._check_selection()
            self._min_samples = check_integer(
                self.min_cluster_size if self.min_samples is None else self.min_samples, "min_samples"
            )
            self._alpha = check_real(self.alpha, "alpha", positive=True)
            check_search_options(self.algorithm, self.leaf_size)
            if not is_word(self.copy, "warn"):
                check_flag(self.copy, "copy")
            corpus = self._read_training(X, run)
            weights = as_sample_weight(sample_weight, len(corpus))
            if (total := len(corpus) if weights is None else weights.sum() * (1 + 1e-12)) < self._min_samples:
                held = f"X has n_samples={total}" if weights is None else f"sample_weight sums to {total:g}"
                raise ValueError(
                    f"min_samples ({self._min_samples}) must be at most the number of samples, but {held}."
                )
            self._weights = None if weights is None else weights.copy()
            self._build_tree(corpus, run)
            self._keep(corpus)
            self._select(run)
        return self

    def predict(self, X: Data) -> Indices:
        """The cluster of each row's nearest fitted row, if that is within the distance at which it forms."""
        self._check_fitted("labels_")
        distances, rows = self._attach(X, math.inf, True)
        labels = self.labels_[rows]
        return np.where(distances / self._alpha < np.append(self._reaches, 0)[labels], labels, -1)

    def recluster(self, **params: Any) -> Self:
        """A fitted copy that chooses other clusters from the same tree, in O(n). `min_samples` stays as it was.

        It takes `min_cluster_size`, `max_cluster_size`, `cluster_selection_epsilon`, `cluster_selection_method`,
        `allow_single_cluster` and `store_centers`.
        """
        model = self._copy_with(params, _SELECTION)
        with model._fitting() as run:
            model.min_samples = self._min_samples
            model._check_selection()
            model._select(run)
        return model

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Indices:
        """DBSCAN's clusters without their border rows, at a radius just below `cut_distance`. Small ones are noise."""
        labels = self.cut(height=math.nextafter(check_real(cut_distance, "cut_distance", finite=False), 0))
        weights = np.ones(len(labels)) if self._weights is None else self._weights
        # Copies of a row part at its core distance.
        sizes = np.bincount(labels, np.where(self._cores < cut_distance, weights, np.minimum(weights, 1))) * (
            cut_distance > 0
        )
        large = sizes >= check_integer(min_cluster_size, "min_cluster_size")
        return np.where(large, np.cumsum(large) - 1, -1)[labels]

    @property
    def condensed_tree_(self) -> NDArray[np.void]:
        n, (parents, births, sizes) = len(self.labels_), self._clusters[1:].T
        row_sizes = np.ones(n) if self._weights is None else self._weights
        fields = [("parent", np.int64), ("child", np.int64), ("lambda_val", np.float64), ("child_size", np.float64)]
        tree = np.empty(n + len(parents), fields)
        tree["parent"] = np.r_[parents, self._homes] + n
        tree["child"] = np.r_[n + 1 : n + 1 + len(parents), :n]
        tree["lambda_val"], tree["child_size"] = np.r_[births, self._lambdas], np.r_[sizes, row_sizes]
        return tree

    def _anchor_tags(self) -> Indices:
        rows = np.arange(len(self._cores))
        return rows if self._weights is None else np.where(self._weights > 0, rows, -1)

    def _check_selection(self) -> None:
        check_integer(self.min_cluster_size, "min_cluster_size", 2)
        check_real(self.cluster_selection_epsilon, "cluster_selection_epsilon")
        check_choice(self.cluster_selection_method, "cluster_selection_method", ("eom", "leaf"))
        check_flag(self.allow_single_cluster, "allow_single_cluster")
        if self.max_cluster_size is not None:
            check_integer(self.max_cluster_size, "max_cluster_size")
        if self.store_centers is not None:
            check_choice(self.store_centers, "store_centers", ("centroid", "medoid", "both"))
            if self.metric == "precomputed":
                raise ParameterError("store_centers needs the rows themselves, so metric cannot be 'precomputed'.")

    def _build_tree(self, corpus: Corpus, run: native.Run) -> None:
        index, weights, cores = corpus.index(run), self._weights, np.empty(len(corpus))
        edges, heights = native.spanning_tree(
            index, native.MstAlgorithm.BORUVKA, self._min_samples, weights, self._alpha, cores, run
        )
        self._cores = cores
        if weights is not None and not weights.all():
            distances, hosts = corpus.nearest_chosen(weights > 0, run)
            absent = np.flatnonzero((weights == 0) & (hosts >= 0))
            heights = np.r_[heights, np.maximum(distances[absent] / self._alpha, cores[hosts[absent]])]
            order = np.argsort(heights, kind="stable")
            edges, heights = np.r_[edges, np.c_[absent, hosts[absent]]][order], heights[order]
        self.linkage_matrix_ = native.merge_along(edges, heights, len(corpus), run)

    def _select(self, run: native.Run) -> None:
        found = native.hdbscan(
            self.linkage_matrix_,
            self._weights,
            self._cores,
            self.min_cluster_size,
            self.cluster_selection_method == "leaf",
            self.allow_single_cluster,
            self.cluster_selection_epsilon,
            self.max_cluster_size or math.inf,
            run,
        )
        (
            self.labels_,
            self.probabilities_,
            self.outlier_scores_,
            self._reaches,
            self._clusters,
            self._homes,
            self._lambdas,
        ) = found
        if self._lambdas.max() == np.inf:
            raise ValueError("Some distances are so small that densities overflow float64. Rescale X.")
        for name in "centroids_", "medoids_":
            self.__dict__.pop(name, None)
        if self.store_centers is not None:
            self._find_centers(run)

    def _find_centers(self, run: native.Run) -> None:
        corpus, strengths = self._corpus, self.probabilities_ * (1 if self._weights is None else self._weights)
        members = np.flatnonzero(strengths > 0)
        groups = split_by_label(members, self.labels_[members])
        if self.store_centers != "medoid":
            rows = corpus.items.data
            if not isinstance(rows, np.ndarray) or rows.ndim != 2 or rows.dtype.kind not in "biuf":
                raise ParameterError("store_centers can be only 'medoid' unless X is a dense table of numbers.")
            means = [np.average(rows[group], axis=0, weights=strengths[group]) for group in groups]
            self.centroids_ = np.reshape(means, (len(groups), rows.shape[1]))
        if self.store_centers != "centroid":
            space = corpus.space(run)
            medoids = [
                group[native.distance_sums(space, group.astype(np.int32), strengths[group], run).argmin()]
                for group in groups
            ]
            self.medoids_ = corpus.items.take(np.array(medoids, np.int64)).data
