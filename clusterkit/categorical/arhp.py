"""Association rule hypergraph partitioning, after Han, Karypis, Kumar and Mobasher (1997)."""

import itertools
import math
import warnings
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.exceptions import ConvergenceWarning

from clusterkit import _clusterkit_native as native
from clusterkit.base.bisection import bisect
from clusterkit.base.subsets import places_without
from clusterkit.categorical.item_model import ItemModel
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Ids, Indices


class ARHP(ItemModel):
    """Cluster the items by a light, balanced cut of their frequent sets; a transaction joins the cluster it covers
    best.

    A set weighs the mean confidence of its rules that have one item on the right. It takes the data that `ROCK` does,
    and needs the extra `metis`.

    Parameters
    ----------
    n_clusters : int
        Parts to cut; the unfit ones are then dropped.
    min_support : float
        The least share of the transactions that hold a frequent set.
    max_size : int
        The most items in one.
    min_confidence : float
        The least weight of a set that counts.
    min_fitness : float
        The least weight of the sets within a part, over that of all that touch it.
    min_connectivity : float
        An item stays if it is in this share of its part's sets, or in half as many as the part's average item.
    max_itemsets : int
        More frequent sets are an error.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 for a transaction without any clustered item.
    item_clusters_ : list of list
    itemsets_ : dict
        The support of each frequent set, as a tuple; single items too.
    items_ : list
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        min_support: float = 0.05,
        max_size: int = 4,
        min_confidence: float = 0.5,
        min_fitness: float = 0.1,
        min_connectivity: float = 0.05,
        max_itemsets: int = 1_000_000,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_support = min_support
        self.max_size = max_size
        self.min_confidence = min_confidence
        self.min_fitness = min_fitness
        self.min_connectivity = min_connectivity
        self.max_itemsets = max_itemsets
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster transactions, or a table."""
        with self._fitting() as run:
            k, rows = check_integer(self.n_clusters, "n_clusters"), self._read_items(X, run, learn=True)
            for name in "min_confidence", "min_fitness", "min_connectivity":
                check_real(getattr(self, name), name, most=1)
            self._sets, counts = self._mine(rows, run)
            self._supports, sizes = counts / rows.shape[0], (self._sets >= 0).sum(axis=1)
            weights = (
                np.where(self._sets >= 0, counts[:, None] / counts[places_without(self._sets)], 0).sum(axis=1) / sizes
            )
            strong = (sizes > 1) & (weights >= self.min_confidence * (1 - 1e-12))
            sets, weights = self._sets[strong], weights[strong]
            parts = [self._core(part, sets, weights) for part in _partition(sets, weights, rows.shape[1], k)]
            self._parts = sorted((part for part in parts if len(part)), key=lambda part: part[0])
            self.item_clusters_ = [[self.items_[item] for item in part] for part in self._parts]
            self.labels_ = self._place(rows)
            if len(self._parts) < k:
                warnings.warn(
                    f"Found {len(self._parts)} of {k} clusters of items, in {len(sets):,} confident sets. "
                    "Lower min_support or min_confidence.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
        return self

    def predict(self, X: Data) -> Indices:
        """The cluster of whose items each transaction has the greatest share; -1 if it has none."""
        with running(self.n_jobs) as run:
            return self._place(self._read_items(X, run))

    @property
    def itemsets_(self) -> dict[tuple[Any, ...], float]:
        self._check_fitted("labels_")
        sets = (tuple(self.items_[item] for item in items if item >= 0) for items in self._sets.tolist())
        return dict(zip(sets, self._supports.tolist(), strict=True))

    def _mine(self, rows: csr_array, run: native.Run) -> tuple[Ids, Indices]:
        least = math.ceil(
            check_real(self.min_support, "min_support", positive=True, most=1) * rows.shape[0] * (1 - 1e-12)
        )
        longest, most = check_integer(self.max_size, "max_size", 2), check_integer(self.max_itemsets, "max_itemsets")
        found = native.frequent_itemsets(
            rows.indices.astype(np.int32), rows.indptr.astype(np.int64), rows.shape[1], least, longest, most, run
        )
        if found is None:
            raise ValueError(
                f"There are more than max_itemsets={most:,} frequent sets. Raise min_support, or lower max_size."
            )
        (items, starts), counts = found
        sizes = np.diff(starts)
        sets = np.full((len(sizes), sizes.max(initial=1)), -1, np.int32)
        sets[np.arange(sets.shape[1]) < sizes[:, None]] = items
        return sets, counts

    def _core(self, part: Indices, sets: Ids, weights: Doubles) -> Indices:
        """A fit part's well-connected items."""
        held = np.isin(sets, part)
        inside = (held | (sets < 0)).all(axis=1)
        if not inside.any() or weights[inside].sum() < self.min_fitness * weights[held.any(axis=1)].sum():
            return part[:0]
        shares = np.bincount(sets[inside][held[inside]], minlength=part.max() + 1)[part] / inside.sum()
        return part[shares >= min(self.min_connectivity, shares.mean() / 2)]

    def _place(self, rows: csr_array) -> Indices:
        members = np.zeros((rows.shape[1], len(self._parts) + 1))
        for column, part in enumerate(self._parts, 1):
            members[part, column] = 1
        return (rows @ members / members.sum(axis=0).clip(1)).argmax(axis=1) - 1


def _partition(sets: Ids, weights: Doubles, count: int, k: int) -> list[Indices]:
    """Bisect the part whose cut is lightest beside its smaller side. Each set becomes a clique that weighs as much."""
    graph, shares = csr_array((count, count)), weights / ((sets >= 0).sum(axis=1) - 1)
    for a, b in itertools.combinations(sets.T, 2):
        graph += csr_array((shares[b >= 0], (a[b >= 0], b[b >= 0])), shape=graph.shape)
    graph = (graph + graph.T).tocsr()

    def plan(part: Indices) -> tuple[float, int, Indices, Any]:
        if len(part) < 4:
            return np.inf, 0, part, None
        inner = graph[part][:, part]
        pieces = connected_components(inner, directed=False)[1]
        sizes, degrees = np.bincount(pieces), inner.sum(axis=1)
        side = pieces == sizes.argmax() if np.count_nonzero(sizes > 1) > 1 else bisect(inner, 0.2)
        lighter = min(degrees[side].sum(), degrees[~side].sum())
        return inner[side][:, ~side].sum() / lighter if lighter else 1, -len(part), part, side

    plans = [plan(linked)] if len(linked := np.flatnonzero(np.diff(graph.indptr))) else []
    while 0 < len(plans) < k and plans[0][0] < np.inf:
        _, _, part, side = plans.pop(0)
        plans = sorted([*plans, plan(part[side]), plan(part[~side])], key=lambda each: each[:2])
    return [part for _, _, part, _ in plans]
