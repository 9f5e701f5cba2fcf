"""Metrics on rows of numbers."""

import math
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit._clusterkit_native import Formula, GapForm
from clusterkit.kernels.inputs import Rows, SparseRows, as_rows, as_weights, is_sparse, read_rows, to_sparse
from clusterkit.kernels.metrics.metric import Metric, Plan, check_widths
from clusterkit.kernels.parameters import ParameterError, check_real
from clusterkit.kernels.precision import DOUBLE, result_dtype, working_dtype
from clusterkit.kernels.types import Data, Doubles, Floats


class NumericMetric(Metric[Any]):
    """Its items are `Rows` or, if it `takes_sparse` ones, `SparseRows`. Where the two meet, both are sparse."""

    takes_sparse = False

    def read(self, X: Data, name: str, run: native.Run) -> Rows | SparseRows:
        if is_sparse(X) and not self.takes_sparse:
            raise TypeError(
                f"{name} is sparse, but this metric needs dense rows: use {name}.toarray(), or one of euclidean, "
                "sqeuclidean, cityblock, cosine, jaccard, dice and matching."
            )
        return read_rows(X, name, run, may_be_empty=True)

    def plan(self, *inputs: Any) -> Plan:
        check_widths(inputs[0], inputs[-1])
        sparse = isinstance(inputs[0], SparseRows) or isinstance(inputs[-1], SparseRows)
        return Plan(self._working_dtype(*inputs), result_dtype(*inputs), sparse)

    def _working_dtype(self, *inputs: Rows) -> np.dtype[Any]:
        return DOUBLE


def sparse_space(
    rows: SparseRows, values: Floats, squared: bool, form: GapForm, divisor: float, plan: Plan
) -> native.Space:
    """Of other values in the places of these rows'."""
    keys = rows.indices.astype(np.int64)
    return native.sparse_space(
        values.astype(DOUBLE, copy=False), keys, rows.starts, squared, form, divisor, plan.working
    )


class Columnwise(NumericMetric):
    """A sum or maximum of one term for each column."""

    def __init__(self, formula: Formula, root: bool = False, power: float = 2, /, w: Any = None) -> None:
        self.formula, self.root, self.power, self.w = formula, root, power, w
        self.takes_sparse = formula in (Formula.SQUARED, Formula.CITYBLOCK)

    def _weights(self, d: int) -> Doubles | None:
        if self.w is None:
            return None
        weights = as_weights(self.w, "w", d, "column")
        if self.formula is Formula.CHEBYSHEV:  # The limit of w ** (1 / p).
            return np.sign(weights)
        return weights ** (1 / self.power) if self.formula is Formula.MINKOWSKI else weights

    def _working_dtype(self, *inputs: Rows) -> np.dtype[Any]:
        weights = self._weights(inputs[0].shape[1])
        power = 2 if self.formula is Formula.SQUARED else 1
        gain = 1.0 if weights is None else float(weights.max()) ** (1 / power) or 1.0
        hamming = self.formula is Formula.HAMMING
        dtype = result_dtype(*inputs) if hamming else working_dtype(*inputs, power=power, gain=gain)
        extreme = weights is not None and ((weights > 1e12) | (weights < 1e-12) & (weights > 0)).any()
        return DOUBLE if extreme else dtype

    def space(self, items: Rows, plan: Plan, run: native.Run) -> native.Space:
        d = items.shape[1]
        weights = self._weights(d)
        if plan.sparse:
            rows, squared = to_sparse(items), self.formula is Formula.SQUARED
            values = (
                rows.values
                if weights is None
                else rows.values * (np.sqrt(weights) if squared else weights)[rows.indices]
            )
            return sparse_space(rows, values, squared, GapForm.ROOT if self.root else GapForm.PLAIN, 1, plan)
        divisor = 1 if self.formula is not Formula.HAMMING else d if weights is None else float(weights.sum())
        typed = None if weights is None else weights.astype(plan.working)
        values = items.astype(plan.working).values
        return native.dense_space(values, typed, items.magnitude, self.formula, self.root, divisor, self.power)


