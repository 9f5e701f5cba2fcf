"""OPTICS (Ankerst, Breunig, Kriegel and Sander, 1999)."""

import math
import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import DistanceClusterer, check_search_options
from clusterkit.kernels.parameters import check_choice, check_flag, check_integer, check_real
from clusterkit.kernels.types import Data, Indices, MetricLike

# The parameters that act after the ordering is made.
_EXTRACTION = ("cluster_method", "eps", "xi", "predecessor_correction", "min_cluster_size")


class OPTICS(DistanceClusterer):
    """Order the rows so that clusters of any density are valleys; a drop-in for scikit-learn's class.

    Parameters
    ----------
    min_samples : int or float
        A row's core distance is that to its `min_samples`th nearest, itself included. A float is a share of the rows.
    max_eps : float
        Rows farther apart are not neighbours.
    metric, p, metric_params, algorithm, leaf_size, n_jobs, verbose
        As for `DBSCAN`.
    cluster_method : {"xi", "dbscan"}
        Clusters lie between steep slopes of the reachability, or under the level `eps`.
    eps : float, optional
        By default `max_eps`.
    xi : float
        The least relative change of a steep slope.
    predecessor_correction : bool
        Trim a cluster of rows that were reached from outside it (Schubert and Gertz, 2018).
    min_cluster_size : int or float, optional
        For "xi". By default `min_samples`.
    memory
        Accepted as in scikit-learn, and without effect. See `recluster`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 is noise.
    ordering_ : ndarray of shape (n_samples,)
    reachability_, core_distances_, predecessor_ : ndarray of shape (n_samples,)
        By row, not in that order.
    cluster_hierarchy_ : ndarray of shape (n_clusters, 2)
        For "xi": the first and last place in the ordering of every cluster, inner ones first.
    """

    def __init__(
        self,
        *,
        min_samples: float = 5,
        max_eps: float = math.inf,
        metric: MetricLike = "minkowski",
        p: float = 2,
        metric_params: Mapping[str, Any] | None = None,
        cluster_method: str = "xi",
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: float | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        memory: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.min_samples = min_samples
        self.max_eps = max_eps
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.cluster_method = cluster_method
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """The next row is always that of least reachability; the lowest on a tie."""
        with self._fitting() as run:
            self._max_eps = check_real(self.max_eps, "max_eps", finite=False)
            check_search_options(self.algorithm, self.leaf_size)
            corpus = self._read_training(X, run, self.p)
            self._min_samples = _count(self.min_samples, "min_samples", len(corpus))
            self._check_extraction(len(corpus))
            graph = native.optics(corpus.index(run), self._min_samples, self._max_eps, run)
            self.ordering_, self.core_distances_, self.reachability_, self.predecessor_ = graph
            if np.isinf(self.reachability_).all():
                message = (
                    "All reachability values are inf. Set a larger max_eps or all data will be considered outliers."
                )
                warnings.warn(message, UserWarning, stacklevel=2)
            self._corpus = corpus.own()
            self._extract(run)
        return self

    def predict(self, X: Data) -> Indices:
        """The label of each row's nearest fitted row, if within that one's core distance or, for "dbscan", `eps`."""
        distances, rows = self._nearest_rows(X)
        reach = np.minimum(self.core_distances_[rows], self._max_eps) if self._eps is None else self._eps
        return np.where((rows >= 0) & (distances <= reach), self.labels_[rows], -1)

    def recluster(self, **params: Any) -> Self:
        """A fitted copy that extracts other clusters from the same ordering.

        It takes `cluster_method`, `eps`, `xi`, `predecessor_correction` and `min_cluster_size`.
        """
        model = self._copy_with(params, _EXTRACTION)
        with model._fitting() as run:
            model._check_extraction(len(self.ordering_))
            model._extract(run)
        return model

    def _check_extraction(self, n: int) -> None:
        check_real(self.xi, "xi", most=1)
        check_flag(self.predecessor_correction, "predecessor_correction")
        size = self.min_cluster_size
        self._least_size = self._min_samples if size is None else _count(size, "min_cluster_size", n)
        eps = self._max_eps if self.eps is None else check_real(self.eps, "eps", finite=False)
        self._eps = eps if check_choice(self.cluster_method, "cluster_method", ("xi", "dbscan")) == "dbscan" else None
        if self._eps is not None and eps > self._max_eps:
            raise ValueError(f"Specify an epsilon smaller than {self._max_eps}. Got eps={eps}.")

    def _extract(self, run: native.Run) -> None:
        order = self.ordering_
        labels = np.empty_like(order)
        labels[order] = self._valleys(run) if self._eps is None else self._under(self._eps)
        self.labels_ = labels

    def _under(self, eps: float) -> Indices:
        """Labels by place."""
        self.__dict__.pop("cluster_hierarchy_", None)
        level = min(eps, np.finfo(float).max)
        far, core = self.reachability_[self.ordering_] > level, self.core_distances_[self.ordering_] <= level
        return np.where(far & ~core, -1, np.cumsum(far & core) - 1)

    def _valleys(self, run: native.Run) -> Indices:
        """Labels by place: those of the innermost clusters."""
        order = self.ordering_
        places = np.full(len(order) + 1, -1)
        places[order] = np.arange(len(order))
        plot, predecessors = self.reachability_[order], places[self.predecessor_[order]]
        self.cluster_hierarchy_ = native.xi_clusters(
            plot, predecessors, self.xi, self._min_samples, self._least_size, self.predecessor_correction, run
        )
        labels, label, free = np.full(len(order), -1), 0, 0
        for first, last in self.cluster_hierarchy_.tolist():
            if first >= free:
                labels[first : last + 1], label, free = label, label + 1, last + 1
        return labels


def _count(value: Any, name: str, n: int) -> int:
    """A number of rows, given as such or as a share."""
    count = (
        check_integer(value, name, 2)
        if isinstance(value, Integral)
        else max(2, int(check_real(value, name, most=1) * n))
    )
    if count > n:
        raise ValueError(f"{name} must be no greater than the number of samples (n_samples={n}). Got {count}.")
    return count
