"""Agglomerative clustering (AGNES)."""

import heapq
import math
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.estimator import WeightedClusterer, as_sample_weight, check_n_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.kernels.agglomeration import WITH_CENTERS, agglomerate, centered, check_method
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import Rows, as_rows, as_sparse_rows, is_sparse
from clusterkit.kernels.parameters import ParameterError, check_flag, check_real, is_word
from clusterkit.kernels.types import Data, Doubles, Indices, MetricLike


class AgglomerativeClustering(DistanceClusterer, Hierarchy, WeightedClusterer):
    """Merge the two closest clusters until few enough are left; a drop-in for scikit-learn's class.

    Parameters
    ----------
    n_clusters : int or None
    metric, metric_params, n_jobs, verbose
        As for `DBSCAN`.
    connectivity : array, sparse matrix or callable, optional
        Only clusters that an edge joins may merge, and the linkages without centres measure only those edges. The
        parts of a disconnected graph are first joined, each two by their closest pair of rows.
    linkage : {"ward", "complete", "average", "single", "weighted", "centroid", "median"}
        As in `clusterkit.linkage`.
    distance_threshold : float, optional
        In place of `n_clusters`: make only the merges below this height.
    memory, compute_full_tree, compute_distances
        Accepted as in scikit-learn, and without effect: the whole tree is always kept.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
    children_, distances_ : ndarray
        Its first two columns, and its third.
    n_clusters_, n_leaves_, n_connected_components_ : int
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: MetricLike = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of w acts as w copies of the row. One of weight 0 joins its nearest row at height 0."""
        with self._fitting() as run:
            if (self.n_clusters is None) == (self.distance_threshold is None):
                raise ParameterError(
                    "Exactly one of n_clusters and distance_threshold has to be set, and the other needs to be None."
                )
            if self.distance_threshold is not None:
                check_real(self.distance_threshold, "distance_threshold", finite=False)
            check_flag(self.compute_distances, "compute_distances")
            check_flag(is_word(self.compute_full_tree, "auto") or self.compute_full_tree, "compute_full_tree")
            corpus = self._read_training(X, run)
            check_method(self.linkage, "linkage", self.metric, corpus.params)
            n = self.n_leaves_ = len(corpus)
            weights = as_sample_weight(sample_weight, n)
            k = None if self.n_clusters is None else check_n_clusters(self.n_clusters, n, weights)
            self.n_connected_components_ = 1
            weights, unit = _for_ward(weights) if self.linkage == "ward" and weights is not None else (weights, 1)
            edges, heights = (
                agglomerate(corpus, self.linkage, run, weights)
                if self.connectivity is None
                else self._merge_along_edges(X, corpus, weights, run)
            )
            self.linkage_matrix_ = native.merge_along(edges, heights * unit, n, run)
            self.children_, self.distances_ = (
                self.linkage_matrix_[:, :2].astype(np.int64),
                self.linkage_matrix_[:, 2].copy(),
            )
            self.labels_ = self._choose_labels(k)
            self.n_clusters_ = int(self.labels_.max()) + 1
            self._corpus = corpus.own()
        return self

    def predict(self, X: Data) -> Indices:
        """The label of each row's nearest fitted row."""
        return self._nearest_labels(X)

    def cut(self, n_clusters: int | None = None, height: float | None = None) -> Indices:
        """Other labels from the same tree. For `n_clusters` they are numbered as scikit-learn numbers them."""
        labels = super().cut(n_clusters, height)
        if n_clusters is None:
            return labels
        n, children = len(labels), self.children_.tolist() if n_clusters > 100 else self.children_
        tops = [2 - 2 * n]  # scikit-learn's order is that of this heap.
        for _ in range(n_clusters - 1):
            left, right = children[-tops[0] - n]
            heapq.heappush(tops, -left)
            heapq.heappushpop(tops, -right)
        firsts = np.r_[np.arange(n), self.children_[:, 0]]
        for _ in range(math.ceil(math.log2(2 * n))):
            firsts = firsts[firsts]
        return np.argsort(labels[firsts[-np.array(tops)]])[labels]

    def _choose_labels(self, k: int | None) -> Indices:
        heights, threshold = self.distances_, self.distance_threshold or 0
        if k is None and threshold and self.linkage in ("centroid", "median"):  # A low merge may build on a high one.
            return self.cut(height=math.nextafter(threshold, 0))
        if k and self.linkage != "single" and k <= (apart := np.count_nonzero(np.isinf(heights))):
            raise ValueError(
                f"Under {self.linkage} linkage one missing distance keeps two clusters apart, which leaves {apart + 1} "
                f"of them, not n_clusters={k}. Use single linkage, or pass the graph as connectivity."
            )
        return self.cut(k or int(np.count_nonzero(heights >= threshold)) + 1)

    def _merge_along_edges(
        self, X: Data, corpus: Corpus, weights: Doubles | None, run: native.Run
    ) -> tuple[Indices, Doubles]:
        if weights is not None and not weights.all():
            raise ValueError("With connectivity, every sample_weight must be above zero.")
        graph = self._connect(self.connectivity(X) if callable(self.connectivity) else self.connectivity, corpus, run)
        indices, starts = graph.indices.astype(np.int32), graph.indptr.astype(np.int64)
        if self.linkage not in WITH_CENTERS:
            lengths, rows = (
                native.measure_edges(corpus.space(run), indices, starts, run).astype(float),
                np.empty((len(corpus), 0)),
            )
        elif isinstance(corpus.items, Rows):
            corpus.metric.plan(corpus.items)
            lengths, rows = np.zeros(len(indices)), centered(corpus.items.values)
        else:
            raise ValueError(f"With connectivity, {self.linkage} linkage needs dense rows.")
        return native.link_along(lengths, indices, starts, rows, weights, native.Linkage[self.linkage.upper()], run)

    def _connect(self, given: Any, corpus: Corpus, run: native.Run) -> Any:
        """A symmetric, connected CSR array."""
        from scipy.sparse import csr_array

        n = len(corpus)
        read = as_sparse_rows(given, "connectivity", run) if is_sparse(given) else as_rows(given, "connectivity", run)
        if read.shape != (n, n):
            raise ValueError(f"connectivity must have shape ({n}, {n}); got {read.shape}.")
        edges = [np.ascontiguousarray(np.transpose(read.data.nonzero()), np.int64)]
        parts = native.components(edges[0], n, run)
        if (count := int(parts.max()) + 1) > 1:
            self.n_connected_components_ = count
            message = f"The number of connected components of the connectivity matrix is {count} > 1. Completing it."
            warnings.warn(message, UserWarning, stacklevel=4)
            for part in range(count - 1):
                gaps, nearest = corpus.nearest_chosen(parts == part, run)
                order = np.lexsort((gaps, parts))
                closest = order[np.searchsorted(parts[order], np.arange(part + 1, count))]
                edges.append(np.c_[closest, nearest[closest]][nearest[closest] >= 0])
        ends = np.concatenate(edges)
        return csr_array((np.ones(2 * len(ends)), np.r_[ends, ends[:, ::-1]].T), shape=(n, n))


def _for_ward(weights: Doubles) -> tuple[Doubles, float]:
    """Weights whose products stay in range, and the power of two by which they shrink the heights."""
    least, most = float(weights.min(where=weights > 0, initial=math.inf)), float(weights.max())
    if most > 1e100 * least:
        raise ValueError(f"Ward linkage takes a sample_weight within a factor of 1e100; got {least:g} and {most:g}.")
    power = math.frexp(most)[1] // 2
    return np.ldexp(weights, -2 * power), math.ldexp(1, power)
