"""What every estimator that builds a binary hierarchy offers."""

from clusterkit.base.estimator import Clusterer
from clusterkit.kernels.hierarchy import cut
from clusterkit.kernels.types import Doubles, Indices


class Hierarchy(Clusterer):
    linkage_matrix_: Doubles

    def cut(self, n_clusters: int | None = None, height: float | None = None) -> Indices:
        """Other labels for the fitted rows from the same tree, as `clusterkit.cut` gives them."""
        self._check_fitted("linkage_matrix_")
        return cut(self.linkage_matrix_, n_clusters=n_clusters, height=height)
