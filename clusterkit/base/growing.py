"""An index that takes in new items."""

from typing import NamedTuple, Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.metrics.metric import Items, Plan
from clusterkit.kernels.types import Doubles, Indices


class GrowingIndex(NamedTuple):
    """Items in segments, each under half the size of the one before (Bentley and Saxe, 1980). An item is indexed
    O(log n) times in all, and a query searches as many segments. Adding gives a new object and leaves this one valid.
    """

    segments: tuple[Corpus, ...]
    plan: Plan

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        return cls((corpus,), corpus.metric.plan(corpus.items))

    def plan_with(self, items: Items) -> Plan:
        """The plan under which these meet every segment."""
        first = self.segments[0]
        plan = first.metric.plan(first.items, items)
        return plan._replace(working=np.promote_types(plan.working, self.plan.working))

    def added(self, items: Items) -> GrowingIndex:
        plan = self.plan_with(items)
        kept, merged, size = list(self.segments), [items], items.shape[0]
        while kept and (plan != self.plan or len(kept[-1]) <= 2 * size):
            size += len(kept[-1])
            merged.insert(0, kept.pop().items)
        return GrowingIndex((*kept, self.segments[0].holding(merged[0].joined(*merged[1:]))), plan)

    def whole(self) -> Corpus:
        first, *others = self.segments
        return first.holding(first.items.joined(*(other.items for other in others))) if others else first

    def indexes(self, run: native.Run, plan: Plan | None = None) -> list[native.Index]:
        return [segment.index(run, plan or self.plan) for segment in self.segments]

    def meet(self, queries: Items, run: native.Run) -> tuple[list[tuple[slice, native.Index]], native.Space]:
        """Each segment's items and index, and the queries as a space that can search them."""
        plan, first, found = self.plan_with(queries), 0, []
        for segment, index in zip(self.segments, self.indexes(run, plan), strict=True):
            found.append((slice(first, first := first + len(segment)), index))
        return found, self.segments[0].metric.space(queries, plan, run)

    def nearest(self, queries: Items, radius: float, run: native.Run) -> tuple[Doubles, Indices]:
        """Each query's distance to its nearest item, and that item; infinity and -1 if none is within `radius`."""
        least, nearest = np.full(queries.shape[0], np.inf), np.full(queries.shape[0], -1)
        segments, space = self.meet(queries, run)
        for part, index in segments:
            distances, found = (column[:, 0] for column in native.knn(index, space, 1, radius, run))
            closer = distances < least
            least[closer], nearest[closer] = distances[closer], found[closer] + part.start
        return least, nearest
