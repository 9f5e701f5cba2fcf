"""What every estimator that builds a binary hierarchy offers."""

from typing import Any

from clusterkit.base.estimator import Clusterer
from clusterkit.kernels.hierarchy import cut
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.types import Doubles, Indices


class Hierarchy(Clusterer):
    linkage_matrix_: Doubles

    def cut(self, n_clusters: int | None = None, height: float | None = None) -> Indices:
        """Other labels for the fitted rows from the same tree, as `clusterkit.cut` gives them."""
        self._check_fitted("linkage_matrix_")
        return cut(self.linkage_matrix_, n_clusters=n_clusters, height=height)


def check_n_clusters(n_clusters: Any, n: int) -> int:
    if check_integer(n_clusters, "n_clusters") > n:
        raise ValueError(f"n_samples={n} should be >= n_clusters={n_clusters}.")
    return int(n_clusters)
