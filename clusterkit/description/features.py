"""Columns of any kind as numbers, and those numbers back in the user's terms."""

import math
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import is_sparse
from clusterkit.kernels.tables import Table, numbering
from clusterkit.kernels.types import Data, Doubles


class Feature(NamedTuple):
    """It is kept as a plain tuple."""

    key: Any
    name: str
    kind: str  # "interval", "date", "duration", "nominal" or "ordinal".
    levels: tuple[Any, ...] = ()

    @property
    def has_levels(self) -> bool:
        return self.kind in ("nominal", "ordinal")

    def encode(self, table: Table, run: native.Run) -> Doubles:
        """Numbers, microseconds or places among the levels. A gap is NaN. So is a new level, or -1 if nominal."""
        if not self.has_levels:
            return table.numbers(self.key, self.kind != "interval")
        found, places = table.factorize(self.key, run)
        known, unseen = numbering(self.levels), -1 if self.kind == "nominal" else np.nan
        return np.array([np.nan if level is None else known.get(level, unseen) for level in found], float)[places]

    def decode(self, number: float) -> Any:
        if self.kind == "interval":
            return number
        if math.isnan(number):
            return None
        if self.has_levels:
            return self.levels[int(number)]
        return np.array(round(number), "M8[us]" if self.kind == "date" else "m8[us]").item()

    def text(self, number: float, spread: float = 0) -> str:
        """In full, or to about a hundredth of a `spread`."""
        if math.isnan(number):
            return "missing"
        if self.kind == "interval":
            return number_text(number, spread)
        if self.has_levels:
            return str(self.decode(number))
        return time_text(self.decode(self.rounded(number, spread / 50)))

    def rounded(self, number: float, slack: float) -> float:
        """The roundest value within `slack`."""
        if self.kind == "interval":
            options = [float(f"{number:.{digits}e}") for digits in range(16)]
        else:
            options = [round(number / unit) * unit for unit in (864e8, 36e8, 6e7, 1e6, 1e3)]
        return next((option for option in options if abs(option - number) <= slack), number)


def read_feature(table: Table, key: Any, run: native.Run, kind: str | None = None, order: Any = ()) -> Feature:
    """Of the kind that its dtype suggests, unless a kind of Gower's is given."""
    column, name = table.columns[key], column_text(key)
    kind = kind or column.kind
    if kind in ("interval", "ratio"):
        return Feature(key, name, "interval")
    if kind == "date":
        return Feature(key, name, "date" if column.values.dtype.kind == "M" else "duration")
    if kind == "ordinal":
        return Feature(key, name, kind, tuple(order or column.order))
    return Feature(key, name, "nominal", tuple(level for level in table.factorize(key, run)[0] if level is not None))


def is_strings(X: Data) -> bool:
    flat = isinstance(X, list | tuple) or (len(getattr(X, "shape", ())) == 1 and not is_sparse(X))
    return flat and any(isinstance(item, str) for item in X)


def column_text(key: Any) -> str:
    return f"x{key}" if isinstance(key, int | np.integer) else str(key)


def time_text(time: Any) -> str:
    """Python would write minus one hour as "-1 day, 23:00:00"."""
    if isinstance(time, timedelta) and time.days < 0:
        return "-" + time_text(-time).replace(", ", " ")
    return str(time).removesuffix(" 00:00:00").removesuffix(", 0:00:00")


def number_text(number: float, spread: float = 0) -> str:
    """In full, or to three digits of its `spread` and at least three of its own."""
    if 0 < spread < math.inf and math.isfinite(number) and number:
        digits = 2 + max(math.floor(math.log10(abs(number))) - math.floor(math.log10(spread)), 0)
        number = float(f"{number:.{min(digits, 16)}e}")
    return repr(float(number) + 0.0).removesuffix(".0")
