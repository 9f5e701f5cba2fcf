"""Labels, and the rows that have them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.tables import Column, Table, read_table
from clusterkit.kernels.types import Doubles, Ids, Indices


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
        given = f"shape {array.shape}" if array.ndim else type(labels).__name__
        hint = " Pass its labels_." * hasattr(labels, "labels_")
        raise ValueError(f"labels must have one value for each row, shape ({n},); got {given}.{hint}")
    # An array of a Series or a Categorical has floats for integers with gaps, and times without their zone.
    recast = array.dtype.kind == "M" or (array.dtype.kind == "f" and np.isnan(array).any())
    if np.ma.is_masked(labels) or (recast and not isinstance(labels, np.ndarray)):
        listed = getattr(labels, "tolist", None) or getattr(labels, "to_list", None)
        array = np.fromiter(listed(), object) if listed else array
    if array.dtype.kind in "iu" and n and -1 <= array.min() <= array.max() < 2 * n:
        used = np.bincount(shifted := array.astype(np.int64) + 1) > 0
        used[0] = True
        return (used.cumsum() - 2)[shifted], np.flatnonzero(used[1:]).tolist()
    if array.dtype == object:  # As they are: a table would turn days and periods into times, and drop time zones.
        table = Table("labels", {0: Column(array, "nominal")}, False)
    else:
        table = read_table(array[:, None], "labels")
    found, places = table.factorize(0, native.Run(0, None))
    found = [name.item() if isinstance(name, np.generic) and name.dtype.kind not in "mM" else name for name in found]
    names = [name for name in found if name is not None and name != -1]
    try:
        names = sorted(names, key=lambda name: (isinstance(name, str), name))
    except TypeError:
        names = sorted(names, key=repr)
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
