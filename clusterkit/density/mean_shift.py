"""Mean shift with a flat kernel (Comaniciu and Meer, 2002)."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Clusterer
from clusterkit.kernels.assignment import assign
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import as_rows, check_same_columns, column_names
from clusterkit.kernels.parameters import check_flag, check_integer, check_real
from clusterkit.kernels.precision import DOUBLE, working_dtype
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Floats, Indices


class MeanShift(Clusterer):
    """Move seeds uphill to the modes of the density; a drop-in for scikit-learn's class.

    Parameters
    ----------
    bandwidth : float, optional
        The radius of the ball whose mean a seed moves to. By default, the mean distance within which a row has 30% of
        the rows; finding that takes quadratic time.
    seeds : array-like of shape (n_seeds, n_features), optional
        By default every row.
    bin_seeding : bool
        Start from the occupied points of a grid of that pitch instead, which is much quicker.
    min_bin_freq : int
        The rows that such a point needs.
    cluster_all : bool
        If false, rows farther than `bandwidth` from every centre are noise.
    n_jobs : int, optional
        Threads; by default every core allowed. The result does not depend on it.
    max_iter : int
        The most moves of a seed after its first.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The modes, densest first, without any that is within `bandwidth` of a denser one.
    labels_ : ndarray of shape (n_samples,)
    bandwidth_ : float
    n_iter_ : int
    """

    cluster_centers_: Floats

    def __init__(
        self,
        *,
        bandwidth: float | None = None,
        seeds: ArrayLike | None = None,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        cluster_all: bool = True,
        n_jobs: int | None = None,
        max_iter: int = 300,
        verbose: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.n_jobs = n_jobs
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        with self._fitting() as run:
            check_flag(self.bin_seeding, "bin_seeding")
            check_flag(self.cluster_all, "cluster_all")
            check_integer(self.min_bin_freq, "min_bin_freq")
            check_integer(self.max_iter, "max_iter", 0)
            rows = as_rows(X, "X", run)
            self._check_columns(X, rows.shape, remember=True)
            values = rows.values.astype(DOUBLE, copy=False)
            index = Corpus.read(values, "euclidean", {}, run).index(run)
            if self.bandwidth is None:
                self.bandwidth_ = float(native.core_distances(index, max(1, int(0.3 * len(values))), run).mean())
            else:
                self.bandwidth_ = check_real(self.bandwidth, "bandwidth", positive=True)
            modes = self._make_seeds(X, values, run)
            counts, self.n_iter_ = native.shift_to_modes(index, self.bandwidth_, self.max_iter, modes, run)
            if not counts.any():
                raise ValueError(f"No point was within bandwidth={self.bandwidth_:g} of any seed. Try a wider one.")
            modes = modes[np.lexsort((*modes.T[::-1], counts))[::-1][: np.count_nonzero(counts)]]
            kept = native.thin_out(Corpus.read(modes, "euclidean", {}, run).index(run), self.bandwidth_, run)
            self.cluster_centers_ = modes[kept].astype(rows.values.dtype)
            labels, distances = assign(rows.values, self.cluster_centers_, n_jobs=self.n_jobs)
            self.labels_ = np.where(
                self.cluster_all | (distances <= np.float64(self.bandwidth_)), labels.astype(np.int64), -1
            )
        return self

    def predict(self, X: Data) -> Indices:
        """The nearest centre to each row, however far; the lowest on a tie."""
        self._check_fitted("cluster_centers_")
        with running(self.n_jobs) as run:
            rows = as_rows(X, "X", run)
        self._check_columns(X, rows.shape, remember=False)
        return assign(rows.values, self.cluster_centers_, n_jobs=self.n_jobs)[0].astype(np.int64)

    def _make_seeds(self, X: Data, values: Doubles, run: native.Run) -> Doubles:
        """In memory of their own."""
        if self.seeds is not None:
            check_same_columns(column_names(X), column_names(self.seeds), "X and seeds")
            seeds = as_rows(self.seeds, "seeds", run)
            if seeds.shape[1] != values.shape[1]:
                raise ValueError(f"X has {values.shape[1]} columns, but seeds has {seeds.shape[1]}.")
            working_dtype(seeds)
            return seeds.values.astype(DOUBLE)
        if not self.bin_seeding or self.bandwidth_ == 0:
            return values.copy()
        points = np.rint(values / self.bandwidth_)
        firsts, groups = native.group_equal_rows(points, run)
        if not len(members := firsts[np.bincount(groups) >= self.min_bin_freq]):
            raise ValueError(f"No bin holds min_bin_freq={self.min_bin_freq} rows, so there are no seeds.")
        if len(members) < len(values):
            return points[members] * self.bandwidth_
        message = f"Binning data failed with provided bin_size={self.bandwidth_:g}, using data points as seeds."
        warnings.warn(message, UserWarning, stacklevel=3)
        return values.copy()
