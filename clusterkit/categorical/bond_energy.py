"""The bond energy algorithm (McCormick, Schweitzer and White, 1972), as Ozsu and Valduriez use it to split tables."""

from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.utils import Tags

from clusterkit.base.alternation import counted
from clusterkit.base.estimator import WeightedClusterer, as_sample_weight
from clusterkit.kernels.inputs import column_names, read_rows
from clusterkit.kernels.parameters import ParameterError, check_choice, check_integer
from clusterkit.kernels.runtime import check_memory
from clusterkit.kernels.types import Data, Doubles, Indices


class BondEnergy(WeightedClusterer):
    """Order a table's attributes so that those used together are neighbours, and split them into fragments.

    It clusters columns. A split maximises z = top x bottom - both^2, where those are the frequencies of the queries
    that use only one side, only the other, and both. The order may wrap around.

    Parameters
    ----------
    n_clusters : int, optional
        Fragments. By default, it splits while z is above 0.
    affinity : {"usage", "precomputed"}
        X has a row for each query, which is not 0 for the attributes that it uses, with the frequencies as
        `sample_weight`. Or X is the affinity matrix, and z takes the mean affinities within and between the sides.
    keys : list, optional
        Attributes to copy into every fragment, by name or place. They take no part in the order.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    affinity_matrix_ : ndarray of shape (n_features, n_features)
        The frequency of the queries that use both of two attributes.
    order_ : ndarray
    energy_ : float
        Twice the sum of the bonds between neighbours in it.
    fragments_ : list of list
        The attributes of each, by name if X has names.
    labels_ : ndarray of shape (n_features,)
        Each attribute's fragment; -1 for a key.
    split_scores_ : list of float
        The z of each split.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        affinity: str = "usage",
        keys: Sequence[Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.keys = keys
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit a dense or sparse matrix of usage or of affinities."""
        with self._fitting() as run:
            given = check_choice(self.affinity, "affinity", ("usage", "precomputed")) == "precomputed"
            rows = read_rows(X, "X", run).astype(np.float64)
            self._check_columns(X, rows.shape, remember=True)
            (n, d), matrix = rows.shape, csr_array(rows.data)
            check_memory(80 * d * d, f"Ordering {d:,} attributes", "Use fewer.")
            weights = as_sample_weight(1 if sample_weight is None else sample_weight, n)
            assert weights is not None
            if matrix.data.min(initial=0) < 0 or (
                given and (n != d or abs(matrix - matrix.T).max() > 1e-10 * rows.magnitude)
            ):
                raise ValueError(
                    "X must not be negative and, if it is the affinity matrix, must be square and symmetric."
                )
            usage = None if given else matrix.sign()
            self.affinity_matrix_ = matrix.toarray() if usage is None else _affinities(usage, weights)
            if self.affinity_matrix_.max() > 1e140:
                raise ValueError("The affinities are so large that their bonds would overflow float64. Rescale them.")
            names, asked = column_names(X) or list(range(d)), () if self.keys is None else self.keys
            if not isinstance(asked, Collection) or isinstance(asked, str):
                raise ParameterError(f"keys must be a list of columns; got {asked!r}.")
            if unknown := [key for key in asked if key not in names and key not in range(d)]:
                raise ValueError(f"keys names {unknown[0]!r}, which is no column of X.")
            keys = [names.index(key) if key in names else key for key in asked]
            others = np.setdiff1d(np.arange(d), keys)
            order, self.energy_ = _arrange(self.affinity_matrix_[np.ix_(others, others)], run)
            self.order_ = others[order]
            parts = self._split(usage, weights)
            labels = np.full(d, -1)
            for label, part in enumerate(parts):
                labels[part] = label
            self.fragments_, self.labels_ = [[names[each] for each in (*keys, *part)] for part in parts], labels
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.sparse, tags.input_tags.positive_only = False, True, True
        return tags

    def _split(self, usage: csr_array | None, weights: Doubles) -> list[Indices]:
        k = None if self.n_clusters is None else check_integer(self.n_clusters, "n_clusters", 1, len(self.order_))

        def plan(part: Indices) -> tuple[float, Indices, Any]:
            if len(part) < 2:
                return -np.inf, part, None
            top, bottom, both = (
                _by_affinity(self.affinity_matrix_[np.ix_(part, part)])
                if usage is None
                else _by_usage(usage[:, part], weights)
            )
            # Entry (a, b) is for the run from a to b. Every split has one side that does not start at 0.
            scores = np.where(
                np.triu(np.ones(top.shape, bool)) & (np.arange(len(part)) > 0)[:, None], top * bottom - both**2, -np.inf
            )
            first, last = np.unravel_index(scores.argmax(), scores.shape)
            return float(scores.max()), part, (np.arange(len(part)) >= first) & (np.arange(len(part)) <= last)

        plans, self.split_scores_ = [plan(self.order_)], list[float]()
        while len(plans) < k if k else max(each[0] for each in plans) > 0:
            score, part, side = plans.pop(place := max(range(len(plans)), key=lambda place: plans[place][0]))
            plans[place:place] = plan(part[~side]), plan(part[side])
            self.split_scores_.append(score)
        return [part for _, part, _ in plans]


