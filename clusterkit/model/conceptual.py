"""Conjunctive conceptual clustering, after Michalski and Stepp (1983)."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import Assignment, Kind, alternate, best_of
from clusterkit.base.estimator import Seed, as_random_state, check_n_clusters, warn_of_unused_clusters
from clusterkit.base.fences import fence
from clusterkit.base.labels import split_by_label
from clusterkit.base.rules import interval_text
from clusterkit.base.table_model import Columns, TableClusterer, encode, numeric_keys
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.runtime import running
from clusterkit.kernels.tables import Table
from clusterkit.kernels.types import Data, Doubles, Ids, Indices

_MOST_LEVELS = 10_000


class _Conjunctions(Kind[Ids]):
    """The state is a prototype for each cluster: a level in every column. Rows are distinct, and have counts."""

    def __init__(
        self, rows: Ids, counts: Indices, starts: Indices, ordered: NDArray[np.bool_], run: native.Run
    ) -> None:
        self.rows, self.counts, self.starts, self.ordered, self.run = rows, counts, starts, ordered, run
        self.spans = [slice(*starts[f : f + 2]) for f in range(len(ordered))]

    def distance_sums(self, rows: Ids, counts: NDArray[Any]) -> Doubles:
        """For each level, the summed distance to those of the rows; then 0, for a gap."""
        tallies = np.bincount(rows.ravel() % (self.starts[-1] + 1), counts.repeat(rows.shape[1]), self.starts[-1] + 1)
        sums = np.zeros(len(tallies))
        for span, ordered in zip(self.spans, self.ordered, strict=True):
            own, places = tallies[span], np.arange(span.stop - span.start)
            sums[span] = np.abs(places[:, None] - places) @ own / len(own) if ordered else own.sum() - own
        return sums

    def medoid(self, members: Indices) -> Ids:
        """Its gaps are filled with the most central levels."""
        sums = self.distance_sums(self.rows[members], self.counts[members])
        central = np.array([span.start + sums[span].argmin() for span in self.spans], np.int32)
        filled = np.where(self.rows[members] < 0, central, self.rows[members])
        return filled[sums[filled].sum(axis=1).argmin()]

    def spread(self, k: int, kept: Ids, random: np.random.RandomState) -> Ids:
        """At most k prototypes: the `kept`, and then rows drawn by their squared distance from those before."""
        prototypes, nearest = list(kept), np.full(len(self.rows), float(len(self.spans)))
        for j in range(k):
            if j == len(prototypes):
                if not (chances := nearest**2 * self.counts).any():
                    break
                prototypes.append(self.medoid(random.choice(len(chances), 1, p=chances / chances.sum())))
            distances = self.distance_sums(prototypes[j][None], np.ones(1))[self.rows].sum(axis=1)
            np.minimum(nearest, distances, out=nearest)
        return np.unique(prototypes, axis=0)

    def assign(self, state: Ids, last: Assignment[Ids] | None) -> Assignment[Ids]:
        conjunctions = np.zeros((len(state), self.starts[-1]), bool)
        np.put_along_axis(conjunctions, state, True, axis=1)
        native.grow_conjunctions(self.rows, self.starts, self.ordered, conjunctions, self.run)
        labels = native.match_conjunctions(self.rows, conjunctions, self.run)
        cells = sum(map(math.prod, np.add.reduceat(conjunctions, self.starts[:-1], axis=1, dtype=int).tolist()))
        cost = int(self.counts[labels < 0].sum()), cells - int((labels >= 0).sum())
        if last and cost >= last.cost:
            return replace(last, settled=True)
        return Assignment(state, cost, False, np.ones(len(state)), labels, conjunctions)

    def refit(self, found: Assignment[Ids]) -> Ids:
        assert found.labels is not None
        groups = split_by_label(np.arange(len(self.rows)), found.labels + 1, len(found.state) + 1)[1:]
        medoids = np.array(
            [self.medoid(rows) if len(rows) else old for rows, old in zip(groups, found.state, strict=True)]
        )
        return medoids if len(np.unique(medoids, axis=0)) == len(medoids) else found.state


class ConceptualClustering(TableClusterer):
    """Clusters that are rules, such as "20 <= age < 40 and plan in {basic, plus}", no two of which overlap.

    Rules grow from prototypes, each time by the row that adds the fewest cells, and then start again from their
    medoids. The best result has the fewest exceptions, and then the fewest cells that hold no row. A gap fits any
    condition.

    Parameters
    ----------
    n_clusters : int
    bins : int
        At most 1,000. A numeric column is cut into this many intervals of about equal width, or between its values if
        it has no more. With the categories, there can be 10,000 levels in all.
    categorical : list, optional
        Columns of numbers that are categories, by name or place.
    n_init, max_iter : int
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    rules_ : list of str
    conditions_ : list of dict
        The same by column: a set of categories, or (low, high) for low <= x < high, where either may be None.
    labels_ : ndarray of shape (n_samples,)
        The first rule that each row fits; -1 for an exception.
    sparseness_ : int
        The cells that the rules cover, less the distinct rows in them.
    n_iter_ : int
    """

    _state_version, _renamed = 2, {"n_bins": "bins"}

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        bins: int = 10,
        categorical: Columns = None,
        n_init: int = 20,
        max_iter: int = 20,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.bins = bins
        self.categorical = categorical
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster a frame or an array of categories and numbers, which may have gaps."""
        with self._fitting() as run:
            random, bins = as_random_state(self.random_state), check_integer(self.bins, "bins", 2, 1000)
            check_integer(self.max_iter, "max_iter")
            table = self._read_training(X)
            k = check_n_clusters(self.n_clusters, table.shape[0])
            self._edges = {
                key: _edges(table.numbers(key, key in self._times), bins)
                for key in numeric_keys(table, self.categorical)
            }
            self._levels: dict[Any, list[Any]] = {key: [] for key in self._keys if key not in self._edges}
            codes = self._encode(table, run, learn=True)
            sizes = self._sizes()
            if sizes.sum() > _MOST_LEVELS:
                raise ValueError(
                    f"X has {sizes.sum():,} categories and bins, most in column {self._keys[sizes.argmax()]!r}; "
                    f"the limit is {_MOST_LEVELS:,}."
                )
            starts = np.r_[0, sizes.cumsum()]
            rows = np.where(codes < 0, -1, codes + starts[:-1]).astype(np.int32)
            firsts, groups = native.group_equal_rows(rows.astype(np.float32), run)
            ordered = np.array([key in self._edges for key in self._keys])
            kind = _Conjunctions(rows[firsts], np.bincount(groups), starts, ordered, run.quiet())
            outcome = alternate(kind, kind.spread(k, rows[:0], random), self.max_iter, run)
            for start in range(1, check_integer(self.n_init, "n_init")):
                # Three starts in four keep all but one of the best prototypes.
                kept = random.permutation(outcome.state)[1:] if start % 4 else rows[:0]
                outcome = best_of([outcome, alternate(kind, kind.spread(k, kept, random), self.max_iter, run)])
            self._flags = [outcome.last.evidence[:, span] for span in kind.spans]
            self.sparseness_, self.n_iter_ = outcome.last.cost[1], len(outcome.costs)
            self.conditions_ = [self._conditions(j) for j in range(len(outcome.state))]
            self.rules_ = [" and ".join(map(self._text, each.items())) or "any row" for each in self.conditions_]
            self.labels_ = self._match(codes, run)
            warn_of_unused_clusters(len(np.unique(self.labels_[self.labels_ >= 0])), k)
        return self

    def predict(self, X: Data) -> Ids:
        """The first rule that each row fits, or -1."""
        with running(self.n_jobs) as run:
            return self._match(self._encode(self._read_new(X), run), run)

    def _sizes(self) -> Indices:
        return np.array(
            [len(self._edges[key]) + 1 if key in self._edges else max(len(self._levels[key]), 1) for key in self._keys]
        )

    def _encode(self, table: Table, run: native.Run, learn: bool = False) -> Ids:
        def column(key: Any) -> NDArray[Any]:
            if key in self._levels:
                return encode(table, key, self._levels[key], run, learn)
            numbers = table.numbers(key, key in self._times)
            return np.where(np.isnan(numbers), -1, np.searchsorted(self._edges[key], numbers, "right"))

        return np.stack([column(key) for key in self._keys], axis=1, dtype=np.int32)

    def _match(self, codes: Ids, run: native.Run) -> Ids:
        # Each column gains a level for unseen categories, which fit the rules that do not mention it.
        flags = np.hstack([np.c_[each, each.all(axis=1)] for each in self._flags])
        starts = np.r_[0, (self._sizes() + 1).cumsum()[:-1]]
        rows = np.where(codes < 0, -1, codes + starts).astype(np.int32)
        return native.match_conjunctions(rows, np.ascontiguousarray(flags), run)

    def _conditions(self, cluster: int) -> dict[Any, Any]:
        conditions: dict[Any, Any] = {}
        for key, flags in zip(self._keys, self._flags, strict=True):
            if len(held := np.flatnonzero(flags[cluster])) == flags.shape[1]:
                continue
            if key in self._levels:
                conditions[key] = {self._levels[key][place] for place in held}
            else:
                edges = self._edges[key]
                bounds = [None, *(np.ceil(edges).astype("M8[us]") if key in self._times else edges.tolist()), None]
                conditions[key] = bounds[held[0]], bounds[held[-1] + 1]
        return conditions

    def _text(self, condition: tuple[Any, Any]) -> str:
        key, allowed = condition
        name = key if self._named else f"x{key}"
        if isinstance(allowed, set):
            values = ", ".join(str(level) for level in self._levels[key] if level in allowed)
            return f"{name} = {values}" if len(allowed) == 1 else f"{name} in {{{values}}}"
        return interval_text(name, *allowed)


def _edges(numbers: Doubles, bins: int) -> Doubles:
    """Where each bin but the first begins; short numbers, so that rules print exactly."""
    known = numbers[~np.isnan(numbers)]
    if len(values := np.unique(known)) <= bins:
        return values[1:]
    low, high = fence(known[:, None], None, values[None, [0, -1]])[0].tolist()
    digits = -math.floor(math.log10((high - low) / bins / 3))
    return np.unique([round(edge, digits) for edge in np.linspace(low, high, bins + 1)[1:-1].tolist()])
