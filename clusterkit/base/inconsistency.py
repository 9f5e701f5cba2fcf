"""Zahn's (1971) test for edges that are much longer than those around them."""

import numpy as np
from numpy.typing import NDArray

from clusterkit.kernels.types import Doubles, Indices


def find_inconsistent(
    edges: Indices, weights: Doubles, depth: int, deviations: float, ratio: float, both: bool
) -> NDArray[np.bool_]:
    """Which edges of a forest stand out from those within `depth` steps of their ends. O(depth * edges).

    An edge stands out at an end if it is above the mean there by `deviations` standard deviations, and above `ratio`
    times that mean. An end without other edges has no say. The edge must stand out at `both` other ends, or at either.
    """
    ends, lengths = edges.T, np.ldexp(weights, -np.frexp(weights.max(initial=0))[1])
    own = np.stack([np.ones_like(lengths), lengths, lengths**2])[:, None]
    # beyond[moment, end, edge] sums over the edges past that end, to one step farther in each round.
    beyond = np.zeros((3, 2, len(lengths)))
    for _ in range(depth):
        through = own + beyond[:, ::-1]
        before, beyond = beyond, np.stack([_others(ends, moment) for moment in through])
        if np.array_equal(before[0], beyond[0]):
            break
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
