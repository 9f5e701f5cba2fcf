"""Competitive learning (Rumelhart and Zipser, 1985)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import counted
from clusterkit.base.centroid_model import CentroidModel
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.estimator import (
    Seed,
    as_random_state,
    as_sample_weight,
    count_used,
    row_weight,
    warn_of_unused_clusters,
)
from clusterkit.base.labels import present_rows
from clusterkit.base.seeded import Init
from clusterkit.kernels.parameters import check_flag, check_integer
from clusterkit.kernels.types import Data, Doubles, Ids
from clusterkit.model.decay import check_decay, during


class CompetitiveLearning(CentroidModel):
    """Take the rows one at a time, and move the nearest unit a share of the way to each.

    Parameters
    ----------
    n_clusters : int
        Units.
    learning_rate : float, (float, float) or "mean"
        That share, or its first and last values. "mean" is 1 / wins, which makes a unit the mean of the rows it won.
    max_iter : int
        Passes over the rows.
    conscience : bool
        While learning, multiply a unit's squared distances by 1 + its wins. Idle units then come to win, and all win
        about as often.
    shuffle : bool
        Take each pass in a new order.
    init, random_state, n_jobs, verbose
        As in `KMeans`. Learning itself is on one thread.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    wins_ : ndarray of shape (n_clusters,)
        The weight of the rows that each unit has won, over all passes.
    labels_, inertia_
        As in `KMeans`; after `partial_fit`, of its rows.
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        learning_rate: float | tuple[float, float] | str = (0.5, 0.01),
        max_iter: int = 20,
        conscience: bool = False,
        shuffle: bool = True,
        init: Init = "k-means++",
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.conscience = conscience
        self.shuffle = shuffle
        self.init = init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows. A weight of w acts as w copies of the row, one after another."""
        with self._fitting() as run:
            rate, random = self._rate(), as_random_state(self.random_state)
            data, weights = self._begin(X, sample_weight, random, run)
            rows = present_rows(data.size, weights)
            for epoch in counted("learning", check_integer(self.max_iter, "max_iter"), run):
                order = random.permutation(rows) if check_flag(self.shuffle, "shuffle") else rows
                self._learn(data, weights, order, during(rate, epoch, self.max_iter))
            self.labels_, self.inertia_ = data.labels_and_error(self.cluster_centers_, weights)
            warn_of_unused_clusters(count_used(self.labels_, weights), self.n_clusters)
        return self

    def partial_fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """One pass over more rows, in their order, at the last rate. The first rows give the start."""
        with self._fitting() as run:
            rate = self._rate()[1]
            if hasattr(self, "cluster_centers_"):
                self._check_unchanged("n_clusters", len(self.cluster_centers_))
                data, _ = self._read_new(X, run)
                weights = as_sample_weight(sample_weight, data.size)
            else:
                data, weights = self._begin(X, sample_weight, as_random_state(self.random_state), run)
            self._learn(data, weights, present_rows(data.size, weights), (rate, rate))
            self.labels_, self.inertia_ = data.labels_and_error(self.cluster_centers_, weights)
        return self

    def _rate(self) -> tuple[float, float]:
        by_mean = isinstance(self.learning_rate, str) and self.learning_rate == "mean"
        return (0, 0) if by_mean else check_decay(self.learning_rate, "learning_rate", 1)

    def _begin(
        self, X: Data, sample_weight: ArrayLike | None, random: np.random.RandomState, run: native.Run
    ) -> tuple[Coordinates, Doubles | None]:
        data, weights, given = self._read_rows(X, sample_weight, run)
        self.cluster_centers_ = self._draw_start(data, weights, given, random)
        self.wins_, self.n_iter_ = np.zeros(self.n_clusters), 0
        return data, weights

    def _learn(self, data: Coordinates, weights: Doubles | None, rows: Ids, rate: tuple[float, float]) -> None:
        units, wins = self.cluster_centers_.astype(np.float64, order="C"), self.wins_.copy()
        conscience = check_flag(self.conscience, "conscience")
        weights = weights if weights is None or not rate[0] else weights / row_weight(weights)
        native.train_units(data.points, weights, rows, units, wins, rate, conscience, None, (0, 0), data.run)
        self.cluster_centers_, self.wins_, self.n_iter_ = (
            units.astype(self.cluster_centers_.dtype),
            wins,
            self.n_iter_ + 1,
        )
