"""Tables whose columns differ in kind, and may have gaps."""

import datetime
import math
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import check_eager, check_shape, is_sparse
from clusterkit.kernels.types import Data, Doubles, Indices

_TIME = np.dtype("datetime64[us]")


class Column(NamedTuple):
    """Numbers with NaN for a gap, times with NaT, or any other values with None."""

    values: NDArray[Any]
    kind: str  # What its dtype suggests: "interval", "date", "binary", "nominal" or "ordinal".
    order: tuple[Any, ...] = ()  # The declared levels of an ordinal one.


class Table(NamedTuple):
    name: str
    columns: dict[Any, Column]
    named: bool  # If not, the columns are numbered.

    @property
    def shape(self) -> tuple[int, ...]:
        return len(next(iter(self.columns.values())).values), len(self.columns)

    @property
    def data(self) -> NDArray[Any]:
        return side_by_side([column.values for column in self.columns.values()])

    def take(self, chosen: Indices) -> Table:
        return self._replace(
            columns={key: each._replace(values=each.values[chosen]) for key, each in self.columns.items()}
        )

    def joined(self, *others: Table) -> Table:
        def join(key: Any) -> NDArray[Any]:
            parts = [table.columns[key].values for table in (self, *others)]
            return np.concatenate(
                parts if len({part.dtype for part in parts}) == 1 else [part.astype(object) for part in parts]
            )

        return self._replace(columns={key: each._replace(values=join(key)) for key, each in self.columns.items()})

    def matched(self, keys: Sequence[Any], named: bool) -> Table:
        """The columns of a fitted table: by name if both have names, and otherwise by place."""
        counted = list(range(len(keys)))  # pandas numbers the columns of a frame that was given no names.
        unrelated = counted in (list(keys), list(self.columns)) and set(keys).isdisjoint(self.columns)
        if named and self.named and not unrelated:
            if lacking := [key for key in keys if key not in self.columns]:
                raise ValueError(f"{self.name} lacks the column {lacking[0]!r}.")
            return self._replace(columns={key: self.columns[key] for key in keys})
        if len(keys) != len(self.columns):
            raise ValueError(f"{self.name} has {len(self.columns)} features, but {len(keys)} were fitted.")
        return Table(self.name, dict(zip(keys, self.columns.values(), strict=True)), named)

    def numbers(self, key: Any, times: bool) -> Doubles:
        """A column as finite numbers or NaN. It must hold `times`, which become microseconds, or must not."""
        values = self.columns[key].values
        if values.dtype == object:
            values = _from_objects(values).values
        if (values.dtype.kind in "mM") != times and (values == values).any():
            raise ValueError(
                f"{self.name} must hold {'times' if times else 'numbers'} in column {key!r}; got {values.dtype}."
            )
        if values.dtype.kind in "mM":
            return np.where(np.isnat(values), np.nan, values.astype(np.int64))
        for row, value in enumerate(values if values.dtype == object else ()):
            if not isinstance(value, Real | np.bool_ | None):
                raise ValueError(f"{self.name} must hold numbers in column {key!r}, but has {value!r} at row {row}.")
        numbers = values.astype(np.float64, copy=False)
        if (huge := np.abs(numbers) > 1e300).any():
            raise ValueError(
                f"{self.name} contains infinity, or a value beyond 1e300, at row {huge.argmax()}, column {key!r}."
            )
        return numbers

    def factorize(self, key: Any, run: native.Run) -> tuple[list[Any], Indices]:
        """A column's distinct values in order of appearance, with None for a gap, and each row's place among them."""
        values = self.columns[key].values
        if values.dtype != object:
            gaps = values != values
            exact = values.dtype.kind in "fb" or (values.dtype.kind in "iu" and np.abs(values).max(initial=0) < 2**53)
            if exact and not gaps.any():
                firsts, places = native.group_equal_rows(values.astype(np.float64)[:, None], run)
                return values[firsts].tolist(), places
            values = np.where(gaps, None, values.astype(object))  # type: ignore[call-overload]
        cells = values.tolist()
        try:
            seen = {level: place for place, level in enumerate(dict.fromkeys(cells))}
        except TypeError as error:
            raise TypeError(
                f"In column {key!r} of {self.name}, each argument must be a string or a number: {error}"
            ) from None
        return [None if is_gap(level) else level for level in seen], np.fromiter(
            map(seen.__getitem__, cells), np.int64, len(cells)
        )


def read_table(X: Data, name: str, *, may_be_empty: bool = False) -> Table:
    """From a frame, an array or nested lists. None, NaN, NaT and masked cells are gaps."""
    if is_sparse(X):
        raise TypeError(f"{name} is a sparse matrix, but a dense table is required: use {name}.toarray().")
    check_eager(X, name)
    if hasattr(X, "columns"):
        check_shape(X.shape, name, may_be_empty)
        return _read_frame(X, name)
    array = np.asarray(X, object if isinstance(X, list | tuple) else None)
    if isinstance(X, np.ndarray) and hasattr(X, "mask"):
        array = np.where(X.mask, None, array.astype(object))  # type: ignore[call-overload]
    check_shape(array.shape, name, may_be_empty)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}.")
    return Table(name, {key: _from_array(values) for key, values in enumerate(np.ascontiguousarray(array.T))}, False)


