"""CLIQUE (Agrawal, Gehrke, Gunopulos and Raghavan, 1998)."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import row_weight
from clusterkit.base.labels import first_cover, label_cover, split_by_label
from clusterkit.base.rules import interval_text
from clusterkit.grid.cell_model import GridClusterer
from clusterkit.grid.units import Units, cover_with_boxes
from clusterkit.kernels.inputs import column_names
from clusterkit.kernels.parameters import check_choice, check_integer, check_real
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.types import Data, Doubles, Ids, Indices


class CLIQUE(GridClusterer):
    """Find clusters that show in only some of the columns, as connected dense cells of those columns' grids.

    A *unit* is an interval on each of some axes. Every projection of a dense unit is dense, so the search grows them
    one axis at a time.

    Parameters
    ----------
    bins : int, optional
        Intervals on each axis, at most 10,000. By default 10, or the cube root of the number of rows if that is less.
    threshold : float, optional
        A unit is dense if it has more than this share of the rows. By default 0.02, and at least 3 rows; then doubled,
        up to three times, while there are over `max_units`.
    range : sequence of (low, high), optional
        By default that of the data, but for far outliers.
    keep : {"maximal", "all"}
        "all" gives the clusters of every subspace. "maximal" leaves out those that some axis adds nothing to, because
        their rows are under 1.5 times as dense along it as if spread evenly; and then the projections of others.
    max_dimensions : int, optional
        The most axes of a unit.
    max_units : int
        More dense units than this are an error. One of q axes brings 2^q with it.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    clusters_ : list of ndarray
        The rows of each. They may overlap.
    subspaces_ : list of tuple
        The columns of each.
    descriptions_ : list of str
        Such as "20 <= age < 50 and 4 <= rooms < 6": boxes joined by "or". Bounds are rounded to 1% of an interval.
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster of most columns, and then of most rows; -1 if it is in none.
    dense_units_ : list of dict
        The interval on each axis of a unit.
    edges_ : list of ndarray
    threshold_ : float
    """

    def __init__(
        self,
        bins: int | None = None,
        threshold: float | None = None,
        *,
        range: Any = None,
        keep: str = "maximal",
        max_dimensions: int | None = None,
        max_units: int = 100_000,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.bins = bins
        self.threshold = threshold
        self.range = range
        self.keep = keep
        self.max_dimensions = max_dimensions
        self.max_units = max_units
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense rows. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            check_choice(self.keep, "keep", ("maximal", "all"))
            values, weights, layout = self._read_training(X, sample_weight, run)
            total = float(len(values) if weights is None else weights.sum())
            size = total / row_weight(weights)
            self._bins = (
                max(2, min(10, round(size ** (1 / 3))))
                if self.bins is None
                else check_integer(self.bins, "bins", 1, 10_000)
            )
            self.edges_ = layout.edges(self._bins)
            check_memory(4 * values.size, "Binning X", "Pass fewer rows.")
            located = native.locate_values(values, self.edges_, run)
            located[:, ~layout.varying] = -1  # Every unit would be as dense with a constant column as without.
            units = self._search(located, weights, total, size, run)
            clusters = units.connect(run)
            if self.keep == "maximal":
                clusters = units.maximal(clusters, total)
            self._all_items, self._items, self._clusters = (
                units.items,
                units.items[clusters >= 0],
                clusters[clusters >= 0],
            )
            self._arrange(located, units.counts[clusters >= 0], weights, run)
            names = column_names(X) or [f"x{column}" for column in range(values.shape[1])]
            groups = split_by_label(self._items, self._clusters)
            self.subspaces_ = [tuple((items[0][items[0] >= 0] // self._bins).tolist()) for items in groups]
            self.descriptions_ = [
                self._describe(axes, items, names) for axes, items in zip(self.subspaces_, groups, strict=True)
            ]
        return self

    def predict(self, X: Data) -> Ids:
        """Each row's cluster, as in `labels_`."""
        with running(self.n_jobs) as run:
            values = self._read_new(X, run)
            members = self._members(native.locate_values(values, self.edges_, run), run)
        return np.r_[self._precedence, -1].astype(np.int32)[
            first_cover([members[each] for each in self._precedence], len(values))
        ]

    @property
    def dense_units_(self) -> list[dict[int, int]]:
        self._check_fitted("labels_")
        return [dict(divmod(item, self._bins) for item in items if item >= 0) for items in self._all_items.tolist()]

    def _search(self, located: Ids, weights: Doubles | None, total: float, size: float, run: native.Run) -> Units:
        most = check_integer(self.max_units, "max_units", 1, 10**8)
        depth = (
            located.shape[1] if self.max_dimensions is None else check_integer(self.max_dimensions, "max_dimensions")
        )
        usual = max(0.02, 2.5 / size)
        for share in (
            usual * 2.0 ** np.arange(4) if self.threshold is None else [check_real(self.threshold, "threshold", most=1)]
        ):
            # A share that is meant as a whole number of rows may round to just below it.
            complete, width, items, counts = native.find_dense_units(
                located, weights, self._bins, share * total * (1 + 1e-12), depth, most, run
            )
            if complete:
                self.threshold_ = float(share)
                return Units(items.reshape(len(counts), max(width, 1)), counts, self._bins)
        raise ValueError(
            f"There are more than max_units={most:,} dense units at threshold={share:.3g}. "
            "Set max_dimensions, or raise threshold, bins or max_units."
        )

    def _members(self, located: Ids, run: native.Run) -> list[Indices]:
        return native.rows_of_clusters(
            located, self._bins, self._items, self._clusters, int(self._clusters.max(initial=-1)) + 1, run
        )

    def _arrange(self, located: Ids, counts: Doubles, weights: Doubles | None, run: native.Run) -> None:
        """Number the clusters by precedence, but with those that label no row last, and find their rows."""
        _, firsts, clusters = np.unique(self._clusters, return_index=True, return_inverse=True)
        check_memory(
            16 * counts.sum() / (1 if weights is None else weights.mean()),
            "Listing the clusters' rows",
            "Raise threshold.",
        )
        order = np.lexsort((-np.bincount(clusters, counts), -(self._items[firsts] >= 0).sum(axis=1)))
        self._clusters = clusters.astype(np.int32)
        members = self._members(located, run)
        ranked, self.labels_ = label_cover([members[cluster] for cluster in order], len(located))
        numbers = np.argsort(order[ranked]).astype(np.int32)
        self.clusters_, self._precedence, self._clusters = (
            [members[each] for each in order[ranked]],
            numbers[order],
            numbers[clusters],
        )

    def _describe(self, axes: tuple[int, ...], items: Ids, names: list[Any]) -> str:
        def bound(axis: int, place: int) -> float:
            edges = self.edges_[axis]
            return round(float(edges[place]), 2 - math.floor(math.log10(edges[1] - edges[0] or 1))) + 0.0

        boxes = [
            " and ".join(
                interval_text(names[axis], bound(axis, low), bound(axis, high + 1))
                for axis, (low, high) in zip(axes, box, strict=True)
            )
            for box in cover_with_boxes(items[:, : len(axes)] % self._bins)
        ]
        return boxes[0] if len(boxes) == 1 else " or ".join(f"({box})" for box in boxes)
