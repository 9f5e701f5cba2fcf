"""What STING knows of the cells of one level."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, ndtr

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.types import Doubles, Ids

_CHI_SQUARE = 9.21  # The 0.99 quantile, with 2 degrees of freedom.


class CellStatistics(NamedTuple):
    """Occupied cells in lexicographic order. The properties have a row for each, and a column for each attribute."""

    cells: Ids
    counts: Doubles
    summaries: Doubles  # The mean, the sums of the 2nd to 4th powers of the deviations, the least and the greatest.

    @property
    def means(self) -> Doubles:
        return self.summaries[..., 0]

    @property
    def deviations(self) -> Doubles:
        return np.sqrt(self.summaries[..., 1] / self.counts[:, None])

    @property
    def minima(self) -> Doubles:
        return self.summaries[..., 4]

    @property
    def maxima(self) -> Doubles:
        return self.summaries[..., 5]

    @property
    def distributions(self) -> NDArray[np.str_]:
        """ "normal" or "uniform", whichever fits the skewness and the kurtosis better, or "none" if neither does."""
        n, (_, squares, cubes, fourths, _, _) = self.counts[:, None], np.moveaxis(self.summaries, -1, 0)
        with np.errstate(all="ignore"):
            skew, kurtosis = cubes / squares / np.sqrt(squares / n), fourths / squares / squares * n
            normal = n * (skew**2 / 6 + (kurtosis - 3) ** 2 / 24)
            uniform = n * (skew**2 / (72 / 35) + (kurtosis - 1.8) ** 2 / (1152 / 875))
        fits = (n >= 8) & (np.minimum(normal, uniform) <= _CHI_SQUARE)
        return np.where(fits, np.where(uniform < normal, "uniform", "normal"), "none")

    def shares(self, attribute: int, low: float, high: float) -> Doubles:
        """The estimated share of each cell's values from low to high. Untagged cells get a beta distribution."""
        own = self._replace(summaries=self.summaries[:, [attribute]])
        least, greatest, tags = own.minima[:, 0], own.maxima[:, 0], own.distributions[:, 0]
        with np.errstate(all="ignore"):
            width = greatest - least
            # An untagged attribute may have most of its weight on single values, which a bound must not just miss.
            margins = np.outer([-1, 1, 0, 0], np.where(tags == "none", width / 100, 0))
            ends = (np.clip(np.array([[low], [high], [-np.inf], [np.inf]]) + margins, least, greatest) - least) / width
            mean, deviation = (own.means[:, 0] - least) / width, own.deviations[:, 0] / width
            size = np.maximum(mean * (1 - mean) / deviation**2 - 1, 1e-6)
            curves = np.select(
                [tags == "normal", tags == "uniform"],
                [ndtr((ends - mean) / deviation), ends],
                betainc(mean * size, (1 - mean) * size, ends),
            )
            shares = (curves[1] - curves[0]) / (curves[3] - curves[2])
        return np.where(width > 0, shares, (low <= least) & (least <= high))

    def pooled(self, cells: Ids, run: native.Run) -> tuple[Self, Ids]:
        """The statistics after each cell has moved to the given one, which several may share; and where each went."""
        order = np.lexsort(cells.T[::-1])
        starts = np.r_[True, (np.diff(cells[order], axis=0) != 0).any(axis=1)][: len(cells)]
        groups, count = np.empty(len(cells), np.int32), int(starts.sum())
        groups[order] = starts.cumsum() - 1
        summaries = native.pool_summaries(self.summaries, self.counts, groups, count, run)
        return type(self)(
            cells[order[starts]], np.bincount(groups, self.counts, count).astype(np.float64), summaries
        ), groups
