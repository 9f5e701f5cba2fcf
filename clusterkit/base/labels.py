"""Labels, and the rows that have them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.tables import read_table
from clusterkit.kernels.types import Doubles, Ids, Indices


class Groups(NamedTuple):
    """Rows listed group by group, as native code takes them."""

    rows: Ids
    starts: Indices  # Where each group begins in the list, and then where the last ends.

    @classmethod
    def of(cls, labels: NDArray[Any]) -> Self:
        """A group for each label from 0 that has rows, in order. Noise is left out."""
        counts = np.bincount(labels + 1, minlength=1)
        narrow = labels.astype(np.int16) if len(counts) < 2**15 else labels  # NumPy sorts these by radix.
        rows = np.argsort(narrow, kind="stable")[counts[0] :].astype(np.int32)
        return cls(rows, np.r_[0, counts[1:][counts[1:] > 0].cumsum()])

    @property
    def k(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    @property
    def labels(self) -> Indices:
        """The group at each place in the list."""
        return np.arange(self.k).repeat(self.sizes)

    def where(self, kept: NDArray[np.bool_]) -> "Groups":
        """By place in the list."""
        return Groups(self.rows[kept], np.r_[0, kept.cumsum()][self.starts])

    def first(self, most: int | Indices) -> "Groups":
        return self.where(np.arange(len(self.rows)) < (self.starts[:-1] + most).repeat(self.sizes))

    def spread(self, most: int) -> "Groups":
        """Evenly spaced rows of each group."""
        counts = np.minimum(self.sizes, most)
        starts, group = np.r_[0, counts.cumsum()], np.arange(self.k).repeat(counts)
        steps = np.arange(starts[-1]) - starts[group]
        return Groups(self.rows[self.starts[group] + steps * self.sizes[group] // counts[group]], starts)

    def least(self, values: NDArray[Any]) -> "Groups":
        """The first row of each group's least value, given by place. No group is empty."""
        return self.where(values == np.minimum.reduceat(values, self.starts[:-1]).repeat(self.sizes)).first(1)


def split_by_label(rows: NDArray[Any], labels: NDArray[Any], count: int = 0) -> list[NDArray[Any]]:
    """The rows of each label from 0, in their given order; of at least `count` labels. There is one label a row."""
    return np.split(rows[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels, minlength=count)))[:-1]


def present_rows(n: int, weights: Doubles | None) -> Ids:
    """Those of positive weight."""
    return np.arange(n, dtype=np.int32) if weights is None else np.flatnonzero(weights).astype(np.int32)


def read_labels(labels: Any, n: int) -> tuple[Indices, list[Any]]:
    """Labels of any kind, one for each of n rows, as places among their sorted names; and those names.

    Noise, which is -1 or a gap, stays -1.
    """
    array = np.asarray(labels, object if isinstance(labels, list | tuple) else None)
    if array.shape != (n,):
        raise ValueError(f"labels must have one value for each row, shape ({n},); got shape {array.shape}.")
    if array.dtype.kind in "iu" and n and -1 <= array.min() <= array.max() < 2 * n:
        used = np.bincount(shifted := array.astype(np.int64) + 1) > 0
        used[0] = True
        return (used.cumsum() - 2)[shifted], np.flatnonzero(used[1:]).tolist()
    found, places = read_table(array[:, None], "labels").factorize(0, native.Run(0, None))
    names = sorted(
        (name for name in found if name is not None and name != -1), key=lambda name: (isinstance(name, str), name)
    )
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(name, -1) for name in found], np.int64)[places], names


def first_cover(clusters: Sequence[Indices], n: int) -> Ids:
    """The first of some overlapping clusters that holds each row, or -1."""
    labels = np.full(n, len(clusters), np.int32)
    if clusters:
        np.minimum.at(
            labels, np.concatenate(clusters), np.arange(len(clusters), dtype=np.int32).repeat(list(map(len, clusters)))
        )
    return np.where(labels < len(clusters), labels, -1)


def label_cover(clusters: Sequence[Indices], n: int) -> tuple[Indices, Ids]:
    """An order in which the clusters that are first for no row come last, and `first_cover` by places in it."""
    labels = first_cover(clusters, n)
    order = np.argsort(np.bincount(labels + 1, minlength=len(clusters) + 1)[1:] == 0, kind="stable")
    return order, np.r_[np.argsort(order), -1].astype(np.int32)[labels]
