"""k-means on Dask."""

from typing import Any

from clusterkit.distributed.lloyd import error_and_used
from clusterkit.distributed.model import DistributedSeeded
from clusterkit.distributed.source import is_lazy
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data
from clusterkit.partitional import kmeans


class KMeans(DistributedSeeded, kmeans.KMeans):
    """`clusterkit.KMeans` for Dask arrays and frames, with the same parameters and the same steps from a given start.

    ``init="k-means++"`` seeds by k-means||, and a callable `init` gets a Dask array. `labels_` is a lazy array.
    """

    def predict(self, X: Data) -> Any:
        """The nearest centre to each row; lazy if X is."""
        return self._apply("predict", X)

    def transform(self, X: Data) -> Any:
        """The distance from each row to each centre; lazy if X is."""
        return self._apply("transform", X)

    def score(self, X: Data, y: None = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X` about the fitted centres."""
        if not is_lazy(X):
            return super().score(X, y, sample_weight)
        with running(self.n_jobs) as run:
            data = self._read_against(X, sample_weight, "cluster_centers_", run)
            return -self._inertia(error_and_used(data.parts, self.cluster_centers_.astype(data.dtype))[0])
