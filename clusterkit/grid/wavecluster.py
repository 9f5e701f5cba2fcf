"""WaveCluster, after Sheikholeslami, Chatterjee and Zhang (1998)."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import correlate1d

from clusterkit import _clusterkit_native as native
from clusterkit.grid.cell_model import CellModel
from clusterkit.kernels.grid import count_cells
from clusterkit.kernels.parameters import check_choice, check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data

_ROOT3 = math.sqrt(3)
# Low-pass filters that add up to 1, with the even cell in the middle place.
_FILTERS = {
    "cdf22": np.array([-1, 2, 6, 2, -1]) / 8,
    "haar": np.array([0, 1, 1]) / 2,
    "daubechies4": np.array([0, 0, 0, 1 + _ROOT3, 3 + _ROOT3, 3 - _ROOT3, 1 - _ROOT3]) / 8,
}
_MOST_COLUMNS, _MOST_CELLS = 4, 2**26


class WaveCluster(CellModel):
    """Smooth and halve a grid of counts with a wavelet, and connect the cells that stand out. For up to 4 columns.

    Parameters
    ----------
    bins : int or sequence, optional
        As in `grid_count`, for at most 2^26 cells. By default, so many that a typical cell of the first level holds
        about 6 rows.
    level : int
        How often to halve. `at_level` gives the others without a new fit.
    range : sequence of (low, high), optional
        By default that of the data, but for far outliers. Rows outside are noise.
    wavelet : {"cdf22", "haar", "daubechies4"}
    threshold : float, optional
        A cell stands out if its coefficient is over this many times the mean of the positive ones. By default it is
        0.9, and the cells that touch a cluster join it as its border.
    min_cluster_size : float, optional
        A cluster of less weight is noise; by default 1% of all, or a fifth of the heaviest if that is less.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From the heaviest cluster down.
    coefficients_ : ndarray
        The smoothed grid at this level, with an axis for each column that varies.
    edges_, cells_, cell_counts_, cell_labels_
        Of this level: its grid, and the cells that stand out or hold a row.
    """

    def __init__(
        self,
        bins: Any = None,
        level: int = 1,
        *,
        range: Any = None,
        wavelet: str = "cdf22",
        threshold: float | None = None,
        min_cluster_size: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.bins = bins
        self.level = level
        self.range = range
        self.wavelet = wavelet
        self.threshold = threshold
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense rows. On a given grid, a weight of w acts as w copies of the row."""
        with self._fitting() as run:
            values, weights, layout = self._read_training(X, sample_weight, run)
            if (d := int(layout.varying.sum())) > _MOST_COLUMNS:
                raise ValueError(
                    f"WaveCluster takes at most {_MOST_COLUMNS} columns that vary, but X has {d}. "
                    "Project it first, or use STING or OptiGrid."
                )
            most = min(4096, int((_MOST_CELLS / 16) ** (1 / max(d, 1)) / 2))
            self._edges = layout.edges(2 * layout.bins_holding(6, most) if self.bins is None else self.bins)
            if (size := math.prod(len(axis) - 1 for axis in self._edges)) > _MOST_CELLS:
                raise ValueError(f"bins asks for {size:,} cells, but the limit is {_MOST_CELLS:,}.")
            self._counts = count_cells(X, values, self._edges, weights, run)
            self._transform(run)
            self.labels_ = self._look_up(values, run)
        return self

    def at_level(self, level: int, X: Data) -> Self:
        """The model at another resolution, from the same counts, with the `labels_` of these rows."""
        model = self._copy_with({"level": level}, ("level",))
        with running(self.n_jobs) as run:
            model._transform(run)
        model.labels_ = model.predict(X)
        return model

    def _transform(self, run: native.Run) -> None:
        level, taps = (
            check_integer(self.level, "level", 0, 26),
            _FILTERS[check_choice(self.wavelet, "wavelet", _FILTERS)],
        )
        (cells, counts), sides = self._counts, np.array([len(axis) - 1 for axis in self._edges])
        axes = np.flatnonzero(sides > 1) if sides.max() > 1 else np.array([0])
        grid = np.zeros(tuple(sides[axes]))
        grid[tuple(cells[:, axes].T)] = counts
        for _ in range(level):
            for axis in range(grid.ndim):
                grid = correlate1d(grid, taps, axis, mode="constant")[(slice(None),) * axis + (slice(None, None, 2),)]
        positive = grid[grid > 0]
        # Rounding must not decide among cells that are all alike.
        share = 0.9 if self.threshold is None else check_real(self.threshold, "threshold")
        dense, masses = (
            grid > share * float(positive.mean() if len(positive) else 0) * (1 - 1e-12),
            np.zeros(grid.shape),
        )
        np.add.at(masses, tuple((cells[:, axes] >> level).T), counts)
        listed = np.nonzero(dense | (masses > 0))
        self.coefficients_, self.cell_counts_ = grid.copy(), masses[listed]
        self.cells_ = np.zeros((len(listed[0]), len(sides)), np.int32)
        self.cells_[:, axes] = np.transpose(listed)
        self.edges_ = [np.r_[edges[: -1 : 2**level], edges[-1]] for edges in self._edges]
        self.cell_labels_ = self._connect(dense[listed], True, self.threshold is None, run)
