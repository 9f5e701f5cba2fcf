"""DBSCAN (Ester, Kriegel, Sander and Xu, 1996)."""

from collections.abc import Mapping
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.distance_based import check_search_options
from clusterkit.base.estimator import WeightedClusterer, as_sample_weight
from clusterkit.density.anchored import AnchoredClusterer
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.parameters import check_choice, check_integer, check_real
from clusterkit.kernels.types import Data, Floats, Indices, MetricLike


class DBSCAN(AnchoredClusterer, WeightedClusterer):
    """Join the rows that have many close neighbours; a drop-in for scikit-learn's class, in linear memory.

    A *core* has at least `min_samples` rows within `eps`. Cores within `eps` of each other share a cluster, a *border*
    row joins a core within `eps`, and the rest is noise. With a precomputed graph of any symmetric relation, and with
    `sample_weight`, this is generalised DBSCAN.

    Parameters
    ----------
    eps : float
        The radius of a neighbourhood, itself included.
    min_samples : int
        The rows, or their weight, that make a core. The row itself counts.
    metric : str or callable
        Any of `cdist`'s, or "precomputed" for a square matrix or a sparse graph of distances.
    metric_params : dict, optional
    algorithm, leaf_size
        Accepted as in scikit-learn, and without effect.
    p : float, optional
        The power of "minkowski".
    border : {"first", "nearest"}
        A border row joins the lowest-numbered cluster that reaches it, as in scikit-learn, or that of its nearest core.
        Then the order of the rows matters only where cores of two clusters are exactly as near.
    n_jobs : int, optional
        Threads; by default every core allowed. The result does not depend on it.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters in order of their first cores; -1 is noise.
    core_sample_indices_ : ndarray of shape (n_cores,)
    components_ : ndarray of shape (n_cores, n_features)
        The cores' rows. Not under "precomputed".
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        border: str = "first",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.border = border
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of w acts as w copies of the row. One of weight 0 is never a core, but gets a label."""
        with self._fitting() as run:
            min_samples = self._check_parameters()
            corpus = self._read_training(X, run, self.p)
            weights = as_sample_weight(sample_weight, len(corpus))
            searched, places = corpus, cast(Any, slice(None))
            if weights is None and isinstance(corpus.items, Rows) and _repeats_often(corpus.items.values, run):
                firsts, places = native.group_equal_rows(corpus.items.values, run)
                searched, weights = corpus.holding(corpus.items.take(firsts)), np.bincount(places).astype(float)
            found = native.dbscan(searched.index(run), self._eps, min_samples, weights, self._nearest, run)
            self.labels_, is_core = (each[places] for each in found)
            self.core_sample_indices_ = np.flatnonzero(is_core)
            self._keep(corpus)
        return self

    def predict(self, X: Data) -> Indices:
        """The label that each row would have as a border row; -1 if no core is within `eps`."""
        self._check_fitted("labels_")
        return self._attach(X, self._eps, self._nearest)[1]

    @property
    def components_(self) -> Data:
        if self._corpus.choice == "precomputed":
            raise AttributeError("The model keeps no precomputed distances: use X[core_sample_indices_].")
        return self._corpus.items.take(self.core_sample_indices_).data

    def _check_parameters(self) -> int:
        """Returns `min_samples`."""
        self._eps = check_real(self.eps, "eps", positive=True, finite=False)
        self._nearest = check_choice(self.border, "border", ("first", "nearest")) == "nearest"
        check_search_options(self.algorithm, self.leaf_size)
        return check_integer(self.min_samples, "min_samples")

    def _anchor_tags(self) -> Indices:
        tags = np.full(len(self.labels_), -1)
        tags[self.core_sample_indices_] = self.labels_[self.core_sample_indices_]
        return tags


def _repeats_often(rows: Floats, run: native.Run) -> bool:
    """Whether it pays to search only the distinct rows. A sample shows far fewer repeats than there are."""
    if len(rows) < 4096:
        return False
    sample = np.ascontiguousarray(rows[:: len(rows) // 1024])
    return len(native.group_equal_rows(sample, run)[0]) < 0.95 * len(sample)
