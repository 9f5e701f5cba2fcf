"""Fits of one estimator with several numbers of clusters."""

from typing import Any

import numpy as np
from sklearn.base import clone

from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.categorical.bond_energy import BondEnergy
from clusterkit.kernels.parameters import ParameterError
from clusterkit.kernels.types import Data, Indices
from clusterkit.partitional.hybrid import HybridClustering


class Sweep:
    """An unfitted, seeded copy of an estimator."""

    def __init__(self, estimator: Any, random: np.random.RandomState, n_jobs: int | None, verbose: bool) -> None:
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise ParameterError(f"estimator must be an instance, such as KMeans(); got {estimator!r}.")
        own = estimator.get_params(deep=False)
        self.parameter = "n_clusters" if "n_clusters" in own else "n_components"
        if self.parameter not in own:
            raise ParameterError(
                f"{type(estimator).__name__} takes neither n_clusters nor n_components, so there is no k to choose."
            )
        if not hasattr(estimator, "fit_predict") or isinstance(estimator, BondEnergy):
            raise ParameterError(f"{type(estimator).__name__} does not label rows, so its fits cannot be scored.")
        given = {"random_state": random.randint(2**31), "n_jobs": n_jobs}
        changes = {name: value for name, value in given.items() if name in own and own[name] is None}
        if own.get("n_init") == "auto":
            changes["n_init"] = 10
        if verbose and "verbose" in own:
            changes["verbose"] = True
        self.estimator, self.n_jobs, self.verbose = clone(estimator).set_params(**changes), n_jobs, verbose

    def make(self, k: int) -> Any:
        return clone(self.estimator).set_params(**{self.parameter: k})


class Fits:
    """The labels of some data for any k up to `most`. Each model is made when it is first needed."""

    def __init__(self, sweep: Sweep, X: Data, most: int) -> None:
        self.sweep, self.X = sweep, X
        self._tree = sweep.make(most).fit(X) if isinstance(sweep.estimator, Hierarchy) else None
        self._fitted: dict[int, tuple[Any, Indices]] = {}

    def labels(self, k: int) -> Indices:
        if self._tree is None:
            return self._fit(k)[1]
        return self._tree.cut(min(k, len(self._tree.linkage_matrix_) + 1))

    def model(self, k: int) -> Any:
        if not isinstance(self._tree, DistanceClusterer):
            return self._fit(k)[0]
        # These predict from their labels alone, so the tree serves again.
        model = self._tree._copy_with({"n_clusters": k}, ["n_clusters"])
        model.labels_ = self.labels(k)
        if hasattr(model, "n_clusters_"):
            model.n_clusters_ = int(model.labels_.max()) + 1
        return model

    def _fit(self, k: int) -> tuple[Any, Indices]:
        if k not in self._fitted:
            model = self.sweep.make(k)
            if isinstance(self._tree, HybridClustering) and model.n_subclusters is None:  # Its default depends on k.
                model.n_subclusters = max(k, len(self._tree.subcluster_centers_))
            self._fitted[k] = model, np.asarray(model.fit_predict(self.X))
        return self._fitted[k]
