"""The one place where users' data become checked arrays that native code can read."""

import math
import sys
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.parameters import MOST_IDS
from clusterkit.kernels.runtime import check_memory
from clusterkit.kernels.sparse import as_csr
from clusterkit.kernels.types import Data, Doubles, Floats, Ids, Indices

_FOR_TABLES = "Mixed tables need metric='gower' or KPrototypes, and strings a metric such as 'levenshtein'."
_NOT_NUMBERS = (str, bytes, np.datetime64, np.timedelta64)  # NumPy would make numbers of them.


class Rows(NamedTuple):
    """A finite, C-ordered float32 or float64 matrix. It may be the user's own, so it is never written."""

    name: str
    values: Floats
    magnitude: float  # The largest size of a value.
    smallest: float  # The smallest, other than 0.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def astype(self, dtype: DTypeLike) -> Self:
        return self if self.values.dtype == dtype else self._replace(values=self.values.astype(dtype))

    @property
    def data(self) -> Floats:
        return self.values

    def take(self, chosen: Indices) -> Rows:
        return self._replace(values=self.values.take(chosen, axis=0))

    def joined(self, *others: Any) -> Any:
        if any(isinstance(other, SparseRows) for other in others):
            return to_sparse(self).joined(*others)
        _, values, magnitudes, smallest = zip(self, *others, strict=True)
        return Rows(self.name, np.concatenate(values), max(magnitudes), min(smallest))


class SparseRows(NamedTuple):
    """The same in CSR form, with rising columns in each row."""

    name: str
    values: Floats
    magnitude: float
    smallest: float
    indices: Ids
    starts: NDArray[np.int64]
    shape: tuple[int, ...]

    def astype(self, dtype: DTypeLike) -> Self:
        return self._replace(values=self.values.astype(dtype, copy=False))

    @property
    def data(self) -> Any:
        from scipy.sparse import csr_array

        # With wide starts, SciPy would widen the indices too.
        starts = self.starts.astype(np.int32) if self.starts[-1] <= MOST_IDS else self.starts
        return csr_array((self.values, self.indices, starts), shape=self.shape)

    def take(self, chosen: Indices) -> SparseRows:
        return self._like(self.data[chosen])

    def joined(self, *others: Rows | SparseRows) -> SparseRows:
        from scipy.sparse import vstack

        parts = [self, *map(to_sparse, others)]
        whole = self._like(vstack([part.data for part in parts], format="csr") if others else self.data.copy())
        return whole._replace(
            magnitude=max(part.magnitude for part in parts), smallest=min(part.smallest for part in parts)
        )

    def _like(self, matrix: Any) -> SparseRows:
        indices, starts = matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64, copy=False)
        return self._replace(values=matrix.data, indices=indices, starts=starts, shape=matrix.shape)


def to_sparse(rows: Rows | SparseRows) -> SparseRows:
    if isinstance(rows, SparseRows):
        return rows
    from scipy.sparse import csr_array

    matrix = csr_array(rows.values)
    indices, starts = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64)
    return SparseRows(rows.name, matrix.data, rows.magnitude, rows.smallest, indices, starts, rows.shape)


def is_sparse(X: Data) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # Whoever holds a sparse matrix has imported this.
    return sparse is not None and sparse.issparse(X)


def column_names(X: Data) -> list[Any] | None:
    return list(X.columns) if hasattr(X, "__array__") and hasattr(X, "columns") else None


def check_same_columns(left: list[Any] | None, right: list[Any] | None, names: str) -> None:
    """Refuse the column names of two frames if one has changed places. Columns that are merely counted have none."""
    if left is None or right is None or left == right:
        return
    counted = list(range(len(left)))
    shared = set() if counted in (left, right) and set(left) != set(right) else set(left) & set(right)
    for here, there in zip(left, right, strict=False):
        if here != there and (here in shared or there in shared):
            raise ValueError(f"{names} have their columns in different orders: {here!r} stands against {there!r}.")


def check_eager(X: Data, name: str) -> None:
    if hasattr(X, "collect"):
        raise TypeError(f"{name} is a lazy frame: call its collect method first.")


def check_has_rows(shape: tuple[int, ...], name: str) -> None:
    if shape[0] == 0:
        raise ValueError(f"{name} is empty: it has 0 sample(s) (shape={shape}) while a minimum of 1 is required.")


