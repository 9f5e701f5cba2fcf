"""Prediction from some of the fitted rows."""

from typing import Any

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.metrics.metric import Plan
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats, Indices


class AnchoredClusterer(DistanceClusterer):
    """New rows attach only to *anchors*: the fitted rows to which `_anchor_tags` gives a tag of at least 0."""

    _anchors: dict[Plan, native.Cores]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_anchors": {}}

    def _anchor_tags(self) -> Indices:
        raise NotImplementedError

    def _keep(self, corpus: Corpus) -> None:
        self._corpus, self._anchors = corpus.own(), {}

    def _attach(self, X: Data, radius: float, nearest: bool) -> tuple[Floats, Indices]:
        """Each row's distance to the `nearest` anchor within `radius`, and its tag; or else the lowest such tag."""
        with running(self.n_jobs) as run:
            queries = self._read_new(X, run)
            search = self._corpus.search(queries, run)
            if (anchors := self._anchors.get(search.plan)) is None:
                anchors = self._anchors[search.plan] = native.make_cores(search.tree, self._anchor_tags(), run)
            return anchors.place(search.queries, radius, nearest, run)
