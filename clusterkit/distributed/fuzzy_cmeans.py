"""Fuzzy c-means on Dask."""

from typing import Any

from clusterkit.base.components import Rule
from clusterkit.distributed.coordinates import SplitSample
from clusterkit.distributed.model import DistributedSeeded
from clusterkit.kernels.types import Data, Doubles
from clusterkit.model import fuzzy_cmeans


class FuzzyCMeans(DistributedSeeded, fuzzy_cmeans.FuzzyCMeans):
    """`clusterkit.FuzzyCMeans` for Dask arrays and frames, with the same parameters and the same rounds.

    ``init="k-means++"`` seeds by k-means||. `labels_`, `membership_` and each of `clusters_` are lazy arrays.
    """

    _lazy_attributes = ("labels_", "_membership")

    def predict(self, X: Data) -> Any:
        """The cluster in which each row has its greatest membership; lazy if X is."""
        return self._apply("predict", X)

    def predict_proba(self, X: Data) -> Any:
        """Each row's memberships; lazy if X is."""
        return self._apply("predict_proba", X)

    def _sample(self, data: Any, weights: Doubles | None) -> SplitSample:
        return SplitSample(data)

    def _conclude(self, data: Any, weights: Doubles | None) -> float:
        components = self._components()
        self.labels_, self._membership = data.cheapest(components), data.memberships(components, Rule.FUZZY, self._m)
        return data.cost(components, Rule.FUZZY, self._m)
