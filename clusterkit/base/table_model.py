"""The base of the estimators that read a table column by column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Clusterer
from clusterkit.kernels.tables import Table, numbering, read_table
from clusterkit.kernels.types import Data, Doubles, Ids

Columns = Sequence[Any] | str | int | None


class TableClusterer(Clusterer):
    """Takes frames and arrays with gaps, and matches the columns of new rows by name."""

    _keys: list[Any]
    _times: list[Any]
    _named: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _read_training(self, X: Data) -> Table:
        table = read_table(X, "X")
        self._check_columns(X, table.shape, remember=True)
        self._keys, self._named = list(table.columns), table.named
        self._times = [key for key, column in table.columns.items() if column.kind == "date"]
        return table

    def _read_new(self, X: Data) -> Table:
        self._check_fitted("_keys")
        table = read_table(X, "X")
        if not (table.named and self._named) and table.shape[1] != len(self._keys):
            self._check_columns(np.empty((0, table.shape[1])), table.shape, remember=False)
        return table.matched(self._keys, self._named)


def numeric_keys(table: Table, categorical: Columns) -> list[Any]:
    """The columns of numbers and times, but for those that `categorical` gives by name or place."""
    by_place = dict(enumerate(table.columns)) | {key: key for key in table.columns}
    given = [] if categorical is None else [categorical] if np.isscalar(categorical) else list(categorical)
    if unknown := [each for each in given if each not in by_place or isinstance(each, bool | np.bool_)]:
        raise ValueError(f"categorical must list column names or places; X has no column {unknown[0]!r}.")
    chosen = {by_place[each] for each in given}
    return [key for key, column in table.columns.items() if column.kind in ("interval", "date") and key not in chosen]


def encode(table: Table, key: Any, levels: list[Any], run: native.Run, learn: bool = False) -> Ids:
    """Each row's place among the `levels`: -1 for a gap, and their number for another value. It can `learn` them."""
    found, places = table.factorize(key, run)
    if learn:
        levels += [level for level in found if level is not None]
    known = numbering(levels) | {None: -1}
    return np.array([known.get(level, len(levels)) for level in found], np.int32).take(places)


def check_squares(numbers: Doubles, key: Any, table: Table) -> Doubles:
    if (np.abs(numbers) > 1e140).any():
        raise ValueError(f"Column {key!r} of {table.name} has values whose squares would overflow float64.")
    return numbers
