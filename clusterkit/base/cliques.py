"""Maximal cliques, under a cap."""

from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.types import Ids, Indices


def find_cliques(matrix: Any, most: int, name: str, advice: str, run: native.Run) -> tuple[Ids, Indices]:
    """The vertices of all, end to end, and where each starts. The CSR matrix is symmetric, and has no diagonal."""
    arrays = np.empty(0), matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64, copy=False)
    if (found := native.maximal_cliques(arrays, check_integer(most, name, 1, 10**9), run)) is None:
        raise ValueError(f"There are more than {name}={most:,} maximal cliques. Raise it, or {advice}.")
    return found
