"""Gaussian clusters, which mixtures and classification EM share."""

import math

import numpy as np

from clusterkit.base.alternation import Assignment
from clusterkit.base.components import (
    ComponentKind,
    Components,
    Moments,
    Order,
    Sample,
    log_determinants,
    whitening_factors,
)
from clusterkit.kernels.types import Doubles

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")


class Gaussians(ComponentKind):
    """The state's spreads include the ridge, and are given in full for each cluster even if tied or spherical."""

    def __init__(self, sample: Sample, form: str = "full", ridge: Doubles | None = None) -> None:
        super().__init__(sample)
        self.form, self.ridge, self.scaled = form, ridge, ridge is None
        self.order = Order.PRODUCTS if form in ("full", "tied") else Order.SQUARES

    def regularize(self, moments: Moments) -> Moments:
        """The first moments that it meets fix the ridge, unless one was given."""
        if self.ridge is None:
            self.ridge = self.sample.ridge(moments.masses / moments.masses.sum() @ moments.variances)
        spreads = moments.pooled()[None] if self.form == "tied" else moments.spreads
        spreads = spreads + (np.diag(self.ridge) if spreads.ndim == 3 else self.ridge)
        if self.scaled and spreads.ndim == 3:  # A far outlier can widen a cluster until rounding hides the ridge.
            np.einsum("kff->kf", spreads)[:] *= 1 + 1e-13 * len(self.ridge)
        if self.form == "spherical":
            spreads = spreads.mean(axis=1, keepdims=True)
        return Moments(moments.masses, moments.centers, _expanded(spreads, moments.spreads.shape))

    def refit(self, found: Assignment[Moments]) -> Moments:
        return self.regularize(found.evidence)

    def factors(self, state: Moments) -> Doubles:
        """Of the precisions, in the shape of scikit-learn's `precisions_cholesky_`."""
        spreads = self.compact(state.spreads)
        try:
            if self.order == Order.PRODUCTS:
                return whitening_factors(spreads)
            if (spreads > 1e-305).all():
                return spreads**-0.5
        except np.linalg.LinAlgError:
            pass
        raise ValueError(
            "Some components have an ill-defined empirical covariance, because their rows are too few or lie in a "
            "plane. Use fewer components, or a greater reg_covar; its default scales with the data."
        )

    def compact(self, spreads: Doubles) -> Doubles:
        return spreads[0] if self.form == "tied" else spreads[:, 0] if self.form == "spherical" else spreads

    def components(self, state: Moments) -> Components:
        return gaussian_components(state.masses / state.masses.sum(), state.centers, self.factors(state), self.form)


def gaussian_components(weights: Doubles, means: Doubles, factors: Doubles, form: str) -> Components:
    """Whose costs are minus the logarithms of the weighted densities."""
    k, d = means.shape
    with np.errstate(divide="ignore"):
        offsets = d / 2 * math.log(2 * math.pi) - np.log(weights)
    if form == "spherical":
        return Components(means, None, factors**2 / 2, offsets - d * np.log(factors))
    if form == "diag":
        return Components(means, factors, np.full(k, 0.5), offsets - np.log(factors).sum(axis=1))
    return Components(means, _expanded(factors, (k, d, d)), np.full(k, 0.5), offsets - log_determinants(factors))


def _expanded(values: Doubles, shape: tuple[int, ...]) -> Doubles:
    return values if values.shape == shape else np.broadcast_to(values, shape)
