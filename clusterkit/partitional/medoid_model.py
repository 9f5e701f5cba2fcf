"""What the k-medoids methods share: their fit, and all that a fitted model does."""

from typing import Any, Self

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
    count_used,
    warn_of_unused_clusters,
)
from clusterkit.base.members import Problem, keep_members, meet_members
from clusterkit.kernels.precision import in_dtype
from clusterkit.kernels.runtime import allocate, running
from clusterkit.kernels.types import Data, Floats, Ids, Indices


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
            weights = as_sample_weight(sample_weight, len(corpus))
            k = check_n_clusters(self.n_clusters, len(corpus), weights)
            problem = Problem.over(corpus, weights, k, random, run)
            medoids = np.sort(self._search(problem))
            labels, self.inertia_ = problem.assign(medoids)
            self.medoid_indices_, self.labels_ = medoids.astype(np.int64), labels.astype(np.int64)
            self._corpus = keep_members(corpus, self.medoid_indices_)
            warn_of_unused_clusters(count_used(labels, weights), k)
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
        queries = self._read_new(X, run)
        return meet_members(self._corpus, self.medoid_indices_, queries, run)