def check_unmasked(X: Data, name: str) -> None:
    masked = sys.modules.get("numpy.ma")  # Whoever holds a masked array has imported this.
    if masked and (masked.is_masked(X) or (isinstance(X, list | tuple) and masked.MaskedArray in set(map(type, X)))):
        for row, values in enumerate(X):
            if masked.is_masked(values):
                raise ValueError(f"{name} has a masked (missing) value at row {row}.")


def as_rows(X: Data, name: str, run: native.Run, *, may_be_empty: bool = False) -> Rows:
    """Float32 stays float32 and all else becomes float64. Only what needs converting is copied."""
    values = as_unchecked_rows(X, name, run, may_be_empty=may_be_empty)
    return Rows(name, values, *check_finite(X, values, run, name))


def as_unchecked_rows(X: Data, name: str, run: native.Run | None = None, *, may_be_empty: bool = False) -> Floats:
    """For a caller whose own pass would notice NaN and infinity, and who then calls `check_finite`."""
    if is_sparse(X):
        raise TypeError(f"{name} is a sparse matrix, but dense rows are required: use {name}.toarray().")
    array = as_array(X, name)
    values = as_floats(array, X, name) if array.ndim == 1 else array  # A list of words is named as such.
    check_shape(array.shape, name, may_be_empty)
    return as_floats(values, X, name, run)


def check_finite(X: Data, values: Floats, run: native.Run, name: str = "X") -> tuple[float, float]:
    """Returns the largest size of a value, and the smallest other than 0."""
    magnitude, smallest = native.extent(values, run)
    if not math.isfinite(magnitude):
        row, column = divmod(int(np.argmin(np.isfinite(values))), values.shape[1])
        raise _not_finite(values[row, column], X, name, row, column)
    return magnitude, smallest


