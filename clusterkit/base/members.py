"""Clusters that some of their own rows stand for, under any metric."""

from typing import Any, NamedTuple

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import Assignment, Kind
from clusterkit.base.estimator import weighted_total
from clusterkit.base.labels import present_rows, split_by_label
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.metrics.metric import Items
from clusterkit.kernels.metrics.precomputed import Distances
from clusterkit.kernels.types import Doubles, Floats, Ids, Indices


class Problem(NamedTuple):
    space: native.Space
    weights: Doubles | None
    rows: Ids  # Those of positive weight.
    k: int
    random: np.random.RandomState
    run: native.Run

    @classmethod
    def over(
        cls, corpus: Corpus, weights: Doubles | None, k: int, random: np.random.RandomState, run: native.Run
    ) -> Problem:
        _check_complete(corpus.items)
        return cls(corpus.space(run), weights, present_rows(len(corpus), weights), k, random, run)

    @property
    def served(self) -> Ids | None:
        """The rows, or None for all of them."""
        return self.rows if len(self.rows) < len(self.space) else None

    def nearest(self, medoids: Ids) -> tuple[Ids, Floats]:
        """Each row's nearest medoid, and its distance; or nearest line of them, and its mean distance."""
        labels, distances = native.nearest_among(self.space, self.space, medoids, self.run)
        if distances.max() == np.inf:
            raise ValueError(f"Medoids need finite distances, but those of row {distances.argmax()} are not.")
        return labels, distances

    def assign(self, medoids: Ids) -> tuple[Ids, float]:
        """Each row's nearest medoid, and the weighted sum of the distances."""
        labels, distances = self.nearest(medoids)
        return labels, weighted_total(distances, self.weights)

    def draw(self, count: int) -> Ids:
        """Distinct rows, in time that does not grow with their number."""
        generator = np.random.default_rng(self.random.randint(2**31))
        return self.rows[generator.choice(len(self.rows), count, replace=False)]

    def spread(self, power: int = 1, trials: int = 1) -> Ids:
        """k distinct rows, each drawn by weight times a power of its distance from those before: the best of some."""
        quiet, n, medoids = self._replace(run=self.run.quiet()), len(self.space), np.zeros(self.k, np.int32)
        weights = np.ones(n) if self.weights is None else self.weights
        # Scaled so that products with distances stay in range, but with a chance for each row that has any weight.
        chances = np.maximum(np.ldexp(weights, -np.frexp(weights.max())[1]), 1e-300 * (weights > 0))
        nearest = np.full(n, np.inf)
        for j in range(self.k):
            ends = np.cumsum(masses if j and (masses := chances * nearest**power).any() else chances)
            draws = self.random.random_sample(trials if j else 1) * np.nextafter(ends[-1], 0)
            candidates = np.searchsorted(ends, draws, "right").astype(np.int32)
            offers = [np.minimum(nearest, quiet.nearest(row)[1]) for row in candidates[:, None]]
            best = int(np.argmin([(chances * offer**power).sum() for offer in offers])) if len(offers) > 1 else 0
            medoids[j], nearest = candidates[best], offers[best]
            chances[medoids[j]] = 0
        return medoids

    def given(self, init: Any) -> Ids:
        rows = np.asarray(init)
        if rows.shape != (self.k,) or rows.dtype.kind not in "iu" or len(np.intersect1d(rows, self.rows)) < self.k:
            raise ValueError(
                f"init must be {self.k} different row numbers below {len(self.space)}, of rows that have weight."
            )
        return rows.astype(np.int32)


class Members(Kind[Ids]):
    """The state has a line of `count` rows for each cluster, and a row costs its mean distance to them."""

    def __init__(self, problem: Problem, count: int) -> None:
        self.problem, self.count = problem._replace(run=problem.run.quiet()), count
        self._refitted = [problem.rows[:0]] * problem.k

    def around(self, row: int) -> Ids:
        """The row and its nearest."""
        if self.count == 1:
            return np.array([row], np.int32)
        rows = self.problem.rows
        distances = self.problem.nearest(np.array([row], np.int32))[1][rows]
        return rows[np.argsort(distances, kind="stable")[: self.count]]

    def assign(self, state: Ids, last: Assignment[Ids] | None) -> Assignment[Ids]:
        space, weights, rows, k, _, run = self.problem
        labels, cost = self.problem.assign(state)
        if self.count == 1:  # A medoid stays in its own cluster, though an earlier one may be as near.
            labels[state[:, 0]] = np.arange(k)
        chosen = state.copy()
        for j, members in enumerate(split_by_label(rows, labels[rows], k)):
            if len(members) < self.count or np.array_equal(members, self._refitted[j]):
                continue
            self._refitted[j], items = members, np.union1d(members, state[j])
            shares = np.isin(items, members) * (1.0 if weights is None else weights[items])
            sums = native.distance_sums(space, items, None if (shares == 1).all() else shares, run)
            best = np.argsort(np.where(shares > 0, sums, np.inf), kind="stable")[: self.count]
            if sums[best].sum() < sums[np.searchsorted(items, state[j])].sum() * (1 - 1e-12):
                chosen[j] = items[best]
        return Assignment(state, cost, np.array_equal(chosen, state), np.bincount(labels, weights, k), labels, chosen)

    def refit(self, found: Assignment[Ids]) -> Ids:
        return found.evidence

    def worst_row(self, state: Ids) -> int | None:
        rows = self.problem.rows
        distances = self.problem.nearest(state)[1][rows]
        return int(rows[distances.argmax()]) if distances.any() else None

    def restart(self, state: Ids, cluster: int, row: int, donor: int) -> Ids:
        state = state.copy()
        state[cluster] = self.around(row)
        return state


def keep_members(corpus: Corpus, members: Indices) -> Corpus:
    """What `meet_members` needs."""
    return corpus.own() if isinstance(corpus.items, Distances) else corpus.holding(corpus.items.take(members))


def meet_members(
    corpus: Corpus, members: Indices, queries: Items, run: native.Run
) -> tuple[native.Space, native.Space, np.dtype[Any]]:
    """The spaces of new rows and of the kept members, and the dtype of their distances."""
    metric, kept = corpus.metric, corpus.items
    if isinstance(queries, Distances):
        _check_complete(queries)
        queries, kept = queries.to(members), metric.restore(len(members), run)
    plan = metric.plan(kept, queries)
    return metric.space(queries, plan, run), metric.space(kept, plan, run), plan.result


def _check_complete(items: Items) -> None:
    if isinstance(items, Distances) and not items.complete:
        raise ValueError("Medoids need every distance, so a precomputed X cannot be sparse or hold infinity.")
