"""Exact DBSCAN on Dask, for few columns."""

import copy
from collections.abc import Callable
from functools import partial
from operator import getitem, itemgetter
from typing import Any, Self

import dask.array as da
import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.density import dbscan
from clusterkit.distributed.cluster import Graph, Key, current_client, hold
from clusterkit.distributed.coordinates import lazy_rows
from clusterkit.distributed.model import Distributed, read_and_call
from clusterkit.distributed.partitions import Block, Partitions
from clusterkit.distributed.regions import MOST_COLUMNS, Regions, axes, check_metric, reach
from clusterkit.distributed.source import add_tasks, is_lazy
from clusterkit.distributed.stitching import Stitcher, anchor, assemble, join, seam
from clusterkit.kernels.metrics.names import make_metric
from clusterkit.kernels.types import Data


class DBSCAN(Distributed, dbscan.DBSCAN):
    """`clusterkit.DBSCAN` for Dask arrays and frames of up to 8 columns, with the same parameters and the same labels.

    Space is cut into regions, and each is clustered with a halo of the rows around it. So `metric` must be of the
    Minkowski family, "sqeuclidean", "geo" or "haversine", and `eps` should be small beside the extent of the rows.

    `labels_`, `core_sample_indices_` and `components_` are lazy arrays. The labels and the cores stay on the workers
    while the model lives. A pickle holds neither, so it cannot `predict`.
    """

    _lazy_attributes = ("labels_", "core_sample_indices_", "_cores", "_held_anchors", "_stitcher")

    def fit(self, X: Data, y: None = None, sample_weight: Any = None) -> Self:
        """A weight of w acts as w copies of the row. One of weight 0 is never a core, but gets a label."""
        with self._fitting() as run:
            min_samples, name = self._check_parameters(), check_metric(self.metric)
            metric = make_metric(name, options := copy.deepcopy(self._metric_options(self.p)))
            source = self._source(X, remember=True)
            if source.width > MOST_COLUMNS:
                raise ValueError(
                    f"X has {source.width} columns, but the limit is {MOST_COLUMNS}: with more, the halos would hold "
                    "most of the rows. Use fewer columns, or clusterkit.DBSCAN."
                )
            metric.read(source.header, "X", run)
            partitions = Partitions(source, sample_weight, self.n_jobs, keep=True)
            outline = partitions.outline
            if name in ("geo", "haversine"):
                partitions.map(partial(_check_places, name))
            halo = 2 * reach(name, options, self._eps, source.width, metric.plan(outline).working)
            regions = _choose_regions(partitions, name, halo)
            self._stitcher = Stitcher(
                name, options, outline, regions, halo, self._eps, min_samples, self._nearest, self.n_jobs
            )
            self._stitch(partitions)
        return self

    def predict(self, X: Data) -> Any:
        """The label that each row would have as a border row; -1 if no core is within `eps`. Lazy if X is."""
        self._check_fitted("labels_")
        source, stitcher = self._source(X, remember=False), self._stitcher
        graph = source.graph | {future.key: future for future in self._held_anchors}
        split = partial(read_and_call, stitcher.split_queries, source.dtype, self.n_jobs)
        each = [(offset, place) for place, offset in enumerate(source.offsets)]
        splits, anchors = add_tasks(graph, "split", split, source.keys, each=each), [f.key for f in self._held_anchors]
        replies = _exchange(graph, "answer", stitcher.answer, splits, len(anchors), anchors)
        marks = _exchange(graph, "assemble", assemble, replies, len(splits))
        labels = source.lazy(graph, add_tasks(graph, "labels", itemgetter(0), marks), np.empty(0, np.int64))
        return labels if is_lazy(X) else labels.compute(scheduler=current_client())

    @property
    def components_(self) -> Data:
        self._check_fitted("labels_")
        return self._cores

    def _stitch(self, partitions: Partitions) -> None:
        stitcher, (graph, blocks) = self._stitcher, partitions.blocks()
        count, source = stitcher.regions.size, partitions.source
        regions = _exchange(
            graph, "cluster", stitcher.cluster, add_tasks(graph, "split", stitcher.split, blocks), count
        )
        joined = add_tasks(graph, "join", join, *([key] for key in add_tasks(graph, "seam", seam, regions)))
        anchors = add_tasks(graph, "anchor", anchor, regions, _items(graph, joined[0], count))
        replies = add_tasks(graph, "settle", stitcher.settle, regions, anchors)
        marks = _exchange(graph, "assemble", assemble, replies, len(blocks))
        held = hold(partitions.client, graph, anchors + marks)
        self._held_anchors, graph = held[:count], {future.key: future for future in held[count:]}
        self.labels_, is_core = (
            source.lazy(graph, add_tasks(graph, "marks", itemgetter(field), marks), np.empty(0, dtype))
            for field, dtype in enumerate((np.int64, bool))
        )
        self.core_sample_indices_, self._cores = da.flatnonzero(is_core), lazy_rows(partitions)[is_core]


def _choose_regions(partitions: Partitions, metric: str, halo: Any) -> Regions:
    """Enough to share out evenly and to keep each small, but few: every partition sends a piece to each."""
    threads = sum(partitions.client.nthreads().values())
    count = max(min(len(partitions.filled), 4 * threads), -(-partitions.size // 2**21))
    return Regions.fit(axes(metric, partitions.spaced(512 * count)), count, halo)


def _check_places(metric: str, block: Block, run: native.Run) -> None:
    make_metric(metric, {}).read(block.rows.values, "X", run)


def _items(graph: Graph, key: Key, count: int) -> list[Key]:
    """A task for each item of a list, so that each travels alone."""
    return add_tasks(graph, "piece", getitem, [key] * count, each=[(place,) for place in range(count)])


def _exchange(
    graph: Graph, what: str, task: Callable[..., Any], senders: list[Key], count: int, *first: list[Key]
) -> list[Key]:
    """`count` tasks, each of which takes its own item from the list of every sender."""
    return add_tasks(graph, what, task, *first, *(_items(graph, sender, count) for sender in senders))
