"""Starts for rows in partitions: at random, or by k-means|| (Bahmani et al., 2012)."""

import math
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import counted
from clusterkit.base.coordinates import Coordinates
from clusterkit.distributed.parts import Part, Parts
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.types import Doubles, Floats, Indices

ROUNDS = 4


def draw(parts: Parts, count: int, centers: Floats | None, random: np.random.RandomState) -> tuple[Indices, Floats]:
    """Up to `count` different rows and their values, by weight times the squared distance to any `centers`.

    The rows with the greatest odds over an exponential variate are such a draw (Efraimidis and Spirakis, 2006), so no
    pass is spent on the total.
    """
    found = parts.map(_race, count, centers, int(random.randint(2**31)))
    keys, rows, values = map(np.concatenate, zip(*found, strict=True))
    best = np.argsort(-keys, kind="stable")[:count]
    return rows[best], values[best]


def spread(parts: Parts, k: int, random: np.random.RandomState, run: native.Run) -> Indices:
    """Each round draws 2 k candidates. Greedy k-means++ picks among them, weighted by the rows that they attract."""
    rows, values = draw(parts, 1, None, random)
    for done in counted("seeding", max(ROUNDS, k), run):
        if done >= ROUNDS and len(rows) >= k:
            break
        new_rows, new_values = draw(parts, 2 * k, values, random)
        if not len(new_rows):
            break
        distinct = np.sort(np.unique(new_values, axis=0, return_index=True)[1])
        rows, values = np.r_[rows, new_rows[distinct]], np.r_[values, new_values[distinct]]
    if len(rows) <= k:
        return np.resize(rows, k)
    masses = sum(parts.map(_attracted, values), np.zeros(len(rows)))
    candidates = Coordinates(Rows("X", values, float(np.abs(values).max()), math.inf), False, run.quiet())
    return rows[candidates.spread_rows(k, masses, random)]


def _race(count: int, centers: Floats | None, seed: int, part: Part) -> tuple[Doubles, Indices, Floats]:
    keys = 1 / np.random.default_rng([seed, part.offset]).standard_exponential(part.data.size)
    if part.weights is not None:
        keys *= part.weights
    if centers is not None:
        keys *= part.nearest(centers)[1]
    best = np.argpartition(keys, -min(count, len(keys)))[-count:]
    best = np.sort(best[keys[best] > 0])
    return keys[best], best + part.offset, part.data.as_centers(best)


def _attracted(centers: Floats, part: Part) -> Any:
    return np.bincount(part.data.labels(centers), part.weights, len(centers))
