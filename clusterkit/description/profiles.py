"""What each cluster's columns hold, and how that differs from the other rows."""

from typing import Any, NamedTuple

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.groups import Groups, cut_up, leading
from clusterkit.description.features import Feature, column_text, number_text
from clusterkit.kernels.inputs import SparseRows
from clusterkit.kernels.tables import Table
from clusterkit.kernels.types import Doubles, Indices


class Contrast(NamedTuple):
    """A column's mean, or the share of one of its levels, in a cluster and in all other rows."""

    column: Any
    level: Any  # None for a mean.
    inside: Any
    outside: Any
    score: float  # From -1 to 1: the correlation with membership, if both sides were of one size.

    def __str__(self) -> str:
        name, inside, outside = column_text(self.column), self.inside, self.outside
        if self.level is not None:
            return f"{name} = {self.level} ({inside:.0%} vs {outside:.0%})"
        if isinstance(inside, float):
            sides = [number_text(side, abs(inside - outside)) for side in (inside, outside)]
            return f"{name} {'high' if self.score > 0 else 'low'} ({sides[0]} vs {sides[1]})"
        dated = hasattr(inside, "year")
        numbers = np.array([inside, outside], "M8[us]" if dated else "m8[us]").astype(np.int64).tolist()
        feature = Feature(self.column, name, "date" if dated else "duration")
        sides = [feature.text(number, abs(numbers[0] - numbers[1])) for number in numbers]
        return f"{name} {(('short', 'long'), ('early', 'late'))[dated][self.score > 0]} ({sides[0]} vs {sides[1]})"


class Profile(NamedTuple):
    centroids: Any
    contrasts: list[list[tuple[Any, ...]]]  # The fields of a `Contrast`.


def profile_table(
    table: Table, features: list[Feature], labels: Indices, k: int, count: int, run: native.Run
) -> Profile:
    """Means and commonest levels, and each cluster's `count` strongest contrasts. Gaps are left out."""
    slots = np.where(labels < 0, k, labels)
    found = np.empty((5, len(features), k))
    for j, feature in enumerate(features):
        values = feature.encode(table, run)
        present = slice(None) if (known := values == values).all() else known
        found[:, j] = (_levels if feature.has_levels else _means)(values[present], slots[present], k + 1)[:, :k]
    centroids, scores = found[0].T.copy(), np.nan_to_num(np.abs(found[4].T))
    if any(feature.kind != "interval" for feature in features):
        centroids = np.empty(centroids.shape, object)
        for j, feature in enumerate(features):
            centroids[:, j] = np.fromiter(map(feature.decode, found[0, j].tolist()), object, k)
    best = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    owners, ranks = np.nonzero(np.take_along_axis(scores, best, 1) > 1e-9)
    columns, contrasts = best[owners, ranks], []
    for j, (level, inside, outside, score) in zip(columns.tolist(), found[1:, columns, owners].T.tolist(), strict=True):
        key, decode = features[j].key, features[j].decode
        sides = (decode(level), inside, outside) if features[j].has_levels else (None, decode(inside), decode(outside))
        contrasts.append((key, *sides, score))
    return Profile(centroids, cut_up(contrasts, owners, k))


