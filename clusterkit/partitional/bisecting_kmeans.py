"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.centroid_model import CentroidModel
from clusterkit.base.divisive import Division, Split, divide
from clusterkit.base.estimator import Seed, as_random_state, check_weighted_squares, warn_of_unused_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.base.seeded import Init
from clusterkit.kernels.parameters import ParameterError, check_choice, check_flag, check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Ids, Indices


class BisectingKMeans(CentroidModel, Hierarchy):
    """Split one cluster after another with 2-means; a drop-in for scikit-learn's class.

    Parameters
    ----------
    n_clusters, max_iter, verbose, tol, random_state, copy_x, algorithm, metric, n_jobs
        As for `KMeans`.
    init : {"random", "k-means++"} or callable
        The start of each split.
    n_init : int
        Starts of each split.
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}
        Which cluster splits next.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_
        As for `KMeans`.
    linkage_matrix_ : ndarray of shape (n_clusters - 1, 4)
        Over the clusters. A height is the inertia of the two halves plus what the split saved.
    leaves_ : ndarray of shape (n_samples,)
        The same as `labels_`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "random",
        n_init: int = 1,
        random_state: Seed = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "biggest_inertia",
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster dense or sparse rows. With too few distinct rows, the spare centres repeat the first."""
        with self._fitting() as run:
            check_flag(self.copy_x, "copy_x")
            check_choice(self.algorithm, "algorithm", ("lloyd", "elkan"))
            by_size = (
                check_choice(self.bisecting_strategy, "bisecting_strategy", ("biggest_inertia", "largest_cluster"))
                == "largest_cluster"
            )
            starts = check_integer(self.n_init, "n_init")
            if not isinstance(self.init, str) and not callable(self.init):
                raise ParameterError(
                    "init must be 'random', 'k-means++' or a callable, since every split needs a start."
                )
            random = as_random_state(self.random_state)
            check_integer(self.max_iter, "max_iter")
            check_real(self.tol, "tol")
            data, weights, _ = self._read_rows(X, sample_weight, run)
            check_weighted_squares(weights, 1 if data.spherical else data.rows.magnitude, data.dimension)
            centers = {0: data.as_centers(np.argmax([1] if weights is None else weights, keepdims=True))}
            errors = {0: native.lloyd(data.points, weights, centers[0], 1, 0, data.spherical, run.quiet())[1]}

            def split(rows: Indices, node: int) -> Split | None:
                if errors[node] == 0:
                    return None
                part, own = data.subset(rows) if node else data, None if weights is None else weights[rows]
                if own is not None and np.count_nonzero(own) < 2:
                    return None
                pairs = [self._draw_start(part, own, None, random, 2) for _ in range(starts)]
                fits = [
                    native.lloyd(part.points, own, pair, self.max_iter, self.tol, data.spherical, run.quiet())
                    for pair in pairs
                ]
                best = min(range(starts), key=lambda start: fits[start][1])
                if fits[best][3] < 2:
                    return None
                labels, squares = native.nearest_centers(part.points, pairs[best], True, run.quiet())
                halves = np.bincount(labels, squares if own is None else squares * own)
                for side in 0, 1:
                    centers[len(errors)], errors[len(errors)] = pairs[best][side : side + 1], halves[side]
                left, right = np.bincount(labels, own) if by_size else halves
                return Split(
                    labels == 1,
                    pairs[best],
                    self._inertia(errors[node]),
                    (float(left), float(right)),
                )

            tree, self.leaves_, self.linkage_matrix_ = divide(data.size, self.n_clusters, split, run)
            self._tree, self.labels_ = tuple(tree), self.leaves_.astype(np.int32)
            spare = tree.leaves[:1] * (self.n_clusters - len(tree.leaves))
            self.cluster_centers_ = np.concatenate([centers[node] for node in tree.leaves + spare])
            self.inertia_ = self._inertia(float(sum(errors[node] for node in tree.leaves)))
            warn_of_unused_clusters(len(tree.leaves), self.n_clusters)
        return self

    def predict(self, X: Data) -> Ids:
        """Each row goes down the tree, to the nearer centre of each split."""
        with running(self.n_jobs) as run:
            data = self._read_new(X, run)[0]
            return (
                Division(*self._tree)
                .descend(data.size, lambda pair, rows: data.subset(rows).labels(pair) == 1)
                .astype(np.int32)
            )
