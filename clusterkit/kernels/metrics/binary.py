"""Metrics on rows of truth values."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit._clusterkit_native import GapForm
from clusterkit.kernels.inputs import SparseRows, as_array, as_rows, as_sparse_rows, check_shape, is_sparse
from clusterkit.kernels.metrics.metric import Metric, Plan, check_widths
from clusterkit.kernels.metrics.numeric import sparse_space
from clusterkit.kernels.precision import DOUBLE, SINGLE
from clusterkit.kernels.types import Data, Indices


class Bits(NamedTuple):
    name: str
    words: NDArray[np.uint64]
    width: int
    single_precision: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.words), self.width

    @property
    def data(self) -> NDArray[np.bool_]:
        return np.unpackbits(self.words.view(np.uint8), axis=1, count=self.width).view(bool)

    def take(self, chosen: Indices) -> Bits:
        return self._replace(words=self.words[chosen])

    def joined(self, *others: Any) -> Any:
        if any(isinstance(other, SparseRows) for other in others):
            return _as_sparse(self).joined(*map(_as_sparse, others))
        return self._replace(words=np.concatenate([self.words, *(other.words for other in others)]))


class Binary(Metric[Any]):
    """Anything but 0 is true. Dense rows are packed into bits, and sparse ones stay sparse."""

    def __init__(self, form: GapForm, /) -> None:
        self.form = form

    def read(self, X: Data, name: str, run: native.Run) -> Bits | SparseRows:
        if is_sparse(X):
            return as_sparse_rows(X, name, run, may_be_empty=True)
        if (array := as_array(X, name)).dtype.kind not in "biu":
            array = as_rows(X, name, run, may_be_empty=True).values
        check_shape(array.shape, name, may_be_empty=True)
        n, d = array.shape
        packed = np.zeros((n, -(-d // 64) * 8), np.uint8)
        packed[:, : -(-d // 8)] = np.packbits(array.astype(bool, copy=False), axis=1)
        return Bits(name, packed.view(np.uint64), d, array.dtype == SINGLE)

    def dump(self, items: Bits | SparseRows) -> Any:
        return tuple(items) if isinstance(items, Bits) else items.data

    def restore(self, data: Any, run: native.Run) -> Bits | SparseRows:
        if not isinstance(data, tuple):
            return self.read(data, "X", run)
        if (bits := Bits(*data)).words.shape[1:] != (-(-bits.width // 64),):
            raise ValueError(f"The saved rows do not hold {bits.width} bits each.")
        return bits

    def plan(self, *inputs: Bits | SparseRows) -> Plan:
        check_widths(inputs[0], inputs[-1])
        single = all(
            each.single_precision if isinstance(each, Bits) else each.values.dtype == SINGLE for each in inputs
        )
        dtype = SINGLE if single else DOUBLE
        return Plan(dtype, dtype, any(isinstance(each, SparseRows) for each in inputs))

    def space(self, items: Bits | SparseRows, plan: Plan, run: native.Run) -> native.Space:
        if isinstance(items, Bits) and not plan.sparse:
            return native.bit_space(items.words, self.form, items.width, plan.working)
        rows = _as_sparse(items)
        return sparse_space(rows, np.abs(np.sign(rows.values)), False, self.form, rows.shape[1], plan)


def _as_sparse(items: Bits | SparseRows) -> SparseRows:
    from scipy.sparse import csr_array

    if isinstance(items, SparseRows):
        return items
    matrix = csr_array(items.data).astype(SINGLE if items.single_precision else DOUBLE)
    return as_sparse_rows(matrix, items.name, native.Run(0, None), may_be_empty=True)
