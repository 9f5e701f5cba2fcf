"""CACTUS, after Ganti, Gehrke and Ramakrishnan (1999)."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning

from clusterkit import _clusterkit_native as native
from clusterkit.base.cliques import find_cliques
from clusterkit.base.labels import first_cover, label_cover
from clusterkit.categorical.item_model import ValueModel
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Ids, Indices

_MOST_VALUES = 8192


class CACTUS(ValueModel):
    """Find products of sets of categories, one set a column, in which every two categories occur together strongly.

    One pass counts all pairs of values, the maximal products follow from those counts, and a second pass checks their
    support. It suits columns of many categories: a pair cannot be 3 times as common as expected among only two each.
    Constant columns are left out. There can be 8,192 categories in all.

    Parameters
    ----------
    alpha : float
        A pair, or a product, must have more than this many times the rows that even spread would give it.
    min_columns : int, optional
        Also find clusters in as few columns as this. By default they span all.
    max_candidates : int
        More maximal products are an error.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    clusters_ : list of ndarray
        The rows of each. They may overlap. A gap fits any set, if the row has a value in another of the columns.
    descriptions_ : list of dict
        Each cluster's set for each of its columns.
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster of most columns, and then of most rows; -1 if it is in none.
    """

    def __init__(
        self,
        alpha: float = 3.0,
        *,
        min_columns: int | None = None,
        max_candidates: int = 10_000,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.alpha = alpha
        self.min_columns = min_columns
        self.max_candidates = max_candidates
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster a frame or an array of categories, which may have gaps."""
        with self._fitting() as run:
            alpha, codes = check_real(self.alpha, "alpha", positive=True), self._read_values(X, run, learn=True)
            starts, values, n = self._starts, self._values, codes.shape[1]
            sizes = np.diff(starts)
            if starts[-1] > _MOST_VALUES:
                raise ValueError(
                    f"X has {starts[-1]:,} categories, most in column {self._keys[sizes.argmax()]!r}; "
                    f"the limit is {_MOST_VALUES:,}."
                )
            columns, found = np.arange(len(sizes)).repeat(sizes), []
            for product in self._candidates(codes, columns, alpha, run):
                used, counts = np.unique(columns[product], return_counts=True)
                rows = self._rows_in(codes, product)
                whole = np.count_nonzero((codes[np.ix_(used, rows)] >= 0).all(axis=0))
                if whole > alpha * n * np.prod(counts / sizes[used]) * (1 + 1e-12):
                    found.append((-len(used), -len(rows), product.tolist(), rows))
            found.sort(key=lambda cluster: cluster[:3])
            self._products = [np.array(cluster[2]) for cluster in found]
            order, self.labels_ = label_cover([cluster[3] for cluster in found], n)
            self._numbers, self.clusters_ = (
                np.r_[np.argsort(order), -1].astype(np.int32),
                [found[place][3] for place in order],
            )
            self.descriptions_: list[dict[Any, set[Any]]] = [{} for _ in order]
            for description, place in zip(self.descriptions_, order, strict=True):
                for value in self._products[place]:
                    description.setdefault(values[value][0], set()).add(values[value][1])
            if not found:
                warnings.warn(
                    f"No cluster is {alpha} times as dense as even spread. Lower alpha or min_columns.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
        return self

    def predict(self, X: Data) -> Ids:
        """Each row's cluster, as in `labels_`."""
        with running(self.n_jobs) as run:
            codes = self._read_values(X, run)
        return self._numbers[first_cover([self._rows_in(codes, product) for product in self._products], codes.shape[1])]

    def _candidates(self, codes: Ids, columns: Indices, alpha: float, run: native.Run) -> list[Indices]:
        """The maximal cliques among values that are strongly connected or share a column, in enough columns."""
        starts = self._starts
        sizes, varying = np.diff(starts), int((np.diff(starts) > 1).sum())
        least = max(
            2,
            varying
            if self.min_columns is None
            else check_integer(self.min_columns, "min_columns", 2, max(len(sizes), 2)),
        )
        if varying < least:
            return []
        pairs, firsts = native.count_pairs(codes, starts, run), starts[:-1][sizes > 0]
        even = np.add.reduceat(np.add.reduceat(pairs, firsts), firsts, axis=1) / np.outer(
            sizes[sizes > 0], sizes[sizes > 0]
        )
        places = np.searchsorted(firsts, np.arange(starts[-1]), "right") - 1
        strong, alive = pairs > (alpha * (1 + 1e-12) * even)[np.ix_(places, places)], sizes[columns] > 1
        while (weak := alive & (np.logical_or.reduceat(strong & alive, firsts, axis=1).sum(axis=1) < least - 1)).any():
            alive &= ~weak
        if not len(kept := np.flatnonzero(alive)):
            return []
        np.fill_diagonal(joined := strong[np.ix_(kept, kept)] | (columns[kept] == columns[kept, None]), False)
        members, ends = find_cliques(csr_array(joined), self.max_candidates, "max_candidates", "raise alpha", run)
        return [clique for clique in np.split(kept[members], ends[1:-1]) if len(set(columns[clique].tolist())) >= least]

    def _rows_in(self, codes: Ids, product: Indices) -> Indices:
        starts, rows = self._starts, None
        used = np.unique(np.searchsorted(starts, product, "right") - 1)
        for column in used:
            allowed = np.r_[
                np.isin(np.arange(*starts[column : column + 2]), product), False, True
            ]  # Unseen, and a gap.
            rows = (
                np.flatnonzero(allowed.take(codes[column])) if rows is None else rows[allowed.take(codes[column, rows])]
            )
        if rows is None:
            raise ValueError("A fitted cluster has no values.")
        return rows[(codes[np.ix_(used, rows)] >= 0).any(axis=0)]
