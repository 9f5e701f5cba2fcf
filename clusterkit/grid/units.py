"""From CLIQUE's dense units to clusters, and to short descriptions of them."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.subsets import places_without
from clusterkit.kernels.types import Doubles, Ids

_LEAST_LIFT = 1.5


class Units(NamedTuple):
    """Each has a line of rising items, axis * bins + bin, padded with -1."""

    items: Ids
    counts: Doubles
    bins: int

    def connect(self, run: native.Run) -> Ids:
        """The components of the units that lie in one subspace and share a face."""
        axes, places = np.divmod(self.items, self.bins)
        cells = np.c_[2 * axes, places].astype(np.int32)  # Doubled, no two subspaces are neighbours.
        order, clusters = np.lexsort(cells.T[::-1]), np.empty(len(cells), np.int32)
        clusters[order] = native.connect_cells(cells[order], False, run)
        return clusters

    def maximal(self, clusters: Ids, total: float) -> Ids:
        """The same clusters, with -1 for those that `CLIQUE(keep="maximal")` leaves out."""
        if not len(clusters):
            return clusters
        below, real = places_without(self.items), self.items >= 0
        even = np.where(real, np.r_[self.counts, total][below], 0) / self.bins
        expected = np.max([np.bincount(clusters, column) for column in even.T], axis=0)
        distinct = (np.bincount(clusters, self.counts) >= _LEAST_LIFT * expected)[clusters]
        shadowed = np.zeros(len(clusters) + 1, bool)  # The last place takes the projections onto no axis.
        for size in range(real.shape[1], 1, -1):
            shadowed[below[(real.sum(axis=1) == size) & (distinct | shadowed[:-1])]] = True
        return np.where(distinct & (np.bincount(clusters, shadowed[:-1]) == 0)[clusters], clusters, -1)


def cover_with_boxes(cells: Ids) -> list[list[tuple[int, int]]]:
    """Boxes, as first and last bins, whose union is the cells: grown greedily, less those that the others cover."""
    inside, boxes = set(map(tuple, cells.tolist())), []
    covers: Counter[tuple[int, ...]] = Counter()
    for cell in sorted(inside):
        if covers[cell]:
            continue
        box = [range(place, place + 1) for place in cell]
        for axis, step in itertools.product(range(len(cell)), (-1, 1)):
            while inside.issuperset(itertools.product(*box[:axis], [box[axis][-(step > 0)] + step], *box[axis + 1 :])):
                box[axis] = range(box[axis].start - (step < 0), box[axis].stop + (step > 0))
        boxes.append((box, list(itertools.product(*box))))
        covers.update(boxes[-1][1])
    kept = []
    for box, own in sorted(boxes, key=lambda pair: len(pair[1])):
        if all(covers[cell] > 1 for cell in own):
            covers.subtract(own)
        else:
            kept.append([(side[0], side[-1]) for side in box])
    return kept[::-1]
