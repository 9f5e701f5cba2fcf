"""CLARANS (Ng and Han, 2002)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Seed
from clusterkit.base.members import Problem
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.types import Ids, MetricLike
from clusterkit.partitional.medoid_model import MedoidModel


class CLARANS(MedoidModel):
    """From random medoids, make random swaps that gain until many in a row do not. Each try takes O(n).

    Parameters
    ----------
    n_clusters, metric, metric_params, random_state, n_jobs, verbose
        As for `KMedoids`, whose attributes it has too, except `n_iter_`.
    n_init : int
        Starts, of which the best is kept.
    max_neighbors : int, optional
        The failures that end a start; by default 1.25% of all swaps, and at least 250. None is tried twice in a run of
        failures, so with k (n - k) of them no swap gains at the end.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: MetricLike = "euclidean",
        *,
        metric_params: Mapping[str, Any] | None = None,
        n_init: int = 2,
        max_neighbors: int | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.n_init = n_init
        self.max_neighbors = max_neighbors
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _search(self, problem: Problem) -> Ids:
        space, weights, rows, k, random, run = problem
        patience = max(250, k * (len(rows) - k) // 80) if self.max_neighbors is None else self.max_neighbors
        check_integer(patience, "max_neighbors")
        starts = [problem.draw(k) for _ in range(check_integer(self.n_init, "n_init"))]
        for medoids in starts:
            candidates, offsets = random.permutation(rows), random.randint(k, size=len(rows), dtype=np.int32)
            native.swap_at_random(space, problem.served, weights, candidates, medoids, offsets, patience, run)
        return min(starts, key=lambda medoids: problem.assign(medoids)[1])
