"""Rows in order of cluster, so that one array operation serves every cluster."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clusterkit.kernels.types import Doubles, Ids, Indices


class Groups:
    """A *place* is a position in `rows`. `starts` has each group's first place, and then where the last one ends."""

    def __init__(self, rows: Ids, starts: Indices) -> None:
        self.rows, self.starts, self.sizes = rows, starts, np.diff(starts)

    @classmethod
    def of(cls, labels: NDArray[Any]) -> Self:
        """A group for each label from 0 that has rows, in order. Noise is left out."""
        counts = np.bincount(labels + 1, minlength=1)
        narrow = labels.astype(np.int16) if len(counts) < 2**15 else labels  # NumPy sorts these by radix.
        rows = np.argsort(narrow, kind="stable")[counts[0] :].astype(np.int32)
        return cls(rows, np.r_[0, counts[1:][counts[1:] > 0].cumsum()])

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def arrays(self) -> tuple[Ids, Indices]:
        """What native code takes."""
        return self.rows, self.starts

    @cached_property
    def owners(self) -> Indices:
        """The group at each place."""
        return np.arange(len(self)).repeat(self.sizes)

    def where(self, kept: NDArray[np.bool_]) -> Groups:
        """By place."""
        return Groups(self.rows[kept], np.r_[0, kept.cumsum()][self.starts])

    def first(self, most: int | Indices) -> Groups:
        return self.where(np.arange(len(self.rows)) < (self.starts[:-1] + most).repeat(self.sizes))

    def spread(self, most: int) -> Groups:
        """Evenly spaced rows of each group."""
        counts = np.minimum(self.sizes, most)
        starts, group = np.r_[0, counts.cumsum()], np.arange(len(self)).repeat(counts)
        steps = np.arange(starts[-1]) - starts[group]
        return Groups(self.rows[self.starts[group] + steps * self.sizes[group] // counts[group]], starts)

    def least(self, values: Doubles) -> Groups:
        """The row of each group's least value."""
        return Groups(self.rows[self.argmax(-values)], np.arange(len(self) + 1))

    def sum(self, values: Doubles) -> Doubles:
        return np.add.reduceat(values, self.starts[:-1])

    def max(self, values: Doubles) -> Doubles:
        return np.maximum.reduceat(values, self.starts[:-1])

    def argmax(self, values: Doubles) -> Indices:
        """The place of each group's largest value; the first on a tie."""
        places = np.flatnonzero(values == self.max(values)[self.owners])
        return places[np.searchsorted(places, self.starts[:-1])]

    def top(self, values: Doubles, count: int) -> Indices:
        """The places of each group's `count` largest values, in order. Those of minus infinity are left out."""
        places = np.flatnonzero(values > -np.inf)
        return places[leading(self.owners[places], values[places], count)]

    def listed(self, places: Indices) -> list[Indices]:
        """The rows at some places, by group."""
        places = places[np.argsort(self.owners[places], kind="stable")]
        return cut_up(self.rows[places].astype(np.int64), self.owners[places], len(self))


def leading(owners: Indices, values: Doubles, count: int) -> Indices:
    """The positions of each owner's `count` largest values, by owner and then falling; the first on a tie."""
    order = np.lexsort((-values, owners))
    sizes = np.bincount(owners)
    return order[np.arange(len(order)) - (np.cumsum(sizes) - sizes).repeat(sizes) < count]


def cut_up(values: NDArray[Any] | list[Any], owners: Indices, k: int) -> list[Any]:
    """The values of each owner, which must rise."""
    ends = np.cumsum(np.bincount(owners, minlength=k)).tolist()
    return [values[start:end] for start, end in zip([0, *ends], ends, strict=False)]