def _read_frame(X: Data, name: str) -> Table:
    import narwhals.stable.v2 as nw

    if len(set(X.columns)) < len(X.columns):
        raise ValueError(f"{name} has two columns of one name.")
    columns = {}
    for series in nw.from_native(X, eager_only=True).iter_columns():
        kind, gaps = series.dtype, series.is_null().to_numpy()
        if kind in (nw.Date, nw.Datetime) and getattr(kind, "time_zone", None):
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if kind.is_nested():
            raise ValueError(f"{name} must have one value in each cell, but column {series.name!r} holds {kind}.")
        values = series.to_numpy()
        if values.dtype.kind == "f" and not kind.is_float() and (np.abs(values) >= 2**53).any():
            values = np.array(series.to_list(), object)  # A gap has made floats of integers that need every digit.
        if values.dtype == object and gaps.any():
            values = np.where(gaps, None, values)
        if nw.is_ordered_categorical(series):
            order = kind.categories if isinstance(kind, nw.Enum) else series.cat.get_categories().to_list()
            columns[series.name] = Column(values, "ordinal", tuple(order))
        elif kind in (nw.Categorical, nw.String):
            columns[series.name] = Column(values.astype(object, copy=False), "nominal")
        else:
            columns[series.name] = _from_array(values)
    return Table(name, columns, True)


def _from_array(values: NDArray[Any]) -> Column:
    if values.dtype.kind in "mM":
        return Column(values.astype(f"{values.dtype.kind}8[us]"), "date")
    if values.dtype.kind in "biuf":
        return Column(values, "binary" if values.dtype == bool else "interval")
    return _from_objects(values.astype(object, copy=False))


def _from_objects(values: NDArray[np.object_]) -> Column:
    cells = values.tolist()
    if any(issubclass(kind, str) for kind in set(map(type, cells))):
        return Column(values, "nominal")
    cells = [None if is_gap(cell) else cell for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and all(issubclass(kind, datetime.date | np.datetime64) for kind in kinds):
        return Column(np.array(cells, _TIME), "date")
    if kinds and all(issubclass(kind, datetime.timedelta | np.timedelta64) for kind in kinds):
        return Column(np.array(cells, "timedelta64[us]"), "date")
    if kinds == {datetime.time} or {kind.__name__ for kind in kinds} == {"Period"}:
        moments = (
            cell
            and (datetime.datetime.combine(datetime.date.min, cell) if kinds == {datetime.time} else cell.start_time)
            for cell in cells
        )
        return Column(np.array(list(moments), _TIME), "date")
    if kinds == {int} and max(abs(cell or 0) for cell in cells) >= 2**53:
        return Column(np.fromiter(cells, object), "interval")
    if kinds and kinds <= {bool, np.bool_}:
        return Column(np.fromiter(cells, object), "binary")
    if all(issubclass(kind, Real) or kind.__name__ == "Decimal" for kind in kinds):
        return Column(
            np.array(cells, np.int64 if kinds == {int} and None not in cells else np.float64),
            "interval",
        )
    return Column(np.fromiter(cells, object), "nominal")


def is_gap(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return (
        value is None
        or type(value).__name__ in ("NAType", "NaTType")
        or (isinstance(value, np.datetime64 | np.timedelta64) and bool(np.isnat(value)))
    )


def numbering(levels: Sequence[Any]) -> dict[Any, int]:
    """Each level's place. A file reader may give "7" in one batch and 7 in the next, so either finds the other."""
    places = {level: place for place, level in enumerate(levels)}
    for place, level in enumerate(levels):
        if isinstance(level, str) and level.isdecimal() and len(level) < 20:
            places.setdefault(int(level), place)
        elif isinstance(level, int | float) and abs(level) < 1e19 and level == int(level):
            places.setdefault(str(int(level)), place)
    return places


def side_by_side(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """A 2-D array of the columns: of objects, unless all are numbers."""
    numeric = all(column.dtype.kind in "iuf" for column in columns)
    return np.stack([column if numeric else column.astype(object) for column in columns], axis=1)


def by_column(settings: Any, keys: Sequence[Any], what: str) -> dict[Any, Any]:
    """Settings given by column name, or one for each column in turn."""
    if settings is None:
        return {}
    if not hasattr(settings, "keys"):
        if isinstance(settings, str) or not hasattr(settings, "__len__") or len(settings) != len(keys):
            raise ValueError(f"{what} must be a dict by column, or one value for each of the {len(keys)} columns.")
        return dict(zip(keys, settings, strict=True))
    named: Mapping[Any, Any] = dict(settings)
    if unknown := [key for key in named if key not in keys]:
        raise ValueError(f"{what} names the column {unknown[0]!r}, which the data lack.")
    return dict(named)


def fingerprint(value: Hashable) -> int:
    """52 bits that stand for a value in every process, so that a float holds them."""
    from hashlib import blake2b

    plain = value.item() if isinstance(value, np.generic) else value
    text = repr(int(plain) if isinstance(plain, float) and plain.is_integer() else plain)
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=7).digest()) >> 4