def profile_sparse(rows: SparseRows, groups: Groups, count: int) -> tuple[Profile, Doubles]:
    """The same among the columns that a cluster has entries in; and each member's Euclidean distance to its mean."""
    from scipy.sparse import csr_array

    (n, d), k, unit = rows.shape, len(groups), _unit(rows.magnitude)
    members = rows.data[groups.rows].tocoo()
    keys, cells = np.unique(groups.owners[members.row] * d + members.col, return_inverse=True)
    owners, columns = np.divmod(keys, d)
    sizes, values = groups.sizes[owners], members.data.astype(float) / unit
    means, squares = _sparse_moments(values, cells, sizes)
    used, places = np.unique(rows.indices, return_inverse=True)
    overall = _sparse_moments(rows.values.astype(float) / unit, places, np.full(len(used), n))
    mean, total = (each[np.searchsorted(used, columns)] for each in overall)
    with np.errstate(divide="ignore", invalid="ignore"):
        others = np.where(sizes < n, mean + (mean - means) * sizes / (n - sizes), np.nan)
        others[np.bincount(cells) == np.bincount(places)[np.searchsorted(used, columns)]] *= 0
        rest = total - squares - (means - others) ** 2 * sizes * (n - sizes) / n
        scores = np.nan_to_num(_score(means - others, squares / sizes + rest.clip(0) / (n - sizes)))
    best = leading(owners, np.abs(scores), count)
    best = best[np.abs(scores[best]) > 1e-9]
    fields = (columns[best], np.full(len(best), None), means[best] * unit, others[best] * unit, scores[best])
    contrasts = cut_up(list(zip(*(field.tolist() for field in fields), strict=True)), owners[best], k)
    # Columns that every member has are kept out of the subtraction, where large values would cancel.
    partial = np.where(np.bincount(cells) < sizes, means**2, 0)
    lacking = np.bincount(owners, partial, k)[groups.owners] - np.bincount(
        members.row, partial[cells], len(groups.rows)
    )
    gaps = np.sqrt(np.bincount(members.row, (values - means[cells]) ** 2, len(groups.rows)) + lacking.clip(0))
    return Profile(csr_array((means * unit, (owners, columns)), shape=(k, d)), contrasts), gaps * unit


def _sparse_moments(values: Doubles, cells: Indices, sizes: Indices) -> tuple[Doubles, Doubles]:
    """The means and summed squared deviations of cells that zeros fill up to their sizes."""
    means = np.bincount(cells, values) / sizes
    zeros = sizes - np.bincount(cells)
    means += (np.bincount(cells, values - means[cells]) - zeros * means) / sizes
    squares: Any = np.bincount(cells, (values - means[cells]) ** 2)
    return means, squares + zeros * means**2


def _means(values: Doubles, slots: Indices, k: int) -> Doubles:
    """Lines of typical values, levels, insides, outsides and scores."""
    unit = _unit(np.abs(values).max(initial=0))
    values, sizes = values / unit, np.bincount(slots, minlength=k)
    means = np.bincount(slots, values, k) / sizes.clip(1)
    means += np.bincount(slots, values - means[slots], k) / sizes.clip(1)  # Recovers what a far origin cost.
    squares = np.bincount(slots, (values - means[slots]) ** 2, k)
    origin = means[sizes.argmax()]
    offsets, rest = means - origin, len(values) - sizes
    with np.errstate(divide="ignore", invalid="ignore"):
        others = _sum_others(sizes * offsets) / rest
        variances = (_sum_others(squares + sizes * offsets**2) / rest - others**2).clip(0) + squares / sizes
        scores = _score(offsets - others, variances)
    means = np.where(sizes > 0, means * unit, np.nan)
    return np.array([means, np.full(k, np.nan), means, (others + origin) * unit, scores])


def _levels(values: Doubles, slots: Indices, k: int) -> Doubles:
    """The same for the commonest level, and for the level that most marks a cluster by its presence."""
    codes, found = values.astype(np.int64), np.full((5, k), np.nan)
    totals = np.bincount(codes, minlength=1)
    keys, counts = np.unique(slots * len(totals) + codes, return_counts=True)
    owners, levels = np.divmod(keys, len(totals))
    sizes = np.bincount(slots)[owners]
    with np.errstate(divide="ignore", invalid="ignore"):
        inside, outside = counts / sizes, (totals[levels] - counts) / (len(codes) - sizes)
        scores = np.nan_to_num(_score(inside - outside, inside * (1 - inside) + outside * (1 - outside)))
    commonest, best = leading(owners, inside, 1), leading(owners, scores, 1)
    found[:, owners[best]] = levels[commonest], levels[best], inside[best], outside[best], scores[best]
    return found


def _score(difference: Doubles, variances: Doubles) -> Doubles:
    return difference / np.sqrt(difference**2 + 2 * variances)


def _sum_others(terms: Doubles) -> Doubles:
    """The sum without each term in turn. Subtracting a large one would lose the rest."""
    return np.r_[0, np.cumsum(terms)[:-1]] + np.r_[np.cumsum(terms[::-1])[-2::-1], 0]


def _unit(magnitude: float) -> float:
    """A power of two in which squares stay within range."""
    return float(np.ldexp(1.0, np.frexp(magnitude)[1] - 1))
