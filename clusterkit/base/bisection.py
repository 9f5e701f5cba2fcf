"""Balanced minimum cuts, by METIS."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def bisect(graph: Any, least_share: float) -> NDArray[np.bool_]:
    """One side of a light cut of a symmetric CSR array without loops. Each side has about `least_share` of it or
    more.
    """
    try:
        import pymetis
    except ImportError as error:
        raise ImportError(
            "This method needs pymetis: run `pip install pymetis`, or install the extra `metis`."
        ) from error

    n = graph.shape[0]
    if n > 2 and graph.nnz:
        weights = np.ceil(graph.data * (1000 / graph.data.max())).astype(np.int64)
        options = pymetis.Options(seed=0, ufactor=max(int(1000 * (1 - 2 * least_share)), 30))
        adjacency = pymetis.CSRAdjacency(graph.indptr.astype(np.int64), graph.indices.astype(np.int64))
        right = np.array(pymetis.part_graph(2, adjacency, eweights=weights, options=options, recursive=True)[1], bool)
        if 0 < right.sum() < n:
            return right
    return np.arange(n) >= n // 2
