"""Mode seeking on a histogram."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import row_weight
from clusterkit.grid.cell_model import CellModel, all_touch, check_adjacency
from clusterkit.kernels.grid import count_cells
from clusterkit.kernels.parameters import check_real
from clusterkit.kernels.types import Data


class HistogramModes(CellModel):
    """Let each cell climb to its fullest neighbour. The cells that reach one peak are a cluster, though clusters touch.

    Parameters
    ----------
    bins : int or sequence, optional
        As in `grid_count`. By default, so many that a typical cell holds about sqrt(n) / 4 rows.
    range : sequence of (low, high), optional
        By default that of the data, but for far outliers. Rows outside are noise.
    min_count : float
        A cell of less weight is noise.
    saddle_ratio : float
        A peak joins a higher one if the pass between them reaches this share of its count,
    significance : float
        or lies fewer than this many standard errors below it.
    min_cluster_size : float, optional
        A cluster of less weight is noise; by default 1% of all, or a fifth of the heaviest if that is less.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From the heaviest cluster down.
    modes_ : ndarray of shape (n_clusters, n_features)
        The centre of each cluster's fullest cell.
    edges_, cells_, cell_counts_
        As `grid_count` gives them.
    cell_labels_ : ndarray
    """

    def __init__(
        self,
        bins: Any = None,
        *,
        range: Any = None,
        min_count: float = 0,
        saddle_ratio: float = 0.7,
        significance: float = 2,
        min_cluster_size: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.bins = bins
        self.range = range
        self.min_count = min_count
        self.saddle_ratio = saddle_ratio
        self.significance = significance
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense rows. On a given grid, a weight of w acts as w copies of the row."""
        with self._fitting() as run:
            ratio, least = (
                check_real(self.saddle_ratio, "saddle_ratio", most=1),
                check_real(self.min_count, "min_count"),
            )
            significance = check_real(self.significance, "significance")
            values, weights, layout = self._read_training(X, sample_weight, run)
            self.edges_ = layout.edges(
                layout.bins_holding(max(len(layout.sample) ** 0.5 / 4, 4)) if self.bins is None else self.bins
            )
            self.cells_, self.cell_counts_ = cells, counts = count_cells(X, values, self.edges_, weights, run)
            kept, modes = np.flatnonzero(counts >= least), np.full(len(cells), -1, np.int32)
            if all_touch(cells[kept]):
                modes[kept] = counts.argmax()
            else:
                check_adjacency(cells[kept])
                modes[kept] = kept[
                    native.climb_to_modes(
                        cells[kept], counts[kept], ratio, significance * row_weight(weights) ** 0.5, run
                    )
                ]
            self.cell_labels_ = self._keep_large(modes)
            peaks = np.flatnonzero((modes == np.arange(len(cells))) & (self.cell_labels_ >= 0))
            tops = cells[peaks[np.argsort(self.cell_labels_[peaks])]]
            self.modes_ = np.stack(
                [edges[bins] / 2 + edges[bins + 1] / 2 for edges, bins in zip(self.edges_, tops.T, strict=True)], axis=1
            )
            self.labels_ = self._look_up(values, run)
        return self
