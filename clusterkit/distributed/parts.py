"""Passes in which each partition is `Coordinates`, in the precision that all the rows call for."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.estimator import scaled_weights
from clusterkit.distributed.partitions import Block, Partitions
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.precision import result_dtype, working_dtype
from clusterkit.kernels.types import Doubles, Floats, Ids


class Part(NamedTuple):
    data: Coordinates
    weights: Doubles | None  # Over `Reader.scale`.
    offset: int

    def nearest(self, centers: Floats) -> tuple[Ids, Floats]:
        """Each row's nearest centre, and its squared distance."""
        return native.nearest_centers(self.data.points, centers, True, self.data.run)

    def present(self) -> NDArray[np.bool_]:
        return np.ones(self.data.size, bool) if self.weights is None else self.weights > 0


class Reader(NamedTuple):
    """What the partitions must agree on."""

    dtype: np.dtype[Any]
    spherical: bool
    scale: float

    def coordinates(self, rows: Rows, run: native.Run, weights: Doubles | None = None) -> Coordinates:
        return Coordinates(rows.astype(self.dtype)._replace(smallest=math.inf), self.spherical, run, None, weights)

    def apply[Result](self, task: Callable[[Part], Result], block: Block, run: native.Run) -> Result:
        weights = None if block.weights is None else block.weights / self.scale
        return task(Part(self.coordinates(block.rows, run, weights), weights, block.offset))


class Parts:
    def __init__(self, partitions: Partitions, spherical: bool, centers: Rows | None = None) -> None:
        inputs = (partitions.outline,) if centers is None else (partitions.outline, centers)
        scale = scaled_weights(np.array([partitions.survey.greatest_weight]) if partitions.weighted else None)[1]
        self.partitions = partitions
        self.reader = Reader(result_dtype(*inputs) if spherical else working_dtype(*inputs), spherical, scale)

    def map[Result](
        self, task: Callable[..., Result], *arguments: Any, places: Iterable[int] | None = None
    ) -> list[Result]:
        """`task(*arguments, part)` for each partition that has rows."""
        return self.partitions.map(partial(self.reader.apply, partial(task, *arguments)), places)

    def lazy(self, task: Callable[..., NDArray[Any]], *arguments: Any, like: NDArray[Any]) -> Any:
        return self.partitions.lazy(partial(self.reader.apply, partial(task, *arguments)), like)


def totals(results: Iterable[Iterable[Any]]) -> list[Any]:
    """Each field of the partitions' results, added up in their order."""
    return [sum(field) for field in zip(*results, strict=True)]