def as_sparse_rows(X: Data, name: str, run: native.Run, *, may_be_empty: bool = False) -> SparseRows:
    """Takes any SciPy format and either index width. Repeated entries add up, as in SciPy."""
    check_shape(X.shape, name, may_be_empty)
    matrix = as_csr(X, name)
    # A matrix of our own is asked, because the user's caches its answer and may have changed since.
    matrix = type(matrix)((as_floats(matrix.data, X, name), matrix.indices, matrix.indptr), shape=matrix.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    values = np.ascontiguousarray(matrix.data)
    indices, starts = np.ascontiguousarray(matrix.indices, np.int32), np.ascontiguousarray(matrix.indptr, np.int64)
    magnitude, smallest = native.extent(values, run)
    if not math.isfinite(magnitude):
        entry = int(np.argmin(np.isfinite(values)))
        raise _not_finite(values[entry], X, name, int(np.searchsorted(starts, entry, "right")) - 1, indices[entry])
    return SparseRows(name, values, magnitude, smallest, indices, starts, X.shape)


def read_rows(X: Data, name: str, run: native.Run, *, may_be_empty: bool = False) -> Rows | SparseRows:
    return (as_sparse_rows if is_sparse(X) else as_rows)(X, name, run, may_be_empty=may_be_empty)


def as_weights(weights: Any, name: str, size: int, each: str = "row", may_be_zero: bool = False) -> Doubles:
    """`size` finite weights, none negative and not all zero. A number stands for itself throughout."""
    array = as_array(weights, name)
    if array.ndim == 0:
        array = np.full(size, array)
    if array.shape != (size,):
        raise ValueError(f"{name} must have one value for each {each}, shape ({size},); got shape {array.shape}.")
    values = as_floats(array, None, name).astype(np.float64, copy=False)
    if not (valid := (values >= 0) & (values < 1e290)).all():
        place = int(np.argmin(valid))
        raise ValueError(
            f"{name} must be finite and not negative, and below 1e290; got {values[place]} for {each} {place}."
        )
    if not may_be_zero and not values.any():
        raise ValueError(f"{name} must have a weight above zero; all are zero.")
    return values


def is_networkx(graph: Data) -> bool:
    return hasattr(type(graph), "is_directed") and hasattr(graph, "adj")


def as_array(X: Data, name: str) -> NDArray[Any]:
    if type(X) is np.ndarray:
        return X
    if is_networkx(X):
        raise TypeError(
            f"{name} is a graph, where rows are expected. For a graph, SpectralClustering needs "
            "affinity='precomputed', and the covers need metric=None."
        )
    check_eager(X, name)
    if hasattr(X, "columns"):
        if (numbers := _plain_numbers(X)) is not None:
            return numbers
        _check_numeric_columns(X, name)
    check_unmasked(X, name)
    try:
        return np.asarray(X)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length: {error}") from None


def _plain_numbers(frame: Data) -> NDArray[Any] | None:
    """The values of a pandas or Polars frame whose dtypes leave no doubt. A closer look costs half a millisecond."""
    library = type(frame).__module__.partition(".")[0]
    if library == "pandas":
        return values if (values := frame.to_numpy()).dtype.kind in "iuf" else None
    return np.asarray(frame) if library == "polars" and all(kind.is_numeric() for kind in frame.dtypes) else None


def _check_numeric_columns(X: Data, name: str) -> None:
    """Polars would turn dates and categories into numbers, and both libraries would parse text."""
    import narwhals.stable.v2 as nw

    if nw.dependencies.is_into_dataframe(X) and len(set(X.columns)) == len(X.columns):
        frame = nw.from_native(X, eager_only=True)
        for column, kind in frame.schema.items():
            words = kind in (nw.Categorical, nw.Enum) and frame.get_column(column).to_numpy().dtype.kind not in "biuf"
            if kind.is_temporal() or kind == nw.String or words:
                raise ValueError(f"{name} must hold numbers, but column {column!r} holds {kind} values. {_FOR_TABLES}")


def check_shape(shape: tuple[int, ...], name: str, may_be_empty: bool = False) -> None:
    if len(shape) != 2:
        advice = f" Reshape your data: {name}.reshape(-1, 1) is one column and {name}.reshape(1, -1) is one row."
        raise ValueError(f"{name} must be 2-D, rows by columns; got shape {shape}.{advice * (len(shape) < 2)}")
    if not may_be_empty:
        check_has_rows(shape, name)
    if shape[1] == 0:
        raise ValueError(f"{name} is empty: it has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if max(shape) > MOST_IDS:
        raise ValueError(f"{name} has shape {shape}, but the limit is {MOST_IDS:,} rows and as many columns.")


def as_floats(array: NDArray[Any], X: Data, name: str, run: native.Run | None = None) -> Floats:
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}.")
    if kind not in "biufO":
        raise ValueError(f"{name} must hold numbers; got dtype {array.dtype}. {_FOR_TABLES}")
    if kind == "O" and any(issubclass(each, _NOT_NUMBERS) for each in set(map(type, array.flat))):
        place, value = next(cell for cell in np.ndenumerate(array) if isinstance(cell[1], _NOT_NUMBERS))
        raise ValueError(f"{name} must hold numbers, but has {value!r} at {_cell(X, *place)}. {_FOR_TABLES}")
    dtype = np.float32 if kind == "f" and array.dtype.itemsize == 4 else np.float64
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    check_memory(array.size * np.dtype(dtype).itemsize, f"Converting {name} to {dtype.__name__}", "Pass fewer rows.")
    if run and array.dtype == dtype and array.ndim == 2 and array.flags.f_contiguous and array.flags.aligned:
        return native.transpose(array.T, run)  # As frames lie.
    try:
        with np.errstate(over="ignore"):
            return array.astype(dtype, order="C")
    except TypeError, ValueError, OverflowError:
        for place, value in np.ndenumerate(array):
            try:
                np.float64(value).item()
            except (TypeError, ValueError, OverflowError) as error:
                kind_of_error = TypeError if isinstance(value, dict | list | set) else ValueError
                raise kind_of_error(f"{name} has {value!r}, not a number, at {_cell(X, *place)}: {error}") from None
        raise


def _cell(X: Data, row: int, column: int | None = None) -> str:
    if column is None:
        return f"row {row}"
    names = column_names(X)
    return f"row {row}, column {names[column] if names else int(column)!r}"


def _not_finite(value: float, X: Data, name: str, row: int, column: int) -> ValueError:
    what = "NaN (a missing value)" if math.isnan(value) else "infinity"
    return ValueError(f"{name} contains {what} at {_cell(X, row, column)}.")
