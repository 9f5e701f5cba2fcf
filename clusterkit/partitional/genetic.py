"""A genetic search for the partition of least squared error."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import counted
from clusterkit.base.centroid_model import CentroidModel
from clusterkit.base.components import Order, Sample
from clusterkit.base.estimator import (
    Seed,
    as_random_state,
    check_weighted_squares,
    count_used,
    scaled_weights,
    warn_of_unused_clusters,
)
from clusterkit.base.seeded import Init
from clusterkit.kernels.parameters import check_choice, check_flag, check_integer, check_real
from clusterkit.kernels.runtime import check_memory
from clusterkit.kernels.types import Data, Doubles, Ids


class GeneticClustering(CentroidModel):
    """Evolve a population of labellings towards the least squared error, past the optima at which k-means stops.

    Parents win tournaments of two, and the best labelling always survives. A generation costs `population_size`
    k-means steps.

    Parameters
    ----------
    n_clusters : int
    population_size : int
    crossover : {"matched", "clusters"}
        "matched" takes one parent's labels up to a random row and the other's from there, renamed to agree best.
        "clusters" swaps two clusters of one parent from that row on: the crossing of their bit strings.
    crossover_rate : float
    mutation_rate : float, optional
        The chance that a row gets a random label; by default 1 / n_samples.
    lloyd_step : bool
        Give each child one k-means step, and the winner as many as it needs. Without it, only small inputs converge.
    max_iter, max_no_improvement : int
        The most generations, in all and in a row without a gain.
    init : {"k-means++", "random"} or callable
        Draws the centres of each first labelling, as in `KMeans`.
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_, inertia_, n_iter_
        As in `KMeans`.
    labels_ : ndarray of shape (n_samples,)
        The best labelling. Without `lloyd_step`, a row may be nearer to another centre.
    history_ : ndarray of shape (n_iter_ + 1,)
        The least squared error of each generation.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        population_size: int = 50,
        crossover: str = "matched",
        crossover_rate: float = 0.8,
        mutation_rate: float | None = None,
        lloyd_step: bool = True,
        max_iter: int = 200,
        max_no_improvement: int = 20,
        init: Init = "k-means++",
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.population_size = population_size
        self.crossover = crossover
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.lloyd_step = lloyd_step
        self.max_iter = max_iter
        self.max_no_improvement = max_no_improvement
        self.init = init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows. A weight of w counts a row's error w times."""
        with self._fitting() as run:
            self._check_parameters()
            random, size = as_random_state(self.random_state), int(self.population_size)
            data, weights, given = self._read_rows(X, sample_weight, run)
            check_weighted_squares(weights, data.rows.magnitude, data.dimension)
            (weights, scale), k, data.run = scaled_weights(weights), self.n_clusters, run.quiet()
            check_memory(size * (8 * data.size + 12 * k * k), f"A population of {size:,}", "Lower population_size.")
            sample = Sample(data, weights)
            spare, population = np.empty((2, size, data.size), np.int32)
            for labels in spare:
                labels[:] = data.labels(self._draw_start(data, weights, given, random))
            clones = np.c_[np.arange(size), np.arange(size), np.full(size, data.size)].astype(np.int32)
            errors = self._breed(
                sample, spare, clones, np.zeros((size, k), np.int32), np.empty((0, 3), np.int32), population
            )
            history, gained = [errors.min()], 0
            for generation in counted("evolving", self.max_iter, run):
                spare[0], elite_error = population[errors.argmin()], errors.min()
                matings, renamings = self._mate(population, errors, random, data.run)
                mutations = self._mutate(size - 1, data.size, random)
                errors = np.r_[elite_error, self._breed(sample, population, matings, renamings, mutations, spare[1:])]
                population, spare = spare, population
                history.append(errors.min())
                gained = generation + 1 if history[-1] < history[-2] * (1 - 1e-12) else gained
                if generation + 1 - gained >= self.max_no_improvement:
                    break
            labels, error = population[errors.argmin()].copy(), float(errors.min())
            centers = sample.moments(Order.SQUARES, labels, sample.overall.centers.repeat(k, 0)).centers.astype(
                data.dtype
            )
            if self.lloyd_step:
                centers, labels, error, *_ = data.kmeans(centers, weights, tol=0)
            self.cluster_centers_, self.labels_, self.inertia_ = centers, labels, float(error * scale)
            self.history_, self.n_iter_ = np.array(history) * scale, len(history) - 1
            warn_of_unused_clusters(count_used(labels, weights), k)
        return self

    def _check_parameters(self) -> None:
        check_integer(self.population_size, "population_size", 2, 2**20)
        check_choice(self.crossover, "crossover", ("matched", "clusters"))
        check_real(self.crossover_rate, "crossover_rate", most=1)
        check_real(0 if self.mutation_rate is None else self.mutation_rate, "mutation_rate", most=1)
        check_flag(self.lloyd_step, "lloyd_step")
        check_integer(self.max_iter, "max_iter")
        check_integer(self.max_no_improvement, "max_no_improvement")

    def _breed(
        self, sample: Sample, population: Ids, matings: Ids, renamings: Ids, mutations: Ids, out: Ids
    ) -> Doubles:
        points, step = sample.data.points, bool(self.lloyd_step)
        return native.breed(points, sample.weights, population, matings, renamings, mutations, step, out, sample.run)

    def _mate(
        self, population: Ids, errors: Doubles, random: np.random.RandomState, run: native.Run
    ) -> tuple[Ids, Ids]:
        """For each child its mother, father and cut; and the new names of its father's labels."""
        (size, n), k = population.shape, self.n_clusters
        first, second = random.randint(size, size=(2, 2, size - 1))
        mothers, fathers = np.where(errors[first] <= errors[second], first, second)
        cuts = np.where(random.random_sample(size - 1) < self.crossover_rate, random.randint(n, size=size - 1), n)
        if self.crossover == "clusters":
            one, other = random.randint(k, size=(2, size - 1))
            return np.c_[mothers, mothers, cuts].astype(np.int32), swaps(one, other, k)
        matings = np.c_[mothers, fathers, cuts].astype(np.int32)
        tables = native.count_overlaps(population, matings, k, run)
        return matings, np.array([linear_sum_assignment(table, maximize=True)[1] for table in tables], np.int32)

    def _mutate(self, children: int, n: int, random: np.random.RandomState) -> Ids:
        """Lines of child, row and new label."""
        count = random.binomial(children * n, 1 / n if self.mutation_rate is None else self.mutation_rate)
        return random.randint((children, n, self.n_clusters), size=(count, 3)).astype(np.int32)


def swaps(first: ArrayLike, second: ArrayLike, k: int) -> Ids:
    """For each pair of labels, the renaming that exchanges them."""
    names, first, second = np.arange(k), np.reshape(first, (-1, 1)), np.reshape(second, (-1, 1))
    return np.where(names == first, second, np.where(names == second, first, names)).astype(np.int32)
