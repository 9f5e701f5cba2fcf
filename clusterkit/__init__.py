"""Fast, exact clustering.

Kernels such as `cdist` are functions that need NumPy alone. Estimators such as `KMeans` follow scikit-learn, which
is imported when the first of them is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from clusterkit.kernels.assignment import assign
from clusterkit.kernels.distances import cdist, pdist
from clusterkit.kernels.runtime import show_config

__version__ = "0.1.0"
__all__ = ["KMeans", "MiniBatchKMeans", "assign", "cdist", "pdist", "show_config"]

_LAZY = {
    "KMeans": "partitional.kmeans",
    "MiniBatchKMeans": "partitional.minibatch_kmeans",
}

if TYPE_CHECKING:
    from clusterkit.partitional.kmeans import KMeans
    from clusterkit.partitional.minibatch_kmeans import MiniBatchKMeans
else:

    def __getattr__(name: str) -> type:
        if name not in _LAZY:
            raise AttributeError(f"module 'clusterkit' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"clusterkit.{_LAZY[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
