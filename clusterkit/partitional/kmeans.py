"""k-means by Lloyd's algorithm."""

from typing import Self

from numpy.typing import ArrayLike

from clusterkit.base.centroid_model import CentroidModel
from clusterkit.base.estimator import Seed, as_random_state, scaled_weights, warn_of_unused_clusters
from clusterkit.base.seeded import Init
from clusterkit.kernels.parameters import check_choice, check_flag, check_integer, check_real
from clusterkit.kernels.types import Data


class KMeans(CentroidModel):
    """Find centres that minimise the squared distances from the rows; a drop-in for scikit-learn's class.

    Every step is an exact Lloyd step: bounds and low-precision estimates only rule out centres that cannot be a row's
    nearest. An empty cluster takes the row farthest from its centre.

    Parameters
    ----------
    n_clusters : int
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features), or callable
        Greedy k-means++, random rows, given centres, or ``init(X, n_clusters, random_state)``.
    n_init : "auto" or int
        Starts, of which the best is kept. "auto" is 10 for "random" or a callable, else 1.
    max_iter : int
        The most steps from one start.
    tol : float
        Stop when the centres' squared shifts sum to at most this times the mean variance of the columns.
    verbose : int or bool
        Show progress bars.
    random_state : int, RandomState, Generator or None
    copy_x, algorithm
        Accepted as in scikit-learn, and without effect: X is never changed, and "elkan" has the same result.
    metric : {"euclidean", "cosine"}
        "cosine" is spherical k-means: rows and centres are taken at unit length.
    n_jobs : int, optional
        Threads; by default every core allowed. The result does not depend on it.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre, exactly as `predict` gives it.
    inertia_ : float
        The weighted sum of the rows' squared distances, or cosine distances, to their centres.
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            check_flag(self.copy_x, "copy_x")
            check_choice(self.algorithm, "algorithm", ("lloyd", "elkan"))
            random = as_random_state(self.random_state)
            check_integer(self.max_iter, "max_iter")
            check_real(self.tol, "tol")
            data, weights, start = self._read_rows(X, sample_weight, run)
            weights, scale = scaled_weights(weights)
            self.cluster_centers_, self.labels_, error, self.n_iter_, used = self._best_kmeans(
                data, weights, start, random, self.max_iter, self.tol, 1
            )
            self.inertia_ = self._inertia(error * scale)
            warn_of_unused_clusters(used, self.n_clusters)
        return self
