"""Centres and boundaries that need coordinates."""

import numpy as np
from numpy.typing import NDArray

from clusterkit.base.groups import Groups
from clusterkit.kernels.neighbors import knn
from clusterkit.kernels.types import Doubles, Floats, Indices

_FELLOWS = 10
_BATCH = 2**18  # The numbers that are searched together, unless one cluster has more.


def sphere_centers(places: Floats, groups: Groups, degrees: bool) -> tuple[Doubles, Doubles]:
    """The direction of each cluster's mean unit vector, or its first place if they cancel; and the members on a map
    about it where great circles are straight. A cluster that reaches beyond its hemisphere is NaN there."""
    unit = np.pi / 180 if degrees else 1.0
    given = places[groups.rows].astype(float)
    firsts = given[groups.starts[:-1]]
    vectors = _unit_vectors(given * unit)
    x, y, z = (sums := groups.sum(vectors)).T
    centers = np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)] / unit
    alike = groups.max(np.abs(given - firsts[groups.owners])).max(axis=1) == 0
    plain = alike | (np.linalg.norm(sums, axis=1) < 1e-12 * groups.sizes)
    centers[plain] = firsts[plain]
    up, north = _unit_vectors(centers * unit), _unit_vectors(centers * unit + [np.pi / 2, 0])
    x, y, z = (np.einsum("ij,ij->i", vectors, axis[groups.owners]) for axis in (np.cross(north, up), north, up))
    return centers, np.c_[x, y] / np.where(groups.max(-z)[groups.owners] < -1e-9, z, np.nan)[:, None]


def _unit_vectors(radians: Doubles) -> Doubles:
    latitude, longitude = radians.T
    return np.c_[np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]


def hulls(points: Doubles, groups: Groups) -> Indices:
    """The places of the corners of each cluster's convex hull, anticlockwise from the leftmost.

    It is Quickhull, on all the open edges of all clusters at once. Of repeats, the first is taken.
    """
    x, y = np.ascontiguousarray(points.T)
    everyone, k = np.arange(len(x)), len(groups)

    def height(places: Indices, a: Indices, b: Indices) -> Doubles:
        return (x[places] - x[a]) * (y[b] - y[a]) - (y[places] - y[a]) * (x[b] - x[a])

    left, right = (_best(groups.owners, k, sign * x, sign * y) for sign in (-1, 1))
    corners, tails, heads = [left, right[right != left]], np.r_[left, right], np.r_[right, left]
    places = everyone
    edges = groups.owners + k * (height(everyone, left[groups.owners], right[groups.owners]) < 0)
    while (outside := (heights := height(places, tails[edges], heads[edges])) > 0).any():
        places, edges = places[outside], edges[outside]
        used = np.bincount(edges, minlength=len(tails)) > 0
        tails, heads, edges = tails[used], heads[used], (np.cumsum(used) - 1)[edges]
        corners.append(far := places[_best(edges, len(tails), heights[outside], x[places], y[places])])
        edges = edges + len(far) * (height(places, tails[edges], far[edges]) <= 0)
        tails, heads = np.r_[tails, far], np.r_[far, heads]
    found = np.concatenate(corners)
    owners = groups.owners[found]
    way = np.where(height(found, left[owners], right[owners]) < 0, -1, 1)  # Out along the bottom, back along the top.
    return found[np.lexsort((way * y[found], way * x[found], -way, owners))]


def _best(owners: Indices, k: int, *keys: Doubles) -> Indices:
    """Each owner's position of the largest first key. Later keys break ties, and then the first position wins."""
    tied = np.arange(len(owners))
    for key in keys:
        tops = np.full(k, -np.inf)
        np.maximum.at(tops, owners[tied], key[tied])
        tied = tied[key[tied] == tops[owners[tied]]]
    return tied[np.unique(owners[tied], return_index=True)[1]]


def lopsidedness(
    X: Floats, centroids: Doubles, gaps: Doubles, groups: Groups, asked: NDArray[np.bool_], n_jobs: int | None
) -> Doubles:
    """What ranks the `asked` members of a cluster as their distances from the mean of their 10 nearest fellows do.

    `gaps` are the members' distances to the centroids. Those rank a cluster that is so small that all fellows are among
    the nearest.
    """
    scores, units = np.where(asked, gaps, -np.inf), np.ldexp(1.0, -np.frexp(groups.max(gaps))[1])
    searched = np.flatnonzero(groups.sizes[groups.owners] > _FELLOWS + 1)
    batches = groups.starts[groups.owners[searched]] // max(_BATCH // X.shape[1], 256)
    for places in np.split(searched, np.flatnonzero(np.diff(batches)) + 1) if len(searched) else ():
        # Each cluster is shrunk into a unit ball, and one more column sets the balls apart: one search serves all.
        owners, wanted = groups.owners[places], asked[places]
        rows = np.c_[(X[groups.rows[places]] - centroids[owners]) * units[owners, None], 4.0 * (owners - owners[0])]
        queries = rows if wanted.all() else rows[wanted]
        pulls = -(_FELLOWS + 1) * queries
        for column in knn(rows, queries, _FELLOWS + 1, n_jobs=n_jobs)[1].T:
            pulls += rows[column]
        scores[places[wanted]] = np.linalg.norm(pulls, axis=1)
    return scores
