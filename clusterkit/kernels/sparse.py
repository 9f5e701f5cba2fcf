"""Checks of a sparse matrix's arrays. Users can change them, and SciPy's conversions take them on trust."""

from typing import Any

import numpy as np


def as_csr(X: Any, name: str) -> Any:
    """The matrix in CSR form, which may be itself."""
    if X.ndim != 2:
        raise ValueError(f"{name} must be 2-D, rows by columns; got shape {X.shape}.")
    if (find_fault := _FINDERS.get(X.format)) and (fault := find_fault(X)):
        raise _malformed(name, fault)
    return as_csr(X.tocsr(), name) if X.format in ("lil", "dok") else X.tocsr()


def read_line(X: Any, line: int, name: str) -> list[tuple[int, float]]:
    """The entries in one line of a square CSR or CSC matrix, without a look at the others."""
    starts, indices, n = X.indptr, X.indices, X.shape[0]
    if not _are_lists_of_integers(starts, indices) or len(starts) != n + 1 or X.data.shape != indices.shape:
        raise _malformed(name, "its indptr, indices or data have the wrong shape or type")
    begin, end = starts[line : line + 2]
    if not 0 <= begin <= end <= len(indices):
        raise _malformed(name, f"its indptr is out of range at {line}")
    if fault := _stray_index(indices[begin:end], n):
        raise _malformed(name, fault)
    return list(zip(indices[begin:end].tolist(), X.data[begin:end].tolist(), strict=True))


def _malformed(name: str, fault: str) -> ValueError:
    return ValueError(f"{name} is a malformed sparse matrix: {fault}.")


def _are_lists_of_integers(*arrays: Any) -> bool:
    return all(isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind in "iu" for array in arrays)


def _stray_index(indices: Any, size: int) -> str | None:
    inside = not len(indices) or 0 <= indices.min() <= indices.max() < size
    return None if inside else f"an index is not between 0 and {size - 1}"


def _compressed(X: Any) -> str | None:
    lines, width = X.shape[::-1] if X.format == "csc" else X.shape
    starts, indices = X.indptr, X.indices
    if not _are_lists_of_integers(starts, indices) or X.data.ndim != (3 if X.format == "bsr" else 1):
        return "its indptr, indices or data have the wrong shape or type"
    if X.format == "bsr":
        tall, wide = X.blocksize
        if not tall * wide or lines % tall or width % wide:
            return "its blocks do not tile it"
        lines, width = lines // tall, width // wide
    if len(starts) != lines + 1 or starts[0] != 0 or (starts[1:] < starts[:-1]).any():
        return f"its indptr does not rise from 0 in {lines} steps"
    if not starts[-1] <= len(indices) == len(X.data):
        return "its indptr, indices and data differ in length"
    return _stray_index(indices[: starts[-1]], width)


def _coordinates(X: Any) -> str | None:
    if not _are_lists_of_integers(X.row, X.col) or not X.row.shape == X.col.shape == X.data.shape:
        return "it does not have one row and one column for each value"
    return _stray_index(X.row, X.shape[0]) or _stray_index(X.col, X.shape[1])


def _diagonals(X: Any) -> str | None:
    matched = _are_lists_of_integers(X.offsets) and X.data.shape[:-1] == X.offsets.shape
    return None if matched else "it does not have one offset for each diagonal"


def _lists(X: Any) -> str | None:
    matched = len(X.rows) == X.shape[0] and list(map(len, X.rows)) == list(map(len, X.data))
    return None if matched else "its rows and data differ in length"


_FINDERS = dict.fromkeys(("csr", "csc", "bsr"), _compressed) | {"coo": _coordinates, "dia": _diagonals, "lil": _lists}
