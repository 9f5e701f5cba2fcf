"""Fuzzy c-shells, after Dave (1990) and Dave and Bhaswan (1992)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import Assignment, Kind, alternate, best_of
from clusterkit.base.components import Components, Order, Rule, Sample, log_determinants, upper_factors
from clusterkit.base.estimator import Seed, as_random_state, scaled_weights, weighted_total
from clusterkit.base.labels import split_by_label
from clusterkit.base.seeded import Init
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.parameters import check_flag
from clusterkit.kernels.runtime import check_memory
from clusterkit.kernels.types import Data, Doubles, Floats
from clusterkit.model.fuzzy_model import FuzzyModel

_MOST_ADAPTIVE_COLUMNS = 32
_ROUND_STEPS = 10  # Before a shell may stretch.
_LONGEST_AXIS = 30  # Against the geometric mean of the axes.


class _State(NamedTuple):
    centers: Doubles
    factors: Doubles | None
    radii: Doubles

    def pack(self) -> native.Components:
        return Components(self.centers, self.factors, radii=self.radii).pack()


class _Shells(Kind[_State]):
    """Each refit is a damped Gauss-Newton step. One that raises the objective is taken again, shorter."""

    least_mass = -1.0  # Every row belongs a little to every shell.

    def __init__(self, sample: Sample, m: float, tol: float, adaptive: bool) -> None:
        self.sample, self.m, self.tol, self.adaptive = sample, m, tol, adaptive
        self.unit = float(sample.overall.variances.sum()) ** 0.5 or 1
        self.damping, self.steps = 1e-3, 0

    def assign(self, state: _State, last: Assignment[_State] | None) -> Assignment[_State]:
        sample, centers = self.sample, state.centers
        lift, previous = (
            native.shell_lift(*state),
            last.state.pack() if last and self.tol else None,
        )
        cost, settled, masses, _, products = native.gather_moments(
            sample.data.points,
            sample.weights,
            state.pack(),
            Rule.FUZZY,
            self.m,
            None,
            Order.PRODUCTS,
            centers,
            lift,
            previous,
            self.tol,
            sample.run,
        )
        self.steps += 1
        may_stop = not self.adaptive or self.steps > _ROUND_STEPS + 1
        if last and not cost <= last.cost * (1 + 1e-12):
            self.damping *= 10
            return replace(last, settled=may_stop and self.damping > 1e8)
        self.damping = max(self.damping / 5, 1e-9)
        # A lone shell has all of every row, so its memberships cannot tell.
        settled = settled and last is not None and last.cost - cost <= max(self.tol, 1e-3) * cost
        return Assignment(state, cost, settled and may_stop, masses, None, products)

    def refit(self, found: Assignment[_State]) -> _State:
        (centers, factors, radii), products = found.state, found.evidence
        k, d = centers.shape
        stretching = self.adaptive and self.steps > _ROUND_STEPS
        # The unknowns are the changes of the radius and the centre, in `unit`s, and a stretch whose trace is 0.
        basis = np.eye(products.shape[1])[:, 1:] if stretching else np.eye(products.shape[1])[:, 1 : d + 2]
        basis[:, : d + 1] *= -self.unit
        rows, columns = np.triu_indices(d)
        if stretching:
            diagonal = np.flatnonzero(rows == columns)
            basis[np.ix_(d + 2 + diagonal, d + 1 + diagonal)] -= 1 / d
        normal = basis.T @ products @ basis
        scales = np.einsum("kff->k", normal) / len(basis.T)
        normal += (self.damping * scales + (scales <= 0))[:, None, None] * np.eye(len(basis.T))
        steps = np.linalg.solve(normal, -(products[:, 0] @ basis)[..., None])[..., 0] @ basis.T
        shifts, radii = -steps[:, 2 : d + 2], radii - steps[:, 1]
        if factors is not None:
            shifts[:] = np.linalg.solve(np.swapaxes(factors, 1, 2), shifts[..., None])[..., 0]
        if stretching and factors is not None:
            stretches = np.zeros((k, d, d))
            stretches[:, rows, columns] = steps[:, d + 2 :] / 2
            factors = _stretched(factors, stretches + np.swapaxes(stretches, 1, 2))
        # A flat arc would send its radius to infinity.
        return _State(centers + shifts, factors, np.clip(radii, 0, 100 * self.unit))


def _stretched(factors: Doubles, stretches: Doubles) -> Doubles:
    """The triangular factors, of determinant 1, after whitened rows are multiplied by exp(stretch)."""
    values, vectors = np.linalg.eigh(stretches)
    axes, lengths, _ = np.linalg.svd(factors @ (vectors * np.exp(values.clip(-1, 1))[:, None]))
    lengths = lengths.clip(1 / _LONGEST_AXIS, _LONGEST_AXIS)
    factors = upper_factors((axes * lengths[:, None] ** 2) @ np.swapaxes(axes, 1, 2))
    return np.ascontiguousarray(factors / np.exp(log_determinants(factors) / len(axes[0]))[:, None, None])


class FuzzyCShells(FuzzyModel):
    """Fuzzy clusters that are hollow: circles and spheres or, if `adaptive`, ellipses and ellipsoids.

    A row's distance to a shell is | sqrt((x - centre)' A (x - centre)) - radius |, where A has determinant 1.

    Parameters
    ----------
    n_clusters : int
    m, max_iter, tol, threshold
        As in `FuzzyCMeans`.
    adaptive : bool
        Fit A as well, for at most 32 columns. Otherwise it is the identity.
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features), or callable
        Centres; each radius starts as the median distance of the nearest rows. Unless they are given, the first start
        is moved by k-means, and the second is concentric.
    n_init : "auto" or int
        "auto" is 10, or 1 for given centres.
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    radii_ : ndarray of shape (n_clusters,)
    shapes_ : ndarray of shape (n_clusters, n_features, n_features)
        A, if `adaptive`. The semi-axes are the radius over the roots of its eigenvalues.
    labels_, membership_, clusters_, objective_, n_iter_
        As in `FuzzyCMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        m: float = 2.0,
        init: Init = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-5,
        *,
        adaptive: bool = False,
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
        self.adaptive = adaptive
        self.n_init = n_init
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            self._forget_fit()
            self._check_parameters()
            data, weights, given = self._read_rows(X, sample_weight, run)
            k, d = self.n_clusters, data.dimension
            if check_flag(self.adaptive, "adaptive") and d > _MOST_ADAPTIVE_COLUMNS:
                raise ValueError(f"adaptive=True takes at most {_MOST_ADAPTIVE_COLUMNS} columns; X has {d}.")
            check_memory(64 * k * d * d, f"Fitting {k:,} shells in {d:,} dimensions", "Use fewer columns.")
            sample = Sample(data, scaled_weights(weights)[0])
            factors = np.tile(np.eye(d), (k, 1, 1)) if self.adaptive else None
            outcome = best_of(
                alternate(
                    _Shells(sample, self._m, self.tol, self.adaptive),
                    _State(centers.astype(np.float64), factors, radii),
                    self.max_iter,
                    run,
                )
                for centers, radii in self._starts(sample, given, as_random_state(self.random_state))
            )
            self.cluster_centers_, factors, self.radii_ = outcome.last.state
            self.n_iter_ = len(outcome.costs)
            if factors is not None:
                self.shapes_ = factors @ np.swapaxes(factors, 1, 2)
            costs = self._label(data)
            self.objective_ = weighted_total(costs, weights)
        return self

    def _components(self) -> Components:
        factors = upper_factors(self.shapes_) if hasattr(self, "shapes_") else None
        return Components(self.cluster_centers_, factors, radii=self.radii_)

    def _starts(
        self, sample: Sample, given: Rows | None, random: np.random.RandomState
    ) -> Iterator[tuple[Floats, Doubles]]:
        data, weights, k = sample.data, sample.weights, self.n_clusters
        for start in range(self._count_starts(given is not None, 10, 10)):
            if start == 1:
                distances = np.sqrt(
                    data.squares(sample.overall.centers, np.zeros(data.size, np.int32)), dtype=np.float64
                )
                yield sample.overall.centers.repeat(k, 0), _quantiles(distances, weights, (np.arange(k) + 0.5) / k)
                continue
            centers = self._draw_start(data, weights, given, random)
            if start == 0 and given is None:
                centers = data.kmeans(centers, weights).centers
            labels, squares = Components(centers).assign(data)
            groups = split_by_label(np.arange(data.size), labels, k)
            yield (
                centers,
                np.sqrt(
                    [_quantiles(squares[rows], None if weights is None else weights[rows], 0.5) for rows in groups]
                ),
            )


def _quantiles(values: Doubles, weights: Doubles | None, shares: Doubles | float) -> Any:
    if not len(values) or (weights is not None and not weights.any()):
        return np.zeros_like(shares)
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")
