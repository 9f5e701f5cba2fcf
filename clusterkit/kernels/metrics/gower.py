"""Gower's (1971) distance between the rows of a mixed table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.metrics.metric import Metric, Plan
from clusterkit.kernels.parameters import check_choice, check_real
from clusterkit.kernels.precision import DOUBLE
from clusterkit.kernels.tables import Column, Table, by_column, fingerprint, numbering, read_table
from clusterkit.kernels.types import Data, Doubles

_KINDS = ("interval", "ratio", "ordinal", "nominal", "binary", "symmetric", "asymmetric", "date")
_CATEGORIES = ("nominal", "binary", "symmetric", "asymmetric")


class Gower:
    """The metric "gower" with settings of its own: the weighted mean, over the columns that both rows have, of their
    differences from 0 to 1.

    Parameters
    ----------
    kinds : dict by column, optional
        In place of what the dtypes suggest:

        - "interval" (numbers) and "date" (times): the difference over the column's range.
        - "ratio": the same, of the logarithms.
        - "ordinal" (ordered categories), or a list of the levels in order: the same, of the ranks.
        - "nominal" (text, categories), and "binary" or "symmetric" (booleans): 1 if they differ.
        - "asymmetric": the same for 0 and 1, but the column does not count where both are 0.
    weights : dict by column, optional
        1 by default. A column of weight 0 is not read.
    """

    __module__ = "clusterkit"  # Pickles name the public path.

    def __init__(
        self,
        kinds: Mapping[Any, Any] | Sequence[Any] | None = None,
        weights: Mapping[Any, float] | Sequence[float] | None = None,
    ) -> None:
        self.kinds, self.weights = kinds, weights

    def __repr__(self) -> str:
        return f"Gower(kinds={self.kinds!r}, weights={self.weights!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gower) and repr(self) == repr(other)


class _Scale(NamedTuple):
    """How a column becomes numbers. It is kept as a plain tuple."""

    key: Any
    kind: str
    weight: float
    levels: list[Any]
    low: float = 0
    span: float = 1

    def encode(self, table: Table, run: native.Run) -> Doubles:
        """NaN for a gap, and infinity for an asymmetric 0."""
        if self.kind in ("interval", "date", "ratio", "asymmetric"):
            values = table.numbers(self.key, self.kind == "date")
            if self.kind == "asymmetric":
                self._refuse(table, values, (values != 0) & (values != 1) & (values == values), "only 0 and 1")
                return np.where(values == 0, np.inf, values)
            if self.kind == "ratio":
                self._refuse(table, values, values <= 0, "values above 0")
                values = np.log(values)
        else:
            found, places = table.factorize(self.key, run)
            known = numbering(self.levels)
            values = np.array([known[level] if level in known else self._unseen(level) for level in found], DOUBLE)[
                places
            ]
        return (values - self.low) / self.span

    def _unseen(self, level: Any) -> float:
        if level is None:
            return np.nan
        if self.kind != "ordinal":
            return -1 - fingerprint(level)
        if all(isinstance(each, int | float) for each in (level, *self.levels)) and self.levels == sorted(self.levels):
            return float(np.interp(level, self.levels, np.arange(len(self.levels)))) if self.levels else np.nan
        return np.nan

    def _refuse(self, table: Table, values: Doubles, wrong: Any, need: str) -> None:
        if wrong.any():
            row = wrong.argmax()
            raise ValueError(
                f"The {self.kind} column {self.key!r} takes {need}, but {table.name} has {values[row]} at row {row}."
            )


class GowerMetric(Metric[Table]):
    learned = ("keys", "named", "scales")
    matches_columns = True

    def __init__(self, kinds: Any = None, weights: Any = None) -> None:
        self.kinds, self.weights = kinds, weights

    def read(self, X: Data, name: str, run: native.Run) -> Table:
        return read_table(X, name, may_be_empty=True)

    def read_queries(self, X: Data, name: str, fitted: Table, run: native.Run) -> Table:
        return self.read(X, name, run).matched(self.keys, self.named)

    def dump(self, items: Table) -> Any:
        return {key: tuple(column) for key, column in items.columns.items()}

    def restore(self, data: Any, run: native.Run) -> Table:
        return Table("X", {key: Column(*column) for key, column in data.items()}, self.named)

    def fit(self, *inputs: Table, run: native.Run) -> None:
        self.keys, self.named = list(inputs[0].columns), inputs[0].named
        tables = [table.matched(self.keys, self.named) for table in inputs]
        kinds, weights = by_column(self.kinds, self.keys, "kinds"), by_column(self.weights, self.keys, "weights")
        weights = {key: check_real(weights.get(key, 1), f"The weight of column {key!r}") for key in self.keys}
        if not (heaviest := max(weights.values())):
            raise ValueError("weights must have a weight above zero; all are zero.")
        self.scales = [
            tuple(_learn(tables, key, kinds.get(key), weight / heaviest, run))
            for key, weight in weights.items()
            if weight
        ]

    def plan(self, *inputs: Table) -> Plan:
        return Plan(DOUBLE, DOUBLE)

    def space(self, items: Table, plan: Plan, run: native.Run) -> native.Space:
        table, columns, weights = items.matched(self.keys, self.named), [], []
        for scale in map(_Scale._make, self.scales):
            columns.append(values := scale.encode(table, run))
            weights.append(-scale.weight if scale.kind in _CATEGORIES else scale.weight)
            if scale.kind == "asymmetric":  # With this all but weightless twin, rows that share only zeros are equal.
                columns.append(np.where(np.isnan(values), np.nan, 0))
                weights.append(1e-200)
        rows = np.stack(columns, axis=1)
        magnitude = native.extent(rows, run)[0]
        if not np.isfinite(magnitude) and (blank := np.isnan(rows).all(axis=1)).any():
            raise ValueError(f"In {items.name}, row {blank.argmax()} has no values, so its distances are undefined.")
        return native.dense_space(rows, np.array(weights), magnitude, native.Formula.GOWER, False, 1, 2)


def _learn(tables: list[Table], key: Any, given: Any, weight: float, run: native.Run) -> _Scale:
    column = tables[0].columns[key]
    kind, order = given or column.kind if isinstance(given, str | None) else "ordinal", column.order
    if isinstance(given, str | None):
        check_choice(kind, f"The kind of column {key!r}", _KINDS)
    else:
        order = tuple(given)
    if kind in ("interval", "date"):
        kind = "date" if column.kind == "date" else "interval"
    if kind in ("interval", "date", "ratio"):
        values = np.concatenate([_Scale(key, kind, weight, []).encode(table, run) for table in tables])
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        # A column without a range has no differences, in later rows either.
        return _Scale(key, kind, weight, [], *((float(low), float(high - low)) if high > low else (0, np.inf)))
    found = [level for table in tables for level in table.factorize(key, run)[0] if level is not None]
    levels = list(dict.fromkeys(found))
    if kind != "ordinal":
        return _Scale(key, kind, weight, levels)
    if not order and any(isinstance(level, str) for level in levels):
        raise ValueError(f"Column {key!r} holds text of no stated order: give its levels in order as its kind.")
    if not isinstance(given, str | None) and (stray := [level for level in levels if level not in order]):
        raise ValueError(f"Column {key!r} holds {stray[0]!r}, which is not among its levels.")
    levels = list(order) or sorted(levels)
    return _Scale(key, kind, weight, levels, 0, max(len(levels) - 1, 1))
