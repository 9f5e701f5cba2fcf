"""Clustering of objects whose features are intervals and sets, after Gowda and Diday (1991)."""

import math
from collections.abc import Set
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import check_n_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.base.labels import split_by_label
from clusterkit.kernels.inputs import check_eager, check_shape, column_names, is_sparse
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.types import Data, Doubles, Indices


class SymbolicClustering(Hierarchy):
    """Merge the two least dissimilar objects into their join, the covering intervals and united sets, and repeat.

    For features of lengths or sizes a and b, overlap o and joint span or union s, the dissimilarity adds
    |a - b| / s, (a + b - 2 o) / s and, for intervals, the gap between the lower ends over the feature's range. So it
    weighs size and overlap above position, and suits objects whose intervals overlap within a cluster. It takes O(n^2)
    time. Merges can fall in height.

    Parameters
    ----------
    n_clusters : int
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    descriptions_ : list of dict
        Each cluster's join, by column: (low, high) or a set.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster a frame or rows of cells, or an array of shape (n_samples, n_features, 2).

        An interval is a pair of numbers, a pandas `Interval`, or a number. A set is a set, a list of strings, or any
        other single value.
        """
        with self._fitting() as run:
            columns = self._read_columns(X, remember=True)
            n = len(next(iter(columns.values())))
            k = check_n_clusters(self.n_clusters, n)
            self._items: dict[Any, dict[Any, int]] = {
                key: {} for key, cells in columns.items() if not _holds_intervals(cells)
            }
            self._objects, self._word_ends = self._encode(columns, learn=True)
            lows, highs, _ = self._objects
            self._ranges = highs.max(axis=1) - lows.min(axis=1)
            merges = native.merge_symbolic(self._objects, self._ranges, self._word_ends, run)
            self.linkage_matrix_ = native.merge_along(*merges, n, run)
            self.labels_ = self.cut(k)
            self.descriptions_ = [self._join(columns, rows) for rows in split_by_label(np.arange(n), self.labels_)]
        return self

    def predict(self, X: Data) -> Indices:
        """The label of each object's least dissimilar fitted object."""
        self._check_fitted("labels_")
        with running(self.n_jobs) as run:
            queries, word_ends = self._encode(self._read_columns(X, remember=False))
            # New items need more words, in which the fitted objects have nothing.
            lows, highs, words = self._objects
            added = np.diff(word_ends, prepend=0) - np.diff(self._word_ends, prepend=0)
            fitted = lows, highs, np.insert(words, self._word_ends.repeat(added), 0, axis=0)
            return self.labels_[native.nearest_symbolic(fitted, queries, self._ranges, word_ends, run)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.three_d_array = True
        return tags

    def _read_columns(self, X: Data, remember: bool) -> dict[Any, list[Any]]:
        if is_sparse(X):
            raise TypeError("X is a sparse matrix, but a dense table is required: use X.toarray().")
        check_eager(X, "X")
        if (names := column_names(X)) is not None:
            check_shape(X.shape, "X")
            shape, columns = X.shape, [X[name].to_list() for name in names]
        else:
            cells = X if isinstance(X, list | tuple) else _as_lists(np.asanyarray(X))
            if not len(cells) or not all(isinstance(row, list | tuple | np.ndarray) for row in cells):
                check_shape((len(cells),) if len(cells) else np.shape(X), "X")
            if len({len(row) for row in cells}) > 1:
                raise ValueError("X must have rows of equal length.")
            check_shape(shape := (len(cells), len(cells[0])), "X")
            columns = [[row[j] for row in cells] for j in range(shape[1])]
        self._check_columns(X if names else np.broadcast_to(0, shape), shape, remember=remember)
        if remember:
            self._keys = names or list(range(shape[1]))
        return dict(zip(self._keys, columns, strict=True))

    def _encode(
        self, columns: dict[Any, list[Any]], learn: bool = False
    ) -> tuple[tuple[Doubles, Doubles, NDArray[np.uint64]], Indices]:
        n = len(columns[self._keys[0]])
        bounds = np.array(
            [
                [_interval(cell, row, key) for row, cell in enumerate(cells)]
                for key, cells in columns.items()
                if key not in self._items
            ],
            np.float64,
        ).reshape(-1, n, 2)
        words = [np.empty((0, n), np.uint64)]
        for key, known in self._items.items():
            places = known if learn else dict(known)
            pairs = [
                (places.setdefault(item, len(places)), row)
                for row, cell in enumerate(columns[key])
                for item in _set(cell, row, key)
            ]
            check_memory(
                n * len(places) / 4, f"Holding sets of {len(places):,} items", f"Drop rare ones from column {key!r}."
            )
            items, rows = np.array(pairs, np.int64).reshape(-1, 2).T
            words.append(np.zeros((len(places) // 64 + 1, n), np.uint64))
            np.bitwise_or.at(words[-1], (items // 64, rows), np.uint64(1) << (items % 64).astype(np.uint64))
        return (bounds[..., 0].copy(), bounds[..., 1].copy(), np.concatenate(words)), np.cumsum(list(map(len, words)))[
            1:
        ]

    def _join(self, columns: dict[Any, list[Any]], rows: Indices) -> dict[Any, Any]:
        lows, highs, _ = self._objects
        intervals = zip(lows[:, rows].min(axis=1).tolist(), highs[:, rows].max(axis=1).tolist(), strict=True)
        return {
            key: set().union(*(_set(cells[row], row, key) for row in rows)) if key in self._items else next(intervals)
            for key, cells in columns.items()
        }


def _bounds(cell: Any) -> Any:
    if isinstance(cell, tuple | list | np.ndarray):
        return cell
    return (cell.left, cell.right) if hasattr(cell, "left") else (cell, cell)


def _is_interval(cell: Any) -> bool:
    return len(bounds := _bounds(cell)) == 2 and all(isinstance(bound, Real | np.bool_) for bound in bounds)


def _holds_intervals(cells: list[Any]) -> bool:
    """A pair of numbers or an `Interval` can be nothing else, so any other cell beside one is an error."""
    plain = (hasattr(cell, "left") or (isinstance(cell, tuple) and _is_interval(cell)) for cell in cells)
    return all(map(_is_interval, cells)) or any(plain)


def _interval(cell: Any, row: int, key: Any) -> tuple[float, float]:
    if not _is_interval(cell):
        raise ValueError(f"X must hold numbers or intervals of them in column {key!r}, but has {cell!r} at row {row}.")
    low, high = map(float, _bounds(cell))
    if not -1e300 < low <= high < 1e300:
        what = (
            "NaN (a missing value)"
            if math.isnan(low) or math.isnan(high)
            else "a falling interval"
            if low > high
            else "infinity"
        )
        raise ValueError(f"X contains {what} at row {row}, column {key!r}.")
    return low, high


def _set(cell: Any, row: int, key: Any) -> Any:
    if cell is None or type(cell).__name__ == "NAType" or (isinstance(cell, float) and math.isnan(cell)):
        raise ValueError(
            f"X contains NaN (a missing value) at row {row}, column {key!r}. An empty set may stand there."
        )
    if isinstance(cell, complex):
        raise ValueError(f"Complex data not supported: X has {cell!r} at row {row}, column {key!r}.")
    items = cell if isinstance(cell, Set | list | tuple | np.ndarray) else [cell]
    try:
        return sorted(set(items), key=repr)
    except TypeError as error:
        raise TypeError(
            f"At row {row}, column {key!r} of X, each argument must be a string or a number: {error}"
        ) from None


def _as_lists(array: NDArray[Any]) -> list[Any]:
    """In blocks, so that Ctrl-C gets through."""
    if array.ndim == 0:
        check_shape((), "X")
    return [row for first in range(0, len(array), 4096) for row in array[first : first + 4096].tolist()]
