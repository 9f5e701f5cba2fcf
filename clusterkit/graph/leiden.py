"""The Leiden algorithm (Traag, Waltman and van Eck, 2019)."""

from typing import Self

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Seed, as_random_state
from clusterkit.graph.reading import GraphClusterer, read_graph
from clusterkit.graph.scores import modularity_of
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.types import Data


class Leiden(GraphClusterer):
    """Find connected communities of high modularity in a large graph, in about linear time.

    Parameters
    ----------
    resolution : float
        Greater values give smaller communities.
    max_iter : int
        Passes, each of which starts from the last. It stops after one that changes nothing.
    random_state, n_jobs, verbose
        As in `KMeans`. Vertices move on one thread.

    Attributes
    ----------
    labels_ : ndarray of shape (n_vertices,)
        In order of their first vertices. An isolated vertex is a community.
    modularity_ : float
        At this resolution.
    n_iter_ : int
    """

    def __init__(
        self,
        resolution: float = 1.0,
        *,
        max_iter: int = 3,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.resolution = resolution
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster an adjacency matrix, dense or sparse, or a NetworkX graph."""
        with self._fitting() as run:
            resolution, passes = check_real(self.resolution, "resolution"), check_integer(self.max_iter, "max_iter")
            graph, seed = read_graph(X, run).rescaled(), as_random_state(self.random_state).randint(2**31)
            self.labels_, self.n_iter_ = native.leiden(graph.arrays, graph.degrees, resolution, passes, seed, run)
            self.modularity_ = modularity_of(graph, self.labels_, resolution)
        return self
