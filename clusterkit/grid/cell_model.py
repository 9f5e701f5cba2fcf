"""What the methods whose clusters are sets of cells share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import WeightedClusterer, as_sample_weight
from clusterkit.grid.layout import Layout
from clusterkit.kernels.inputs import as_rows, as_unchecked_rows
from clusterkit.kernels.parameters import check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Floats, Ids

MOST_COLUMNS = 1000
_MOST_PAIRS = 10**9


class GridClusterer(WeightedClusterer):
    """Takes dense rows, and lays a grid over them."""

    range: Any

    def _read_training(
        self, X: Data, sample_weight: ArrayLike | None, run: native.Run
    ) -> tuple[Floats, Doubles | None, Layout]:
        values = as_unchecked_rows(X, "X", run)
        self._check_columns(X, values.shape, remember=True)
        weights = as_sample_weight(sample_weight, len(values))
        return values, weights, Layout(X, values, weights, self.range, run)

    def _read_new(self, X: Data, run: native.Run) -> Floats:
        self._check_fitted("n_features_in_")
        rows = as_rows(X, "X", run)
        self._check_columns(X, rows.shape, remember=False)
        return rows.values


class CellModel(GridClusterer):
    """A row's cluster is that of its cell."""

    min_cluster_size: float | None
    edges_: list[Doubles]
    cells_: Ids
    cell_counts_: Doubles
    cell_labels_: Ids

    def predict(self, X: Data) -> Ids:
        """The label of each row's cell; -1 outside the grid, and in a cell that is in no cluster."""
        with running(self.n_jobs) as run:
            return self._look_up(self._read_new(X, run), run)

    def _look_up(self, values: Floats, run: native.Run) -> Ids:
        return native.look_up_cells(values, self.edges_, self.cells_, self.cell_labels_, run)

    def _connect(self, dense: Any, diagonal: bool, borders: bool, run: native.Run) -> Ids:
        """Labels for the connected dense cells and, if `borders`, for those that touch them."""
        cells, counts, groups = self.cells_, self.cell_counts_, np.full(len(self.cells_), -1, np.int32)
        if diagonal and all_touch(cells):
            return self._keep_large(np.where(dense | (borders and dense.any()), 0, groups))
        check_adjacency(cells if borders else cells[dense])
        groups[dense] = native.connect_cells(cells[dense], diagonal, run)
        labels = self._keep_large(groups)
        return self._keep_large(native.attach_borders(cells, counts, labels, run)) if borders else labels

    def _keep_large(self, groups: Ids) -> Ids:
        """Number the groups of cells from the heaviest down, and make noise of those under `min_cluster_size`."""
        counts = self.cell_counts_
        masses = np.bincount(groups[groups >= 0], counts[groups >= 0])
        given = self.min_cluster_size
        least = usual_least(masses, counts.sum()) if given is None else check_real(given, "min_cluster_size")
        order = np.argsort(-masses, kind="stable")[: np.count_nonzero((masses >= least) & (masses > 0))]
        numbers = np.full(len(masses) + 1, -1, np.int32)
        numbers[order] = np.arange(len(order))
        return numbers[groups]


def usual_least(masses: Any, total: float | None = None) -> float:
    """The default `min_cluster_size`."""
    return float(min((masses.sum() if total is None else total) / 100, masses.max(initial=0) / 5))


def all_touch(cells: Ids) -> bool:
    """Whether every two are neighbours, as when each of many axes has two bins."""
    return len(cells) > 0 and bool(np.ptp(cells, axis=0).max() <= 1)


def check_adjacency(cells: Ids) -> None:
    """Refuse cells whose neighbours would take too long to find."""
    m, d = cells.shape
    if d > MOST_COLUMNS and m > 1:
        raise ValueError(f"X has {d:,} columns, but the limit is {MOST_COLUMNS:,}. OptiGrid and CLIQUE take more.")
    # Two cells that are drawn at random can be neighbours only if they are on every axis.
    if m * min(m, 3**d) > _MOST_PAIRS:
        a, b = cells[np.random.default_rng(0).integers(m, size=(2, 20_000))]
        if (pairs := m * m * (np.abs(a - b).max(axis=1) <= 1).mean()) > _MOST_PAIRS:
            raise ValueError(
                f"The {m:,} occupied cells have about {pairs:.0e} pairs of neighbours, but the limit is "
                f"{_MOST_PAIRS:.0e}. Raise bins, or use fewer columns."
            )
