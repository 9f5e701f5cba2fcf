"""Searches that take the nearest clusters first."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.components import Order, Sample
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.estimator import Seed, as_random_state
from clusterkit.base.groups import Groups
from clusterkit.base.labels import read_labels
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import Rows, as_rows
from clusterkit.kernels.metrics.metric import Items, Plan
from clusterkit.kernels.metrics.names import is_euclidean
from clusterkit.kernels.neighbors import check_room_for_nearest, find_nearest
from clusterkit.kernels.parameters import ParameterError, check_integer, is_word
from clusterkit.kernels.pickling import check_version
from clusterkit.kernels.precision import in_dtype
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats, Indices, MetricLike


class ClusterIndex:
    """Rows filed by cluster, for searches that take the nearest clusters first. It holds its own copy of the rows, and
    can be pickled.

    Parameters
    ----------
    X : array-like of shape (n, d)
        Or any data that the metric takes, but not precomputed distances.
    labels : array-like of shape (n,), optional
        The clusters. Noise is filed under the nearest, so that it can be found too. By default the index makes its own:
        by k-means on a sample under Euclidean or cosine distance, and otherwise around random rows.
    metric, n_jobs, verbose, **params
        As for `knn`.
    n_clusters : int, optional
        How many to make; √n by default.
    random_state : int, RandomState or Generator, optional
        The clusters change the speed of an exact search, but not its result.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Where each row is filed.
    centers_ : array-like of shape (n_clusters, d)
        The means of dense rows under Euclidean or cosine distance, and otherwise central rows.
    """

    __module__ = "clusterkit"  # Pickles name the public path.

    def __init__(
        self,
        X: Data,
        labels: Any = None,
        metric: MetricLike = "euclidean",
        *,
        n_clusters: int | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
        **params: Any,
    ) -> None:
        if is_word(metric, "precomputed"):
            raise ParameterError("An index spares distances, so metric cannot be 'precomputed': use NeighborIndex.")
        if labels is not None and n_clusters is not None:
            raise ParameterError("Give labels or n_clusters, not both.")
        self.n_jobs, self.verbose = n_jobs, verbose
        self._lists: dict[Plan, native.ClusterLists] = {}
        with running(n_jobs, verbose) as run:
            corpus = self._corpus = Corpus.read(X, metric, params, run).own()
            n, items, random = len(corpus), corpus.items, as_random_state(random_state)
            spherical = metric == "cosine" and not params
            has_means = isinstance(items, Rows) and (spherical or is_euclidean(metric, params))
            data = Coordinates(items, spherical, run) if isinstance(items, Rows) and has_means else None
            if labels is None:
                k = math.isqrt(n) if n_clusters is None else check_integer(n_clusters, "n_clusters", 1, n)
                drawn = random.permutation(n)[: 64 * k]
                self._centers = items.take(drawn[:k]) if data is None else _train(data.subset(drawn), k)
                codes = np.full(n, -1)
            else:
                codes = read_labels(labels, n)[0]
                self._centers = _find_centers(corpus, data, codes, run)
            self._file(codes, run)

    def __len__(self) -> int:
        return len(self._corpus)

    @property
    def centers_(self) -> Data:
        return self._centers.data

    def knn(self, queries: Data, k: int, n_probe: int | None = None) -> tuple[Floats, Indices]:
        """The distances to the `k` nearest rows, and those rows, as `clusterkit.knn` gives them.

        Parameters
        ----------
        queries : array-like of shape (m, d)
        k : int
        n_probe : int, optional
            Search only the clusters of this many nearest centres, and more only if they hold under `k` rows. Some
            neighbours may then be missed, but the distances are exact. By default the search is exact: it passes by a
            cluster only where no neighbour can be in it.
        """
        with running(self.n_jobs, self.verbose) as run:
            corpus, every = self._corpus, self._centers.shape[0]
            check_integer(k, "k", 1, len(corpus))
            probes = every if n_probe is None else min(check_integer(n_probe, "n_probe"), every)
            items = corpus.read_queries(queries, "queries", run)
            lists = self._lists_under(plan := corpus.metric.plan(corpus.items, items), run)
            if probes == every and not lists.has_rings:  # The general index has bounds for other metrics.
                return find_nearest(corpus.search(items, run), k, run)
            check_room_for_nearest(items.shape[0], k, plan)
            distances, rows = lists.knn(corpus.metric.space(items, plan, run), k, probes, run)
            return in_dtype(distances, plan.result), rows

    def __getstate__(self) -> dict[str, Any]:
        state = {"_corpus": self._corpus.to_state(), "_centers": self._corpus.metric.dump(self._centers)}
        return self.__dict__ | state | {"_groups": self._groups.arrays, "_lists": {}, "_pickled_version": 1}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        check_version(self, state["_pickled_version"], 1)
        self.__dict__.update(state, _corpus=Corpus.from_state(state["_corpus"]), _groups=Groups(*state["_groups"]))
        self._centers = self._corpus.metric.restore(state["_centers"], native.Run(0, None))

    def _file(self, codes: Indices, run: native.Run) -> None:
        """Give the rows without a label their nearest centre's, and list each cluster from its centre outwards."""
        metric, items = self._corpus.metric, self._corpus.items
        plan = metric.plan(items)
        nearest, depths = native.nearest_items(
            metric.space(items, plan, run), metric.space(self._centers, plan, run), run
        )
        self.labels_: Indices = np.where(codes < 0, nearest, codes)
        order = np.lexsort((depths, self.labels_)).astype(np.int32)
        self._groups = Groups(order, np.r_[0, np.bincount(self.labels_, minlength=self._centers.shape[0]).cumsum()])
        self._lists_under(plan, run)

    def _lists_under(self, plan: Plan, run: native.Run) -> native.ClusterLists:
        if (lists := self._lists.get(plan)) is None:
            space, centers = (
                self._corpus.metric.space(each, plan, run) for each in (self._corpus.items, self._centers)
            )
            lists = self._lists[plan] = native.cluster_lists(space, centers, *self._groups.arrays, run)
        return lists


def _train(sample: Coordinates, k: int) -> Items:
    return as_rows(sample.kmeans(sample.as_centers(np.arange(k)), None, 20).centers, "centers", sample.run)


def _find_centers(corpus: Corpus, data: Coordinates | None, codes: Indices, run: native.Run) -> Items:
    clusters = Groups.of(codes)
    if not clusters:
        raise ValueError("labels has only noise, and no cluster. Leave it out for the index to make its own.")
    if data is None:
        some = clusters.spread(64)
        central = some.least(native.within_groups(corpus.space(run), *some.arrays, *some.arrays, run)[:, 0])
        return corpus.items.take(central.rows.astype(np.int64))
    firsts = data.as_centers(clusters.first(1).rows)
    means = Sample(data, None).moments(Order.MEANS, codes.astype(np.int32), firsts).centers.astype(data.dtype)
    directed = means.any(axis=1, keepdims=True) | (not data.spherical)
    return as_rows(np.where(directed, means, firsts), "centers", run)
