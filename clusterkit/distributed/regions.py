"""Space cut into boxes, each with a halo of the rows around it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from clusterkit.kernels.inputs import as_weights
from clusterkit.kernels.metrics.places import EARTH_RADIUS
from clusterkit.kernels.parameters import ParameterError
from clusterkit.kernels.types import Doubles, Floats, Indices

MOST_COLUMNS = 8

_POWERS = {"euclidean": 2, "l2": 2, "sqeuclidean": 2, "minkowski": 2, "chebyshev": math.inf}
_POWERS |= dict.fromkeys(("cityblock", "manhattan", "l1"), 1)
_SPHERES = {"geo": (math.pi / 180, EARTH_RADIUS), "haversine": (1.0, 1.0)}  # A unit in radians, and the radius.


def check_metric(metric: Any) -> str:
    if not isinstance(metric, str) or metric not in _POWERS | _SPHERES:
        raise ParameterError(
            f"metric {metric!r} does not bound how far apart neighbours lie along an axis, so no halo is valid. "
            f"Use one of {', '.join(sorted(_POWERS | _SPHERES))}, or clusterkit.DBSCAN."
        )
    return metric


def reach(metric: str, options: Mapping[str, Any], eps: float, d: int, dtype: np.dtype[Any]) -> Doubles:
    """How far apart on each of the `axes` two rows can be whose distance comes out, rounded, as at most eps."""
    if metric in _SPHERES:
        return np.full(3, 1.001 * eps / _SPHERES[metric][1] + 1e-12)  # A chord is shorter than its arc.
    power, weights = options.get("p", _POWERS[metric]), np.ones(d)
    if options.get("w") is not None:
        weights = as_weights(options["w"], "w", d, "column")
    underflow = math.sqrt(np.finfo(dtype).tiny) if power == 2 else 0
    radius = 1.001 * (math.sqrt(eps) if metric == "sqeuclidean" else eps) + underflow
    with np.errstate(divide="ignore", over="ignore"):
        return np.where(weights > 0, radius / weights ** (1 / power) + underflow, np.inf)


def axes(metric: str, values: Floats) -> Doubles:
    """A line for each axis. Places become unit vectors, so the poles and the date line are nothing special."""
    lines = np.ascontiguousarray(values.T, np.float64)
    if metric not in _SPHERES:
        return lines
    north, east = lines * _SPHERES[metric][0]
    return np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


class Regions(NamedTuple):
    """A k-d tree whose leaves are the regions. Rows below a cut belong to its left."""

    size: int = 1  # The number of regions.
    axis: int = 0
    cut: float = 0
    sides: tuple[Any, ...] = ()

    @classmethod
    def fit(cls, sample: Doubles, count: int, halo: Doubles) -> Self:
        """Up to `count` regions with even shares of a sample's `axes`."""
        n, share, choices = sample.shape[1], count // 2 / count, []
        for axis, line in enumerate(np.sort(sample, axis=1) if count > 1 and n else []):
            cut = line[min(max(int(share * n), np.searchsorted(line, line[0], "right")), n - 1)]
            left, right = (line <= cut + halo[axis]).sum(), (line >= cut - halo[axis]).sum()
            if min(left, right) < n and line[0] < cut:
                choices.append((max(left / share, right / (1 - share)), line[0] - line[-1], axis, cut))
        if not choices:
            return cls()
        *_, axis, cut = min(choices)
        below = sample[axis] < cut
        sides = cls.fit(sample[:, below], count // 2, halo), cls.fit(sample[:, ~below], count - count // 2, halo)
        return cls(sides[0].size + sides[1].size, axis, cut, sides)

    def route(
        self, lines: Doubles, halo: Doubles | None, rows: Indices | None = None, owned: Any = None
    ) -> Iterator[tuple[Indices, NDArray[np.bool_]]]:
        """For each region, the rows in it or in its halo, and which of them are in it."""
        if rows is None:
            rows, owned = np.arange(lines.shape[1]), np.ones(lines.shape[1], bool)
        if not self.sides:
            yield rows, owned
            return
        line = lines[self.axis, rows]
        inside = near = line < self.cut, line >= self.cut
        if halo is not None:
            near = line <= self.cut + halo[self.axis], line >= self.cut - halo[self.axis]
        for side, own, seen in zip(self.sides, inside, near, strict=True):
            yield from side.route(lines, halo, rows[seen], (owned & own)[seen])
