"""Clustering of Dask arrays and frames (the extra `dask`), with the kernels and the rules of one machine.

Work goes to the current `dask.distributed` client; if there is none, a local cluster starts.
"""

try:
    import dask.array  # noqa: F401
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError(
        'clusterkit.distributed needs Dask: run `pip install "dask[array,dataframe,distributed]"`, or install the '
        "extra `dask`."
    ) from error

from clusterkit.distributed.birch import Birch
from clusterkit.distributed.dbscan import DBSCAN
from clusterkit.distributed.fuzzy_cmeans import FuzzyCMeans
from clusterkit.distributed.gaussian_mixture import GaussianMixture
from clusterkit.distributed.grid import grid_count
from clusterkit.distributed.kmeans import KMeans

__all__ = ["DBSCAN", "Birch", "FuzzyCMeans", "GaussianMixture", "KMeans", "grid_count"]