def _affinities(usage: csr_array, weights: Doubles) -> Doubles:
    """A block of attributes at a time, since Ctrl-C cannot stop one of SciPy's products."""
    users, d = (usage.T * weights).tocsr(), usage.shape[1]
    step = max(int(2**24 * d / (np.square(np.diff(usage.indptr), dtype=float).sum() + d * d)), 1)
    return np.concatenate([(users[first : first + step] @ usage).toarray() for first in range(0, d, step)])


def _arrange(affinities: Doubles, run: Any) -> tuple[Indices, float]:
    """Insert each column where it adds most to the bonds between neighbours; leftmost on a tie."""
    d = len(affinities)
    bonds, order = np.pad(affinities.T @ affinities, (0, 1)), np.array([d, *range(min(d, 2)), d])  # d is the border.
    for column in counted("ordering", d, run):
        if column >= 2:
            gains = bonds[column, order[:-1]] + bonds[column, order[1:]] - bonds[order[:-1], order[1:]]
            order = np.insert(order, gains.argmax() + 1, column)
    return order[1:-1], float(2 * bonds[order[:-1], order[1:]].sum())


def _by_usage(usage: csr_array, weights: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """For each run of attributes, the frequencies of the queries only within it, only outside it, and of the rest."""
    usage, d = usage[used := np.diff(usage.indptr) > 0].sorted_indices(), usage.shape[1]
    weights, places, starts = weights[used], usage.indices, usage.indptr

    def tally(firsts: Any, lasts: Any, values: Doubles) -> Doubles:
        real = firsts <= lasts
        return (
            np.bincount(firsts[real].astype(np.int64) * d + lasts[real], values[real], d * d)
            .reshape(d, d)
            .astype(np.float64)
        )

    lasts = places[starts[1:] - 1]
    within = tally(places[starts[:-1]], lasts, weights)[::-1].cumsum(axis=0)[::-1].cumsum(axis=1)
    # A query is outside a run if the run lies in one of its gaps.
    after = np.r_[0, places[:-1] + 1][: len(places)]
    after[starts[:-1]] = 0
    gaps = tally(after, places - 1, weights.repeat(np.diff(starts))) + tally(
        lasts + 1, np.full(len(lasts), d - 1), weights
    )
    outside = gaps.cumsum(axis=0)[:, ::-1].cumsum(axis=1)[:, ::-1]
    return within, outside, weights.sum() - within - outside


def _by_affinity(affinities: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """For each run of attributes, the mean affinities within it, outside it, and between the two."""
    d, sums = len(affinities), np.pad(affinities.cumsum(axis=0).cumsum(axis=1), (1, 0))
    first, end = np.arange(d)[:, None], np.arange(1, d + 1)
    size = (end - first).clip(1, d - 1)
    within = sums[end, end] - 2 * sums[first, end] + sums[first, first]
    between = sums[d, end] - sums[d, first] - within
    return within / size**2, (sums[d, d] - within - 2 * between) / (d - size) ** 2, between / (size * (d - size))
