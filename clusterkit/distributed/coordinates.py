"""`Coordinates` and `Sample` for rows in partitions, so that the fits of one machine run on them as they are.

The weights lie with the rows, so the `weights` that those fits pass are None.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.components import Components, Moments, Order, Rule, Sample
from clusterkit.base.coordinates import Coordinates, Partition
from clusterkit.distributed import lloyd, seeding
from clusterkit.distributed.partitions import Block, Partitions, within
from clusterkit.distributed.parts import Part, Parts, totals
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.types import Doubles, Floats, Ids


class SplitCoordinates(Coordinates):
    def __init__(self, partitions: Partitions, spherical: bool, run: native.Run, centers: Rows | None = None) -> None:
        self.parts, self.spherical, self.run = Parts(partitions, spherical, centers), spherical, run
        self.dtype, (self.size, self.dimension) = self.parts.reader.dtype, partitions.shape
        self.rows = partitions.outline._replace(values=lazy_rows(partitions))

    def as_centers(self, chosen: NDArray[np.integer]) -> Floats:
        rows, order = np.unique(chosen, return_inverse=True)
        return np.concatenate(self.parts.map(_take, rows, places=self.parts.partitions.holding(rows)))[order]

    def draw_rows(self, k: int, weights: Doubles | None, random: np.random.RandomState) -> Any:
        return np.resize(seeding.draw(self.parts, k, None, random)[0], k)

    def spread_rows(self, k: int, weights: Doubles | None, random: np.random.RandomState) -> Any:
        return seeding.spread(self.parts, k, random, self.run)

    def kmeans(self, start: Floats, weights: Doubles | None, max_iter: int = 300, tol: float = 1e-4) -> Partition:
        centers = start.astype(self.dtype, order="C")
        steps = lloyd.move_centers(self.parts, centers, max_iter, tol, self.run)
        error, used = lloyd.error_and_used(self.parts, centers)
        return Partition(centers, self.labels(centers), error, steps, used)

    def labels(self, centers: Floats) -> Any:
        return self.parts.lazy(_nearest, centers.astype(self.dtype), like=np.empty(0, np.int32))

    def cheapest(self, components: Components) -> Any:
        """Each row's component, lazily."""
        return self.parts.lazy(_cheapest, _copied(components), like=np.empty(0, np.int32))

    def memberships(self, components: Components, rule: Rule, m: float) -> Any:
        return self.parts.lazy(_memberships, _copied(components), rule, m, like=np.empty((0, len(components.centers))))

    def cost(self, components: Components, rule: Rule, m: float = 2) -> float:
        """The weighted sum of the rows' terms of the objective."""
        return sum(self.parts.map(_cost, components, rule, m)) * self.parts.reader.scale


class SplitSample(Sample):
    """No labels are given or written: the rows' clusters always follow from components."""

    data: SplitCoordinates

    def __init__(self, data: SplitCoordinates) -> None:
        super().__init__(data, None)
        self.mass = data.parts.partitions.survey.mass / data.parts.reader.scale

    def sums(self, *arguments: Any) -> Any:
        found = self.data.parts.map(_sums, arguments)
        cost, settled, *sums = totals(found)
        return cost, settled == len(found), *sums

    def costliest(self, components: Components, rule: Rule, m: float) -> tuple[float, int]:
        return max(self.data.parts.map(_costliest, components, rule, m), key=lambda found: found[0])

    def nearest_moments(self, order: Order, centers: Floats) -> Moments:
        return self.gather(order, centers, None, Components(centers))[2]

    @cached_property
    def overall(self) -> Moments:
        first = np.array([self.data.parts.partitions.survey.heaviest_row])
        return self.nearest_moments(Order.SQUARES, self.data.as_centers(first))


def lazy_rows(partitions: Partitions) -> Any:
    """The checked rows as a Dask array."""
    return partitions.lazy(_values, np.empty((0, partitions.shape[1]), partitions.source.dtype))


def _copied(components: Components) -> Components:
    """A lazy array must not follow later changes to the model."""
    return Components._make(None if field is None else field.copy() for field in components)


def _values(block: Block, run: native.Run) -> Floats:
    return block.rows.values


def _take(rows: NDArray[np.integer], part: Part) -> Floats:
    return part.data.as_centers(within(rows, part.offset, part.data.size))


def _nearest(centers: Floats, part: Part) -> Ids:
    return part.data.labels(centers)


def _cheapest(components: Components, part: Part) -> Ids:
    return components.assign(part.data)[0]


def _memberships(components: Components, rule: Rule, m: float, part: Part) -> Doubles:
    return components.memberships(part.data, rule, m)


def _cost(components: Components, rule: Rule, m: float, part: Part) -> float:
    costs = components.assign(part.data, rule, m)[1]
    return float((costs if part.weights is None else costs * part.weights).sum())


def _sums(arguments: tuple[Any, ...], part: Part) -> tuple[Any, ...]:
    return Sample(part.data, part.weights).sums(*arguments)


def _costliest(components: Components, rule: Rule, m: float, part: Part) -> tuple[float, int]:
    cost, row = Sample(part.data, part.weights).costliest(components, rule, m)
    return cost, part.offset + row
