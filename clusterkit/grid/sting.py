"""STING, after Wang, Yang and Muntz (1997)."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import as_sample_weight
from clusterkit.grid.cell_model import CellModel
from clusterkit.grid.cell_statistics import CellStatistics
from clusterkit.grid.layout import Layout, typical_count
from clusterkit.kernels.grid import check_range, count_cells
from clusterkit.kernels.inputs import as_array, as_rows, column_names
from clusterkit.kernels.parameters import ParameterError, check_flag, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Floats, Ids

_MOST_BINS = 2**20


class STING(CellModel):
    """Keep statistics of the rows in a tree of cells, and answer from it which regions are dense, or have some values.

    Each cell has 2^d children, of which only the occupied are stored. The clusters are the regions of `min_density`.

    Parameters
    ----------
    bins : int or sequence of int, optional
        Leaves along each axis. By default, so many that a typical leaf holds about 6 rows.
    range : sequence of (low, high), optional
        By default that of the data, but for far outliers. Rows outside are noise.
    min_density : float, optional
        Weight per unit volume, over the columns that vary. By default it is half that in the leaf of the median row,
        and the leaves that touch a region join it as its border.
    diagonal : bool
        Whether leaves that touch only at a corner are connected.
    min_cluster_size : float, optional
        A region of less weight is noise; by default 1% of all, or a fifth of the heaviest if that is less.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From the heaviest region down. After `partial_fit`, of its rows.
    levels_ : list of named tuples
        From the root to the leaves: `cells` and `counts`; and `means`, `deviations`, `minima`, `maxima` and
        `distributions` of the attributes. A cell's parent is ``cell >> 1``.
    edges_, cells_, cell_counts_
        Of the leaves, as `grid_count` gives them.
    cell_labels_ : ndarray
    regions_ : ndarray of shape (n_regions, n_features, 2)
        The box around each.
    """

    def __init__(
        self,
        bins: Any = None,
        *,
        range: Any = None,
        min_density: float | None = None,
        diagonal: bool = True,
        min_cluster_size: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.bins = bins
        self.range = range
        self.min_density = min_density
        self.diagonal = diagonal
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None, attributes: Data = None) -> Self:
        """Cluster dense rows. `attributes` has further numbers for each row, such as prices, which `query` can test."""
        with self._fitting() as run:
            values, weights, layout = self._read_training(X, sample_weight, run)
            if self.bins is not None and any(
                np.ndim(entry) for entry in (self.bins if hasattr(self.bins, "__iter__") else ())
            ):
                raise ParameterError("bins must be numbers and not edges, since all leaves have one size.")
            self.edges_ = layout.edges(layout.bins_holding(6) if self.bins is None else self.bins)
            self._varying, self._fixed = (
                layout.varying,
                [span is not None for span in check_range(self.range, values.shape[1])],
            )
            numbers, self._attributes = _read_attributes(attributes, len(values), run)
            self._keep(self._summarize(X, values, weights, numbers, run), values, run)
        return self

    def partial_fit(
        self, X: Data, y: None = None, sample_weight: ArrayLike | None = None, attributes: Data = None
    ) -> Self:
        """Add rows. Unless `range` is given, the grid grows to hold them; but the first rows fix the size of a leaf."""
        if not hasattr(self, "cells_"):
            return self.fit(X, sample_weight=sample_weight, attributes=attributes)
        with self._fitting() as run:
            values = self._read_new(X, run)
            weights = as_sample_weight(sample_weight, len(values))
            numbers, names = _read_attributes(attributes, len(values), run)
            if set(names) != set(self._attributes):
                raise ValueError(f"attributes has the columns {names}, but the model has {self._attributes}.")
            numbers = np.ascontiguousarray(numbers[:, [names.index(name) for name in self._attributes]])
            shifts = self._grow(
                Layout(X, values, weights, None, run).spans,
                bool(100 * (len(values) if weights is None else weights.sum()) <= self.cell_counts_.sum()),
            )
            old, new = self._leaves(), self._summarize(X, values, weights, numbers, run)
            cells = np.r_[old.cells + shifts, new.cells]
            both = CellStatistics(cells, np.r_[old.counts, new.counts], np.r_[old.summaries, new.summaries])
            self._keep(both.pooled(both.cells, run)[0], values, run)
        return self

    def query(
        self,
        min_density: float | None = None,
        where: Mapping[Any, tuple[float, float]] | None = None,
        share: float = 0.5,
        *,
        min_cluster_size: float | None = None,
    ) -> Self:
        """Other regions, from the statistics alone: a model with their `regions_` and `cell_labels_`, and `predict`.

        Parameters
        ----------
        min_density, min_cluster_size
            As for the model, and by default the model's. Regions have borders only if neither a density nor `where` is
            given.
        where : dict, optional
            For some attributes, by name or place, the range (low, high) that they should lie in.
        share : float
            Of a leaf's weight that must lie in each range, as its tagged distribution suggests.
        """
        changes = {"min_density": min_density, "min_cluster_size": min_cluster_size}
        model, ranges = (
            self._copy_with({name: value for name, value in changes.items() if value is not None}, changes),
            {},
        )
        if not isinstance(where, Mapping | None):
            raise ParameterError(f"where must be a dict of (low, high) by attribute; got {where!r}.")
        places = {place: place for place in range(len(self._attributes))} | {
            name: place for place, name in enumerate(self._attributes)
        }
        for key, span in (where or {}).items():
            if key not in places:
                raise ValueError(f"where names {key!r}, but the attributes given to fit are {self._attributes}.")
            if np.shape(span) != (2,) or np.asarray(span).dtype.kind not in "biuf" or not span[0] <= span[1]:
                raise ParameterError(f"where must give two numbers (low, high) for {key!r}; got {span!r}.")
            ranges[places[key]] = span
        with running(self.n_jobs) as run:
            model._find_regions(
                model._descend(ranges, check_real(share, "share", positive=True, most=1)),
                model.min_density is None and not ranges,
                run,
            )
        model.__dict__.pop("labels_", None)
        return model

    @property
    def levels_(self) -> list[CellStatistics]:
        return [level for level, _ in self._tree()]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_levels"}

    def _leaves(self) -> CellStatistics:
        self._check_fitted("cells_")
        return CellStatistics(self.cells_, self.cell_counts_, self._summaries)

    def _tree(self) -> list[tuple[CellStatistics, Ids]]:
        """Each level from the root down, with the parent of each of its cells. It is built when first needed."""
        level, tree = self._leaves(), []
        if getattr(self, "_levels", None) is None:
            for _ in range(max(len(axis) - 2 for axis in self.edges_).bit_length()):
                above, parents = level.pooled(level.cells >> 1, native.Run(1, None))
                tree.append((level, parents))
                level = above
            self._levels: Any = [(level, np.zeros(len(level.cells), np.int32)), *reversed(tree)]
        return self._levels

    def _descend(self, ranges: Mapping[int, tuple[float, float]], share: float) -> Any:
        """The relevant leaves. A cell is passed over only if none of its leaves could be one."""
        least, relevant = self._least_count(), np.ones(1, bool)
        for level, parents in self._tree():
            inside = np.flatnonzero(relevant[parents])
            passing = level.counts[inside] >= least
            for attribute, (low, high) in ranges.items():
                passing &= (level.maxima[inside, attribute] >= low) & (level.minima[inside, attribute] <= high)
            relevant = np.zeros(len(parents), bool)
            relevant[inside[passing]] = True
        for attribute, (low, high) in ranges.items():
            some = CellStatistics(level.cells[relevant], level.counts[relevant], level.summaries[relevant])
            relevant[relevant] = some.shares(attribute, low, high) >= share * (1 - 1e-12)
        return relevant

    def _least_count(self) -> float:
        if self.min_density is None:
            return 0.5 * typical_count(self.cell_counts_)
        widths = [
            (axis[-1] - axis[0]) / (len(axis) - 1)
            for axis, varies in zip(self.edges_, self._varying, strict=True)
            if varies
        ]
        return math.prod(map(float, widths), start=check_real(self.min_density, "min_density")) * (1 - 1e-12)

    def _summarize(
        self, X: Data, values: Floats, weights: Doubles | None, numbers: Doubles, run: native.Run
    ) -> CellStatistics:
        cells, counts = count_cells(X, values, self.edges_, weights, run)
        if not numbers.size:
            return CellStatistics(cells, counts, np.empty((len(cells), 0, 6)))
        groups = native.look_up_cells(values, self.edges_, cells, np.arange(len(cells), dtype=np.int32), run)
        return CellStatistics(cells, counts, native.pool_summaries(numbers, weights, groups, len(cells), run))

    def _keep(self, leaves: CellStatistics, values: Floats, run: native.Run) -> None:
        (self.cells_, self.cell_counts_, self._summaries), self._levels = leaves, None
        self._find_regions(leaves.counts >= self._least_count(), self.min_density is None, run)
        self.labels_ = self._look_up(values, run)

    def _find_regions(self, relevant: Any, borders: bool, run: native.Run) -> None:
        labels = self._connect(relevant, check_flag(self.diagonal, "diagonal"), borders, run)
        shape = labels.max(initial=-1) + 1, len(self.edges_)
        first, last = np.full(shape, _MOST_BINS * 64, np.int32), np.zeros(shape, np.int32)
        np.minimum.at(first, labels[labels >= 0], self.cells_[labels >= 0])
        np.maximum.at(last, labels[labels >= 0], self.cells_[labels >= 0])
        sides = [np.c_[axis[low], axis[high + 1]] for axis, low, high in zip(self.edges_, first.T, last.T, strict=True)]
        self.cell_labels_, self.regions_ = labels, np.stack(sides, axis=1)

    def _grow(self, spans: Doubles, few: bool) -> Ids:
        """Add leaves of one size until the spans fit, but not for a `few` far rows. Returns how many came first."""
        edges, shifts = [], []
        for column, (axis, (low, high), fixed) in enumerate(zip(self.edges_, spans, self._fixed, strict=True)):
            width = (axis[-1] - axis[0]) / (len(axis) - 1) or np.spacing(abs(axis[0]))
            gaps = (0, 0) if fixed else (max(axis[0] - low, 0) / width, max(high - axis[-1], 0) / width)
            gaps = (0, 0) if few and sum(gaps) > _MOST_BINS else gaps
            if sum(gaps) > _MOST_BINS:
                raise ValueError(
                    f"To hold these rows, column {column} would need {sum(gaps):.3g} more leaves, but the limit is "
                    f"{_MOST_BINS:,}. Give range, or start again with fit."
                )
            before, after = (np.arange(1, gap + 1.000001 if gap else 0) * width for gap in gaps)
            last = np.nextafter(axis[-1], np.inf) if len(after) else axis[-1]  # Its rows stay where they were counted.
            edges.append(np.r_[axis[0] - before[::-1], axis[:-1], last, last + after])
            shifts.append(len(before))
        self.edges_, self._varying = edges, self._varying | [len(axis) > 2 for axis in edges]
        return np.array(shifts, np.int32)


def _read_attributes(attributes: Data, n: int, run: native.Run) -> tuple[Doubles, list[Any]]:
    if attributes is None:
        return np.empty((n, 0)), []
    array = as_array(attributes, "attributes")
    rows = as_rows(array[:, None] if array.ndim == 1 else attributes, "attributes", run)
    if rows.shape[0] != n:
        raise ValueError(f"attributes has {rows.shape[0]:,} rows, but X has {n:,}.")
    if rows.magnitude > 1e70:
        raise ValueError(
            f"attributes has values as large as {rows.magnitude:.3g}, whose moments would overflow float64."
        )
    single = [name] if (name := getattr(attributes, "name", None)) and array.ndim == 1 else None
    return rows.values.astype(np.float64, copy=False), single or column_names(attributes) or list(range(rows.shape[1]))
