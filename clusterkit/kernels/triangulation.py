"""Delaunay edges of distinct rows, and those of them whose ball or lune is empty."""

import itertools

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.neighbors import find_nearest
from clusterkit.kernels.spanning import span
from clusterkit.kernels.types import Doubles, Indices

MOST_DIMENSIONS = 5


class TooCloseError(ValueError):
    """Rounding hides too many rows from the triangulation."""


def delaunay_edges(rows: Doubles, run: native.Run) -> Indices:
    """Each once, with its lower row first. Rows in a line or a plane are triangulated there."""
    from scipy.spatial import Delaunay

    n, gaps = len(rows), rows - rows.mean(axis=0)
    _, lengths, axes = np.linalg.svd(gaps, full_matrices=False)
    if (rank := np.count_nonzero(lengths > 1e-12 * lengths[0])) > MOST_DIMENSIONS:
        raise ValueError(
            f"A Delaunay graph takes at most {MOST_DIMENSIONS} dimensions, but X spans {rank}. Use kind='gabriel'."
        )
    points = (gaps if rank == rows.shape[1] else gaps @ axes[:rank].T) / (lengths[0] or 1)
    if rank < 2:
        order = np.argsort(points.sum(axis=1))
        pairs = np.c_[order[:-1], order[1:]]
    else:
        mesh = Delaunay(points)
        pairs = mesh.simplices[:, list(itertools.combinations(range(rank + 1), 2))].reshape(-1, 2)
        pairs = pairs[(pairs < n).all(axis=1)]  # Qhull may add a point at infinity.
        if len(lost := mesh.coplanar) > max(n // 100, 10):
            raise TooCloseError(
                f"{len(lost):,} rows lie too close to others, beside the whole range, to be triangulated in float64. "
                "Remove far outliers, or use kind='knn'."
            )
        if len(lost):  # Qhull leaves out near copies. The spanning tree's edges are Delaunay edges, and reach them.
            pairs = np.r_[pairs, span(Corpus.read(rows, "euclidean", {}, run), run)[0]]
    keys = np.sort(pairs.min(axis=1).astype(np.int64) * n + pairs.max(axis=1))
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], n), axis=1)


def without_witnesses(rows: Doubles, edges: Indices, gabriel: bool, run: native.Run) -> Indices:
    """Asks ever more of the rows nearest to each edge's middle, until one obstructs it or none that is left could."""
    corpus, kept, open_edges, k = (
        Corpus.read(rows, "euclidean", {}, run),
        np.ones(len(edges), bool),
        np.arange(len(edges)),
        3,
    )
    while len(open_edges):
        k, unsettled = min(k, len(rows)), []
        for some in np.array_split(open_edges, len(open_edges) * k // 2**20 + 1):
            a, b = rows[edges[some, :1]], rows[edges[some, 1:]]
            reaches, near = find_nearest(corpus.search(corpus.read_queries(((a + b) / 2)[:, 0], "X", run), run), k, run)
            from_a, from_b, squares = (
                np.einsum("ijk,ijk->ij", gap, gap) for gap in (rows[near] - a, rows[near] - b, a - b)
            )
            blocks = from_a + from_b <= squares if gabriel else np.maximum(from_a, from_b) < squares
            kept[some] = ~(blocks & (near != edges[some, :1]) & (near != edges[some, 1:])).any(axis=1)
            unsettled.append(
                some[kept[some] & (reaches[:, -1] ** 2 <= squares[:, 0] * (0.2501 if gabriel else 0.7501))]
            )
        open_edges, k = np.concatenate(unsettled) if k < len(rows) else open_edges[:0], 4 * k
    return edges[kept]
