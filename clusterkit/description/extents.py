"""What distances alone say of each cluster, under any metric."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.groups import Groups
from clusterkit.kernels.types import Doubles, Ids, Indices

SMALL = 256  # Up to this size, all pairs cost no more than the estimates.
_OUTERMOST = 64
_BLOCK = 32


class Pairs(NamedTuple):
    """Figures from the distances between members. For large clusters they are estimates."""

    medoids: Ids
    diameters: Doubles
    longest: Doubles
    sums: Doubles  # By place: the summed distance to the fellows, or minus infinity where it is not known.


def too_large(sizes: Indices, budget: float) -> NDArray[np.bool_]:
    """The clusters that do not fit in a budget of pairs, when the smaller ones go first."""
    distinct, counts = np.unique(sizes, return_counts=True)
    return sizes > distinct[np.cumsum(counts * distinct.astype(float) ** 2) <= budget].max(initial=SMALL)


class Ruler:
    """It estimates for the `large` clusters, and takes distances below `floor` for 0."""

    def __init__(
        self, space: native.Space, groups: Groups, large: NDArray[np.bool_], floor: float, run: native.Run
    ) -> None:
        self.space, self.groups, self.large, self.floor, self.run = space, groups, large, floor, run

    def gaps(self, centers: Ids) -> Doubles:
        """Each member's distance to the item that is given for its cluster."""
        return self._within(self.groups.rows, self.groups.starts, centers, np.arange(len(centers) + 1))[:, 0]

    def pairs(self) -> Pairs:
        """Of large clusters, `add_outermost` must complete it."""
        groups, random = self.groups, np.random.default_rng(0)
        small = ~self.large[groups.owners]
        rows, starts = groups.rows[small], np.r_[0, np.cumsum(groups.sizes * ~self.large)]
        found = np.zeros((len(small), 3))
        found[small] = self._within(rows, starts, rows, starts, loud=True)
        medoids = groups.rows[groups.argmax(-found[:, 0])]
        squares = groups.sum(found[:, 1]) / (groups.sizes * (groups.sizes - 1)).clip(1)
        for j in np.flatnonzero(self.large):
            shuffled = random.permutation(groups.rows[groups.starts[j] : groups.starts[j + 1]])
            medoids[j], squares[j] = self._find_medoid(shuffled), self._mean_square(shuffled)
        return Pairs(medoids, np.sqrt(squares), groups.max(found[:, 2]), np.where(small, found[:, 0], -np.inf))

    def add_outermost(self, pairs: Pairs, gaps: Doubles) -> None:
        """Measure those members of large clusters that are farthest from the centre against all their fellows."""
        for j in np.flatnonzero(self.large):
            span = slice(*self.groups.starts[j : j + 2])
            rows, own = self.groups.rows[span], gaps[span]
            outer = np.flatnonzero(own >= np.partition(own, -_OUTERMOST)[-_OUTERMOST])
            outer = outer[np.argsort(-own[outer], kind="stable")[:_OUTERMOST]]
            found = self._between(rows[outer], rows)
            pairs.sums[span][outer], pairs.longest[j] = found[:, 0], found[:, 2].max()

    def scatter(self, pairs: Pairs, gaps: Doubles, count: int) -> Indices:
        """The places of CURE's selection: the farthest from the centre, and then from those before, until only repeats
        are left. A longer pair that turns up is noted."""
        chosen, nearest = [self.groups.argmax(gaps)], np.full(len(gaps), np.inf)
        last = chosen[0]
        while len(chosen) < count:
            distances = self.gaps(self.groups.rows[last])
            np.maximum(pairs.longest, self.groups.max(distances), out=pairs.longest)
            np.minimum(nearest, distances, out=nearest)[last] = 0
            last = self.groups.argmax(nearest)
            if not nearest[last].any():
                break
            chosen.append(last[nearest[last] > 0])
        return np.concatenate(chosen)

    def _find_medoid(self, shuffled: Ids) -> int:
        """Each round keeps the best quarter of the candidates, and tries them on four times as many members."""
        candidates, count = shuffled, 16
        while count < len(shuffled):
            sums = self._between(candidates, shuffled[:count])[:, 0]
            # A candidate among the targets would gain by its distance of 0 to itself.
            means = sums / (count - np.isin(candidates, shuffled[:count]))
            candidates, count = candidates[np.argsort(means, kind="stable")[: max(len(means) // 4, 16)]], 4 * count
        candidates = np.sort(candidates)
        return int(candidates[self._between(candidates, shuffled)[:, 0].argmin()])

    def _mean_square(self, shuffled: Ids) -> float:
        """From the pairs within short runs, so that every member counts alike."""
        starts = np.r_[: len(shuffled) : _BLOCK, len(shuffled)]
        sizes = np.diff(starts)
        return float(self._within(shuffled, starts, shuffled, starts)[:, 1].sum() / (sizes * (sizes - 1)).sum())

    def _between(self, rows: Ids, targets: Ids) -> Doubles:
        return self._within(rows, np.array([0, len(rows)]), targets, np.array([0, len(targets)]))

    def _within(self, rows: Ids, starts: Indices, targets: Ids, ends: Indices, loud: bool = False) -> Doubles:
        found = native.within_groups(self.space, rows, starts, targets, ends, self.run if loud else self.run.quiet())
        if not (finite := np.isfinite(found[:, 1])).all():
            raise ValueError(
                f"The distances within a cluster, and their squares, must be finite; those of row "
                f"{rows[finite.argmin()]} are not."
            )
        found[found[:, 2] < self.floor] = 0
        return found
