"""Zahn's (1971) test for edges that are much longer than those around them."""

import math

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.kernels.parameters import check_choice, check_integer, check_real
from clusterkit.kernels.types import Data, Doubles, Indices


class EdgeCutter(DistanceClusterer):
    """Its clusters are the components of `edges_`, less the long or the inconsistent ones."""

    threshold: float | None
    depth: int
    deviations: float
    ratio: float
    sides: str
    edges_: Indices
    weights_: Doubles

    def predict(self, X: Data) -> Indices:
        """The label of each row's nearest fitted row; -1 if that is beyond `threshold`."""
        self._check_fitted("labels_")
        return self._nearest_labels(X, self._reach)

    def _check_rule(self) -> None:
        self._reach = math.inf if self.threshold is None else check_real(self.threshold, "threshold", finite=False)
        check_integer(self.depth, "depth")
        check_real(self.deviations, "deviations")
        check_real(self.ratio, "ratio")
        check_choice(self.sides, "sides", ("both", "either"))

    def _cut_inconsistent(self, n: int, run: native.Run) -> Indices:
        """Identical rows count as one."""
        places = native.components(self.edges_[self.weights_ == 0], n, run)
        edges, weights = places[self.edges_[self.weights_ > 0]], self.weights_[self.weights_ > 0]
        kept = ~find_inconsistent(edges, weights, self.depth, self.deviations, self.ratio, self.sides == "both")
        return native.components(edges[kept], int(places.max()) + 1, run)[places]


def find_inconsistent(
    edges: Indices, weights: Doubles, depth: int, deviations: float, ratio: float, both: bool
) -> NDArray[np.bool_]:
    """Which edges stand out from those within `depth` steps of their ends. O(depth * edges).

    An edge stands out at an end if it is above the mean there by `deviations` standard deviations, and above `ratio`
    times that mean. An end without other edges has no say. The edge must stand out at `both` other ends, or at either.
    In a graph with cycles, an edge counts once for each walk to it that does not turn back.
    """
    ends, lengths = edges.T, np.ldexp(weights, -np.frexp(weights.max(initial=0))[1])
    own = np.stack([np.ones_like(lengths), lengths, lengths**2])[:, None]
    # beyond[moment, end, edge] sums over the edges past that end, to one step farther in each round.
    beyond = np.zeros((3, 2, len(lengths)))
    for _ in range(depth):
        with np.errstate(over="ignore", invalid="ignore"):
            through = own + beyond[:, ::-1]
            before, beyond = beyond, np.stack([_others(ends, moment) for moment in through])
        if np.array_equal(before[0], beyond[0]) or not np.isfinite(beyond[0]).all():
            break
    if not np.isfinite(beyond).all():
        raise ValueError(f"At depth={depth} there are too many walks to count in float64. Lower it.")
    counts = np.maximum(beyond[0], 1)
    means = beyond[1] / counts
    spreads = np.sqrt(np.maximum(beyond[2] / counts - means**2, 0))
    heard = beyond[0] > 0
    stands_out = heard & (lengths > (1 + 1e-12) * np.maximum(means + deviations * spreads, ratio * means))
    return stands_out.any(axis=0) & ((stands_out == heard).all(axis=0) | (not both))


def _others(ends: Indices, values: Doubles) -> Doubles:
    """For each end of each edge, the sum of the values of the other edges there."""
    totals = np.bincount(ends.ravel(), values.ravel())[ends]
    dominant = values > 0.75 * totals  # Subtracting one of these could cancel the rest.
    return np.where(dominant, np.bincount(ends.ravel(), np.where(dominant, 0, values).ravel())[ends], totals - values)
