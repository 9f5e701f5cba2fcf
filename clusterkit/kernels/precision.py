"""The choice of a precision in which distances neither overflow nor underflow."""

from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import Rows, SparseRows
from clusterkit.kernels.types import Floats

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)

_SMALLEST, _LARGEST = ({SINGLE: native.SQUARABLE32[end], DOUBLE: native.SQUARABLE64[end]} for end in (0, 1))


def result_dtype(*inputs: Rows | SparseRows) -> np.dtype[np.floating]:
    return SINGLE if all(rows.values.dtype == SINGLE for rows in inputs) else DOUBLE


def working_dtype(*inputs: Rows | SparseRows, power: int = 2, gain: float = 1.0) -> np.dtype[np.floating]:
    """Float32 if all inputs are, and if it can sum their differences times `gain` to this `power`; else float64.

    Raises an error that names the range if float64 cannot either.
    """
    widest = max(inputs, key=lambda rows: rows.magnitude)
    reach = widest.magnitude * max(gain, 1) * widest.shape[1] ** (1 / power)
    least = min(rows.smallest for rows in inputs) * min(gain, 1)
    for dtype in (result_dtype(*inputs), DOUBLE):
        too_large = reach > _LARGEST[dtype] ** (2 / power)
        too_small = power == 2 and least < _SMALLEST[dtype] and _typical_gap(*inputs) * min(gain, 1) < _SMALLEST[dtype]
        if not too_large and not too_small:
            return dtype
    if too_large:
        raise ValueError(
            f"{widest.name} has values as large as {widest.magnitude:.3g}, whose distances would overflow float64. "
            f"Rescale it to a range within {widest.magnitude * _LARGEST[DOUBLE] ** (2 / power) / reach:.0e}."
        )
    raise ValueError(
        f"The rows of {inputs[0].name} differ by about {_typical_gap(*inputs):.3g}, whose square would underflow "
        f"float64. Rescale it to a range above {_SMALLEST[DOUBLE] / min(gain, 1):.0e}."
    )


def _typical_gap(*inputs: Rows | SparseRows) -> float:
    """The median difference between some rows of the first input and of the last, leaving out equal ones."""
    first, last = inputs[0], inputs[-1]
    if isinstance(first, Rows) and isinstance(last, Rows):
        dtype = result_dtype(first, last)
        return native.typical_gap(first.astype(dtype).values, last.astype(dtype).values)
    gaps = np.abs(np.concatenate([rows.values.ravel()[:: rows.values.size // 1024 + 1] for rows in inputs]))
    return float(np.median(gaps[gaps > 0])) if gaps.any() else max(rows.magnitude for rows in inputs) or np.inf


def narrow(distances: Floats, out: Floats) -> Floats:
    """Copy distances from the working precision into `out`, which may be narrower."""
    largest = distances.max(initial=0, where=distances < np.inf)
    if out.dtype == SINGLE and largest and not 1e-35 < largest <= np.finfo(SINGLE).max:
        raise ValueError(f"Distances of up to {largest:.3g} are beyond the range of float32: pass float64 data.")
    out[...] = distances
    return out


def in_dtype(distances: Floats, dtype: np.dtype[Any]) -> Floats:
    return distances if distances.dtype == dtype else narrow(distances, np.empty(distances.shape, dtype))
