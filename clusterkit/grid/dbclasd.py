"""DBCLASD, after Xu, Ester, Kriegel and Sander (1998)."""

from typing import Self

import numpy as np
from scipy.special import chdtri

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Clusterer
from clusterkit.kernels.inputs import as_rows
from clusterkit.kernels.neighbors import NeighborIndex
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats, Ids

_NEIGHBORS = 29
# By the number of bins. Mutual neighbours repeat their distance, which widens the statistic by 1.62.
_LIMITS = 1.62 * chdtri(np.maximum(np.arange(11) - 2, 1), 0.01)


class DBCLASD(Clusterer):
    """Grow clusters for as long as their nearest-neighbour distances look like those of uniform scatter.

    It has nothing to set. It suits evenly filled shapes of any density, in few dimensions. A cluster starts from 30
    rows; its volume is that of the grid cells that it occupies or, if the rows lie in fewer dimensions than they
    have columns, follows from its median distance. Repeated rows count once.

    Unlike in the paper, a row with few others in reach leads no further, which keeps thin bridges from joining
    clusters; and no cluster takes rows from an earlier one. One that hugs an earlier one joins it, or is noise if it
    is much sparser.

    Parameters
    ----------
    n_jobs, verbose
        As in `KMeans`. Clusters grow on one thread.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    reaches_ : ndarray of shape (n_clusters,)
        How far from its rows each cluster sought more.
    """

    def __init__(
        self,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster dense rows."""
        with self._fitting() as run:
            values = as_rows(X, "X", run).values
            self._check_columns(X, values.shape, remember=True)
            firsts, groups = native.group_equal_rows(values, run)
            rows = values[firsts].astype(np.float64, copy=False)
            varying = (rows != rows[0]).any(axis=0)
            self._index = NeighborIndex(rows, n_jobs=self.n_jobs, verbose=bool(self.verbose))
            labels, reaches = np.zeros(1, np.int32), np.zeros(1)
            if len(rows) > 1:
                distances, ids = self._index.knn(None, min(_NEIGHBORS + 1, len(rows)))
                others = distances[:, 1:].astype(np.float64), ids[:, 1:].copy()
                labels, reaches = native.dbclasd(
                    np.ascontiguousarray(rows[:, varying]), *others, _dimension(others[0]), _LIMITS, run
                )
            self._row_labels, self.reaches_, self.labels_ = labels, reaches, labels[groups]
            self._index.verbose = False
        return self

    def predict(self, X: Data) -> Ids:
        """The label of each row's nearest fitted row, if that is within its cluster's reach."""
        self._check_fitted("labels_")
        with running(self.n_jobs) as run:
            values = as_rows(X, "X", run).values
        self._check_columns(X, values.shape, remember=False)
        distances, nearest = self._index.knn(values, 1)
        labels = self._row_labels[nearest[:, 0]]
        return np.where(distances[:, 0] <= np.r_[self.reaches_, 0][labels], labels, -1)


def _dimension(distances: Floats) -> int:
    """The median of the rows' own estimates, from how their neighbours' distances grow (Levina and Bickel, 2005)."""
    if distances.shape[1] < 8:
        return 1
    growths = np.log(distances[:, -1:] / distances[:, :-1].clip(1e-300)).mean(axis=1)
    return max(round(1 / max(float(np.median(growths)), 0.01)), 1)
