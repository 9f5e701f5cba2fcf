"""k-means under constraints on pairs of rows (Wagstaff and others, 2001) and on sizes (Bradley and others, 2000)."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import Assignment, Kind, Outcome, alternate, best_of
from clusterkit.base.centroid_model import CentroidModel
from clusterkit.base.components import Order, Sample
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.estimator import Seed, as_random_state
from clusterkit.base.seeded import Init
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.runtime import check_memory
from clusterkit.kernels.types import Data, Doubles, Floats, Ids
from clusterkit.partitional.constraints import Constraints, UnmetConstraintsError


class _Constrained(Kind[Floats]):
    """Linked rows are placed first, at the prices that sizes have set so far; then the free rows, exactly."""

    def __init__(self, sample: Sample, constraints: Constraints, tol: float, random: np.random.RandomState) -> None:
        self.sample, self.constraints, self.tol, self.random = sample, constraints, tol, random
        self.prices = np.zeros(constraints.k)
        self.linked = sample.data.subset(constraints.rows) if len(constraints.rows) else None
        self.placed: Ids | None = None  # The groups' clusters.

    def assign(self, state: Floats, last: Assignment[Floats] | None) -> Assignment[Floats]:
        data, rules = self.sample.data, self.constraints
        labels, loads = np.empty(data.size, np.int32), np.zeros(rules.k, np.int64)
        if self.linked:
            labels[rules.rows] = self._place_groups(self.linked, state)[rules.groups]
            loads = np.bincount(labels[rules.rows], minlength=rules.k)
        least, most = (rules.least - loads).clip(0), rules.most - loads
        labels[rules.free] = native.assign_within_bounds(
            data.points, rules.free, state, least, most, self.prices, self.sample.run
        )
        moments = self.sample.moments(Order.SQUARES, labels, state)
        cost = float(moments.masses @ moments.variances.sum(axis=1))
        if last and cost >= last.cost:
            return replace(last, settled=True)
        settled = float(((moments.centers - state) ** 2).sum()) <= self.tol
        return Assignment(state, cost, settled, moments.masses, labels, moments.centers.astype(data.dtype))

    def refit(self, found: Assignment[Floats]) -> Floats:
        return found.evidence

    def _place_groups(self, linked: Coordinates, centers: Floats) -> Ids:
        rules = self.constraints
        squares = linked.distances(centers, None).astype(np.float64) ** 2
        squares += self.prices * (len(rules.free) / self.sample.mass)  # Few free rows set wild prices.
        costs: Any = np.stack([np.bincount(rules.groups, column) for column in squares.T], axis=1)

        def search(labels: Ids, gently: bool, sweeps: int) -> tuple[bool, Doubles]:
            seed, free = self.random.randint(2**31), len(rules.free)
            return native.place_groups(
                costs,
                rules.sizes,
                rules.rivals,
                rules.starts,
                rules.least,
                rules.most,
                free,
                gently,
                sweeps,
                seed,
                labels,
                self.sample.run,
            )

        # Once some placement is known, a failed search loses nothing.
        found = [] if self.placed is None else [self.placed.copy()]
        for labels in found:
            search(labels, False, 0)
        for attempt in range(1 if found else 2):
            labels = np.full(len(costs), -1, np.int32)
            lawful, strain = search(labels, attempt == 0, 200 if found else 1000)
            if lawful:
                found.append(labels)
                break
        if not found:
            raise rules.failure(strain)
        self.placed = min(found, key=lambda labels: np.take_along_axis(costs, labels[:, None], 1).sum())
        return self.placed


class ConstrainedKMeans(CentroidModel):
    """k-means in which some rows must or must not share a cluster, and clusters have a least and a greatest size.

    Under sizes alone, each assignment is the best possible. With links, meeting the constraints is NP-hard, and a local
    search does it. The result always meets them all; if none is found, the error names those that stood in the way.

    Parameters
    ----------
    n_clusters : int
    min_cluster_size : int
    max_cluster_size : int, optional
    init, n_init, max_iter, tol, random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_, inertia_, n_iter_
        As in `KMeans`.
    labels_ : ndarray of shape (n_samples,)
        Under the constraints. `predict` knows none, and gives the nearest centre.
    """

    _state_version, _renamed = 2, {"min_size": "min_cluster_size", "max_size": "max_cluster_size"}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        min_cluster_size: int = 1,
        max_cluster_size: int | None = None,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_cluster_size = min_cluster_size
        self.max_cluster_size = max_cluster_size
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self, X: Data, y: None = None, must_link: ArrayLike | None = None, cannot_link: ArrayLike | None = None
    ) -> Self:
        """Cluster dense or sparse rows. The links are pairs of row numbers, counted from 0."""
        with self._fitting() as run:
            check_integer(self.max_iter, "max_iter")
            random = as_random_state(self.random_state)
            data, _, given = self._read_rows(X, None, run)
            k, least = self.n_clusters, check_integer(self.min_cluster_size, "min_cluster_size")
            most = (
                data.size if self.max_cluster_size is None else check_integer(self.max_cluster_size, "max_cluster_size")
            )
            constraints = Constraints(data.size, k, least, most, must_link, cannot_link, run)
            check_memory(k * (300 * k + 32 * len(constraints.rows)), f"Balancing {k:,} clusters", "Use fewer.")
            sample = Sample(data, None)
            tol = check_real(self.tol, "tol") * float(sample.overall.variances.mean())

            def run_once() -> Outcome[Floats]:
                """Links are easier to meet near good centres, so each failed search is tried again from others."""
                failures = 0
                while True:
                    start = self._draw_start(data, None, given, random)
                    start = data.kmeans(start, None).centers if failures % 2 else start
                    try:
                        return alternate(_Constrained(sample, constraints, tol, random), start, self.max_iter, run)
                    except UnmetConstraintsError as error:
                        if (failures := failures + 1) == 6:
                            raise ValueError(*error.args) from None

            outcome = best_of(run_once() for _ in range(self._count_starts(given is not None, 10)))
            assert outcome.last.labels is not None
            self.cluster_centers_, self.labels_ = outcome.state, outcome.last.labels
            self.inertia_, self.n_iter_ = outcome.last.cost, len(outcome.costs)
        return self

    def fit_predict(self, X: Data, y: None = None, **links: Any) -> Ids:  # type: ignore[override]
        """Fit, and return the rows' labels."""
        return self.fit(X, **links).labels_

    def fit_transform(self, X: Data, y: None = None, **links: Any) -> Floats:  # type: ignore[override]
        """Fit, and return the rows' distances to the centres."""
        return self.fit(X, **links).transform(X)
