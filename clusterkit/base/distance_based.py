"""The base of the estimators that need only distances."""

import math
from collections.abc import Mapping
from typing import Any

from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Clusterer, Estimator
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import check_has_rows, check_same_columns, column_names
from clusterkit.kernels.metrics.gower import Gower
from clusterkit.kernels.metrics.metric import Items
from clusterkit.kernels.neighbors import find_nearest
from clusterkit.kernels.parameters import ParameterError, check_choice, check_integer, is_word
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats, Indices, MetricLike


class DistanceEstimator(Estimator):
    """Takes any metric and any kind of data. A fit leaves in `_corpus` the items that `predict` compares with."""

    metric: MetricLike
    metric_params: Mapping[str, Any] | None
    _corpus: Corpus

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.metric == "gower" or isinstance(self.metric, Gower)
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_corpus" in state:
            state["_corpus"] = self._corpus.to_state()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_corpus" in self.__dict__:
            self._corpus = Corpus.from_state(self.__dict__["_corpus"])

    def _metric_options(self, p: float | None) -> dict[str, Any]:
        """`p` is scikit-learn's, which only "minkowski" uses."""
        if not isinstance(self.metric_params, Mapping | None):
            raise ParameterError(f"metric_params must be a dict or None; got {self.metric_params!r}.")
        power = {"p": p} if p is not None and is_word(self.metric, "minkowski") else {}
        return power | dict(self.metric_params or {})

    def _read_training(self, X: Data, run: native.Run, p: float | None = None) -> Corpus:
        corpus = Corpus.read(X, self.metric, self._metric_options(p), run)
        self._check_columns(X, corpus.items.shape, remember=True)
        return corpus

    def _check_same_metric(self) -> None:
        """For fits that go on from earlier ones."""
        if not self._corpus.is_under(self.metric, self.metric_params or {}):
            raise ValueError("metric or metric_params has changed since the first rows came: call fit to start again.")

    def _read_new(self, X: Data, run: native.Run) -> Items:
        self._check_fitted("_corpus")
        corpus = self._corpus
        items = corpus.metric.read_queries(X, "X", corpus.items, run)
        check_has_rows(items.shape, "X")
        if not corpus.metric.matches_columns:
            self._check_columns(X, items.shape, remember=False)
            check_same_columns(corpus.columns, column_names(X), "The fitted rows and X")
        return items


class DistanceClusterer(DistanceEstimator, Clusterer):
    labels_: Indices

    def _nearest_rows(self, X: Data, radius: float = math.inf) -> tuple[Floats, Indices]:
        """Each row's distance to the nearest fitted row, and that row; infinity and -1 if none is within `radius`."""
        with running(self.n_jobs) as run:
            queries = self._read_new(X, run)
            distances, rows = find_nearest(self._corpus.search(queries, run), 1, run, radius)
            return distances[:, 0], rows[:, 0]

    def _nearest_labels(self, X: Data, radius: float = math.inf) -> Indices:
        rows = self._nearest_rows(X, radius)[1]
        labels = self.labels_[rows]
        labels[rows < 0] = -1
        return labels


def check_search_options(algorithm: Any, leaf_size: Any) -> None:
    """scikit-learn's choice of index. Ours follows from the data, and does not change a result."""
    check_choice(algorithm, "algorithm", ("auto", "ball_tree", "kd_tree", "brute"))
    check_integer(leaf_size, "leaf_size")
