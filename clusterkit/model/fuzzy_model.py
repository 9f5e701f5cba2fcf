"""What fuzzy c-means and c-shells share: their checks, and all that a fitted model does."""

import numpy as np

from clusterkit.base.components import Components, Rule
from clusterkit.base.coordinates import Coordinates, read_against
from clusterkit.base.seeded import SeededClusterer
from clusterkit.kernels.inputs import read_rows
from clusterkit.kernels.parameters import ParameterError, check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Ids, Indices


class FuzzyModel(SeededClusterer):
    m: float
    max_iter: int
    tol: float
    threshold: float | None
    cluster_centers_: Doubles
    _membership: Doubles | None
    _rows: Data

    def _components(self) -> Components:
        raise NotImplementedError

    def predict(self, X: Data) -> Ids:
        """The cluster in which each row has its greatest membership."""
        with running(self.n_jobs) as run:
            data = read_against(self, X, "cluster_centers_", run)[0]
            return self._components().assign(data)[0]

    def predict_proba(self, X: Data) -> Doubles:
        """Each row's memberships, which add up to 1."""
        with running(self.n_jobs) as run:
            return self._memberships(read_against(self, X, "cluster_centers_", run)[0])

    @property
    def membership_(self) -> Doubles:
        self._check_fitted("labels_")
        if self._membership is None:
            with running(self.n_jobs) as run:
                self._membership = self._memberships(Coordinates(read_rows(self._rows, "X", run), False, run))
        return self._membership

    @property
    def clusters_(self) -> list[Indices]:
        memberships = self.membership_
        return cover(memberships, self._threshold(memberships.shape[1]))

    def _threshold(self, k: int) -> float:
        # Every row has a membership of at least 1 / k, less rounding.
        return (1 - 1e-12) / k if self.threshold is None else check_real(self.threshold, "threshold", most=1)

    def _memberships(self, data: Coordinates) -> Doubles:
        return self._components().memberships(data, Rule.FUZZY, self._m)

    def _check_parameters(self) -> None:
        self._m = check_real(self.m, "m", most=30)
        if self._m <= 1:
            raise ParameterError(f"m must be above 1, where memberships would be 0 or 1; got {self.m!r}.")
        check_integer(self.max_iter, "max_iter")
        check_real(self.tol, "tol")
        self._threshold(1)

    def _label(self, data: Coordinates) -> Doubles:
        """Label the fitted rows, and keep them or their memberships, whichever is smaller. Returns their costs."""
        k, rows = len(self.cluster_centers_), data.rows
        smaller = 8 * k * data.size <= rows.values.nbytes
        self._membership = np.empty((data.size, k)) if smaller else None
        self._rows = None if smaller else rows.data.copy()
        self.labels_, costs = self._components().assign(data, Rule.FUZZY, self._m, self._membership)
        return costs


def cover(memberships: Doubles, threshold: float) -> list[Indices]:
    """The rows of each cluster whose membership is at least the threshold."""
    return [np.flatnonzero(column) for column in (memberships >= threshold).T]
