"""The bases of the methods that read rows as sets of items, or as one value a column."""

from collections.abc import Set
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.table_model import TableClusterer, encode
from clusterkit.kernels.inputs import as_sparse_rows, check_has_rows, is_sparse
from clusterkit.kernels.tables import Table, is_gap
from clusterkit.kernels.types import Data, Ids, Indices


class ValueModel(TableClusterer):
    """Reads every column as categories. The *values* are the (column, category) pairs, numbered column by column."""

    def _read_values(self, X: Data, run: native.Run, learn: bool = False) -> Ids:
        """A line of levels for each column; -1 for a gap, and the number of levels for an unseen one."""
        if is_sparse(X) or (isinstance(X, list | tuple) and any(isinstance(row, Set) for row in X[:1])):
            raise TypeError(
                f"{type(self).__name__} needs a dense table, not sparse rows or sets. ROCK and ARHP take transactions."
            )
        return self._encode(self._read_training(X) if learn else self._read_new(X), run, learn)

    def _encode(self, table: Table, run: native.Run, learn: bool) -> Ids:
        if learn:
            self._levels: dict[Any, list[Any]] = {key: [] for key in self._keys}
        return np.stack([encode(table, key, levels, run, learn) for key, levels in self._levels.items()])

    @property
    def _starts(self) -> Indices:
        return np.cumsum([0, *map(len, self._levels.values())])

    @property
    def _values(self) -> list[tuple[Any, Any]]:
        return [(key, level) for key, levels in self._levels.items() for level in levels]


class ItemModel(ValueModel):
    """Takes transactions: a list or Series of lists or sets, a sparse matrix, or a table of booleans or 0 and 1.
    Any other frame or array is a table, whose items are its values.
    """

    items_: list[Any]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read_items(self, X: Data, run: native.Run, learn: bool = False) -> csr_array:
        """Ones, by row and item. Unseen items come after the known."""
        if not learn:
            self._check_fitted("items_")
        listed = isinstance(X, list | tuple) or (
            getattr(X, "ndim", len(getattr(X, "shape", ()))) == 1 and hasattr(X, "to_list")
        )
        if learn:
            self._form = "lists" if listed else "sparse" if is_sparse(X) else "table"
        if self._form == "lists":
            if not listed:
                raise TypeError("X must be a list of transactions, as it was in fit.")
            return self._from_lists(X if isinstance(X, list | tuple) else X.to_list(), learn)
        if self._form == "sparse":
            matrix = as_sparse_rows(X if is_sparse(X) else csr_array(np.asarray(X)), "X", run).data != 0
            self._check_columns(matrix, matrix.shape, remember=learn)
            self.items_ = list(range(matrix.shape[1]))
            return matrix.astype(np.float64)
        table = self._read_training(X) if learn else self._read_new(X)
        if learn and all(_are_flags(column.values) for column in table.columns.values()):
            self._form = "flags"
        if self._form == "flags":
            self.items_ = list(self._keys)
            flags = np.stack([column.values == 1 for column in table.columns.values()]).T.copy()
            return _ones(np.flatnonzero(flags) % len(self._keys), np.count_nonzero(flags, axis=1), len(self._keys))
        codes = self._encode(table, run, learn)
        self.items_, starts, held = self._values, self._starts, (codes >= 0).T
        unseen = codes == np.diff(starts)[:, None]
        items = np.where(unseen, starts[-1] + np.arange(len(codes))[:, None], codes + starts[:-1, None]).T[held]
        return _ones(items, held.sum(axis=1), starts[-1])

    def _from_lists(self, rows: Any, learn: bool) -> csr_array:
        check_has_rows((len(rows),), "X")
        kinds = set(map(type, rows))
        if not all(issubclass(kind, list | tuple | Set | np.ndarray) for kind in kinds):
            place, row = next(
                pair for pair in enumerate(rows) if not isinstance(pair[1], list | tuple | Set | np.ndarray)
            )
            raise TypeError(f"Each transaction must be a list or a set of items, but row {place} of X is {row!r}.")
        if any(issubclass(kind, Set) for kind in kinds):  # The order of a set of strings changes from run to run.
            rows = [sorted(row, key=repr) if isinstance(row, Set) else row for row in rows]
        cells = list(chain.from_iterable(rows))
        try:
            distinct = dict.fromkeys(cells)
        except TypeError as error:
            raise TypeError(f"Each item of X must be a string or a number: {error}") from None
        if learn:
            self._check_columns(rows, (len(rows),), remember=True)
            self.items_ = [item for item in distinct if not is_gap(item)]
        places = {item: place for place, item in enumerate(self.items_)}
        numbers = {item: -1 if is_gap(item) else places.setdefault(item, len(places)) for item in distinct}
        items = np.fromiter(map(numbers.__getitem__, cells), np.int32, len(cells))
        ends = np.r_[0, (items >= 0).cumsum()][np.fromiter(map(len, rows), np.int64, len(rows)).cumsum()]
        return _ones(items[items >= 0], np.diff(ends, prepend=0), len(self.items_))


def _are_flags(values: Any) -> bool:
    if values.dtype.kind in "biuf":
        return bool(((values == 0) | (values == 1) | np.isnan(values)).all())
    return values.dtype == object and all(is_gap(value) or value in (0, 1) for value in values)


def _ones(items: Any, sizes: Any, known: int) -> csr_array:
    matrix = csr_array(
        (np.ones(len(items)), items, np.r_[0, sizes.cumsum()]), shape=(len(sizes), max(items.max(initial=0) + 1, known))
    )
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
