"""Clusters with a centre and a shape, and the one native pass that assigns rows to them and takes their moments."""

import math
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import Assignment, Kind, same_labels
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.estimator import row_weight
from clusterkit.kernels.runtime import allocate, check_memory
from clusterkit.kernels.types import Doubles, Floats, Ids

Rule = native.Rule
Order = native.Order


class Components(NamedTuple):
    """With q = |(row - centre) @ factor|^2, a row costs offset + scale q or, given radii, (sqrt(q) - radius)^2."""

    centers: Floats
    factors: Doubles | None = None  # A diagonal or an upper triangle for each centre.
    scales: Doubles | None = None
    offsets: Doubles | None = None
    radii: Doubles | None = None

    def pack(self) -> native.Components:
        return native.Components(*(part if part is None else np.ascontiguousarray(part, np.float64) for part in self))

    def assign(
        self, data: Coordinates, rule: Rule = Rule.CHEAPEST, m: float = 2, out: Doubles | None = None
    ) -> tuple[Ids, Doubles]:
        """Each row's cheapest component, and its term of the objective. `out` gets the memberships."""
        total, labels, costs = native.assign_to_components(data.points, None, self.pack(), rule, m, out, data.run)
        if not math.isfinite(total) and not (finite := np.isfinite(costs)).all():
            raise ValueError(f"Row {finite.argmin()} is so far from every cluster that its distances overflow float64.")
        return labels, costs

    def memberships(self, data: Coordinates, rule: Rule, m: float = 2) -> Doubles:
        out = allocate((data.size, len(self.centers)), np.float64, "memberships", "Pass a block of rows at a time.")
        self.assign(data, rule, m, out)
        return out


class Moments(NamedTuple):
    """Of each cluster. The spreads are covariance matrices, variances by column, or have no columns."""

    masses: Doubles
    centers: Doubles
    spreads: Doubles

    @property
    def variances(self) -> Doubles:
        return self.spreads if self.spreads.ndim == 2 else np.einsum("kff->kf", self.spreads)

    def pooled(self) -> Doubles:
        """The spread within the clusters."""
        return np.einsum("k,k...->...", self.masses / self.masses.sum(), self.spreads)

    @classmethod
    def from_sums(cls, anchors: Doubles, masses: Doubles, sums: Doubles, second_sums: Doubles) -> Self:
        divisors = np.where(masses > 0, masses, 1)[:, None]
        shifts = sums / divisors
        if second_sums.ndim == 3:
            second_sums /= divisors[:, None]
            second_sums -= shifts[:, :, None] * shifts[:, None]
        elif second_sums.size:
            second_sums = np.maximum(second_sums / divisors - shifts**2, 0)
        return cls(masses, anchors + shifts, second_sums)


class Sample:
    """Rows with their weights."""

    def __init__(self, data: Coordinates, weights: Doubles | None) -> None:
        self.data, self.weights, self.run = data, weights, data.run.quiet()
        self.mass = float(data.size if weights is None else weights.sum())

    def gather(
        self,
        order: Order,
        anchors: Floats,
        labels: Ids | None,
        components: Components | None = None,
        rule: Rule = Rule.CHEAPEST,
        m: float = 2,
        previous: Components | None = None,
        tol: float = 0,
    ) -> tuple[float, bool, Moments]:
        """The objective, whether no membership is `tol` from its `previous` one, and the moments.

        `labels` are written if there are `components`, and else given. Moments are summed about the `anchors`, and
        again about the means if those lie so far off that digits were lost.
        """
        anchors = np.ascontiguousarray(anchors, np.float64)
        if order == Order.PRODUCTS:
            k, d = anchors.shape
            check_memory(64 * k * d * d, f"Fitting {k:,} covariance matrices of side {d:,}", "Use fewer columns.")
        for _ in range(4):
            cost, settled, *sums = self.sums(order, anchors, labels, components, rule, m, previous, tol)
            if not math.isfinite(cost):
                raise ValueError("Some rows are so far from every cluster that their distances overflow float64.")
            moments = Moments.from_sums(anchors, *sums)
            squares = (moments.centers - anchors) ** 2
            if order == Order.MEANS or not (squares > 1e6 * np.abs(moments.variances)).any():
                break
            anchors = moments.centers
        return cost, settled, moments

    def sums(
        self,
        order: Order,
        anchors: Doubles,
        labels: Ids | None,
        components: Components | None,
        rule: Rule,
        m: float,
        previous: Components | None,
        tol: float,
    ) -> tuple[float, bool, Doubles, Doubles, Doubles]:
        """One pass of `gather`. What it returns adds up over sets of rows."""
        now, before = (None if each is None else each.pack() for each in (components, previous))
        return native.gather_moments(
            self.data.points, self.weights, now, rule, m, labels, order, anchors, None, before, tol, self.run
        )

    def costliest(self, components: Components, rule: Rule, m: float) -> tuple[float, int]:
        """The greatest cost of a row that has any weight, and the first such row."""
        costs = components.assign(self.data, rule, m)[1]
        present = costs if self.weights is None else np.where(self.weights > 0, costs, -np.inf)
        row = int(present.argmax())
        return float(present[row]), row

    def moments(self, order: Order, labels: Ids, near: Floats) -> Moments:
        """Of the given clusters, which lie `near` some points. Rows with a negative label are in none."""
        return self.gather(order, near, labels)[2]

    @cached_property
    def one_row(self) -> float:
        return row_weight(self.weights)

    @cached_property
    def overall(self) -> Moments:
        """The mean and the variance of each column."""
        first = np.array([0 if self.weights is None else self.weights.argmax()])
        return self.moments(Order.SQUARES, np.zeros(self.data.size, np.int32), self.data.as_centers(first))

    def ridge(self, within: Doubles | None = None) -> Doubles:
        """What to add to each column's variance, in proportion to it, so that no covariance matrix is singular.

        It is a millionth, but at most a thousandth of the variance `within` clusters, which it would else swamp if
        they lie far apart. A constant column takes the others' mean.
        """
        variances = self.overall.variances[0]
        ridge = 1e-6 * variances
        if within is not None:
            ridge = np.where(within > 0, np.minimum(ridge, 1e-3 * within), ridge)
        return np.where(ridge > 1e-300, ridge, ridge.mean() if ridge.mean() > 1e-300 else 1e-6)


