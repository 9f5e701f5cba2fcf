"""Fuzzy c-means (Dunn, 1973; Bezdek, 1981)."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from clusterkit.base.alternation import Assignment, alternate, best_of
from clusterkit.base.components import ComponentKind, Components, Moments, Rule, Sample
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.estimator import Seed, as_random_state, scaled_weights, weighted_total
from clusterkit.base.seeded import Init
from clusterkit.kernels.neighbors import knn
from clusterkit.kernels.types import Data, Doubles
from clusterkit.model.fuzzy_model import FuzzyModel


class _FuzzyCenters(ComponentKind):
    rule = Rule.FUZZY

    def __init__(self, sample: Sample, m: float, tol: float) -> None:
        super().__init__(sample)
        self.m, self.tol = m, tol

    def assign(self, state: Moments, last: Assignment[Moments] | None) -> Assignment[Moments]:
        previous = self.components(last.state) if last and self.tol else None
        cost, settled, moments = self.sample.gather(
            self.order, state.centers, None, self.components(state), self.rule, self.m, previous, self.tol
        )
        return Assignment(state, cost, settled, moments.masses, None, moments)


class FuzzyCMeans(FuzzyModel):
    """Give each row a membership u in every cluster, minimising the sum of u^m times the squared distances.

    With many columns the centres can all fall to the mean. That belongs to the method: it warns, and a lower `m` helps.

    Parameters
    ----------
    n_clusters : int
    m : float
        Above 1 and at most 30. The greater, the more even the memberships.
    init, n_init
        As in `KMeans`.
    max_iter : int
    tol : float
        Stop when no membership changes by as much.
    threshold : float, optional
        The least membership of a row in `clusters_`. By default 1 / n_clusters, which leaves no row out. It can be
        changed without a new fit.
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
    membership_ : ndarray of shape (n_samples, n_clusters)
        If it is larger than X, it is made when first read.
    clusters_ : list of ndarray
        The rows of each cluster; they may overlap.
    objective_ : float
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        m: float = 2.0,
        init: Init = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-5,
        *,
        n_init: int | str = "auto",
        threshold: float | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            self._check_parameters()
            random = as_random_state(self.random_state)
            data, weights, given = self._read_rows(X, sample_weight, run)
            sample, k = self._sample(data, weights), self.n_clusters
            kind = _FuzzyCenters(sample, self._m, self.tol)
            starts = (
                self._draw_start(data, sample.weights, given, random)
                for _ in range(self._count_starts(given is not None, 10))
            )
            outcome = best_of(
                alternate(kind, Moments(np.ones(k), start.astype(np.float64), np.empty((k, 0))), self.max_iter, run)
                for start in starts
            )
            self.cluster_centers_, self.n_iter_ = outcome.state.centers, len(outcome.costs)
            self.objective_ = self._conclude(data, weights)
            self._warn_of_collapse((outcome.last.cost / outcome.last.masses.sum()) ** 0.5)
        return self

    def _sample(self, data: Coordinates, weights: Doubles | None) -> Sample:
        return Sample(data, scaled_weights(weights)[0])

    def _conclude(self, data: Coordinates, weights: Doubles | None) -> float:
        """Label the fitted rows, and return the objective."""
        costs = self._label(data)
        return weighted_total(costs, weights)

    def _components(self) -> Components:
        return Components(self.cluster_centers_)

    def _warn_of_collapse(self, radius: float) -> None:
        """Centres have collapsed if they lie within a hundredth of the clusters' radius."""
        centers = self.cluster_centers_
        if len(centers) > 1 and (count := int((knn(centers, centers, 2, n_jobs=1)[0][:, 1] <= radius / 100).sum())):
            warnings.warn(
                f"{count} of the {len(centers)} centres have collapsed onto another, so their clusters are the same. "
                f"Lower m (now {self.m}) towards 1, or use fewer columns or clusters.",
                ConvergenceWarning,
                stacklevel=3,
            )
