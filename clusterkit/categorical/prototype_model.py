"""What k-modes and k-prototypes share: all but the choice of which columns are categories."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import (
    Seed,
    WeightedClusterer,
    as_random_state,
    as_sample_weight,
    check_n_clusters,
    count_used,
    warn_of_unused_clusters,
)
from clusterkit.base.table_model import TableClusterer, check_squares, encode
from clusterkit.kernels.parameters import check_choice, check_integer
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.tables import Table, read_table, side_by_side
from clusterkit.kernels.types import Data, Doubles, Ids

_MOST = 2**15 - 2  # Categories in a column, and columns of them.


class _Mixed(NamedTuple):
    codes: NDArray[np.int16]
    numbers: Doubles


class PrototypeModel(TableClusterer, WeightedClusterer):
    n_clusters: int
    init: str | ArrayLike
    n_init: int
    max_iter: int
    random_state: Seed
    labels_: Ids
    _gamma: float
    _centers: tuple[Any, ...]  # Codes and numbers.
    _levels: dict[Any, list[Any]]  # Of each column of categories.
    _scales: dict[Any, tuple[float, float]]  # The mean and the unit of each other column.

    def _learn_numbers(self, table: Table, weights: Doubles | None) -> None:
        """Set `_scales` and `_gamma`."""
        raise NotImplementedError

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster a frame or an array, which may have gaps. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            random = as_random_state(self.random_state)
            check_integer(self.n_init, "n_init")
            check_integer(self.max_iter, "max_iter")
            table = self._read_training(X)
            weights = as_sample_weight(sample_weight, table.shape[0])
            k = check_n_clusters(self.n_clusters, table.shape[0], weights)
            self._learn_numbers(table, weights)
            self._levels = {key: [] for key in self._keys if key not in self._scales}
            columns = self._encode(table, run, learn=True)
            check_memory(8 * k * sum(map(len, self._levels.values())), "Counting categories", "Use fewer clusters.")
            points = native.MixedPoints(*columns, self._gamma, run)
            # Where a starting row has a gap, the centre takes the mode or mean of all rows.
            overall = _Mixed(np.zeros((1, len(self._levels)), np.int16), np.zeros((1, len(self._scales))))
            points.lloyd(*overall, weights, 1, run.quiet())
            least = math.inf
            for _ in range(self.n_init if isinstance(self.init, str) else 1):
                centers = _Mixed(overall.codes.repeat(k, 0), overall.numbers.repeat(k, 0))
                self._start(centers, points, columns, weights, random, run)
                labels, cost, steps = points.lloyd(*centers, weights, self.max_iter, run)
                if cost < least * (1 - 1e-12):
                    least, self._centers, self.labels_, self.n_iter_ = cost, tuple(centers), labels, steps
            self.inertia_ = least
            self.cluster_centers_ = self._decode(table)
            warn_of_unused_clusters(count_used(self.labels_, weights), k)
        return self

    def predict(self, X: Data) -> Ids:
        """The cheapest centre for each row; the lowest on a tie. An unseen category matches none."""
        self._check_fitted("labels_")
        with running(self.n_jobs) as run:
            points = native.MixedPoints(*self._encode(self._read_new(X), run), self._gamma, run)
            codes, numbers = self._centers
            return points.assign(codes.copy(), numbers.copy(), run)

    def _encode(self, table: Table, run: native.Run, learn: bool = False) -> _Mixed:
        """Column by column."""
        n = table.shape[0]
        columns = _Mixed(np.empty((len(self._levels), n), np.int16), np.empty((len(self._scales), n)))
        for codes, (key, levels) in zip(columns.codes, self._levels.items(), strict=True):
            codes[:] = encode(table, key, levels, run, learn)
            if max(len(levels), len(self._levels)) > _MOST:
                raise ValueError(
                    f"Column {key!r} has {len(levels):,} categories; the limit is {_MOST:,}, in as many columns."
                )
        for numbers, (key, (mean, unit)) in zip(columns.numbers, self._scales.items(), strict=True):
            numbers[:] = check_squares((table.numbers(key, key in self._times) - mean) / unit, key, table)
        return columns

    def _decode(self, table: Table) -> NDArray[Any]:
        codes, numbers = self._centers
        columns = {
            key: np.fromiter(levels or [None], object)[own]
            for own, (key, levels) in zip(codes.T, self._levels.items(), strict=True)
        }
        columns |= {
            key: own * unit + mean for own, (key, (mean, unit)) in zip(numbers.T, self._scales.items(), strict=True)
        }
        dtypes = {key: column.values.dtype for key, column in table.columns.items()}
        return side_by_side(
            [
                columns[key]
                if key in self._scales and dtypes[key].kind not in "mM"
                else columns[key].astype(dtypes[key])
                for key in self._keys
            ]
        )

    def _start(
        self,
        centers: _Mixed,
        points: native.MixedPoints,
        columns: _Mixed,
        weights: Doubles | None,
        random: np.random.RandomState,
        run: native.Run,
    ) -> None:
        k, n = len(centers.codes), columns.codes.shape[1]
        if not isinstance(self.init, str):
            table = read_table(self.init, "init").matched(self._keys, self._named)
            if table.shape[0] != k:
                raise ValueError(f"init has {table.shape[0]} rows, but n_clusters={k}.")
            codes, numbers = (part.T for part in self._encode(table, run))
            seen = codes < [len(levels) for levels in self._levels.values()]
        elif check_choice(self.init, "init", ("k-means++", "random")) == "random":
            rows = random.choice(n, k, replace=False, p=None if weights is None else weights / weights.sum())
            codes, numbers, seen = columns.codes.T[rows], columns.numbers.T[rows], np.array(True)
        else:
            return points.seed(*centers, weights, random.random_sample((k, 2 + int(math.log(k)))), run)
        np.copyto(centers.codes, codes, where=(codes >= 0) & seen)
        np.copyto(centers.numbers, numbers, where=~np.isnan(numbers))
