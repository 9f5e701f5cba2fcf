"""ISODATA, after Ball and Hall (1965) in the form of Tou and Gonzalez (1974)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit.base.alternation import counted
from clusterkit.base.centroid_model import CentroidModel
from clusterkit.base.components import Moments, Order, Sample
from clusterkit.base.estimator import Seed, as_random_state, check_weighted_squares
from clusterkit.base.seeded import Init
from clusterkit.kernels.neighbors import radius_neighbors
from clusterkit.kernels.parameters import check_choice, check_integer, check_real
from clusterkit.kernels.types import Data, Doubles, Floats, Ids


class ISODATA(CentroidModel):
    """k-means that drops small clusters, splits wide ones and merges close ones, so that their number can change.

    Parameters
    ----------
    n_clusters : int
        The number to start from, which the classic rules steer towards.
    rule : {"classic", "threshold"}
        "classic" takes one k-means step a round. It splits in odd rounds while there are under 2 `n_clusters`, and then
        only clusters that are wider than the average and have over 2 (`min_cluster_size` + 1) rows. With at most half
        of `n_clusters` it splits in any round, by `split_std` alone. It merges when nothing splits. "threshold" runs
        k-means to the end, merges, and splits, by the two thresholds alone; in many columns, set them, or it splits to
        dust.
    split_std, merge_dist : float, optional
        Split a cluster whose deviation in some column is greater; merge centres that are closer. Both are by default
        half the greatest deviation of a column of X.
    min_cluster_size : float
        Drop a cluster of fewer rows.
    max_merges : int
        In one round.
    max_iter : int
        It stops sooner when a partition comes round again.
    init, random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    n_clusters_ : int
    labels_, inertia_, n_iter_
        As in `KMeans`.
    """

    _state_version, _renamed = 2, {"min_size": "min_cluster_size"}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        rule: str = "classic",
        split_std: float | None = None,
        merge_dist: float | None = None,
        min_cluster_size: float = 1,
        max_merges: int = 2,
        max_iter: int = 100,
        init: Init = "k-means++",
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.rule = rule
        self.split_std = split_std
        self.merge_dist = merge_dist
        self.min_cluster_size = min_cluster_size
        self.max_merges = max_merges
        self.max_iter = max_iter
        self.init = init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows. A weight of w acts as w copies of the row."""
        with self._fitting() as run:
            classic = check_choice(self.rule, "rule", ("classic", "threshold")) == "classic"
            check_real(self.min_cluster_size, "min_cluster_size")
            check_integer(self.max_merges, "max_merges", 0)
            data, weights, given = self._read_rows(X, sample_weight, run)
            check_weighted_squares(weights, data.rows.magnitude, data.dimension)
            sample = Sample(data, weights)
            usual = float(sample.overall.variances.max()) ** 0.5 / 2
            widest = usual if self.split_std is None else check_real(self.split_std, "split_std", finite=False)
            closest = usual if self.merge_dist is None else check_real(self.merge_dist, "merge_dist", finite=False)
            centers, seen = self._draw_start(data, weights, given, as_random_state(self.random_state)), set()
            data.run = run.quiet()
            for step in counted("iterating", check_integer(self.max_iter, "max_iter"), run):
                if not classic:
                    centers = data.kmeans(centers, weights, tol=0).centers
                labels, clusters, _ = self._assign(sample, centers)
                centers, self.n_iter_ = clusters.centers, step + 1
                # Sizes and spreads identify a partition. Which rules apply to it depends on the round's parity.
                spreads = (clusters.variances / (usual**2 or 1)).astype(np.float32)
                if (
                    state := (clusters.masses.tobytes(), spreads.tobytes(), classic and step % 2)
                ) in seen or self.n_iter_ == self.max_iter:
                    break
                seen.add(state)
                wide = clusters.variances.max(axis=1) ** 0.5 > widest
                if classic and wide.any():
                    wide &= self._may_split(sample, labels, clusters, step)
                centers = self._reshape(clusters, wide, 0 if classic and wide.any() else closest)
            self.cluster_centers_ = self._assign(sample, centers.astype(data.dtype))[2]
            self.labels_, self.inertia_ = data.labels_and_error(self.cluster_centers_, weights)
            self.n_clusters_ = len(self.cluster_centers_)
        return self

    def _assign(self, sample: Sample, centers: Floats) -> tuple[Ids, Moments, Floats]:
        """The labels and the moments of the clusters that are large enough, and the centres that drew them."""
        labels = sample.data.labels(centers)
        clusters = sample.moments(Order.SQUARES, labels, centers)
        kept = (clusters.masses * (1 + 1e-12) >= min(self.min_cluster_size * sample.one_row, clusters.masses.max())) & (
            clusters.masses > 0
        )
        return (labels, clusters, centers) if kept.all() else self._assign(sample, centers[kept])

    def _may_split(self, sample: Sample, labels: Ids, clusters: Moments, step: int) -> np.ndarray | bool:
        k, masses = len(clusters.masses), clusters.masses
        if 2 * k <= self.n_clusters or step % 2 or k >= 2 * self.n_clusters:
            return 2 * k <= self.n_clusters
        distances = np.sqrt(sample.data.squares(clusters.centers, labels), dtype=np.float64)
        sums = np.bincount(labels, distances if sample.weights is None else distances * sample.weights, k)
        return (sums / masses > sums.sum() / masses.sum()) & (masses > 2 * (self.min_cluster_size + 1) * sample.one_row)

    def _reshape(self, clusters: Moments, wide: np.ndarray, closest: float) -> Doubles:
        """Merge the nearest pairs of centres, and split the wide clusters that were in none."""
        masses, centers = clusters.masses, clusters.centers.copy()
        merged, kept = np.zeros(len(masses), bool), np.ones(len(masses), bool)
        if closest and self.max_merges:
            near = radius_neighbors(centers, centers, closest, n_jobs=1).tocoo()
            for pair in np.argsort(near.data, kind="stable"):
                a, b = near.row[pair], near.col[pair]
                if near.data[pair] >= closest or merged.sum() >= 2 * int(self.max_merges):
                    break
                if a < b and not merged[a] and not merged[b]:
                    centers[a] += (centers[b] - centers[a]) * (masses[b] / (masses[a] + masses[b]))
                    merged[[a, b]], kept[b] = True, False
        splitting = np.flatnonzero(wide & ~merged)
        columns = clusters.variances[splitting].argmax(axis=1)
        offsets = np.zeros_like(centers)
        offsets[splitting, columns] = clusters.variances[splitting, columns] ** 0.5 / 2
        return np.r_[(centers - offsets)[kept], (centers + offsets)[splitting]]
