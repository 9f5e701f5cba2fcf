"""k-medoids (Kaufman and Rousseeuw, 1990)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import alternate
from clusterkit.base.estimator import Seed
from clusterkit.base.members import Members, Problem
from clusterkit.kernels.parameters import check_choice, check_integer
from clusterkit.kernels.types import Ids, MetricLike
from clusterkit.partitional.medoid_model import MedoidModel

_RUN = 16  # Neighbouring rows of a sample, which share their cache lines in a matrix.


class KMedoids(MedoidModel):
    """Choose the rows that minimise the sum of the distances from all rows to their nearest.

    Distances are worked out as they are needed, so memory is linear and a pass takes O(n^2) time.

    Parameters
    ----------
    n_clusters : int
    metric, metric_params, n_jobs, verbose
        As for `DBSCAN`, but a precomputed matrix must be dense and finite.
    method : {"fasterpam", "pam", "alternate"}
        Swap a medoid for another row as soon as that gains (Schubert and Rousseeuw, 2021); make only the best swap of
        each pass; or alternate labels with each cluster's own medoid. The first two end where no swap gains. The last
        is quicker, and worse.
    init : {"auto", "build", "k-medoids++", "random"} or array of row numbers
        "auto" is PAM's greedy "build" for "pam", and otherwise "k-medoids++", which draws rows by their distances.
    max_iter : int
        The most passes.
    random_state : int, RandomState, Generator or None

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        Rising.
    cluster_centers_
        The medoids themselves. Not under "precomputed".
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted sum of the distances from the rows to their medoids.
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: MetricLike = "euclidean",
        method: str = "fasterpam",
        *,
        metric_params: Mapping[str, Any] | None = None,
        init: str | ArrayLike = "auto",
        max_iter: int = 300,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.method = method
        self.metric_params = metric_params
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _search(self, problem: Problem) -> Ids:
        check_choice(self.method, "method", ("fasterpam", "pam", "alternate"))
        check_integer(self.max_iter, "max_iter", 0)
        if self.method != "alternate":
            problem = problem._replace(space=_cached(problem.space, problem.run))
        medoids = self._start(problem)
        space, weights, rows, k, _, run = problem
        if self.method == "alternate":
            return self._alternate(problem, medoids)
        if self.method == "pam":
            self.n_iter_ = native.swap_best(space, problem.served, weights, rows, medoids, self.max_iter, run)
            return medoids
        candidates = problem.random.permutation(rows)
        # A search that serves only a sample finds nearly the right medoids, and puts their rivals first in line.
        if (runs := len(rows) // _RUN // 12) * _RUN >= 16 * k + 256:
            starts = np.sort(problem.random.choice(len(rows) // _RUN, runs, replace=False)) * _RUN
            sample, trial = rows[(starts[:, None] + np.arange(_RUN)).ravel()], medoids.copy()
            native.swap_eagerly(space, sample, weights, candidates, trial, min(self.max_iter, 3), run)
            medoids = min(trial, medoids, key=lambda each: problem.assign(each)[1])
        self.n_iter_ = native.swap_eagerly(space, problem.served, weights, candidates, medoids, self.max_iter, run)
        return medoids

    def _start(self, problem: Problem) -> Ids:
        if not isinstance(self.init, str):
            return problem.given(self.init)
        init = check_choice(self.init, "init", ("auto", "build", "k-medoids++", "random"))
        if init == "build" or (init == "auto" and self.method == "pam"):
            medoids = np.zeros(problem.k, np.int32)
            native.build_medoids(problem.space, problem.served, problem.weights, problem.rows, medoids, problem.run)
            return medoids
        return problem.draw(problem.k) if init == "random" else problem.spread()

    def _alternate(self, problem: Problem, medoids: Ids) -> Ids:
        self.n_iter_ = 0
        if self.max_iter == 0:
            return medoids
        outcome = alternate(Members(problem, 1), medoids[:, None], self.max_iter, problem.run)
        self.n_iter_ = len(outcome.costs)
        return outcome.state[:, 0]


def _cached(space: native.Space, run: native.Run) -> native.Space:
    """The distances as a matrix, if they are much dearer to work out than to look up: from the processor's cache,
    or from under 0.4 GiB.
    """
    from scipy.spatial.distance import squareform

    n = len(space)
    if n <= 256 and 100 < space.cost < 1000:
        native.cdist(space, space, matrix := np.empty((n, n), space.dtype), False, run)
    elif space.cost >= 1000 and n * n * space.dtype.itemsize <= 2**28:
        native.pdist(space, condensed := np.empty(n * (n - 1) // 2, space.dtype), False, run)
        matrix = squareform(condensed)
    else:
        return space
    return native.matrix_space(matrix, n, n, native.Layout.SYMMETRIC)
