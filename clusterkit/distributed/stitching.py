"""The tasks of DBSCAN by regions.

A region's halo is 2 eps wide. So it knows which rows within eps of its own are cores without asking its neighbours,
and any row that it takes for a core is one. Clusters that share a core are then joined.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from clusterkit import _clusterkit_native as native
from clusterkit.distributed.cluster import running_task
from clusterkit.distributed.partitions import Block
from clusterkit.distributed.regions import Regions, axes
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.metrics.names import make_metric
from clusterkit.kernels.types import Doubles, Floats, Indices

type Flags = NDArray[np.bool_]
type Anchors = tuple[Floats, Indices]  # A region's cores, and their final labels.
type Seam = tuple[Indices, Indices, Indices]  # Each cluster's first core; the shared cores, and their clusters.


class Piece(NamedTuple):
    """The rows that one partition sends to one region."""

    values: Floats
    ids: Indices
    owned: Flags
    shared: Flags  # With another region.
    weights: Doubles | None


class Region(NamedTuple):
    rows: Piece
    ends: Indices  # Of each partition's rows.
    labels: Indices
    is_core: Flags


class Stitcher(NamedTuple):
    metric: str
    options: dict[str, Any]
    outline: Rows  # Of all the rows, so that every region works in the same precision.
    regions: Regions
    halo: Doubles
    eps: float
    min_samples: int
    nearest: bool
    n_jobs: int | None

    def split(self, block: Block) -> list[Piece]:
        if block.fault:
            raise block.fault
        values, weights = block.rows.values, block.weights
        routes = list(self.regions.route(axes(self.metric, values), self.halo))
        shared = np.bincount(np.concatenate([rows for rows, _ in routes]), minlength=len(values)) > 1
        return [
            Piece(values[rows], rows + block.offset, owned, shared[rows], None if weights is None else weights[rows])
            for rows, owned in routes
        ]

    def cluster(self, *pieces: Piece) -> Region:
        rows = Piece._make(None if field[0] is None else np.concatenate(field) for field in zip(*pieces, strict=True))
        ends = np.cumsum([len(piece.ids) for piece in pieces])
        with running_task(self.n_jobs) as run:
            index = native.make_index(self._space(rows.values, None, run), run)
            return Region(rows, ends, *native.dbscan(index, self.eps, self.min_samples, rows.weights, False, run))

    def settle(self, region: Region, anchors: Anchors) -> list[tuple[Indices, Indices, Flags]]:
        """For each partition: the rows of it that the region owns, their labels, and which are cores."""
        rows, labels = region.rows, region.labels.copy()
        labels[region.is_core] = anchors[1]
        borders = rows.owned & ~region.is_core & (labels >= 0)
        labels[borders] = self._place(anchors, rows.values[borders], None)
        owned = np.flatnonzero(rows.owned)
        each = np.split(owned, np.searchsorted(owned, region.ends[:-1]))
        return [(rows.ids[own], labels[own], region.is_core[own]) for own in each]

    def split_queries(self, queries: Rows) -> list[tuple[Indices, Rows]]:
        with running_task(self.n_jobs) as run:
            make_metric(self.metric, self.options).read(queries.values, "X", run)
        return [(rows, queries.take(rows)) for rows, _ in self.regions.route(axes(self.metric, queries.values), None)]

    def answer(self, anchors: Anchors, *pieces: tuple[Indices, Rows]) -> list[tuple[Indices, Indices]]:
        ids, (first, *others) = zip(*pieces, strict=True)
        queries = first.joined(*others)
        labels = np.split(
            self._place(anchors, queries.values, queries), np.cumsum([len(each) for each in ids[:-1]], dtype=int)
        )
        return list(zip(ids, labels, strict=True))

    def _place(self, anchors: Anchors, values: Floats, new: Rows | None) -> Indices:
        """The labels of border rows, which are fitted ones unless they are `new`."""
        cores, labels = anchors
        if not len(cores) or not len(values):
            return np.full(len(values), -1)
        with running_task(self.n_jobs) as run:
            space, queries = self._space(cores, new, run), self._space(values, new, run)
            return native.make_cores(native.make_index(space, run), labels, run).place(
                queries, self.eps, self.nearest, run
            )[1]

    def _space(self, values: Floats, new: Rows | None, run: native.Run) -> native.Space:
        metric, inputs = make_metric(self.metric, self.options), [self.outline] if new is None else [self.outline, new]
        rows = Rows("X", values, max(each.magnitude for each in inputs), math.inf)
        return metric.space(rows, metric.plan(*inputs), run)


def seam(region: Region) -> Seam:
    cores = region.is_core
    ids, labels, shared = region.rows.ids[cores], region.labels[cores], region.rows.shared[cores]
    # The clusters are numbered in order of their first cores.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(labels), prepend=-1))
    return ids[firsts], ids[shared], labels[shared]


def join(*seams: Seam) -> list[Indices]:
    """For each region, the final number of each of its clusters."""
    firsts, cores, labels = zip(*seams, strict=True)
    starts = np.cumsum([0, *map(len, firsts)])
    clusters = np.concatenate([each + start for each, start in zip(labels, starts, strict=False)])
    _, once, again = np.unique(np.concatenate(cores), return_index=True, return_inverse=True)
    links = coo_array((np.ones(len(clusters), bool), (clusters, clusters[once][again])), shape=(starts[-1],) * 2)
    count, groups = connected_components(links, directed=False)
    lowest = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(lowest, groups, np.concatenate(firsts))
    return np.split(lowest.argsort().argsort()[groups], starts[1:-1])


def anchor(region: Region, numbers: Indices) -> Anchors:
    return region.rows.values[region.is_core], numbers[region.labels[region.is_core]]


def assemble(*replies: tuple[NDArray[Any], ...]) -> list[NDArray[Any]]:
    """What the regions say of one partition's rows, whose ids come first, in the order of those rows."""
    ids, *fields = map(np.concatenate, zip(*replies, strict=True))
    order = np.argsort(ids, kind="stable")
    return [field[order] for field in fields]
