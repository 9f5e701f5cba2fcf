"""k-means from small random batches (Sculley, 2010)."""

import math
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.centroid_model import CentroidModel
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.estimator import Seed, as_random_state, as_sample_weight, count_used, warn_of_unused_clusters
from clusterkit.base.seeded import Init
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.parameters import check_flag, check_integer, check_real
from clusterkit.kernels.types import Data, Doubles, Floats, Ids


class MiniBatchKMeans(CentroidModel):
    """Move each centre to the mean of the rows it has won in random batches; a drop-in for scikit-learn's class.

    Parameters
    ----------
    n_clusters, init, verbose, random_state, metric, n_jobs
        As for `KMeans`.
    max_iter : int
        The most passes' worth of batches.
    batch_size : int
    compute_labels : bool
        Whether to label every row at the end.
    tol : float
        Stop when a step's squared shifts sum to at most this times the mean variance of the columns; 0 never does.
    max_no_improvement : int or None
        Stop after this many steps without a new low in the smoothed error.
    init_size : int, optional
        The size of the sample that a start is drawn from; by default three batches.
    n_init : "auto" or int
        Starts, of which the best on a sample is run. "auto" is 3 for "random" or a callable, else 1.
    reassignment_ratio : float
        A centre that has won less than this share of what the busiest has won restarts at a random row.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        Only with `compute_labels`.
    inertia_ : float
        Over all rows with `compute_labels`, else estimated from the batches.
    n_iter_, n_steps_ : int
        Passes begun, and batches taken.
    """

    n_steps_: int
    _batch: int
    _means: Doubles  # The centres before rounding.
    _counts: Doubles  # The weight that each has won.

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Seed = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows. Batches are drawn by weight, so a weight of w acts as w copies of the row."""
        with self._fitting() as run:
            self._check_batch_parameters()
            self._random = random = as_random_state(self.random_state)
            check_integer(self.max_iter, "max_iter")
            check_real(self.tol, "tol")
            data, weights, start = self._read_rows(X, sample_weight, run)
            population = _Population(data.size, weights)
            sample = population.sample(random, self._sample_size(population))
            starts = [
                self._draw_sampled_start(data, population, start)
                for _ in range(self._count_starts(start is not None, 3))
            ]
            if len(starts) > 1:
                trial = data.subset(sample)
                starts.sort(key=lambda centers: trial.labels_and_error(centers, None)[1])
            self._begin(starts[0], population)
            mean_error = self._descend(data, population, weights)
            self.n_iter_ = math.ceil(self.n_steps_ * self._batch / population.size)
            self.inertia_ = self._inertia(mean_error * population.weight)
            self._finish(data, weights)
            if self.compute_labels:
                self._check_distinct_rows(data, weights)
        return self

    def partial_fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Take one step on all of `X`. The first call also draws the start from it."""
        with self._fitting() as run:
            self._check_batch_parameters()
            if hasattr(self, "cluster_centers_"):
                data, centers = self._read_new(X, run)
                weights = as_sample_weight(sample_weight, data.size)
                if len(centers) != self.n_clusters:
                    raise ValueError(f"n_clusters={self.n_clusters}, but the model has {len(centers)} centres.")
                # The float64 means carry on, unless the user has since moved the centres.
                unmoved = np.array_equal(self._means.astype(centers.dtype), centers)
                self._means, self._counts = (self._means if unmoved else centers).astype(float), self._counts.copy()
                dtype = centers.dtype
            else:
                self._random = as_random_state(self.random_state)
                check_integer(self.max_iter, "max_iter")
                check_real(self.tol, "tol")
                data, weights, start = self._read_rows(X, sample_weight, run)
                population = _Population(data.size, weights)
                self._begin(self._draw_sampled_start(data, population, start), population)
                dtype = data.dtype
            rows = np.arange(data.size, dtype=np.int32)
            self._step(data, rows if weights is None else rows[weights > 0], weights)
            self._finish(data, weights, dtype)
        return self

    def _check_batch_parameters(self) -> None:
        check_integer(self.batch_size, "batch_size")
        check_flag(self.compute_labels, "compute_labels")
        check_real(self.reassignment_ratio, "reassignment_ratio", most=1)
        if self.max_no_improvement is not None:
            check_integer(self.max_no_improvement, "max_no_improvement", 0)
        if self.init_size is not None and check_integer(self.init_size, "init_size") < check_integer(
            self.n_clusters, "n_clusters"
        ):
            message = f"init_size={self.init_size} should be larger than n_clusters; using 3 * n_clusters."
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _check_distinct_rows(self, data: Coordinates, weights: Doubles | None) -> None:
        """Batches can leave a centre unused on any data, so the rows are counted before they are blamed."""
        used = count_used(self.labels_, weights)
        if used < self.n_clusters:
            marks = data.distances(self.cluster_centers_[:4], self.n_jobs)
            marks = (marks if weights is None else marks[weights > 0]).astype(float)
            if len(native.group_equal_rows(marks.round(6) if data.spherical else marks, data.run)[0]) < self.n_clusters:
                warn_of_unused_clusters(used, self.n_clusters)

    def _sample_size(self, population: _Population) -> int:
        size = self.init_size or 3 * min(self.batch_size, population.size)
        return min(size if size >= self.n_clusters else 3 * self.n_clusters, population.size)

    def _draw_sampled_start(self, data: Coordinates, population: _Population, start: Rows | None) -> Floats:
        if (size := self._sample_size(population)) == population.size:
            return self._draw_start(data, population.weights, start, self._random)
        return self._draw_start(data.subset(population.sample(self._random, size)), None, start, self._random)

    def _begin(self, centers: Floats, population: _Population) -> None:
        self._means, self._counts = centers.astype(float), np.zeros(len(centers))
        self._batch = min(self.batch_size, population.size)
        self.n_steps_ = self._rows_since_restart = 0

    def _descend(self, data: Coordinates, population: _Population, weights: Doubles | None) -> float:
        """Step until a stopping rule holds, and return the smoothed squared error of a row."""
        most_steps = self.max_iter * population.size // self._batch
        least_shift = self.tol * native.mean_variance(data.points, weights, data.run) if self.tol else None
        smoothing = min(2 * self._batch / (population.size + 1), 1)
        smoothed, lowest, stalled = 0.0, math.inf, 0
        for step in range(most_steps):
            before = self._means.copy() if self.tol else self._means
            error = self._step(data, population.batch(self._random, self._batch), None) / self._batch
            if data.run.progress:
                data.run.progress("batches", step + 1, most_steps)
            smoothed = error if step < 2 else smoothed * (1 - smoothing) + error * smoothing
            if step == 0:  # That was the error of the start.
                continue
            lowest, stalled = (smoothed, 0) if smoothed < lowest else (lowest, stalled + 1)
            if least_shift is not None and np.square(self._means - before).sum() <= least_shift:
                break
            if self.max_no_improvement is not None and stalled >= self.max_no_improvement:
                break
        return smoothed

    def _step(self, data: Coordinates, rows: Ids, weights: Doubles | None) -> float:
        """Update the means and counts in place, and return the rows' squared error before that."""
        counts = self._counts
        self.n_steps_ += 1
        self._rows_since_restart += self._batch
        may_restart = self._rows_since_restart >= 10 * len(counts) or not counts.all()
        error = native.minibatch_step(data.points, weights, rows, data.spherical, self._means, counts, data.run.quiet())
        if not may_restart:
            return error
        self._rows_since_restart = 0
        starved = counts < self.reassignment_ratio * counts.max()
        if (number := np.count_nonzero(starved)) > len(rows) / 2:
            starved[np.argsort(counts)[len(rows) // 2 :]] = False
            number = np.count_nonzero(starved)
        if number:
            self._means[starved] = data.as_centers(rows[self._random.choice(len(rows), number, replace=False)])
            counts[starved] = counts[~starved].min()  # With less they would restart again at once.
        return error

    def _finish(self, data: Coordinates, weights: Doubles | None, dtype: Any = None) -> None:
        dtype = data.dtype if dtype is None or np.abs(self._means).max() > 1e38 else dtype
        self.cluster_centers_ = self._means.astype(dtype)
        if self.compute_labels:
            self.labels_, error = data.labels_and_error(self.cluster_centers_, weights)
            self.inertia_ = self._inertia(error)
        else:
            self.__dict__.pop("labels_", None)


class _Population:
    """Rows to draw from by weight. Whole weights give the very draws that repeated rows would."""

    def __init__(self, n: int, weights: Doubles | None) -> None:
        self.weights = weights
        self.size, self.weight = n, float(n)
        if weights is not None:
            self._ends = np.cumsum(weights)
            self.size, self.weight = int(np.count_nonzero(weights)), float(self._ends[-1])
            if (weights == np.floor(weights)).all():  # The cap keeps the time in step with the rows, not their weights.
                self.size = min(int(self.weight), max(16 * self.size, 2**20))

    def sample(self, random: np.random.RandomState, count: int) -> Ids:
        return self._rows_at(random.randint(0, self.size, count) + 0.5)

    def batch(self, random: np.random.RandomState, count: int) -> Ids:
        return self._rows_at(random.random_sample(count) * self.size)

    def _rows_at(self, places: Floats) -> Ids:
        if self.weights is None:
            return places.astype(np.int32)
        targets = np.minimum(places * (self.weight / self.size), np.nextafter(self.weight, 0))
        return np.searchsorted(self._ends, targets, "right").astype(np.int32)
