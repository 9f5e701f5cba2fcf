"""CLARA (Kaufman and Rousseeuw, 1990)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Seed
from clusterkit.base.members import Problem
from clusterkit.kernels.parameters import MOST_IDS, check_integer
from clusterkit.kernels.types import Ids, MetricLike
from clusterkit.partitional.medoid_model import MedoidModel


class CLARA(MedoidModel):
    """Run PAM on samples, and keep the medoids that serve all the rows best. The time is linear in the rows.

    Parameters
    ----------
    n_clusters, metric, metric_params, random_state, n_jobs, verbose
        As for `KMedoids`, whose attributes it has too, except `n_iter_`.
    n_samples : int
        How many samples. Each holds the best medoids so far.
    sample_size : int, optional
        By default 40 + 2 `n_clusters`. A sample of all the rows gives PAM's result.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: MetricLike = "euclidean",
        *,
        metric_params: Mapping[str, Any] | None = None,
        n_samples: int = 5,
        sample_size: int | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.n_samples = n_samples
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _search(self, problem: Problem) -> Ids:
        space, weights, rows, k, _, run = problem
        size = min(
            len(rows), 40 + 2 * k if self.sample_size is None else check_integer(self.sample_size, "sample_size", k)
        )
        best, least = rows[:0], np.inf
        for _ in range(check_integer(self.n_samples, "n_samples")):
            drawn = problem.draw(size)
            sample, medoids = np.sort(np.r_[best, drawn[~np.isin(drawn, best)]][:size]), np.zeros(k, np.int32)
            native.build_medoids(space, sample, weights, sample, medoids, run.quiet())
            native.swap_best(space, sample, weights, sample, medoids, MOST_IDS, run.quiet())
            if size == len(rows):
                return medoids
            if (cost := problem.assign(medoids)[1]) < least:
                best, least = medoids, cost
        return best