def minkowski(p: float = 2, w: Any = None) -> Columnwise:
    p = check_real(p, "p", positive=True, finite=False)
    formula = {1: Formula.CITYBLOCK, 2: Formula.SQUARED, math.inf: Formula.CHEBYSHEV}.get(p, Formula.MINKOWSKI)
    return Columnwise(formula, p == 2, p, w)


class StandardizedEuclidean(Columnwise):
    """A column that is constant in the fitted rows counts for nothing."""

    learned = ("w",)

    def __init__(self, V: Any = None) -> None:
        super().__init__(Formula.SQUARED, True)
        self.V, self.takes_sparse = V, False

    def fit(self, *inputs: Rows, run: native.Run) -> None:
        if self.V is None:
            deviations = _deviations(*inputs)
            variances = np.einsum("ij,ij->j", deviations, deviations) / max(len(deviations) - 1, 1)
        elif (variances := as_weights(self.V, "V", inputs[0].shape[1], "column")).min() < 1e-280:
            raise ValueError(
                f"V must be positive, from 1e-280 up; got {variances.min()} for column {variances.argmin()}."
            )
        self.w = np.divide(1, variances, out=np.zeros_like(variances), where=variances > 0)

    def _weights(self, d: int) -> Doubles:
        return self.w


class Mahalanobis(NumericMetric):
    """Euclidean distance after whitening in float64. Directions without variance count for nothing."""

    learned = ("origin", "axes")

    def __init__(self, VI: Any = None, V: Any = None) -> None:
        """`V` is the covariance itself, as scikit-learn's trees take it."""
        if V is not None and VI is not None:
            raise ParameterError("Give V or VI, not both.")
        self.VI, self.V = VI, V

    def fit(self, *inputs: Rows, run: native.Run) -> None:
        first = inputs[0].values
        d = first.shape[1]
        halves = first[:: len(first) // 100 + 1] / 2  # The sum of two middle values could overflow.
        self.origin = 2 * np.median(halves, axis=0).astype(DOUBLE) if len(first) else np.zeros(d)
        name, given = ("VI", self.VI) if self.V is None else ("V", self.V)
        if given is not None:
            matrix = as_rows(given, name, run).values.astype(DOUBLE)
            if matrix.shape != (d, d):
                raise ValueError(f"{name} must have shape ({d}, {d}); got {matrix.shape}.")
        elif _count(*inputs) > d:
            deviations = _deviations(*inputs)
            matrix = deviations.T @ deviations / (len(deviations) - 1)
        else:
            raise ValueError(
                f"mahalanobis needs VI, or more rows ({_count(*inputs)}) than columns ({d}) to estimate it."
            )
        # With a unit diagonal, the columns' units do not decide which eigenvalues are negligible.
        scales = np.sqrt(np.abs(matrix.diagonal()))
        scales[scales == 0] = 1
        strengths, directions = np.linalg.eigh((matrix + matrix.T) / 2 / np.outer(scales, scales))
        if strengths[0] < -1e-6 * abs(strengths[-1]):
            raise ValueError(f"{name} must be positive semi-definite, as a covariance matrix and its inverse are.")
        if self.VI is not None:
            axes = directions.T * np.sqrt(strengths.clip(0))[:, None] * scales
        else:
            kept = strengths > 8 * d * np.finfo(DOUBLE).eps * strengths[-1]
            axes = directions.T / np.sqrt(np.where(kept, strengths, np.inf))[:, None] / scales
        self.axes = np.ascontiguousarray(axes)

    def space(self, items: Rows, plan: Plan, run: native.Run) -> native.Space:
        def products(values: Floats) -> native.Space:
            return native.dense_space(values, None, 0, Formula.DOT, False, 1, 2)

        out = np.empty(items.shape)
        step = 2**22 // items.shape[1] + 1
        for top in range(0, len(out), step):
            # Our own product, unlike BLAS, gives equal rows equal results wherever they stand.
            block = items.values[top : top + step] - self.origin
            native.cdist(products(block), products(self.axes), out[top : top + step], False, run)
        whitened = as_rows(out, f"{items.name}, once whitened,", run, may_be_empty=True)
        working_dtype(whitened)
        return Columnwise(Formula.SQUARED, True).space(whitened, plan, run)


class Angular(NumericMetric):
    """One minus the cosine, as half the squared distance between unit rows: accurate at small angles too."""

    def __init__(self, center: bool, /, w: Any = None) -> None:
        self.center, self.w, self.takes_sparse = center, w, not center

    def _weights(self, d: int) -> Doubles | None:
        return None if self.w is None else as_weights(self.w, "w", d, "column")

    def _working_dtype(self, *inputs: Rows) -> np.dtype[Any]:
        weights = self._weights(inputs[0].shape[1])
        if self.center or weights is not None:
            working_dtype(*inputs, power=1, gain=1 if weights is None else math.sqrt(weights.max()))
        return result_dtype(*inputs)

    def space(self, items: Rows, plan: Plan, run: native.Run) -> native.Space:
        if plan.sparse:
            rows, weights = to_sparse(items), self._weights(items.shape[1])
            if weights is not None:
                rows = rows._replace(values=rows.values * np.sqrt(weights)[rows.indices])
            scales = np.repeat(inverse_norms(rows, None, run), np.diff(rows.starts))
            return sparse_space(rows, rows.values * scales, True, GapForm.PLAIN, 2, plan)
        values = items.astype(plan.working).values
        units = np.empty_like(values)
        if (row := native.normalize_rows(values, self._weights(items.shape[1]), self.center, units, run)) >= 0:
            raise no_direction(items.name, row, self.center)
        return native.dense_space(units, None, 1, Formula.SQUARED, False, 2, 2)


def inverse_norms(rows: Rows | SparseRows, weights: Doubles | None, run: native.Run) -> Doubles:
    """A row of zeros is an error, unless its weight is 0."""
    if isinstance(rows, Rows):
        scales = native.inverse_norms(rows.values, run)
    else:
        scales = np.full(rows.shape[0], np.inf)
        filled = np.diff(rows.starts) > 0
        with np.errstate(divide="ignore", over="ignore"):
            scales[filled] = 1 / np.hypot.reduceat(np.abs(rows.values, dtype=DOUBLE), rows.starts[:-1][filled])
    undefined = np.isinf(scales)
    if (at_fault := undefined if weights is None else undefined & (weights > 0)).any():
        raise no_direction(rows.name, int(np.argmax(at_fault)))
    scales[undefined] = 0
    return scales


def no_direction(name: str, row: int, center: bool = False) -> ValueError:
    fault, metric = ("constant", "correlation") if center else ("all zeros", "cosine")
    return ValueError(f"In {name}, row {row} is {fault} (to within 1e-308), so its {metric} distance is undefined.")


def _count(*inputs: Rows) -> int:
    return sum(rows.shape[0] for rows in inputs)


def _deviations(*inputs: Rows) -> Doubles:
    """All the rows less their mean. A constant column is exactly zero."""
    check_widths(inputs[0], inputs[-1])
    working_dtype(*inputs)
    stacked = np.concatenate([rows.values for rows in inputs], dtype=DOUBLE)
    if len(stacked):
        stacked -= stacked[0].copy()
        stacked -= stacked.mean(axis=0)
    if min(rows.smallest for rows in inputs) < 1e-120:
        spreads = stacked.max(axis=0)
        if (faint := (spreads > 0) & (spreads < 1e-135)).any():
            raise ValueError(f"The variance of column {faint.argmax()} would underflow float64. Rescale the column.")
    return stacked
