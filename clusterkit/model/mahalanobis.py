"""k-means under a regularised Mahalanobis distance, after Mao and Jain (1996)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit.base.alternation import Assignment, alternate
from clusterkit.base.components import (
    ComponentKind,
    Components,
    Moments,
    Order,
    Sample,
    upper_factors,
    whitening_factors,
)
from clusterkit.base.coordinates import read_against
from clusterkit.base.estimator import Seed, as_random_state, count_used, scaled_weights, warn_of_unused_clusters
from clusterkit.base.seeded import Init, SeededClusterer
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Ids


class _Ellipsoids(ComponentKind):
    order = Order.PRODUCTS

    def __init__(self, sample: Sample, floor: float) -> None:
        super().__init__(sample)
        self.floor, self.blend = floor, 1.0
        self.variance = float(sample.overall.variances.mean()) or 1

    def precisions(self, state: Moments) -> Doubles:
        identity = np.eye(state.centers.shape[1])
        factors = whitening_factors(state.spreads / self.variance + 1e-6 * identity)
        return ((1 - self.blend) * factors @ np.swapaxes(factors, 1, 2) + self.blend * identity) / self.variance

    def components(self, state: Moments) -> Components:
        return Components(state.centers, upper_factors(self.precisions(state)))

    def assign(self, state: Moments, last: Assignment[Moments] | None) -> Assignment[Moments]:
        self.blend = max(round(self.blend - 0.1, 1), self.floor)
        found = super().assign(state, last)
        found.settled &= self.blend == self.floor
        return found


class MahalanobisKMeans(SeededClusterer):
    """k-means in which each cluster measures by its own covariance S, so that clusters can be long and slanted.

    With the rows in units of their mean deviation, the metric is (1 - b) inverse(S + 1e-6 I) + b I. From converged
    k-means, where b is 1, b falls by 0.1 a round to `regularization`. The columns share that unit, so standardise them
    if their own units differ.

    Parameters
    ----------
    n_clusters : int
    regularization : float
        From 0 to 1. Near 0, wide clusters can swallow the others.
    init, n_init
        Of the k-means start, as in `KMeans`. "auto" is 10 starts.
    max_iter : int
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    covariances_, precisions_ : ndarray of shape (n_clusters, n_features, n_features)
        S, and the regularised metric, in the units of X.
    labels_ : ndarray of shape (n_samples,)
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        regularization: float = 0.1,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 100,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.regularization = regularization
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            check_integer(self.max_iter, "max_iter")
            floor = check_real(self.regularization, "regularization", most=1)
            data, weights, given = self._read_rows(X, sample_weight, run)
            sample = Sample(data, scaled_weights(weights)[0])
            centers, labels, *_ = self._best_kmeans(
                data, sample.weights, given, as_random_state(self.random_state), 300, 1e-4
            )
            kind = _Ellipsoids(sample, floor)
            outcome = alternate(kind, sample.moments(kind.order, labels, centers), self.max_iter, run)
            _, self.cluster_centers_, self.covariances_ = outcome.state
            self.precisions_, self.n_iter_ = kind.precisions(outcome.state), len(outcome.costs)
            self.labels_ = kind.components(outcome.state).assign(data)[0]
            warn_of_unused_clusters(count_used(self.labels_, weights), self.n_clusters)
        return self

    def predict(self, X: Data) -> Ids:
        """The nearest centre to each row, under that centre's metric."""
        with running(self.n_jobs) as run:
            data, centers = read_against(self, X, "cluster_centers_", run)
            return Components(centers, upper_factors(self.precisions_)).assign(data)[0]
