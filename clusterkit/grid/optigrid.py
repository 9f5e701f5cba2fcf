"""OptiGrid, after Hinneburg and Keim (1999)."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import as_sample_weight
from clusterkit.grid.cell_model import GridClusterer, usual_least
from clusterkit.grid.layout import Layout
from clusterkit.kernels.inputs import as_rows
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Floats, Ids, Indices

_BINS = 256


class OptiGrid(GridClusterer):
    """Cut the rows where their density along one column has a deep valley, and cut the parts again. For many columns.

    Densities are Gaussian estimates on 256 bins, with Silverman's bandwidth or, if that shows no valley, a half or a
    quarter of it. A valley must be too deep for chance. Clusters that overlap in every column stay joined.

    Parameters
    ----------
    n_cuts : int
        The most columns to cut at once.
    max_valley : float
        The greatest density at a cut, as a share of the lower of the highest peaks on its two sides.
    min_peak : float
        The least height of those peaks, as a share of the highest.
    min_cluster_size : float, optional
        A part of less weight is noise; by default 1% of all, or a fifth of the heaviest if that is less.
    n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    boxes_ : ndarray of shape (n_clusters, n_features, 2)
        A cluster has the rows with low <= x < high in every column. Most bounds are infinite.
    cuts_ : list of (int, float)
        The column and the value of each.
    """

    def __init__(
        self,
        n_cuts: int = 1,
        *,
        max_valley: float = 0.5,
        min_peak: float = 0.1,
        min_cluster_size: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_cuts = n_cuts
        self.max_valley = max_valley
        self.min_peak = min_peak
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense rows. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            check_integer(self.n_cuts, "n_cuts")
            check_real(self.max_valley, "max_valley", most=1)
            check_real(self.min_peak, "min_peak", most=1)
            values = as_rows(X, "X", run).values
            self._check_columns(X, values.shape, remember=True)
            given = as_sample_weight(sample_weight, len(values))
            firsts, groups = native.group_equal_rows(values, run)
            weights = np.bincount(groups, given).astype(np.float64)
            present = np.flatnonzero(weights)
            least = None if self.min_cluster_size is None else check_real(self.min_cluster_size, "min_cluster_size")
            nodes, boxes, masses = self._grow(values.take(firsts[present], axis=0), weights[present], least, run)
            large = masses >= (usual_least(masses) if least is None else least)
            numbers = np.where(large & (masses > 0), (large & (masses > 0)).cumsum() - 1, -1)
            self._nodes = [node if isinstance(node, tuple) else int(numbers[node]) for node in nodes]
            self.boxes_ = np.array(boxes)[numbers >= 0]
            self.cuts_ = [node for node in self._nodes if isinstance(node, tuple)]
            self.labels_ = self._descend(values)
        return self

    def predict(self, X: Data) -> Ids:
        """The cluster whose box holds each row, or -1."""
        with running(self.n_jobs) as run:
            return self._descend(self._read_new(X, run))

    def _grow(
        self, values: Floats, weights: Doubles, least: float | None, run: native.Run
    ) -> tuple[list[Any], list[Doubles], Doubles]:
        """The tree in preorder, of cuts whose lower sides follow and of leaves' numbers; the leaves' boxes and
        weights.
        """
        (n, d), smallest = values.shape, weights.sum() / 1000 if least is None else least
        nodes, boxes, masses, done = list[Any](), list[Doubles](), list[float](), 0
        stack: list[tuple[Indices, Doubles, list[tuple[int, float]]]] = [
            (np.arange(n), np.tile([-np.inf, np.inf], (d, 1)), [])
        ]
        while stack:
            rows, box, cuts = stack.pop()
            own = weights[rows]
            if len(rows) and not cuts and own.sum() >= smallest:
                # Repeats are no independent draws, so the weights are scaled to their effective number.
                shares = own / own.max()
                cuts = self._best_cuts(
                    values if len(rows) == n else values.take(rows, axis=0),
                    None if shares.min() == 1 else shares * (shares.sum() / (shares**2).sum()),
                    run.quiet(),
                )
            if not len(rows) or not cuts:
                nodes.append(len(boxes))
                boxes.append(box)
                masses.append(own.sum())
                if run.progress:
                    run.progress("cutting", done := done + len(rows), n)
                continue
            nodes.append(cuts[0])
            (column, value), lower, upper = cuts[0], box.copy(), box.copy()
            below, lower[column, 1], upper[column, 0] = values[rows, column] < np.float64(value), value, value
            stack += [(rows[~below], upper, cuts[1:]), (rows[below], lower, cuts[1:])]
        return nodes, boxes, np.array(masses)

    def _descend(self, values: Floats) -> Ids:
        labels, stack = np.empty(len(values), np.int32), [np.arange(len(values))]
        for node in self._nodes:
            rows = stack.pop()
            if isinstance(node, tuple):
                below = values[rows, node[0]] < np.float64(node[1])
                stack += [rows[~below], rows[below]]
            else:
                labels[rows] = node
        return labels

    def _best_cuts(self, values: Floats, weights: Doubles | None, run: native.Run) -> list[tuple[int, float]]:
        layout = Layout(values, values, weights, None, run)
        if not layout.varying.any():
            return []
        columns, edges = np.flatnonzero(layout.varying), layout.edges(_BINS)
        counts = native.count_marginals(values, edges, weights, run)[columns]
        widths, finest = _bandwidths(counts)
        for factor in 1, 1 / 2, 1 / 4:
            depths = self._valleys(counts, np.maximum(widths * factor, finest))
            scores = depths.min(axis=1)
            if len(
                best := [i for i in np.argsort(scores, kind="stable")[: self.n_cuts] if scores[i] <= self.max_valley]
            ):
                return [(int(columns[i]), float(edges[columns[i]][_middle_of_floor(depths[i])])) for i in best]
        return []

    def _valleys(self, counts: Doubles, widths: Doubles) -> Doubles:
        """The density at each bin over that of the lower peak around it; infinite where no cut may go."""
        frequencies = np.fft.rfftfreq(2 * _BINS)
        density = np.fft.irfft(
            np.fft.rfft(counts, 2 * _BINS) * np.exp(-2 * (np.pi * widths[:, None] * frequencies) ** 2)
        )[:, :_BINS]
        highest = density.max(axis=1, keepdims=True)
        density[density < 1e-6 * highest] = 0
        peaks = np.minimum(
            np.maximum.accumulate(density, axis=1), np.maximum.accumulate(density[:, ::-1], axis=1)[:, ::-1]
        )
        # The variance of an estimate is its value over 2 sqrt(pi) widths. The bar rises with the places to look in.
        errors = np.sqrt((peaks + density) / (2 * math.sqrt(math.pi) * widths[:, None]))
        bar = math.sqrt(2 * math.log(len(counts) * _BINS / widths.mean()))
        allowed = (peaks >= self.min_peak * highest) & (peaks - density > bar * errors)
        return np.divide(density, peaks, out=np.full(density.shape, np.inf), where=allowed)


def _bandwidths(counts: Doubles) -> tuple[Doubles, Doubles]:
    """In bins: Silverman's, and the least that does not cut between the neighbouring values of a lattice."""
    places, totals = np.arange(_BINS), counts.sum(axis=1)
    means = (counts * places).sum(axis=1) / totals
    deviations = np.sqrt((counts * (places - means[:, None]) ** 2).sum(axis=1) / totals)
    shares = counts.cumsum(axis=1) / totals[:, None]
    spreads = np.minimum(deviations, ((shares >= 0.25) & (shares < 0.75)).sum(axis=1) / 1.34)
    occupied = counts > 0
    gaps = places[1:] - np.maximum.accumulate(np.where(occupied, places, -_BINS), axis=1)[:, :-1]
    steps = np.where(occupied.sum(axis=1) > 3, np.where(occupied[:, 1:], gaps, _BINS).min(axis=1), 1)
    return 0.9 * spreads * totals**-0.2, np.maximum(0.7 * steps, 1.7)


def _middle_of_floor(depths: Doubles) -> int:
    """The edge in the middle of the first stretch of the least depth."""
    first = int(depths.argmin())
    return first + (int((depths[first:] != depths[first]).argmax()) + 1) // 2
