"""DBSCAN kept up to date under insertions and removals (Ester, Kriegel, Sander, Wimmer and Xu, 1998)."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.base.growing import GrowingIndex
from clusterkit.kernels.corpus import Corpus, Search
from clusterkit.kernels.metrics.metric import Items, Plan
from clusterkit.kernels.neighbors import list_within
from clusterkit.kernels.parameters import ParameterError, check_integer, check_real, is_word
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Indices, MetricLike

_BATCH_SHARE = 1 / 32  # An edit of more of the rows than this is quicker as a new batch run.


class _Labels(NamedTuple):
    of_cores: Indices  # By item, removed ones included; -1 for all but cores.
    of_rows: Indices
    core_rows: Indices


class _Live:
    """The items, which of them are removed, and what is worked out from that when it is needed.

    Items keep their numbers when others are removed; *rows* count only those present.
    """

    def __init__(self, corpus: Corpus, eps: float, min_samples: int) -> None:
        self.eps, self.min_samples = eps, min_samples
        self._restart(corpus)

    def _restart(self, corpus: Corpus) -> None:
        self.index, self.size = GrowingIndex.of(corpus), len(corpus)
        self._removed: set[int] = set()
        self._engine: native.IncrementalDbscan | None = None
        self._labels: _Labels | None = None
        self._cores: dict[Plan, list[native.Cores]] = {}

    def present(self, leaving: Indices | None = None) -> Corpus:
        whole = self.index.whole()
        if not self._removed and leaving is None:
            return whole
        gone = np.fromiter(self._removed, np.int64)
        return whole.holding(
            whole.items.take(np.delete(np.arange(len(whole)), gone if leaving is None else np.r_[gone, leaving]))
        )

    def engine(self, run: native.Run) -> native.IncrementalDbscan:
        """Building it may renumber the items."""
        if self._engine is None:
            self._restart(self.present())
            self._engine = native.incremental_dbscan(self.index.indexes(run)[0], self.eps, self.min_samples, run)
        return self._engine

    def _lend_engine(self, run: native.Run) -> native.IncrementalDbscan:
        """An edit that fails does not give it back, and so leaves the items as they were."""
        engine = self.engine(run)
        self._engine, self._labels, self._cores = None, None, {}
        return engine

    def insert(self, items: Items, run: native.Run) -> None:
        count = items.shape[0]
        if count <= self.size * _BATCH_SHARE and self.index.plan_with(items) == self.index.plan:
            engine = self._lend_engine(run)
            grown = self.index.added(items)
            if engine.insert(grown.indexes(run), run):
                self.index, self.size, self._engine = grown, self.size + count, engine
                return
        corpus = self.present()
        self._replace(corpus.holding(corpus.items.joined(items)), run)

    def remove(self, items: Indices, run: native.Run) -> None:
        if len(items) <= self.size * _BATCH_SHARE and len(self._removed) <= self.size:
            engine = self._lend_engine(run)
            if engine.remove(self.index.indexes(run), items.astype(np.int32), run):
                self._removed.update(items.tolist())
                self.size, self._engine = self.size - len(items), engine
                return
        self._replace(self.present(leaving=items), run)

    def _replace(self, corpus: Corpus, run: native.Run) -> None:
        fresh = _Live(corpus, self.eps, self.min_samples)
        if fresh.size:
            fresh.engine(run)
        self.__dict__ = fresh.__dict__

    def find_items(self, queries: Items, run: native.Run) -> Indices:
        """For each query, the first present item at distance 0 that no earlier query took."""
        self.engine(run)
        firsts = self.index.nearest(queries, 0, run)[1]  # Equal queries have the same, and share one list.
        _, leaders, kinds = np.unique(firsts, return_index=True, return_inverse=True)
        segments, space = self.index.meet(queries.take(leaders), run)
        plan = self.index.plan_with(queries)
        lists = [(part.start, *list_within(Search(index, space, len(space), plan), 0, run)) for part, index in segments]

        def matches(kind: int) -> Iterator[int]:
            equal = (first + int(i) for first, _, ids, starts in lists for i in ids[starts[kind] : starts[kind + 1]])
            return (item for item in equal if item not in self._removed)

        queues = [matches(kind) for kind in range(len(leaders))]
        found = np.array([next(queues[kind], -1) for kind in kinds])
        if found.min() < 0:
            raise ValueError(f"Row {found.argmin()} of those to remove is not among the rows present.")
        return np.unique(found)

    def labels(self, run: native.Run) -> _Labels:
        if not self.size:
            return _Labels(*np.empty((3, 0), np.int64))
        if self._labels is None:
            of_cores = self.engine(run).label_cores()
            present = np.delete(np.arange(len(of_cores)), np.fromiter(self._removed, np.int64))
            of_rows = of_cores[present]
            core_rows, others = np.flatnonzero(of_rows >= 0), np.flatnonzero(of_rows < 0)
            if len(others):
                of_rows[others] = self.place(self.index.whole().items.take(present[others]), of_cores, run)
            self._labels = _Labels(of_cores, of_rows, core_rows)
        return self._labels

    def place(self, queries: Items, of_cores: Indices, run: native.Run) -> Indices:
        """The lowest cluster that has a core within eps of each query, or -1."""
        lowest = np.full(queries.shape[0], -1)
        if self.size:
            segments, space = self.index.meet(queries, run)
            if (plan := self.index.plan_with(queries)) not in self._cores:
                self._cores[plan] = [native.make_cores(index, of_cores[part], run) for part, index in segments]
            for cores in self._cores[plan]:  # Unsigned, -1 is the highest.
                found = cores.place(space, self.eps, False, run)[1]
                lowest = np.minimum(lowest.view(np.uint64), found.view(np.uint64)).view(np.int64)
        return lowest


class IncrementalDBSCAN(DistanceClusterer):
    """DBSCAN on rows that come and go. After any edits, the labels are those of `DBSCAN` on the rows present.

    An edit costs a few radius queries, unless a removal comes close to splitting a cluster. `labels_` is worked out
    when it is next read, in O(n). An edit that fails changes nothing.

    Parameters
    ----------
    eps, min_samples, metric, metric_params, n_jobs, verbose
        As for `DBSCAN`, but the metric cannot be "precomputed". One that learns from the data learns from the first
        batch.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        For the rows present, in order of arrival.
    core_sample_indices_ : ndarray of shape (n_cores,)
    """

    _live: _Live

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Start again from these rows."""
        with self._fitting() as run:
            eps, min_samples = (
                check_real(self.eps, "eps", positive=True, finite=False),
                check_integer(self.min_samples, "min_samples"),
            )
            if is_word(self.metric, "precomputed"):
                raise ParameterError("IncrementalDBSCAN measures new rows itself, so metric cannot be 'precomputed'.")
            corpus = self._read_training(X, run).own()
            self._live = _Live(corpus, eps, min_samples)
            self._live.engine(run)
            self._corpus = corpus.holding(corpus.items.take(np.arange(0)))
        return self

    def partial_fit(self, X: Data, y: None = None) -> Self:
        """Insert rows after those present."""
        if not hasattr(self, "_live"):
            return self.fit(X)
        with running(self.n_jobs, self.verbose) as run:
            self._check_same_settings()
            self._live.insert(self._read_new(X, run), run)
        return self

    def remove(self, rows: Data) -> Self:
        """Delete rows; those after them move up.

        Parameters
        ----------
        rows : int, slice, 1-D array-like of int or bool, or data as for `partial_fit`
            Places in `labels_`, a mask over it, or the rows themselves. Each of those removes the first row that is at
            distance 0 from it.
        """
        self._check_fitted("_live")
        with running(self.n_jobs, self.verbose) as run:
            self._check_same_settings()
            live = self._live
            if (places := _as_places(rows, live.size)) is None:
                queries = self._read_new(rows, run)
                if not live.size:
                    raise ValueError("There are no rows left to remove.")
                live.remove(live.find_items(queries, run), run)
            elif len(places):
                live.remove(live.engine(run).find_present(places).astype(np.int64), run)
        return self

    def predict(self, X: Data) -> Indices:
        """The label that each row would have as a border row; -1 if no core is within `eps`."""
        with running(self.n_jobs) as run:
            queries = self._read_new(X, run)
            return self._live.place(queries, self._live.labels(run).of_cores, run)

    @property
    def labels_(self) -> Indices:  # type: ignore[override]
        self._check_fitted("_live")
        with running(self.n_jobs) as run:
            return self._live.labels(run).of_rows

    @property
    def core_sample_indices_(self) -> Indices:
        self._check_fitted("_live")
        with running(self.n_jobs) as run:
            return self._live.labels(run).core_rows

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_live")

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if live := state.get("_live"):
            state["_live"] = (live.present().to_state(), live.eps, live.min_samples)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_live" in self.__dict__:
            corpus, eps, min_samples = self.__dict__["_live"]
            self._live = _Live(Corpus.from_state(corpus), eps, min_samples)

    def _check_same_settings(self) -> None:
        if (self.eps, self.min_samples) != (self._live.eps, self._live.min_samples):
            raise ValueError("eps or min_samples has changed since the first rows came: call fit to start again.")
        self._check_same_metric()


def _as_places(rows: Data, n: int) -> Indices | None:
    """Distinct places from 0, or None if `rows` is data."""
    if isinstance(rows, slice):
        return np.arange(n)[rows]
    if isinstance(rows, set) or getattr(rows, "shape", (1,))[:1] == (0,):
        rows = list(rows) if isinstance(rows, set) else []
    if isinstance(rows, list | tuple) and rows and not isinstance(rows[0], int | np.integer | np.bool_):
        return None
    if len(getattr(rows, "shape", ())) > 1 or ((given := np.atleast_1d(rows)).size and given.dtype.kind not in "biu"):
        return None
    if given.dtype == bool:
        if len(given) != n:
            raise ValueError(f"A mask of rows to remove needs {n} values; got {len(given)}.")
        return np.flatnonzero(given)
    if given.size and not -n <= given.min() <= given.max() < n:
        raise ValueError(f"Cannot remove row {given[(given < -n) | (given >= n)][0]}: there are {n} rows.")
    places = given.astype(np.int64) % max(n, 1)
    return np.unique(places) if len(places) > 1 else places
