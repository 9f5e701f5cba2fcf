"""Gaussian mixtures by expectation-maximisation (Dempster, Laird and Rubin, 1977)."""

import math
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import Assignment, Outcome, alternate, best_of
from clusterkit.base.components import Components, Moments, Order, Rule, Sample, upper_factors
from clusterkit.base.coordinates import Coordinates, read_against
from clusterkit.base.estimator import (
    Seed,
    WeightedClusterer,
    as_random_state,
    as_sample_weight,
    check_n_clusters,
    scaled_weights,
)
from clusterkit.kernels.inputs import as_array, as_floats, check_same_columns, column_names, read_rows
from clusterkit.kernels.parameters import check_choice, check_flag, check_integer, check_real
from clusterkit.kernels.runtime import allocate, running
from clusterkit.kernels.types import Data, Doubles, Indices
from clusterkit.model.gaussians import COVARIANCE_TYPES, Gaussians, gaussian_components


class _Mixture(Gaussians):
    rule, tol = Rule.SOFTMAX, 0.0
    earlier_cost = math.inf

    def assign(self, state: Moments, last: Assignment[Moments] | None) -> Assignment[Moments]:
        found = super().assign(state, last)
        found.cost /= self.sample.mass
        found.settled = abs(found.cost - (self.earlier_cost if last is None else last.cost)) < self.tol
        return found


