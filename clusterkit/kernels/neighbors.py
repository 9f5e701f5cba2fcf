"""Exact nearest-neighbour and radius queries."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.corpus import Corpus, Search
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.metrics.metric import Plan
from clusterkit.kernels.parameters import MOST_IDS, check_integer, check_real
from clusterkit.kernels.pickling import check_version
from clusterkit.kernels.precision import in_dtype
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.types import Data, Floats, Indices, MetricLike, Sparse


def knn(
    X: Data,
    queries: Data,
    k: int,
    metric: MetricLike = "euclidean",
    *,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> tuple[Floats, Indices]:
    """The `k` rows of `X` that are nearest to each query.

    Parameters
    ----------
    X : array-like of shape (n, d)
    queries : array-like of shape (m, d), or None
        `X` itself or None asks for the rows' own neighbours, which is quicker. Each row is then among its own.
    k : int
    metric, n_jobs, verbose, **params
        As for `cdist`; a metric that learns from the data learns from `X` alone. Under "precomputed", `X` is a square
        matrix or a sparse graph, and a query is a row of distances to its n items.

    Returns
    -------
    distances, indices : ndarray of shape (m, k)
        Nearest first; the lowest row on a tie. Where a graph has too few edges, infinity and -1.
    """
    queries = None if queries is X else queries
    if not params and (small := native.small_knn(X, None, queries, k, metric, n_jobs, verbose)):
        return small
    with running(n_jobs, verbose) as run:
        corpus = Corpus.read(X, metric, params, run)
        check_integer(k, "k", 1, len(corpus))
        return find_nearest(_search(corpus, queries, run), k, run)


def radius_neighbors(
    X: Data,
    queries: Data,
    radius: float,
    metric: MetricLike = "euclidean",
    *,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> Sparse:
    """The rows of `X` within `radius` of each query, the radius included. The other parameters are `knn`'s.

    The pairs are counted first, and a result that cannot fit in memory is refused.

    Returns
    -------
    scipy.sparse.csr_array of shape (m, n)
        Their distances, in order of row. Zeros are stored.
    """
    queries, radius = None if queries is X else queries, check_real(radius, "radius", finite=False)
    if not params and (small := native.small_within(X, None, queries, radius, True, metric, n_jobs, verbose)):
        return _as_graph(small, len(X))
    with running(n_jobs, verbose) as run:
        corpus = Corpus.read(X, metric, params, run)
        return find_within(_search(corpus, queries, run), len(corpus), radius, run)


class NeighborIndex:
    """Rows made ready for any number of searches. It holds its own copy of them, and can be pickled.

    The parameters and results are those of `knn` and `radius_neighbors`.
    """

    __module__ = "clusterkit"  # Pickles name the public path.

    def __init__(
        self,
        X: Data,
        metric: MetricLike = "euclidean",
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
        **params: Any,
    ) -> None:
        self.n_jobs, self.verbose = n_jobs, verbose
        with running(n_jobs, verbose) as run:
            self._corpus = Corpus.read(X, metric, params, run).own()
            if metric != "precomputed":
                self._corpus.index(run)

    def __len__(self) -> int:
        return len(self._corpus)

    def knn(self, queries: Data, k: int) -> tuple[Floats, Indices]:
        """The distances to the `k` nearest rows, and those rows."""
        rows, tree = self._plain
        if small := native.small_knn(rows, tree, queries, k, self._corpus.choice, self.n_jobs, self.verbose):
            return small
        with running(self.n_jobs, self.verbose) as run:
            check_integer(k, "k", 1, len(self))
            return find_nearest(_search(self._corpus, queries, run), k, run)

    def radius_neighbors(self, queries: Data, radius: float) -> Sparse:
        """The distances to the rows within `radius`."""
        radius = check_real(radius, "radius", finite=False)
        if small := self._small_within(queries, radius, True):
            return _as_graph(small, len(self))
        with running(self.n_jobs, self.verbose) as run:
            return find_within(_search(self._corpus, queries, run), len(self), radius, run)

    def count(self, queries: Data, radius: float) -> Indices:
        """How many rows are within `radius` of each query, without listing them."""
        radius = check_real(radius, "radius", finite=False)
        if (small := self._small_within(queries, radius, False)) is not None:
            return small
        with running(self.n_jobs, self.verbose) as run:
            search = _search(self._corpus, queries, run)
            return native.count_within(search.tree, search.queries, radius, 1, run)

    @cached_property
    def _plain(self) -> tuple[Floats, native.Index] | tuple[None, None]:
        """The rows and their tree, if small calls can use them as they are."""
        corpus, items = self._corpus, self._corpus.items
        if corpus.params or not isinstance(items, Rows) or corpus.metric.plan(items).working != items.values.dtype:
            return None, None
        with running(self.n_jobs) as run:
            return items.values, corpus.index(run)

    def _small_within(self, queries: Data, radius: float, listed: bool) -> Any:
        rows, tree = self._plain
        return native.small_within(rows, tree, queries, radius, listed, self._corpus.choice, self.n_jobs, self.verbose)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "n_jobs": self.n_jobs,
            "verbose": self.verbose,
            "_corpus": self._corpus.to_state(),
            "_pickled_version": 1,
        }

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        check_version(self, state["_pickled_version"], 1)
        self.n_jobs, self.verbose, self._corpus = state["n_jobs"], state["verbose"], Corpus.from_state(state["_corpus"])


def _search(corpus: Corpus, queries: Data, run: native.Run) -> Search:
    return corpus.search(None if queries is None else corpus.read_queries(queries, "queries", run), run)


def find_nearest(search: Search, k: int, run: native.Run, radius: float = math.inf) -> tuple[Floats, Indices]:
    """Neighbours beyond `radius` are missing: at infinity, in the working precision, with the index -1."""
    check_room_for_nearest(search.size, k, search.plan)
    distances, indices = native.knn(search.tree, search.queries, k, radius, run)
    return in_dtype(distances, search.plan.result) if radius == math.inf else distances, indices


def check_room_for_nearest(queries: int, k: int, plan: Plan) -> None:
    size = queries * k * (8 + plan.working.itemsize)
    check_memory(size, f"Listing {k:,} neighbours of {queries:,} queries", "Take a block of queries at a time.")


def find_others(corpus: Corpus, k: int, run: native.Run) -> tuple[Floats, Indices]:
    """Each item itself, and then its k nearest others."""
    distances, ids = find_nearest(corpus.search(None, run), k + 1, run)
    # Among repeats, lower rows come before a row itself, and may crowd it out.
    rows = np.flatnonzero(ids[:, 0] != np.arange(len(ids)))
    own = ids[rows] == rows[:, None]
    own[:, -1] |= ~own.any(axis=1)
    ids[rows] = np.c_[rows, ids[rows][~own].reshape(len(rows), k)]
    return distances, ids


def find_within(search: Search, n: int, radius: float, run: native.Run) -> Sparse:
    return _as_graph(list_within(search, radius, run), n)


def _as_graph(arrays: tuple[Any, Any, Any], n: int) -> Sparse:
    from scipy.sparse import csr_array

    return csr_array(arrays, shape=(len(arrays[2]) - 1, n))


def list_within(
    search: Search, radius: float, run: native.Run
) -> tuple[Floats, NDArray[np.integer], NDArray[np.integer]]:
    """The distances, the rows, and where each query's start."""

    def index_dtype(pairs: int) -> np.dtype[Any]:
        return np.dtype(np.int32 if pairs <= MOST_IDS else np.int64)

    def check_room(pairs: int, how: str, margin: float) -> None:
        size = pairs * (search.plan.working.itemsize + index_dtype(pairs).itemsize)
        advice = "Use a smaller radius, fewer queries, or NeighborIndex.count. DBSCAN needs no such list."
        check_memory(size, f"Listing {how}{pairs:,} pairs within radius {radius:g}", advice, margin)

    if (step := search.size // 256) > 64:  # Counting every pair of a hopeless job could itself take long.
        sample = native.count_within(search.tree, search.queries, radius, step, run)
        check_room(int(sample.sum()) * step, "about ", 4)
    starts = np.zeros(search.size + 1, np.int64)
    np.cumsum(native.count_within(search.tree, search.queries, radius, 1, run), out=starts[1:])
    check_room(pairs := int(starts[-1]), "", 1)
    indices, distances = np.empty(pairs, index_dtype(pairs)), np.empty(pairs, search.plan.working)
    native.list_within(search.tree, search.queries, radius, starts, indices, distances, run)
    return in_dtype(distances, search.plan.result), indices, starts.astype(indices.dtype, copy=False)
