"""What every estimator that builds a binary hierarchy offers."""

from clusterkit.base.estimator import Clusterer
from clusterkit.kernels.hierarchy import cut
from clusterkit.kernels.types import Doubles, Indices


class Hierarchy(Clusterer):
    """Where the tree's leaves are groups of rows, `leaves_` maps each row to one."""

    linkage_matrix_: Doubles

    def cut(self, n_clusters: int | None = None, height: float | None = None) -> Indices:
        """Other labels for the fitted rows from the same tree, as `clusterkit.cut` gives them."""
        self._check_fitted("linkage_matrix_")
        labels = cut(self.linkage_matrix_, n_clusters=n_clusters, height=height)
        return labels[self.leaves_] if hasattr(self, "leaves_") else labels
