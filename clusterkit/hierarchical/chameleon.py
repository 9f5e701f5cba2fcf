"""Clustering by dynamic modelling, after CHAMELEON (Karypis, Han and Kumar, 1999)."""

import heapq
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from clusterkit import _clusterkit_native as native
from clusterkit.base.bisection import bisect
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.estimator import check_n_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.base.labels import split_by_label
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.neighbors import find_nearest
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.types import Data, Doubles, Indices, MetricLike


class Chameleon(DistanceClusterer, Hierarchy):
    """Cut the nearest-neighbour graph into small parts, and merge those that are as well joined to each other as they
    are within themselves. On noisy data the result is sensitive to the settings. Needs the extra `metis`.

    Parameters
    ----------
    n_clusters : int
    n_neighbors : int
    part_size : float
        Parts are bisected until none has more than this share of the rows, or 20 rows.
    alpha : float
        A merge scores its relative interconnectivity times its relative closeness to this power.
    metric, metric_params, n_jobs, verbose
        As for `DBSCAN`.

    Attributes
    ----------
    labels_, leaves_ : ndarray of shape (n_samples,)
        Each row's cluster, and its part.
    linkage_matrix_ : ndarray of shape (n_parts - 1, 4)
        A height is 1 over the score, and can be lower than the one before.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        n_neighbors: int = 20,
        part_size: float = 0.0125,
        alpha: float = 4.0,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.part_size = part_size
        self.alpha = alpha
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        with self._fitting() as run:
            check_integer(self.n_neighbors, "n_neighbors")
            check_real(self.part_size, "part_size", positive=True, most=1)
            alpha = check_real(self.alpha, "alpha")
            corpus = self._read_training(X, run)
            n = len(corpus)
            k = check_n_clusters(self.n_clusters, n)
            graph = _neighbor_graph(corpus, min(self.n_neighbors + 1, n), run)
            parts = _partition(graph, max(self.part_size * n, 20), k)
            self.leaves_ = np.repeat(np.arange(len(parts)), list(map(len, parts)))[np.argsort(np.concatenate(parts))]
            self.linkage_matrix_ = native.merge_along(*_merge(graph, parts, self.leaves_, alpha), len(parts), run)
            self.labels_ = self.cut(k)
            self._corpus = corpus.own()
        return self

    def predict(self, X: Data) -> Indices:
        """The label of each row's nearest fitted row."""
        return self._nearest_labels(X)


def _neighbor_graph(corpus: Corpus, k: int, run: native.Run) -> csr_array:
    """Symmetric, with the weights 1 / (1 + distance / median distance), halved where only one end lists the other."""
    distances, columns = find_nearest(corpus.search(None, run), k, run)
    rows = np.arange(len(corpus))[:, None].repeat(k, 1)
    real = (columns >= 0) & (columns != rows)
    lengths = distances[real].astype(float)
    unit = np.median(lengths[lengths > 0]) if lengths.any() else 1
    graph = csr_array((1 / (1 + lengths / unit), (rows[real], columns[real])), shape=(len(corpus),) * 2)
    return (graph + graph.T) / 2


def _partition(graph: csr_array, most: float, least_parts: int) -> list[Indices]:
    """Connected parts, in order of their first rows."""
    waiting: list[tuple[int, int, Indices]] = []

    def add_pieces(rows: Indices) -> None:
        pieces = connected_components(graph[rows][:, rows], directed=False)[1]
        for piece in split_by_label(rows, pieces):
            heapq.heappush(waiting, (-len(piece), piece[0], piece))

    add_pieces(np.arange(graph.shape[0]))
    while -waiting[0][0] > most or len(waiting) < least_parts:
        rows = heapq.heappop(waiting)[2]
        right = bisect(graph[rows][:, rows], 0.25)
        add_pieces(rows[~right])
        add_pieces(rows[right])
    return sorted((rows for _, _, rows in waiting), key=lambda rows: rows[0])


class _Cluster(NamedTuple):
    rows: Indices
    leaf: int
    cut: float  # The total weight of the edges across its own bisection,
    closeness: float  # and their mean.


def _merge(graph: csr_array, parts: list[Indices], leaves: Indices, alpha: float) -> tuple[Indices, Doubles]:
    """Edges between parts, in the order of merging, and their heights."""

    def describe(rows: Indices, leaf: int) -> _Cluster:
        inner = graph[rows][:, rows]
        right = bisect(inner, 0.5)
        across = inner[right][:, ~right].data
        return _Cluster(rows, leaf, float(across.sum()), float(across.mean()) if len(across) else 0)

    def offer(a: int, b: int) -> None:
        total, count, first, second = links[a][b].real, links[a][b].imag, clusters[a], clusters[b]
        sizes = len(first.rows), len(second.rows)
        own = (sizes[0] * first.closeness + sizes[1] * second.closeness) / sum(sizes)
        try:
            score = 2 * total / (first.cut + second.cut) * (total / count / own) ** alpha if own else 1
        except OverflowError:
            score = math.inf
        heapq.heappush(offers, (1 / max(score, 1e-300), a, b))

    clusters = {leaf: describe(rows, leaf) for leaf, rows in enumerate(parts)}
    links: dict[int, dict[int, complex]] = {leaf: {} for leaf in clusters}  # The edges' weight, plus i for each.
    entries = graph.tocoo()
    between = csr_array(
        (entries.data + 1j, (leaves[entries.row], leaves[entries.col])), shape=(len(parts),) * 2
    ).tocoo()
    offers: list[tuple[float, int, int]] = []
    for a, b, both in zip(between.row.tolist(), between.col.tolist(), between.data.tolist(), strict=True):
        if a < b:
            links[a][b] = links[b][a] = both
            offer(a, b)
    edges, heights = list[tuple[int, int]](), []
    while offers:
        height, a, b = heapq.heappop(offers)
        if a not in clusters or b not in clusters:
            continue
        first, second, new = clusters.pop(a), clusters.pop(b), len(parts) + len(edges)
        edges.append((first.leaf, second.leaf))
        heights.append(height)
        joint = describe(np.union1d(first.rows, second.rows), first.leaf)
        # Judged by a narrow neck, a cluster would find every neighbour well joined, so it keeps its strongest
        # bisection.
        clusters[new], links[new] = max(joint, first, second, key=lambda each: each.cut)._replace(rows=joint.rows), {}
        for other in (links[a].keys() | links[b].keys()) - {a, b}:
            links[new][other] = links[other][new] = links[other].pop(a, 0j) + links[other].pop(b, 0j)
            offer(other, new)
    return np.array(edges, np.int64), np.array(heights, float)
