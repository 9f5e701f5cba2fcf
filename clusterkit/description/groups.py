"""Rows in order of cluster, so that one array operation serves every cluster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clusterkit.kernels.types import Doubles, Indices


class Groups:
    """A *place* is a position in `rows`. Each label from 0 to k - 1 has a row, and noise is left out."""

    def __init__(self, labels: Indices, k: int) -> None:
        self.sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
        self.starts = np.r_[0, np.cumsum(self.sizes)]
        self.rows = np.argsort(labels, kind="stable")[len(labels) - self.starts[-1] :].astype(np.int32)
        self.owners = labels[self.rows]

    def __len__(self) -> int:
        return len(self.sizes)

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
