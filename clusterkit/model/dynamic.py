"""Dynamic clustering, after Diday (1971)."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import alternate, best_of
from clusterkit.base.components import ComponentKind, Components, Moments, Order, Sample, log_determinants
from clusterkit.base.coordinates import read_against
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.estimator import (
    Seed,
    as_random_state,
    as_sample_weight,
    check_n_clusters,
    count_used,
    row_weight,
    scaled_weights,
    warn_of_unused_clusters,
)
from clusterkit.base.members import Members, Problem, keep_members, meet_members
from clusterkit.base.seeded import Init, SeededClusterer
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.parameters import ParameterError, check_choice, check_integer, is_word
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Indices, MetricLike
from clusterkit.model.gaussians import Gaussians


class _Subspaces(ComponentKind):
    order = Order.PRODUCTS

    def __init__(self, sample: Sample, rank: int) -> None:
        super().__init__(sample)
        self.rank = rank

    def components(self, state: Moments) -> Components:
        across = np.linalg.eigh(state.spreads)[1]
        across[:, :, len(across[0]) - self.rank :] = 0
        # The directions across a subspace give its residuals without cancellation. This makes them a triangle.
        flipped = np.linalg.qr(np.swapaxes(across, 1, 2)[..., ::-1], "r")
        return Components(state.centers, np.swapaxes(flipped, 1, 2)[:, ::-1, ::-1])


class _AdaptiveMetrics(Gaussians):
    def components(self, state: Moments) -> Components:
        factors = self.factors(state)
        return Components(state.centers, factors / np.exp(log_determinants(factors) / len(factors[0]))[:, None, None])


class DynamicClustering(SeededClusterer, DistanceClusterer):
    """Give each row to the cluster whose representation suits it best, refit the representations, and repeat.

    Parameters
    ----------
    n_clusters : int
    representation : str
        What stands for a cluster, and what a row then costs.

        - "centroid": the mean; the squared distance. This is k-means.
        - "medoid": its most central row; the distance.
        - "members": its `n_members` most central rows; the mean distance to them.
        - "subspace": the best flat of `n_dimensions`; the squared distance to it.
        - "adaptive": a mean and a metric of determinant 1; the squared distance in it.
        - "gaussian": a weight, mean and covariance; minus the log-likelihood. This is classification EM.
    n_members, n_dimensions : int
    metric, metric_params
        Any, as in `DBSCAN`, for "medoid" and "members". The others need Euclidean rows.
    init : {"k-means++", "random"}, array or callable
        As in `KMeans`. For "medoid" and "members", an array gives the rows to start around.
    n_init : "auto" or int
        "auto" is 10, or 1 for a given start.
    max_iter : int
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    objective_ : float
        The weighted sum of the costs. No round raises it, unless it restarts an empty cluster; a Gaussian or adaptive
        one is empty when it has no more rows than columns.
    n_iter_ : int
    member_indices_ : ndarray of shape (n_clusters, 1 or n_members)
        For "medoid" and "members".
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        For the others.
    bases_ : ndarray of shape (n_clusters, n_dimensions, n_features)
        For "subspace": orthonormal directions.
    weights_, covariances_ : ndarray
        For "adaptive" and "gaussian", with the ridge of `GaussianMixture`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        representation: str = "centroid",
        *,
        n_members: int = 3,
        n_dimensions: int = 1,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 100,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.representation = representation
        self.n_members = n_members
        self.n_dimensions = n_dimensions
        self.metric = metric
        self.metric_params = metric_params
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows. A weight of w counts a row's cost w times."""
        with self._fitting() as run:
            self._forget_fit()
            check_choice(
                self.representation,
                "representation",
                ("centroid", "medoid", "members", "subspace", "adaptive", "gaussian"),
            )
            check_integer(self.max_iter, "max_iter")
            fit = self._fit_members if self.representation in ("medoid", "members") else self._fit_shapes
            weights = fit(X, sample_weight, as_random_state(self.random_state), run)
            warn_of_unused_clusters(count_used(self.labels_, weights), self.n_clusters)
        return self

    def predict(self, X: Data) -> Indices:
        """The cluster in which each row costs least."""
        with running(self.n_jobs) as run:
            if hasattr(self, "member_indices_"):
                members = self.member_indices_
                queries, kept, _ = meet_members(self._corpus, members.ravel(), self._read_new(X, run), run)
                groups = np.arange(members.size, dtype=np.int32).reshape(members.shape)
                return native.nearest_among(queries, kept, groups, run)[0].astype(np.int64)
            data, centers = read_against(self, X, "cluster_centers_", run)
            labels = Components(*self._components).assign(data)[0] if self._components else data.labels(centers)
            return labels.astype(np.int64)

    def _fit_members(
        self, X: Data, sample_weight: Any, random: np.random.RandomState, run: native.Run
    ) -> Doubles | None:
        corpus = self._read_training(X, run)
        weights = as_sample_weight(sample_weight, len(corpus))
        problem = Problem.over(corpus, weights, check_n_clusters(self.n_clusters, len(corpus), weights), random, run)
        count = (
            1 if self.representation == "medoid" else check_integer(self.n_members, "n_members", 1, len(problem.rows))
        )
        if not (given := not isinstance(self.init, str)):
            check_choice(self.init, "init", ("k-means++", "random"))

        def run_once() -> Any:
            kind = Members(problem, count)
            seeds = (
                problem.given(self.init)
                if given
                else problem.draw(problem.k)
                if self.init == "random"
                else problem.spread(2, 2 + int(math.log(problem.k)))
            )
            return alternate(kind, np.stack([kind.around(seed) for seed in seeds]), self.max_iter, run)

        outcome = best_of(run_once() for _ in range(self._count_starts(given, 10, 10)))
        labels, self.objective_ = problem.assign(outcome.state)
        self.member_indices_: Indices = outcome.state.astype(np.int64)
        self._corpus = keep_members(corpus, self.member_indices_.ravel())
        self.labels_, self.n_iter_ = labels.astype(np.int64), len(outcome.costs)
        return weights

    def _fit_shapes(
        self, X: Data, sample_weight: Any, random: np.random.RandomState, run: native.Run
    ) -> Doubles | None:
        if not is_word(self.metric, "euclidean") or self._metric_options(None):
            raise ParameterError(
                f"representation={self.representation!r} takes means, so metric must be 'euclidean'; got "
                f"{self.metric!r}. 'medoid' and 'members' take any."
            )
        data, given_weights, given = self._read_rows(X, sample_weight, run)
        weights, scale = scaled_weights(given_weights)
        if self.representation == "centroid":
            self.cluster_centers_, labels, cost, self.n_iter_, _ = self._best_kmeans(
                data, weights, given, random, self.max_iter, 0
            )
            self.labels_, self.objective_, self._components = labels.astype(np.int64), cost * scale, ()
            return weights
        sample = Sample(data, weights)
        rank = (
            check_integer(self.n_dimensions, "n_dimensions", 0, data.dimension - 1)
            if self.representation == "subspace"
            else 0
        )
        one_row = row_weight(given_weights) / scale

        def run_once(start: Moments) -> Any:
            if self.representation == "subspace":
                return alternate(_Subspaces(sample, rank), start, self.max_iter, run)
            kind = (Gaussians if self.representation == "gaussian" else _AdaptiveMetrics)(sample)
            kind.least_mass = data.dimension * one_row * (1 + 1e-9)
            return alternate(kind, kind.regularize(start), self.max_iter, run)

        outcome = best_of(map(run_once, self._starts(sample, given, random)))
        state, components = outcome.state, outcome.kind.components(outcome.state)  # type: ignore[attr-defined]
        labels, costs = components.assign(data)
        self.cluster_centers_, self.n_iter_, self._components = state.centers, len(outcome.costs), tuple(components)
        self.objective_ = float((costs if given_weights is None else costs * given_weights).sum())
        if self.representation == "subspace":
            self.bases_ = np.swapaxes(np.linalg.eigh(state.spreads)[1], 1, 2)[:, ::-1][:, :rank].copy()
        else:
            self.weights_, self.covariances_ = state.masses / state.masses.sum(), state.spreads.copy()
        self.labels_ = labels.astype(np.int64)
        return weights

    def _starts(self, sample: Sample, given: Rows | None, random: np.random.RandomState) -> Iterator[Moments]:
        """The rows nearest to some centres. In every other start they are mere patches, so that clusters can cross."""
        data, weights, k = sample.data, sample.weights, self.n_clusters
        patches = min(
            8 * k, (data.size if weights is None else int(np.count_nonzero(weights))) // (2 * data.dimension + 2)
        )
        for start in range(self._count_starts(given is not None, 10, 10)):
            count = max(k, patches) if start % 2 and isinstance(self.init, str) else k
            centers = self._draw_start(data, weights, given, random, count)
            if start == 0 and given is None:
                centers = data.kmeans(centers, weights).centers
            labels = data.labels(centers)
            yield sample.moments(Order.PRODUCTS, np.where(labels < k, labels, -1), centers[:k])
