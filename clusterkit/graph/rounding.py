"""From eigenvectors to labels, other than by k-means."""

import heapq
from typing import Any

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from clusterkit import _clusterkit_native as native
from clusterkit.graph.embedding import embed
from clusterkit.kernels.types import Doubles, Indices


def by_pivots(vectors: Doubles) -> Indices:
    """Turn the axes to the rows that a pivoted QR picks, and take the largest entry (Damle, Minden and Ying, 2019)."""
    pivots = qr(vectors.T, mode="r", pivoting=True)[1][: vectors.shape[1]]
    left, _, right = np.linalg.svd(vectors[pivots].T)
    return np.abs(vectors @ (left @ right)).argmax(axis=1)


def by_rotation(vectors: Doubles, random: np.random.RandomState) -> Indices:
    """Alternate between the nearest labelling and the rotation that best fits it (Yu and Shi, 2003)."""
    for axis in 0, 1:
        lengths = np.linalg.norm(vectors, axis=axis, keepdims=True)
        vectors = vectors / np.where(lengths > 0, lengths, 1)
    n, k = vectors.shape
    directed = np.flatnonzero(vectors.any(axis=1))
    if not len(directed):
        return np.zeros(n, np.int64)
    axes, overlaps = [vectors[directed[random.randint(len(directed))]]], np.zeros(len(directed))
    for _ in range(k - 1):
        overlaps += np.abs(vectors[directed] @ axes[-1])
        axes.append(vectors[directed[overlaps.argmin()]])
    labels = (vectors @ np.transpose(axes)).argmax(axis=1)
    for _ in range(30):
        left, _, right = np.linalg.svd(np.stack([np.bincount(labels, column, k) for column in vectors.T]))
        if np.array_equal(labels, labels := (vectors @ (left @ right)).argmax(axis=1)):
            break
    return labels


def by_sweeps(matrix: csr_array, k: int | None, least: float, tol: float, run: native.Run) -> Indices:
    """Split the part that has the best cut until there are k or, without k, until no cut scores `least`."""
    labels, queue = np.zeros(matrix.shape[0], np.int64), list[Any]()

    def offer(vertices: Indices) -> None:
        if len(vertices) > 1:
            score, side = _best_cut(matrix[vertices][:, vertices], tol, run)
            heapq.heappush(queue, (-score, -len(vertices), vertices[0], vertices[side], vertices[~side]))

    linked = np.diff(matrix.indptr) > 0
    offer(np.flatnonzero(linked))
    count = 1
    while queue and (count < k if k else -queue[0][0] >= least):
        *_, one, other = heapq.heappop(queue)
        labels[other], count = count, count + 1
        offer(one)
        offer(other)
    return np.where(linked, labels, -1)


def _best_cut(matrix: csr_array, tol: float, run: native.Run) -> tuple[float, Any]:
    """Of the cuts along the second eigenvector, that whose sides have the greatest lesser relative density."""
    n, (count, parts) = matrix.shape[0], connected_components(matrix, directed=False)
    if count > 1 and np.count_nonzero((sizes := np.bincount(parts)) > 1) > 1:
        return np.inf, parts == sizes.argmax()
    ranks = np.argsort(np.argsort(embed(matrix, 2, tol, run.quiet())[:, 1], kind="stable"))
    a, b = ranks.repeat(np.diff(matrix.indptr)), ranks[matrix.indices]
    before = np.bincount(np.maximum(a, b), matrix.data, n).cumsum()[:-1]
    after = np.bincount(np.minimum(a, b), matrix.data, n)[::-1].cumsum()[-2::-1]
    scores = _lesser_density(before, after, matrix.data.sum())
    return _polished(matrix, float(scores.max()), ranks <= scores.argmax())


def _lesser_density(one: Any, other: Any, total: float) -> Any:
    """From the weights inside each side, and in all."""
    lesser, across = np.minimum(one, other), np.maximum(total - one - other, 0)
    return np.divide(lesser, lesser + across, out=np.zeros_like(lesser), where=lesser > 0)


def _polished(matrix: csr_array, score: float, side: Any) -> tuple[float, Any]:
    """Groups that overlap along the eigenvector leave strays. They cross to where most of their weight is, while that
    raises the score.
    """
    degrees, pulls = matrix.sum(axis=1), matrix @ side
    for _ in range(20):
        moved = np.where(2 * pulls == degrees, side, 2 * pulls > degrees)
        pulls = matrix @ moved
        found = float(_lesser_density(pulls[moved].sum(), (degrees - pulls)[~moved].sum(), degrees.sum()))
        if np.array_equal(moved, side) or found <= score:
            break
        score, side = found, moved
    return score, side
