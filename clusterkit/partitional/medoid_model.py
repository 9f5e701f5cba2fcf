"""What the k-medoids methods share: their problem, their starts, and all that a fitted model does."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.estimator import (
    Seed,
    WeightedClusterer,
    as_random_state,
    as_sample_weight,
    check_n_clusters,
    warn_of_unused_clusters,
)
from clusterkit.kernels.metrics.precomputed import Distances
from clusterkit.kernels.precision import in_dtype
from clusterkit.kernels.runtime import allocate, running
from clusterkit.kernels.types import Data, Doubles, Floats, Ids, Indices


class Problem(NamedTuple):
    space: native.Space
    weights: Doubles | None
    rows: Ids  # Those of positive weight.
    k: int
    random: np.random.RandomState
    run: native.Run

    @property
    def served(self) -> Ids | None:
        """The rows, or None for all of them."""
        return self.rows if len(self.rows) < len(self.space) else None

    def nearest(self, medoids: Ids) -> tuple[Ids, Floats]:
        """Each row's nearest medoid, and its distance."""
        labels, distances = native.nearest_among(self.space, medoids, self.run)
        if distances.max() == np.inf:
            raise ValueError(f"Medoids need finite distances, but those of row {distances.argmax()} are not.")
        return labels, distances

    def assign(self, medoids: Ids) -> tuple[Ids, float]:
        """Each row's nearest medoid, and the weighted sum of the distances."""
        labels, distances = self.nearest(medoids)
        return labels, float((distances if self.weights is None else distances * self.weights).sum(dtype=float))

    def draw(self, count: int) -> Ids:
        """Distinct rows, in time that does not grow with their number."""
        generator = np.random.default_rng(self.random.randint(2**31))
        return self.rows[generator.choice(len(self.rows), count, replace=False)]


class MedoidModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DistanceClusterer, WeightedClusterer):
    n_clusters: int
    random_state: Seed
    medoid_indices_: Indices

    def _search(self, problem: Problem) -> Ids:
        raise NotImplementedError

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of w counts a row's distance w times. A row of weight 0 is never a medoid."""
        with self._fitting() as run:
            random = as_random_state(self.random_state)
            corpus = self._read_training(X, run)
            if given := isinstance(corpus.items, Distances):
                _check_complete(corpus.items)
            weights = as_sample_weight(sample_weight, len(corpus))
            k = check_n_clusters(self.n_clusters, len(corpus), weights)
            rows = (np.arange(len(corpus)) if weights is None else np.flatnonzero(weights)).astype(np.int32)
            problem = Problem(corpus.space(run), weights, rows, k, random, run)
            medoids = np.sort(self._search(problem))
            labels, self.inertia_ = problem.assign(medoids)
            self.medoid_indices_, self.labels_ = medoids.astype(np.int64), labels.astype(np.int64)
            self._corpus = corpus.own() if given else corpus.holding(corpus.items.take(self.medoid_indices_))
            warn_of_unused_clusters(int(np.count_nonzero(np.bincount(labels, weights))), k)
        return self

    def predict(self, X: Data) -> Indices:
        """The nearest medoid to each row; the lowest on a tie."""
        with running(self.n_jobs) as run:
            queries, medoids, _ = self._meet(X, run)
            return native.nearest_items(queries, medoids, run)[0].astype(np.int64)

    def transform(self, X: Data) -> Floats:
        """The distance from each row to each medoid."""
        with running(self.n_jobs) as run:
            queries, medoids, dtype = self._meet(X, run)
            out = allocate(
                (len(queries), len(medoids)), queries.dtype, "distances", "Transform a block of rows at a time."
            )
            native.cdist(queries, medoids, out, False, run)
            return in_dtype(out, dtype)

    @property
    def cluster_centers_(self) -> Data:
        self._check_fitted("_corpus")
        if self._corpus.choice == "precomputed":
            raise AttributeError("Under metric='precomputed' there are only medoid_indices_.")
        return self._corpus.items.data

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric != "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _meet(self, X: Data, run: native.Run) -> tuple[native.Space, native.Space, np.dtype[Any]]:
        """The spaces of new rows and of the medoids, and the dtype of their distances."""
        queries = self._read_new(X, run)
        metric, medoids = self._corpus.metric, self._corpus.items
        if isinstance(queries, Distances):
            _check_complete(queries)
            queries, medoids = queries.to(self.medoid_indices_), metric.restore(len(self.medoid_indices_), run)
        plan = metric.plan(medoids, queries)
        return metric.space(queries, plan, run), metric.space(medoids, plan, run), plan.result


def _check_complete(distances: Distances) -> None:
    if not distances.complete:
        raise ValueError("Medoids need every distance, so a precomputed X cannot be sparse or hold infinity.")
