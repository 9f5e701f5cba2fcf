"""What k-means and mini-batch k-means share: their starts, and all that a fitted model does."""

import math
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import Coordinates, read_against
from clusterkit.base.estimator import Clusterer, Seed, as_sample_weight, check_n_clusters
from clusterkit.kernels.inputs import Rows, as_rows, check_same_columns, column_names, is_sparse, read_rows
from clusterkit.kernels.parameters import ParameterError, check_choice, check_integer, check_real
from clusterkit.kernels.precision import SINGLE, result_dtype
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.types import Data, Doubles, Floats, Ids

Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]


class CentroidModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    n_clusters: int
    init: Init
    n_init: int | str
    max_iter: int
    tol: float
    metric: str
    random_state: Seed
    cluster_centers_: Floats
    labels_: Ids
    inertia_: float
    n_iter_: int

    def predict(self, X: Data) -> Ids:
        """The nearest centre to each row; the lowest on a tie."""
        with running(self.n_jobs) as run:
            data, centers = self._read_new(X, run)
            return data.labels(centers)

    def transform(self, X: Data) -> Floats:
        """The distance from each row to each centre, under `metric`."""
        with running(self.n_jobs) as run:
            data, centers = self._read_new(X, run)
            return data.distances(centers, self.n_jobs)

    def score(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the fitted centres."""
        with running(self.n_jobs) as run:
            data, centers = self._read_new(X, run)
            return -self._inertia(data.labels_and_error(centers, as_sample_weight(sample_weight, data.size))[1])

    def fit_predict(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Ids:
        """Fit, and return the rows' labels."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Floats:
        """Fit, and return the rows' distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _spherical(self) -> bool:
        if not isinstance(self.metric, str) or self.metric not in ("euclidean", "cosine"):
            raise ParameterError(
                f"{type(self).__name__} takes means, so metric must be 'euclidean' or 'cosine'; got {self.metric!r}."
            )
        return self.metric == "cosine"

    def _inertia(self, squared_error: float) -> float:
        return squared_error / 2 if self._spherical else squared_error

    def _read_new(self, X: Data, run: native.Run) -> tuple[Coordinates, Floats]:
        return read_against(self, X, "cluster_centers_", run, self._spherical)

    def _read_training(
        self, X: Data, sample_weight: ArrayLike | None, run: native.Run
    ) -> tuple[Coordinates, Doubles | None, Rows | None]:
        """Check the shared parameters and the data. Returns the rows, their weights, and the start if it is given."""
        check_integer(self.max_iter, "max_iter")
        check_real(self.tol, "tol")
        rows = read_rows(X, "X", run)
        self._check_columns(X, rows.shape, remember=True)
        n, d = rows.shape
        weights = as_sample_weight(sample_weight, n)
        k = check_n_clusters(self.n_clusters, n, weights)
        check_memory(k * d * (8 + 5 * rows.values.itemsize), f"Fitting {k:,} centres of {d:,} columns", "Use fewer.")
        start = None
        if isinstance(self.init, str):
            check_choice(self.init, "init", ("k-means++", "random"))
        elif not callable(self.init):
            check_same_columns(column_names(X), column_names(self.init), "X and init")
            start = self._read_start(self.init, k, d, run)
            if result_dtype(rows) == SINGLE and start.magnitude < 1e38:
                start = start.astype(SINGLE)
        return Coordinates(rows, self._spherical, run, start, weights), weights, start

    def _read_start(self, centers: Any, k: int, d: int, run: native.Run) -> Rows:
        start = as_rows(centers.toarray() if is_sparse(centers) else centers, "init", run)
        if start.shape != (k, d):
            raise ValueError(
                f"The shape of the initial centers {start.shape} does not match the number of "
                + (f"clusters {k}." if start.shape[0] != k else f"features of the data {d}.")
            )
        return start

    def _count_starts(self, given: bool, random_starts: int) -> int:
        if isinstance(self.n_init, str):
            check_choice(self.n_init, "n_init", ("auto",))
            return 1 if given or self.init == "k-means++" else random_starts
        if check_integer(self.n_init, "n_init") > 1 and given:
            message = (
                f"Explicit initial center position passed: performing only one init instead of n_init={self.n_init}."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return 1 if given else self.n_init

    def _draw_start(
        self, data: Coordinates, weights: Doubles | None, start: Rows | None, random: np.random.RandomState, k: int = 0
    ) -> Floats:
        """`k` new centres to start from, by default `n_clusters`. They take the same draws from `random` as
        scikit-learn's do.
        """
        k = k or int(self.n_clusters)
        if callable(self.init):
            matrix = data.rows.data.copy()  # The callable is free to write to it.
            start = self._read_start(self.init(matrix, k, random_state=random), k, data.dimension, data.run)
            if not data.spherical and start.magnitude > 1e17 * max(data.rows.magnitude, 1):
                raise ValueError(f"init returned values as large as {start.magnitude:.3g}, far beyond the range of X.")
        if start is not None:
            values = Coordinates(start, True, data.run).as_centers(np.arange(k)) if data.spherical else start.values
            return values.astype(data.dtype)
        if self.init == "random":
            chances = np.full(data.size, 1 / data.size) if weights is None else weights / weights.sum()
            return data.as_centers(random.choice(data.size, k, replace=False, p=chances))
        first, others = random.random_sample(), random.random_sample((k - 1, 2 + int(math.log(k))))
        return data.as_centers(native.kmeans_plus_plus(data.points, weights, first, others, data.run))
