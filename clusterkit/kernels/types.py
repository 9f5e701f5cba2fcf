"""Names for the kinds of argument and result."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from clusterkit.kernels.metrics.gower import Gower

Data: TypeAlias = Any  # An array, a list, a pandas or Polars frame, or a SciPy sparse matrix.
MetricLike: TypeAlias = Union[str, "Gower", Callable[..., float]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Doubles: TypeAlias = NDArray[np.float64]
Ids: TypeAlias = NDArray[np.int32]
Indices: TypeAlias = NDArray[np.int64]
