"""Metrics: each reads its own kind of data, learns what it needs from them, and makes native spaces of them."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit._clusterkit_native import Formula
from clusterkit.kernels.inputs import Rows, as_rows, as_weights, check_same_columns, is_sparse
from clusterkit.kernels.parameters import ParameterError, check_real
from clusterkit.kernels.precision import DOUBLE, SINGLE, result_dtype, working_dtype
from clusterkit.kernels.types import Data, Doubles, Floats, MetricLike

Items = TypeVar("Items")


class Spaces(NamedTuple):
    """Spaces that may meet in a native call, and the dtype in which users get their distances."""

    spaces: list[native.Space]
    dtype: np.dtype[Any]


class Metric(ABC, Generic[Items]):
    @abstractmethod
    def read(self, X: Data, name: str, run: native.Run) -> Items:
        """Check the data and put them in the form that the other methods take."""

    def fit(self, *inputs: Items, run: native.Run) -> None:
        """Learn from the data whatever parameters were not given."""

    @abstractmethod
    def spaces(self, *inputs: Items, run: native.Run) -> Spaces: ...


class NumericMetric(Metric[Rows]):
    def read(self, X: Data, name: str, run: native.Run) -> Rows:
        return as_rows(X, name, run, may_be_empty=True)

    def spaces(self, *inputs: Rows, run: native.Run) -> Spaces:
        _check_widths(inputs[0], inputs[-1])
        return Spaces(self._spaces(*inputs, run=run), result_dtype(*inputs))

    @abstractmethod
    def _spaces(self, *inputs: Rows, run: native.Run) -> list[native.Space]: ...


class Columnwise(NumericMetric):
    """A sum or maximum of one term for each column."""

    def __init__(self, formula: Formula, root: bool = False, power: float = 2, /, w: Any = None) -> None:
        self.formula, self.root, self.power, self.w = formula, root, power, w

    def _weights(self, d: int) -> Doubles | None:
        if self.w is None:
            return None
        weights = as_weights(self.w, "w", d, "column")
        if self.formula is Formula.CHEBYSHEV:  # The limit of w ** (1 / p).
            return np.sign(weights)
        return weights ** (1 / self.power) if self.formula is Formula.MINKOWSKI else weights

    def _spaces(self, *inputs: Rows, run: native.Run) -> list[native.Space]:
        d = inputs[0].shape[1]
        weights = self._weights(d)
        power = 2 if self.formula is Formula.SQUARED else 1
        if self.formula is Formula.HAMMING:
            dtype, divisor = result_dtype(*inputs), d if weights is None else float(weights.sum())
        else:
            gain = 1.0 if weights is None else float(weights.max()) ** (1 / power) or 1.0
            dtype, divisor = working_dtype(*inputs, power=power, gain=gain), 1
        if weights is not None and ((weights > 1e12) | (weights < 1e-12) & (weights > 0)).any():
            dtype = DOUBLE
        typed = None if weights is None else weights.astype(dtype)
        return [
            native.dense_space(
                rows.astype(dtype).values, typed, rows.magnitude, self.formula, self.root, divisor, self.power
            )
            for rows in inputs
        ]


def _minkowski(p: float = 2, w: Any = None) -> Columnwise:
    p = check_real(p, "p", positive=True, finite=False)
    formula = {1: Formula.CITYBLOCK, 2: Formula.SQUARED, math.inf: Formula.CHEBYSHEV}.get(p, Formula.MINKOWSKI)
    return Columnwise(formula, p == 2, p, w)


class StandardizedEuclidean(Columnwise):
    """A column that is constant in the fitted rows counts for nothing."""

    def __init__(self, V: Any = None) -> None:
        super().__init__(Formula.SQUARED, True)
        self.V = V

    def fit(self, *inputs: Rows, run: native.Run) -> None:
        if self.V is None:
            variances = (
                _deviations(*inputs).var(axis=0, ddof=1) if _count(*inputs) > 1 else np.zeros(inputs[0].shape[1])
            )
        elif not (variances := as_weights(self.V, "V", inputs[0].shape[1], "column")).all():
            raise ValueError(f"V must be positive; got 0 for column {np.argmin(variances)}.")
        self.w = np.divide(1, variances, out=np.zeros_like(variances), where=variances > 1e-300)

    def _weights(self, d: int) -> Doubles:
        return self.w


class Mahalanobis(NumericMetric):
    """Euclidean distance after whitening in float64. Directions without variance count for nothing."""

    def __init__(self, VI: Any = None) -> None:
        self.VI = VI

    def fit(self, *inputs: Rows, run: native.Run) -> None:
        first = inputs[0].values
        d = first.shape[1]
        self.origin = np.median(first[:: len(first) // 100 + 1], axis=0).astype(DOUBLE) if len(first) else np.zeros(d)
        if self.VI is not None:
            matrix = as_rows(self.VI, "VI", run).values.astype(DOUBLE)
            if matrix.shape != (d, d):
                raise ValueError(f"VI must have shape ({d}, {d}); got {matrix.shape}.")
        elif _count(*inputs) > d:
            matrix = np.cov(_deviations(*inputs), rowvar=False).reshape(d, d)
        else:
            raise ValueError(
                f"mahalanobis needs VI, or more rows ({_count(*inputs)}) than columns ({d}) to estimate it."
            )
        # With a unit diagonal, the columns' units do not decide which eigenvalues are negligible.
        scales = np.sqrt(np.abs(matrix.diagonal()))
        scales[scales == 0] = 1
        strengths, directions = np.linalg.eigh((matrix + matrix.T) / 2 / np.outer(scales, scales))
        if strengths[0] < -1e-6 * abs(strengths[-1]):
            raise ValueError("VI must be positive semi-definite, as the inverse of a covariance matrix is.")
        if self.VI is not None:
            axes = directions.T * np.sqrt(strengths.clip(0))[:, None] * scales
        else:
            kept = strengths > 8 * d * np.finfo(DOUBLE).eps * strengths[-1]
            axes = directions.T / np.sqrt(np.where(kept, strengths, np.inf))[:, None] / scales
        self.axes = np.ascontiguousarray(axes)

    def _spaces(self, *inputs: Rows, run: native.Run) -> list[native.Space]:
        def products(values: Floats) -> native.Space:
            return native.dense_space(values, None, 0, Formula.DOT, False, 1, 2)

        whitened = []
        for rows in inputs:
            # Our own product, unlike BLAS, gives equal rows equal results wherever they stand.
            out = np.empty(rows.shape)
            native.cdist(products(rows.values - self.origin), products(self.axes), out, run)
            whitened.append(self.read(out, f"{rows.name}, once whitened,", run))
        return Columnwise(Formula.SQUARED, True)._spaces(*whitened, run=run)


class Angular(NumericMetric):
    """One minus the cosine, as half the squared distance between unit rows: accurate at small angles too."""

    def __init__(self, center: bool, /, w: Any = None) -> None:
        self.center, self.w = center, w

    def _spaces(self, *inputs: Rows, run: native.Run) -> list[native.Space]:
        weights = None if self.w is None else as_weights(self.w, "w", inputs[0].shape[1], "column")
        if self.center or weights is not None:
            working_dtype(*inputs, power=1, gain=1 if weights is None else math.sqrt(weights.max()))
        spaces = []
        for rows in inputs:
            values = rows.astype(result_dtype(*inputs)).values
            units = np.empty_like(values)
            if (row := native.normalize_rows(values, weights, self.center, units, run)) >= 0:
                raise no_direction(rows.name, row, self.center)
            spaces.append(native.dense_space(units, None, 1, Formula.SQUARED, False, 2, 2))
        return spaces


def no_direction(name: str, row: int, center: bool = False) -> ValueError:
    fault, metric = ("constant", "correlation") if center else ("all zeros", "cosine")
    return ValueError(f"In {name}, row {row} is {fault}, so its {metric} distance is undefined.")


class Objects(NamedTuple):
    items: tuple[Any, ...]
    single_precision: bool


class Function(Metric[Objects]):
    """A Python callable. It gets read-only rows of a table, or the elements of any other sequence."""

    def __init__(self, function: Callable[..., float], params: Mapping[str, Any]) -> None:
        self.function = partial(function, **params) if params else function

    def read(self, X: Data, name: str, run: native.Run) -> Objects:
        if is_sparse(X):
            return Objects(tuple(X.tocsr()), X.dtype == SINGLE)
        try:
            array = np.asarray(X)
        except ValueError:  # Elements of unequal lengths.
            return Objects(tuple(X), False)
        if array.ndim == 0:
            raise ValueError(f"{name} must be a table or a sequence; got {type(X).__name__}.")
        if array.dtype.kind not in "biuf":
            return Objects(tuple(X if isinstance(X, list | tuple) else array.astype(object)), False)
        # Differences of unsigned integers would wrap around.
        rows = np.array(array, array.dtype if array.dtype.kind in "bf" else DOUBLE, order="C")
        rows.flags.writeable = False
        return Objects(tuple(rows), rows.dtype == SINGLE)

    def spaces(self, *inputs: Objects, run: native.Run) -> Spaces:
        dtype = SINGLE if all(objects.single_precision for objects in inputs) else DOUBLE
        return Spaces([native.callable_space(objects.items, self.function) for objects in inputs], dtype)


def _check_widths(first: Rows, last: Rows) -> None:
    if first.shape[1] != last.shape[1]:
        raise ValueError(f"{first.name} has {first.shape[1]} columns, but {last.name} has {last.shape[1]}.")


def _count(*inputs: Rows) -> int:
    return sum(rows.shape[0] for rows in inputs)


def _deviations(*inputs: Rows) -> Doubles:
    """All the rows less the first, so that a constant column is exactly zero."""
    _check_widths(inputs[0], inputs[-1])
    working_dtype(*inputs)
    stacked = np.concatenate([rows.values for rows in inputs], dtype=DOUBLE)
    stacked -= stacked[0].copy()
    return stacked


_BY_NAME: dict[str, Callable[..., Metric[Any]]] = {
    "braycurtis": partial(Columnwise, Formula.BRAYCURTIS),
    "canberra": partial(Columnwise, Formula.CANBERRA),
    "chebyshev": partial(Columnwise, Formula.CHEBYSHEV),
    "cityblock": partial(Columnwise, Formula.CITYBLOCK),
    "correlation": partial(Angular, True),
    "cosine": partial(Angular, False),
    "euclidean": partial(Columnwise, Formula.SQUARED, True),
    "hamming": partial(Columnwise, Formula.HAMMING),
    "mahalanobis": Mahalanobis,
    "minkowski": _minkowski,
    "seuclidean": StandardizedEuclidean,
    "sqeuclidean": partial(Columnwise, Formula.SQUARED),
}
_BY_NAME |= {"manhattan": _BY_NAME["cityblock"], "l1": _BY_NAME["cityblock"], "l2": _BY_NAME["euclidean"]}


def make_metric(metric: MetricLike, params: Mapping[str, Any]) -> Metric[Any]:
    if callable(metric):
        return Function(metric, params)
    if not isinstance(metric, str) or metric not in _BY_NAME:
        raise ParameterError(f"metric must be a callable or one of {', '.join(sorted(_BY_NAME))}; got {metric!r}.")
    if params:
        parameters = inspect.signature(_BY_NAME[metric]).parameters.values()
        known = [each.name for each in parameters if each.kind is not each.POSITIONAL_ONLY]
        if unknown := sorted(params.keys() - known):
            raise ParameterError(f"metric {metric!r} takes {' and '.join(known) or 'nothing'}, not {unknown[0]!r}.")
    return _BY_NAME[metric](**params)


def make_spaces(metric: MetricLike, params: Mapping[str, Any], run: native.Run, **data: Data) -> Spaces:
    """Spaces of one or two named sets of data, under a metric fitted to them all."""
    made = make_metric(metric, params)
    if len(data) == 2:
        first, second = data.values()
        check_same_columns(first, second, " and ".join(data))
    inputs = [made.read(X, name, run) for name, X in data.items()]
    made.fit(*inputs, run=run)
    return made.spaces(*inputs, run=run)
