"""Items with the metric that was fitted to them, ready to be searched."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import check_has_rows, check_same_columns, column_names
from clusterkit.kernels.metrics.metric import Items, Plan
from clusterkit.kernels.metrics.names import make_metric
from clusterkit.kernels.types import Data, Floats, Indices, MetricLike


class Search(NamedTuple):
    """The arguments of a native search. Without `queries`, the indexed items are their own."""

    tree: native.Index
    queries: native.Space | None
    size: int  # Of the queries.
    plan: Plan


class Corpus:
    """It borrows the user's data until `own` is called, and builds an index the first time that one is needed."""

    items: Items
    columns: list[Any] | None

    def __init__(self, metric: MetricLike, params: Mapping[str, Any]) -> None:
        self.choice = metric
        self.params: dict[str, Any] = {
            name: copy.copy(value) if isinstance(value, np.ndarray | list | dict) else value
            for name, value in params.items()
        }
        self.metric = make_metric(metric, self.params)
        self._indexes: dict[Plan, native.Index] = {}

    @classmethod
    def read(cls, X: Data, metric: MetricLike, params: Mapping[str, Any], run: native.Run) -> Self:
        corpus = cls(metric, params)
        corpus.items, corpus.columns = corpus.metric.read(X, "X", run), column_names(X)
        check_has_rows(corpus.items.shape, "X")
        corpus.metric.fit(corpus.items, run=run)
        return corpus

    def __len__(self) -> int:
        return self.items.shape[0]

    def is_under(self, metric: MetricLike, params: Mapping[str, Any]) -> bool:
        return (
            metric == self.choice
            and params.keys() == self.params.keys()
            and all(
                value is self.params[name] or np.array_equal(value, self.params[name]) for name, value in params.items()
            )
        )

    def holding(self, items: Items) -> Self:
        """Other items under the same fitted metric."""
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__ | {"items": items, "_indexes": {}}
        return other

    def own(self) -> Self:
        """A copy of what later queries need, which changes to the user's data cannot reach."""
        return self.holding(self.items.joined())

    def read_queries(self, X: Data, name: str, run: native.Run) -> Items:
        if not self.metric.matches_columns:
            check_same_columns(self.columns, column_names(X), f"The indexed rows and {name}")
        return self.metric.read_queries(X, name, self.items, run)

    def space(self, run: native.Run) -> native.Space:
        return self.metric.space(self.items, self.metric.plan(self.items), run)

    def index(self, run: native.Run, plan: Plan | None = None) -> native.Index:
        plan = plan or self.metric.plan(self.items)
        if (index := self._indexes.get(plan)) is None:
            index = self._indexes[plan] = native.make_index(self.metric.space(self.items, plan, run), run)
        return index

    def search(self, queries: Items | None, run: native.Run) -> Search:
        if queries is None:
            plan = self.metric.plan(self.items)
            return Search(self.index(run, plan), None, len(self), plan)
        plan = self.metric.plan(self.items, queries)
        return Search(self.index(run, plan), self.metric.space(queries, plan, run), queries.shape[0], plan)

    def nearest_chosen(self, chosen: NDArray[np.bool_], run: native.Run) -> tuple[Floats, Indices]:
        """Each item's distance to the nearest chosen item, and that item; infinity and -1 if none is in reach."""
        tags = np.where(chosen, np.arange(len(self)), -1)
        return native.make_cores(self.index(run), tags, run).place(self.space(run), np.inf, True, run)

    def to_state(self) -> dict[str, Any]:
        """Plain data for a pickle."""
        learned = {name: getattr(self.metric, name) for name in self.metric.learned}
        return {
            "metric": self.choice,
            "params": self.params,
            "learned": learned,
            "items": self.metric.dump(self.items),
            "columns": self.columns,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        corpus = cls(state["metric"], state["params"])
        vars(corpus.metric).update(state["learned"])
        corpus.items, corpus.columns = corpus.metric.restore(state["items"], native.Run(0, None)), state["columns"]
        return corpus
