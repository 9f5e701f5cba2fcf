"""The base of the estimators that start from centres."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import Coordinates, Partition, least_error
from clusterkit.base.estimator import Seed, WeightedClusterer, as_sample_weight, check_n_clusters
from clusterkit.kernels.inputs import Rows, SparseRows, as_rows, check_same_columns, column_names, is_sparse, read_rows
from clusterkit.kernels.parameters import check_choice, check_integer
from clusterkit.kernels.precision import SINGLE, result_dtype
from clusterkit.kernels.runtime import check_memory
from clusterkit.kernels.sparse import as_csr
from clusterkit.kernels.types import Data, Doubles, Floats

type Init = str | ArrayLike | Callable[..., ArrayLike]


class SeededClusterer(WeightedClusterer):
    """Takes dense or sparse rows, and `init` as k-means does."""

    n_clusters: int
    init: Init
    n_init: int | str
    random_state: Seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _spherical(self) -> bool:
        return False

    def _read_rows(
        self, X: Data, sample_weight: ArrayLike | None, run: native.Run
    ) -> tuple[Coordinates, Doubles | None, Rows | None]:
        """The checked rows, their weights, and the start if it is given."""
        rows = read_rows(X, "X", run)
        self._check_columns(X, rows.shape, remember=True)
        weights = as_sample_weight(sample_weight, rows.shape[0])
        check_n_clusters(self.n_clusters, rows.shape[0], weights)
        start = self._given_start(X, rows, run)
        return Coordinates(rows, self._spherical, run, start, weights), weights, start

    def _given_start(self, X: Data, rows: Rows | SparseRows, run: native.Run) -> Rows | None:
        k, d = int(self.n_clusters), rows.shape[1]
        check_memory(k * d * (8 + 5 * rows.values.itemsize), f"Fitting {k:,} centres of {d:,} columns", "Use fewer.")
        start = None
        if isinstance(self.init, str):
            check_choice(self.init, "init", ("k-means++", "random"))
        elif not callable(self.init):
            check_same_columns(column_names(X), column_names(self.init), "X and init")
            start = self._read_start(self.init, k, d, run)
            if result_dtype(rows) == SINGLE and start.magnitude < 1e38:
                start = start.astype(SINGLE)
        return start

    def _read_start(self, centers: Any, k: int, d: int, run: native.Run) -> Rows:
        start = as_rows(as_csr(centers, "init").toarray() if is_sparse(centers) else centers, "init", run)
        if start.shape != (k, d):
            raise ValueError(
                f"The shape of the initial centers {start.shape} does not match the number of "
                + (f"clusters {k}." if start.shape[0] != k else f"features of the data {d}.")
            )
        return start

    def _count_starts(self, given: bool, random_starts: int, spread_starts: int = 1) -> int:
        """`n_init`, where "auto" is `spread_starts` under k-means++."""
        if isinstance(self.n_init, str):
            check_choice(self.n_init, "n_init", ("auto",))
            return 1 if given else spread_starts if self.init == "k-means++" else random_starts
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
        return data.as_centers((data.draw_rows if self.init == "random" else data.spread_rows)(k, weights, random))

    def _best_kmeans(
        self,
        data: Coordinates,
        weights: Doubles | None,
        start: Rows | None,
        random: np.random.RandomState,
        max_iter: int,
        tol: float,
        spread_starts: int = 10,
    ) -> Partition:
        """Of `n_init` starts."""
        starts = range(self._count_starts(start is not None, 10, spread_starts))
        return least_error(
            data.kmeans(self._draw_start(data, weights, start, random), weights, max_iter, tol) for _ in starts
        )