class GaussianMixture(WeightedClusterer):
    """Fit a weighted sum of Gaussian densities; a drop-in for scikit-learn's class.

    Moments are taken about the means, so data far from the origin lose nothing. No n x k array is held.

    Parameters
    ----------
    n_components : int
    covariance_type : {"full", "tied", "diag", "spherical"}
    tol : float
        Stop when the mean log-likelihood changes by less.
    reg_covar : float, optional
        Added to each variance. By default it is a millionth of the column's variance, so that units do not matter, and
        at most a thousandth of that within the starting clusters.
    max_iter, n_init : int
        The most rounds from one start, and the starts, of which the best is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}
    weights_init, means_init, precisions_init : array, optional
        In the shapes of the fitted attributes. Each replaces that part of the start.
    random_state : int, RandomState, Generator or None
    warm_start : bool
        Go on from the last fit.
    verbose : int or bool
    verbose_interval : int
        Accepted as in scikit-learn, and without effect.
    n_jobs : int, optional

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        Of shape (k, d, d), (d, d), (k, d) or (k,), by `covariance_type`.
    labels_ : ndarray of shape (n_samples,)
    converged_ : bool
    n_iter_ : int
    lower_bound_ : float
    lower_bounds_ : list of float
        The mean log-likelihood at the start of each round.
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | None = None,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Seed = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.n_jobs = n_jobs

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit dense or sparse rows. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            check_choice(self.covariance_type, "covariance_type", COVARIANCE_TYPES)
            check_choice(self.init_params, "init_params", ("kmeans", "k-means++", "random", "random_from_data"))
            check_integer(self.max_iter, "max_iter", 0)
            check_integer(self.n_init, "n_init")
            check_integer(self.verbose_interval, "verbose_interval")
            check_real(self.tol, "tol")
            warm = check_flag(self.warm_start, "warm_start") and hasattr(self, "converged_")
            random = as_random_state(self.random_state)
            sample = self._read_sample(X, sample_weight, not warm, run)
            check_same_columns(column_names(X), column_names(self.means_init), "X and means_init")
            given = self._given(sample.data.dimension, warm)
            self._keep(best_of(self._run(sample, given, warm, random) for _ in range(1 if warm else self.n_init)))
            self.labels_ = self._label(sample.data)
            if not self.converged_ and self.max_iter:
                message = "Best performing initialization did not converge. Raise max_iter or tol, or start elsewhere."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Data) -> Indices:
        """Each row's most probable component."""
        with running(self.n_jobs) as run:
            return self._label(self._read_new(X, run))

    def predict_proba(self, X: Data) -> Doubles:
        """The probability that each row comes from each component."""
        with running(self.n_jobs) as run:
            data = self._read_new(X, run)
            return self._components().memberships(data, Rule.SOFTMAX)

    def score_samples(self, X: Data) -> Doubles:
        """The logarithm of the density at each row."""
        with running(self.n_jobs) as run:
            data = self._read_new(X, run)
            return -self._components().assign(data, Rule.SOFTMAX)[1]

    def score(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log-likelihood."""
        return self._likelihood(X, sample_weight)[0]

    def bic(self, X: Data, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion; lower is better."""
        mean, n = self._likelihood(X, sample_weight)
        return -2 * mean * n + self._n_parameters() * math.log(n)

    def aic(self, X: Data, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion; lower is better."""
        mean, n = self._likelihood(X, sample_weight)
        return -2 * mean * n + 2 * self._n_parameters()

    def sample(self, n_samples: int = 1) -> tuple[Doubles, Indices]:
        """Random rows from the mixture, in order of their components, and those components."""
        self._check_fitted("means_")
        random, (k, d) = as_random_state(self.random_state), self.means_.shape
        counts = random.multinomial(check_integer(n_samples, "n_samples"), self.weights_)
        rows = allocate((n_samples, d), np.float64, "random values", "Draw fewer at a time.")
        spreads = self._in_full(self.covariances_, d)
        for mean, spread, part in zip(self.means_, spreads, np.split(rows, np.cumsum(counts))[:-1], strict=True):
            noise = random.standard_normal(part.shape)
            part[:] = mean + (noise @ np.linalg.cholesky(spread).T if spread.ndim == 2 else noise * spread**0.5)
        return rows, np.repeat(np.arange(k), counts)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _n_parameters(self) -> int:
        k, d = self.means_.shape
        spreads = {"full": k * d * (d + 1) // 2, "tied": d * (d + 1) // 2, "diag": k * d, "spherical": k}
        return spreads[self.covariance_type] + k * d + k - 1

    def _likelihood(self, X: Data, sample_weight: ArrayLike | None) -> tuple[float, float]:
        scores = self.score_samples(X)
        weights = as_sample_weight(sample_weight, len(scores))
        return float(np.average(scores, weights=weights)), float(len(scores) if weights is None else weights.sum())

    def _read_sample(self, X: Data, sample_weight: ArrayLike | None, afresh: bool, run: native.Run) -> Sample:
        rows = read_rows(X, "X", run)
        self._check_columns(X, rows.shape, remember=afresh)
        weights = as_sample_weight(sample_weight, rows.shape[0])
        check_n_clusters(self.n_components, rows.shape[0], weights, "n_components")
        return Sample(Coordinates(rows, False, run), scaled_weights(weights)[0])

    def _label(self, data: Coordinates) -> Indices:
        return self._components().assign(data)[0].astype(np.int64)

    def _read_new(self, X: Data, run: native.Run) -> Coordinates:
        return read_against(self, X, "means_", run)[0]

    def _components(self) -> Components:
        k, d = self.means_.shape
        factors = _checked(self.precisions_cholesky_, "precisions_cholesky_", self._spread_shape(k, d))
        if self.covariance_type in ("full", "tied") and np.tril(factors, -1).any():  # Set by hand.
            factors = upper_factors(factors @ np.swapaxes(factors, -1, -2))
        return gaussian_components(
            _checked(self.weights_, "weights_", (k,)), self.means_, factors, self.covariance_type
        )

    def _spread_shape(self, k: int, d: int) -> tuple[int, ...]:
        return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[self.covariance_type]

    def _in_full(self, spreads: Doubles, d: int) -> Doubles:
        if self.covariance_type == "tied":
            return np.broadcast_to(spreads, (self.n_components, d, d))
        return np.broadcast_to(spreads[:, None], (len(spreads), d)) if spreads.ndim == 1 else spreads

    def _given(self, d: int, warm: bool) -> dict[str, Doubles]:
        """The parts of the starting `Moments` that are known."""
        k, given = self.n_components, {}
        if warm:
            spreads = _checked(self.covariances_, "covariances_", self._spread_shape(k, d))
            centers = _checked(self.means_, "means_", (k, d))
            return {"masses": self.weights_, "centers": centers, "spreads": self._in_full(spreads, d)}
        if self.weights_init is not None:
            given["masses"] = masses = _checked(self.weights_init, "weights_init", (k,))
            if masses.min() < 0 or abs(masses.sum() - 1) > 1e-6:
                raise ValueError(f"weights_init must be in the range [0, 1] and add up to 1; got {masses}.")
        if self.means_init is not None:
            given["centers"] = _checked(self.means_init, "means_init", (k, d))
        if self.precisions_init is not None:
            precisions = _checked(self.precisions_init, "precisions_init", self._spread_shape(k, d))
            given["spreads"] = self._in_full(_inverses(precisions, self.covariance_type in ("full", "tied")), d)
        return given

    def _run(
        self, sample: Sample, given: dict[str, Doubles], warm: bool, random: np.random.RandomState
    ) -> Outcome[Moments]:
        ridge = (
            None if self.reg_covar is None else np.full(sample.data.dimension, check_real(self.reg_covar, "reg_covar"))
        )
        kind = _Mixture(sample, self.covariance_type, ridge)
        kind.tol, kind.earlier_cost = self.tol, -self.lower_bound_ if warm else math.inf
        start = Moments(**given) if len(given) == 3 else self._start(kind, random)._replace(**given)
        if self.max_iter == 0:
            return Outcome(kind, start, Assignment(start, math.inf, False, start.masses), [math.inf], False)
        return alternate(kind, start, self.max_iter, sample.data.run)

    def _start(self, kind: _Mixture, random: np.random.RandomState) -> Moments:
        sample, k = kind.sample, self.n_components
        data = sample.data
        if self.init_params == "kmeans":
            return kind.regularize(self._kmeans_moments(sample, kind.order, random))
        if self.init_params == "random":
            return kind.regularize(self._random_moments(sample, kind.order, random))
        if self.init_params == "k-means++":
            rows: Any = data.spread_rows(k, sample.weights, random)
        else:
            rows = self._random_rows(sample, random)
        shape = (k,) + (data.dimension,) * (2 if kind.order == Order.PRODUCTS else 1)
        single_rows = Moments(np.ones(k), data.as_centers(rows).astype(np.float64), np.zeros(shape))
        return Gaussians(sample, kind.form, kind.ridge).regularize(single_rows)  # They tell nothing of the ridge.

    def _kmeans_moments(self, sample: Sample, order: Order, random: np.random.RandomState) -> Moments:
        data, weights = sample.data, sample.weights
        start = data.as_centers(data.spread_rows(self.n_components, weights, random))
        centers, labels, *_ = data.kmeans(start, weights)
        return sample.moments(order, labels, centers)

    def _random_moments(self, sample: Sample, order: Order, random: np.random.RandomState) -> Moments:
        labels, mean = np.zeros(sample.data.size, np.int32), sample.overall.centers
        shares = random_shares(sample, self.n_components, random)
        parts = [Sample(sample.data, share.copy()).moments(order, labels, mean) for share in shares.T]
        return Moments(*map(np.concatenate, zip(*parts, strict=True)))

    def _random_rows(self, sample: Sample, random: np.random.RandomState) -> Any:
        chances = None if sample.weights is None else sample.weights / sample.mass
        return random.choice(sample.data.size, self.n_components, replace=False, p=chances)

    def _keep(self, outcome: Outcome[Moments]) -> None:
        kind, state = outcome.kind, outcome.state
        assert isinstance(kind, Gaussians)
        self.weights_, self.means_ = state.masses / state.masses.sum(), state.centers.copy()
        self.covariances_, self.precisions_cholesky_ = kind.compact(state.spreads).copy(), kind.factors(state)
        factors = self.precisions_cholesky_
        self.precisions_ = factors @ np.swapaxes(factors, -1, -2) if kind.order == Order.PRODUCTS else factors**2
        self.lower_bounds_ = [-cost for cost in outcome.costs[: self.max_iter]]
        self.lower_bound_: float = -outcome.costs[-1]
        self.n_iter_, self.converged_ = len(self.lower_bounds_), outcome.converged


def random_shares(sample: Sample, k: int, random: np.random.RandomState) -> Doubles:
    """Each row's weight, split at random among k components."""
    shares = allocate((sample.data.size, k), np.float64, "random memberships", "Choose another init_params.")
    shares[:] = random.uniform(size=shares.shape)
    shares *= ((1 if sample.weights is None else sample.weights) / shares.sum(axis=1))[:, None]
    return shares


def _checked(values: Any, name: str, shape: tuple[int, ...]) -> Doubles:
    array = as_array(values, name)
    if array.shape != shape:
        raise ValueError(f"The parameter {name!r} should have the shape of {shape}, but got {array.shape}.")
    array = as_floats(array, None, name).astype(np.float64, copy=False)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def _inverses(precisions: Doubles, matrices: bool) -> Doubles:
    if not matrices and (precisions > 0).all():
        return 1 / precisions
    if matrices and (scales := np.einsum("...ff->...f", precisions)).min() > 0:
        units = np.sqrt(scales[..., None] * scales[..., None, :])
        scaled = precisions / units
        if np.allclose(scaled, np.swapaxes(scaled, -1, -2)) and np.linalg.eigvalsh(scaled).min() > 0:
            return np.linalg.inv(scaled) / units
    raise ValueError(f"precisions_init should be {'symmetric, positive-definite' if matrices else 'positive'}.")
