"""The passes of Lloyd's algorithm over rows in partitions. The steps, the stop and the refills are native."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.distributed.parts import Part, Parts, totals
from clusterkit.kernels.types import Doubles, Floats, Ids, Indices

type Summary = tuple[Doubles, Doubles, Doubles]  # Each cluster's weight, mean and scatter.


class Loans(NamedTuple):
    """Distinct rows that go, with all their copies, from one cluster to another."""

    values: Floats
    donors: Ids
    takers: Ids

    def relabel(self, part: Part, labels: Ids) -> Ids:
        for value, donor, taker in zip(*self, strict=True):
            members = np.flatnonzero(labels == donor)
            labels[members[(part.data.as_centers(members) == value).all(axis=1)]] = taker
        return labels


def move_centers(parts: Parts, centers: Floats, max_iter: int, tol: float, run: native.Run) -> int:
    """In place. Returns the number of steps."""
    variance = 0.0
    if tol > 0:
        masses, _, scatters = _pooled(parts.map(_summarize_all))
        variance = scatters[0] / masses[0] / centers.shape[1]
    return native.lloyd_on_means(
        lambda: _means(parts, centers.copy()), variance, centers, max_iter, tol, parts.reader.spherical, run
    )


def error_and_used(parts: Parts, centers: Floats) -> tuple[float, int]:
    """The squared error, and the number of clusters that have any weight."""
    error, masses = totals(parts.map(_measure, centers))
    return error * parts.reader.scale, int(np.count_nonzero(masses))


def _means(parts: Parts, centers: Floats) -> Doubles:
    masses, means, _ = _pooled(parts.map(_summarize, centers, None))
    if not masses.all() and (loans := _lend(parts, centers)):
        masses, means, _ = _pooled(parts.map(_summarize, centers, loans))
    means[masses == 0] = np.nan
    return means


def _pooled(summaries: list[Summary]) -> Summary:
    """By Chan's update, so a far origin costs no digits, and equal rows keep exactly their value as their mean."""
    masses, means, scatters = (field.copy() for field in summaries[0])
    for more, other_means, other_scatters in summaries[1:]:
        shares = np.divide(more, masses + more, out=np.zeros_like(more), where=more > 0)
        gaps = other_means - means
        scatters += other_scatters + masses * shares * np.einsum("kf,kf->k", gaps, gaps)
        means += shares[:, None] * gaps
        masses += more
    return masses, means, scatters


def _lend(parts: Parts, centers: Floats) -> Loans | None:
    """The rule for empty clusters takes or passes over at most k distinct rows, so it need see only the k farthest."""
    k = len(centers)
    squares, labels, values = map(np.concatenate, zip(*parts.map(_farthest, centers), strict=True))
    if not len(squares):
        return None
    order = np.argsort(-squares, kind="stable")
    chosen = order[_distinct(values[order])[:k]]
    squares, labels, values = squares[chosen], labels[chosen], values[chosen]
    others = sum(parts.map(_count_others, centers, Loans(values, labels, np.full_like(labels, k))))
    points = native.dense_points(values, None, float(np.abs(values).max()))
    takers = native.refill_empty_clusters(points, labels, squares, np.bincount(labels, minlength=k) + others)
    moved = takers != labels
    return Loans(values[moved], labels[moved], takers[moved]) if moved.any() else None


def _distinct(values: Floats) -> Indices:
    """The first of each set of equal rows, in order."""
    return np.sort(np.unique(values, axis=0, return_index=True)[1])


def _summarize(centers: Floats, loans: Loans | None, part: Part) -> Summary:
    labels = part.data.labels(centers)
    labels = labels if loans is None else loans.relabel(part, labels)
    return native.cluster_means(part.data.points, part.weights, labels, len(centers), part.data.run)


def _summarize_all(part: Part) -> Summary:
    return native.cluster_means(part.data.points, part.weights, np.zeros(part.data.size, np.int32), 1, part.data.run)


def _farthest(centers: Floats, part: Part) -> tuple[Floats, Ids, Floats]:
    (labels, squares), k = part.nearest(centers), len(centers)
    rows = np.flatnonzero((squares > 0) & part.present())
    rows, count = rows[np.argsort(-squares[rows], kind="stable")], k
    while len(firsts := _distinct(part.data.as_centers(rows[:count]))) < k and count < len(rows):
        count *= 8
    rows = rows[firsts[:k]]
    return squares[rows], labels[rows], part.data.as_centers(rows)


def _count_others(centers: Floats, aside: Loans, part: Part) -> NDArray[Any]:
    k = len(centers)
    return np.bincount(aside.relabel(part, part.data.labels(centers))[part.present()], minlength=k)[:k]


def _measure(centers: Floats, part: Part) -> tuple[float, NDArray[Any]]:
    labels, error = part.data.labels_and_error(centers, part.weights)
    return error, np.bincount(labels, part.weights, len(centers))
