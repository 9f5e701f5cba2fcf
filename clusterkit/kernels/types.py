"""Names for the kinds of argument and result."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from clusterkit.kernels.metrics.gower import Gower

type Data = Any  # An array, a list, a pandas or Polars frame, or a SciPy sparse matrix.
type MetricLike = str | Gower | Callable[..., float]
type Floats = NDArray[np.floating[Any]]
type Doubles = NDArray[np.float64]
type Ids = NDArray[np.int32]
type Indices = NDArray[np.int64]
type Sparse = csr_array
