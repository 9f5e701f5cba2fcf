"""BIRCH on Dask."""

from functools import partial
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import counted
from clusterkit.distributed.coordinates import SplitCoordinates
from clusterkit.distributed.model import Distributed
from clusterkit.distributed.partitions import Block
from clusterkit.distributed.parts import Reader
from clusterkit.hierarchical import birch
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.types import Data, Doubles, Indices


class Birch(Distributed, birch.Birch):
    """`clusterkit.Birch` for Dask arrays and frames, with the same parameters.

    One tree goes from each partition to the next, so the rows enter it in the same order as on one machine, and more
    workers add room but not speed. `labels_`, `leaves_` and `cut` are lazy arrays, whose partitions run in parallel.
    """

    _lazy_attributes = ("labels_", "leaves_")

    def predict(self, X: Data) -> Any:
        """The cluster of each row's nearest subcluster; lazy if X is."""
        return self._apply("predict", X)

    def transform(self, X: Data) -> Any:
        """The distance from each row to each subcluster; lazy if X is."""
        return self._apply("transform", X)

    def _read_batch(self, X: Data, afresh: bool, run: native.Run) -> tuple[Any, SplitCoordinates]:
        partitions = self._partitions(X, None, remember=afresh)
        return partitions, SplitCoordinates(partitions, False, run)

    def _insert(self, data: Any, records: Doubles, threshold: float, most: int) -> tuple[Doubles, float]:
        partitions = data.parts.partitions
        trees = partitions.fold(partial(_grow, data.parts.reader, self.branching_factor, most), (records, threshold))
        for _ in counted("inserting", len(partitions.filled), data.run):
            tree = next(trees)
        return tree.result()

    def _nearest_leaves(self, rows: Any, centers: Rows, run: native.Run) -> Any:
        return SplitCoordinates(rows, False, run, centers).labels(centers.values).astype(np.int64)

    def _clusters_of(self, leaves: Any, clusters: Indices) -> Any:
        return leaves.map_blocks(partial(np.take, clusters.copy()), meta=clusters[:0])


def _grow(
    reader: Reader, branching: int, most: int, tree: tuple[Doubles, float], block: Block, run: native.Run
) -> tuple[Doubles, float]:
    records, threshold = tree
    return native.grow_feature_tree(
        reader.coordinates(block.rows, run).points, records, branching, threshold, most, run
    )
