"""k-modes (Huang, 1998)."""

from numpy.typing import ArrayLike

from clusterkit.base.estimator import Seed
from clusterkit.categorical.prototype_model import PrototypeModel
from clusterkit.kernels.tables import Table
from clusterkit.kernels.types import Doubles


class KModes(PrototypeModel):
    """Find centres that the rows mismatch least. Every column is taken as categories, and a gap matches anything.

    Parameters
    ----------
    n_clusters : int
    init : {"k-means++", "random"} or table of shape (n_clusters, n_features)
    n_init : int
        Starts, of which the best is kept.
    max_iter : int
        The most steps from one start.
    random_state, n_jobs, verbose
        As for `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Each cluster's commonest values.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted number of mismatches.
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike = "k-means++",
        n_init: int = 10,
        max_iter: int = 100,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn_numbers(self, table: Table, weights: Doubles | None) -> None:
        self._scales, self._gamma = {}, 1
