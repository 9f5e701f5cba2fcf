"""The leading eigenvectors of a graph's normalised adjacency matrix."""

import math
import warnings
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, eigsh, splu
from sklearn.exceptions import ConvergenceWarning

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import counted
from clusterkit.kernels.types import Doubles, Indices

_SHIFT = 1e-9


def embed(matrix: Any, count: int, tol: float, run: native.Run) -> Doubles:
    """With G the degrees, the `count` leading eigenvectors of G^-1/2 A G^-1/2, times G^-1/2.

    The matrix is dense or CSR, and has no loops. Isolated vertices get zeros. Each other component has a known vector,
    and the largest come first. The solver for the rest suits the graph: it factors one whose separators are small, and
    otherwise filters a block of vectors, which converges quickly just when they are not.
    """
    degrees = matrix @ np.ones(n := matrix.shape[0])
    out, linked = np.zeros((n, count)), np.flatnonzero(degrees > 0)
    if sparse := not isinstance(matrix, np.ndarray):
        linked = (order := reverse_cuthill_mckee(matrix, True))[degrees[order] > 0]
    if not len(linked):
        return out
    inner, roots = matrix[linked][:, linked] if sparse or len(linked) < n else matrix, np.sqrt(degrees[linked])
    parts = connected_components(inner, directed=False)[1] if sparse else _dense_components(inner)
    known = np.zeros((len(linked), min(parts.max() + 1, count)))
    for column, part in zip(known.T, np.argsort(-np.bincount(parts), kind="stable"), strict=False):
        column[:] = np.where(parts == part, roots, 0) / np.linalg.norm(roots[parts == part])
    if (wanted := min(count, len(linked)) - known.shape[1]) > 0:
        normalized = inner * (1 / roots)
        normalized = (
            (normalized * (1 / roots)[:, None]).tocsr()
            if sparse
            else np.divide(normalized, roots[:, None], out=normalized)
        )
        known = np.c_[known, _next_vectors(normalized, known, wanted, tol, run)]
    out[linked, : known.shape[1]] = known / roots[:, None]
    return out


def _dense_components(matrix: Doubles) -> Indices:
    """Numbered by first vertex. The search reads each row at most once, and stops when all are placed."""
    parts, count = np.full(len(matrix), -1), 0
    while len(fresh := np.flatnonzero(parts < 0)[:1]):
        while len(fresh):
            parts[fresh] = count
            fresh = np.flatnonzero((parts < 0) & matrix[fresh].any(axis=0)) if (parts < 0).any() else fresh[:0]
        count += 1
    return parts


def _next_vectors(normalized: Any, known: Doubles, count: int, tol: float, run: native.Run) -> Doubles:
    n, sparse = len(known), not isinstance(normalized, np.ndarray)
    if n <= max(300, 5 * (count + 16)):
        dense = (normalized.toarray() if sparse else normalized) - 3 * known @ known.T
        try:
            return eigh(dense, subset_by_index=(n - count, n - 1))[1][:, ::-1]
        except np.linalg.LinAlgError:  # LAPACK's solver for subsets can fail on many equal eigenvalues.
            return eigh(dense, driver="evd")[1][:, ::-1][:, :count]
    if not sparse:
        normalized *= -1
        np.einsum("ii->i", normalized)[:] = 1 + _SHIFT
        factor, failure = dpotrf(normalized.T, clean=False, overwrite_a=True)
        if failure:
            raise np.linalg.LinAlgError("The Laplacian is not positive definite.")

        def solve(vector: Doubles) -> Doubles:  # SciPy's cho_solve takes several times as long on one vector.
            return dtrsv(factor, dtrsv(factor, vector, trans=1))
    else:
        # In this order, the farthest that a vertex reaches back is about the size of a separator.
        widths = np.arange(n) - np.minimum.reduceat(normalized.indices, normalized.indptr[:-1])
        if np.quantile(widths, 0.9) ** 3 > 3000 * normalized.nnz:
            return _filtered(normalized, known, count, tol, run)
        laplacian = ((1 + _SHIFT) * eye_array(n, format="csr") - normalized).T
        solve = splu(laplacian, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve

    def without_known(vector: Doubles) -> Doubles:
        return vector - np.einsum("ij,j->i", known, np.einsum("ij,i->j", known, vector))

    inverse = LinearOperator((n, n), lambda vector: without_known(solve(without_known(vector.ravel()))), dtype=float)
    return eigsh(inverse, count, which="LA", tol=tol, v0=np.random.default_rng(0).normal(size=n))[1][:, ::-1]


def _filtered(normalized: csr_array, known: Doubles, count: int, tol: float, run: native.Run) -> Doubles:
    """Subspace iteration with Chebyshev polynomials (Zhou and Saad, 2007), which damp all below the block's least."""
    arrays = normalized.data, normalized.indices.astype(np.int32), normalized.indptr.astype(np.int64)
    block, quiet = np.random.default_rng(0).normal(size=(len(known), (count + count // 4 + 11) // 8 * 8)), run.quiet()
    for _ in counted("eigenvectors", 200, run):
        block = np.ascontiguousarray(np.linalg.qr(block - known @ (known.T @ block))[0])
        native.chebyshev_step(arrays, block, 1, 0, image := np.zeros_like(block), quiet)
        values, turn = np.linalg.eigh(block.T @ image)
        block, image = block @ turn, image @ turn
        if np.linalg.norm((image - block * values)[:, -count:], axis=0).max() <= tol * max(1 - values[0], 1e-6):
            break
        half, middle = (values[0] + 1) / 2, (values[0] - 1) / 2
        # No vector may grow so much that rounding in it drowns the others.
        degree = min(math.ceil(12 / math.acosh(max((1 - middle) / half, 1 + 1e-9))), 400)
        older, block = block, (image - middle * block) / half
        for _ in range(degree - 1):
            native.chebyshev_step(arrays, block, 2 / half, -2 * middle / half, older, quiet)
            older, block = block, older
    else:
        warnings.warn("The eigenvectors did not converge. Raise eigen_tol.", ConvergenceWarning, stacklevel=5)
        block = np.linalg.qr(block - known @ (known.T @ block))[0]
    return block[:, ::-1][:, :count]