class ComponentKind(Kind[Moments]):
    """Clusters that their moments define. By default they are centres, and each row goes to the nearest."""

    order, rule, m = Order.MEANS, Rule.CHEAPEST, 2.0

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    def components(self, state: Moments) -> Components:
        return Components(state.centers)

    def assign(self, state: Moments, last: Assignment[Moments] | None) -> Assignment[Moments]:
        labels = np.empty(self.sample.data.size, np.int32) if self.rule == Rule.CHEAPEST else None
        components = self.components(state)
        cost, _, moments = self.sample.gather(self.order, self._anchors(state), labels, components, self.rule, self.m)
        return Assignment(
            state, cost, labels is not None and same_labels(labels, last), moments.masses, labels, moments
        )

    def _anchors(self, state: Moments) -> Doubles:
        """One point for all halves the work of summing squares, and serves while it lies near every cluster."""
        if self.order != Order.SQUARES:
            return state.centers
        middles = state.centers.mean(axis=0, keepdims=True).repeat(len(state.centers), 0)
        return middles if (np.abs(state.centers - middles) < 50 * np.sqrt(state.spreads)).all() else state.centers

    def refit(self, found: Assignment[Moments]) -> Moments:
        return found.evidence

    def worst_row(self, state: Moments) -> int | None:
        row = self.sample.costliest(self.components(state), self.rule, self.m)[1]
        # A row that lies on a centre gains nothing from another.
        on_center = (state.centers[state.masses > 0] == self.sample.data.as_centers(np.array([row]))).all(axis=1)
        return None if on_center.any() else row

    def restart(self, state: Moments, cluster: int, row: int, donor: int) -> Moments:
        masses, centers, spreads = (part.copy() for part in state)
        masses[[cluster, donor]] = masses[[cluster, donor]].mean()
        centers[cluster], spreads[cluster] = self.sample.data.as_centers(np.array([row]))[0], spreads[donor]
        return Moments(masses, centers, spreads)


def upper_factors(matrices: Doubles) -> NDArray[Any]:
    """Upper triangular U with U @ U.T equal to each positive definite matrix."""
    return np.linalg.cholesky(matrices[..., ::-1, ::-1])[..., ::-1, ::-1]


def whitening_factors(covariances: Doubles) -> Doubles:
    """The `upper_factors` of the inverses."""
    if (d := covariances.shape[-1]) < 32:
        return np.linalg.inv(np.linalg.cholesky(covariances, upper=True))
    # NumPy has no inverse for triangles, which takes an eighth of the work.
    factors = [
        dtrtri(cholesky(each.T, lower=True, check_finite=False), True)[0].T for each in covariances.reshape(-1, d, d)
    ]
    return np.reshape(factors, covariances.shape)


def log_determinants(factors: Doubles) -> Any:
    return np.log(np.einsum("...ff->...f", factors)).sum(axis=-1)
