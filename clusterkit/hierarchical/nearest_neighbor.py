"""Nearest-neighbour clustering: row by row (Dunham, 2003), or outward from labelled rows (Lu and Fu, 1978)."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.growing import GrowingIndex
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import as_array
from clusterkit.kernels.parameters import ParameterError, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.spanning import span
from clusterkit.kernels.types import Data, Indices, MetricLike


class NearestNeighborClustering(DistanceClusterer):
    """Each row in turn joins the cluster of its nearest earlier row within `threshold`, or else opens a new one.

    Clusters never merge, so the order of the rows matters. How they are split into batches does not.

    Parameters
    ----------
    threshold : float
    metric, metric_params, n_jobs, verbose
        As for `DBSCAN`. `partial_fit` cannot go on from "precomputed".

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        For all the rows so far, in order of arrival.
    """

    _later: tuple[Corpus, ...]  # The segments after `_corpus`.
    _room: Indices  # `labels_` is the front of this.

    def __init__(
        self,
        threshold: float = 0.5,
        *,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.threshold = threshold
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, known_labels: ArrayLike | None = None) -> Self:
        """Start again from these rows.

        With `known_labels`, which is -1 where a label is unknown, the labels grow instead: the unlabelled row that is
        nearest to a labelled one takes its label, until none is within `threshold`. The rest are noise. If no label is
        known, a cluster opens whenever growth stalls, which is single linkage.
        """
        with self._fitting() as run:
            threshold = check_real(self.threshold, "threshold", finite=False)
            corpus = self._read_training(X, run)
            if known_labels is None:
                labels = _follow(native.nearest_earlier(corpus.index(run), threshold, run)[1], np.empty(0, np.int64), 0)
            else:
                labels = _grow(corpus, _read_labels(known_labels, len(corpus)), threshold, run)
            self._corpus, self._later = corpus.own(), ()
            self._room = self.labels_ = labels
            self._next_label = int(labels.max()) + 1
        return self

    def partial_fit(self, X: Data, y: None = None) -> Self:
        """Take these rows after those so far."""
        if not hasattr(self, "labels_"):
            return self.fit(X)
        with self._fitting() as run:
            threshold = check_real(self.threshold, "threshold", finite=False)
            if self._corpus.choice == "precomputed":
                raise ParameterError("partial_fit measures new rows itself, so metric cannot be 'precomputed'.")
            self._check_same_metric()
            items, n = self._read_new(X, run), len(self.labels_)
            distances, nearest = self._index().nearest(items, threshold, run)
            if len(nearest) > 1:
                batch = self._corpus.holding(items).index(run, self._index().plan_with(items))
                own_distances, own = native.nearest_earlier(batch, threshold, run)
                nearest = np.where(own_distances < distances, own + n, nearest)
            labels = _follow(nearest, self.labels_, self._next_label)
            self._corpus, *later = self._index().added(items).segments
            self._later = tuple(later)
            if (size := n + len(labels)) > len(self._room):  # Doubling keeps a stream of small batches linear.
                self._room = np.resize(self.labels_, 2 * size)
            self._room[n:size] = labels
            self.labels_, self._next_label = self._room[:size], max(self._next_label, int(labels.max()) + 1)
        return self

    def predict(self, X: Data) -> Indices:
        """The label of each row's nearest fitted row; -1 if that is beyond `threshold`."""
        self._check_fitted("labels_")
        threshold = check_real(self.threshold, "threshold", finite=False)
        if not self._later:
            return self._nearest_labels(X, threshold)
        with running(self.n_jobs) as run:
            nearest = self._index().nearest(self._read_new(X, run), threshold, run)[1]
        return np.where(nearest < 0, -1, self.labels_[nearest])

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if state.get("_later"):
            state |= {"_corpus": self._index().whole().to_state(), "_later": ()}
        if "_room" in state:
            state["_room"] = self.labels_
        return state

    def _index(self) -> GrowingIndex:
        return GrowingIndex((self._corpus, *self._later), self._corpus.metric.plan(self._corpus.items))


def _follow(nearest: Indices, old_labels: Indices, next_label: int) -> Indices:
    """Labels for new rows, given each one's nearest earlier row, old or new; -1 opens a cluster."""
    n, opens = len(old_labels), nearest < 0
    labels = next_label - 1 + np.cumsum(opens)
    inherits = ~opens & (nearest < n)
    labels[inherits] = old_labels[nearest[inherits]]
    sources = np.where(nearest < n, np.arange(len(nearest)), nearest - n)
    while not np.array_equal(further := sources[sources], sources):
        sources = further
    return labels[sources]


def _read_labels(known_labels: ArrayLike, n: int) -> Indices:
    given = as_array(known_labels, "known_labels")
    if (
        given.shape != (n,)
        or given.dtype.kind not in "iuf"
        or not ((given >= -1) & (given < 2**62) & (given == given.round())).all()
    ):
        raise ValueError(f"known_labels must be {n} integers, one for each row, with -1 where the label is unknown.")
    return given.astype(np.int64)


def _grow(corpus: Corpus, labels: Indices, threshold: float, run: native.Run) -> Indices:
    edges, weights = span(corpus, run)
    short = weights <= threshold
    if labels.max() < 0:
        return native.components(edges[short], len(corpus), run)
    native.spread_labels(edges[short], weights[short], labels, run)
    return labels
