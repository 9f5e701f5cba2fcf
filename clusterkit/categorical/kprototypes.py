"""k-prototypes (Huang, 1998)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clusterkit.base.estimator import Seed
from clusterkit.base.table_model import numeric_keys
from clusterkit.categorical.prototype_model import PrototypeModel
from clusterkit.kernels.parameters import check_flag, check_real
from clusterkit.kernels.tables import Table
from clusterkit.kernels.types import Doubles


class KPrototypes(PrototypeModel):
    """k-means on the numeric columns and k-modes on the others, at once.

    A row's cost is the sum of its squared differences from the centre, plus `gamma` for each mismatch. A gap costs
    nothing.

    Parameters
    ----------
    n_clusters, init, n_init, max_iter, random_state, n_jobs, verbose
        As for `KModes`.
    categorical : list of column names or places, optional
        Columns of numbers that stand for categories. Text, booleans and categorical dtypes always do.
    gamma : float, optional
        By default half the mean variance of the numeric columns, after any scaling.
    scale : bool
        Divide each numeric column by its standard deviation.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Means, in the columns' own units, and commonest values.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted sum of the rows' costs.
    gamma_ : float
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        categorical: Sequence[Any] | None = None,
        gamma: float | None = None,
        scale: bool = True,
        init: str | ArrayLike = "k-means++",
        n_init: int = 10,
        max_iter: int = 100,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.categorical = categorical
        self.gamma = gamma
        self.scale = scale
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn_numbers(self, table: Table, weights: Doubles | None) -> None:
        check_flag(self.scale, "scale")
        self._scales, variances = {}, []
        for key in numeric_keys(table, self.categorical):
            mean, deviation = _moments(table.numbers(key, key in self._times), weights)
            if not self.scale and deviation > 1e140:
                raise ValueError(f"Column {key!r} is so wide that its squares overflow float64. Use scale=True.")
            self._scales[key] = mean, deviation if self.scale and deviation else 1
            variances += [1 if self.scale else deviation**2] * (deviation > 0)
        default = float(np.mean(variances)) / 2 if variances else 1
        self.gamma_ = self._gamma = default if self.gamma is None else check_real(self.gamma, "gamma")


def _moments(values: Doubles, weights: Doubles | None) -> tuple[float, float]:
    """The mean and the standard deviation of the values that are there."""
    weights = np.where(np.isnan(values), 0, 1 if weights is None else weights)
    values, weights = values[weights > 0], weights[weights > 0]
    if not len(values) or not (reach := np.abs(values - values[0]).max()):
        return float(values[:1].sum()), 0
    offsets = (values - values[0]) / reach
    mean = np.average(offsets, weights=weights)
    return float(values[0] + mean * reach), float(np.average((offsets - mean) ** 2, weights=weights) ** 0.5 * reach)
