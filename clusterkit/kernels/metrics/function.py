"""A Python callable as a metric."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import check_unmasked, is_sparse
from clusterkit.kernels.metrics.metric import Metric, Plan, check_widths
from clusterkit.kernels.precision import DOUBLE, SINGLE
from clusterkit.kernels.sparse import as_csr
from clusterkit.kernels.types import Data, Indices


class Objects(NamedTuple):
    name: str
    items: tuple[Any, ...]
    width: tuple[int, ...] = ()  # Empty unless the items are the rows of a table.
    single_precision: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.items), *self.width)

    @property
    def data(self) -> Data:
        return np.reshape(self.items, self.shape) if self.width else list(self.items)

    def take(self, chosen: Indices) -> Objects:
        return self._replace(items=tuple(self.items[i] for i in chosen.tolist()))

    def joined(self, *others: Objects) -> Objects:
        return self._replace(items=self.items + tuple(item for other in others for item in other.items))


class Function(Metric[Objects]):
    """The callable gets read-only rows of a table, or the elements of any other sequence."""

    def __init__(self, function: Callable[..., float], params: Mapping[str, Any]) -> None:
        self.function = partial(function, **params) if params else function

    def read(self, X: Data, name: str, run: native.Run) -> Objects:
        if is_sparse(X):
            return Objects(name, tuple(as_csr(X, name)), (), X.dtype == SINGLE)
        check_unmasked(X, name)
        try:
            array = np.asarray(X)
        except ValueError:  # Elements of unequal lengths.
            return Objects(name, tuple(X))
        if array.ndim == 0:
            raise ValueError(f"{name} must be a table or a sequence; got {type(X).__name__}.")
        if array.dtype.kind not in "biuf":
            return Objects(name, tuple(X if isinstance(X, list | tuple) else array.astype(object)))
        # Differences of narrow or unsigned integers would wrap around.
        widen = array.dtype.kind in "iu" and array.max(initial=0) < 2**63
        rows = np.array(array, np.int64 if widen else array.dtype, order="C")
        rows.flags.writeable = False
        return Objects(name, tuple(rows), rows.shape[1:] if rows.ndim == 2 else (), rows.dtype == SINGLE)

    def plan(self, *inputs: Objects) -> Plan:
        check_widths(inputs[0], inputs[-1])
        return Plan(DOUBLE, SINGLE if all(objects.single_precision for objects in inputs) else DOUBLE)

    def space(self, items: Objects, plan: Plan, run: native.Run) -> native.Space:
        return native.callable_space(items.items, self.function)
