from collections.abc import Callable
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[Any]  # C-ordered float32 or float64, alike within a call.
_Doubles: TypeAlias = NDArray[np.float64]
_Ids: TypeAlias = NDArray[np.int32]
_Starts: TypeAlias = NDArray[np.int64]

INSTRUCTION_SET: str
RUNNABLE_INSTRUCTION_SETS: tuple[str, ...]
COMPILER: str

class Run:
    def __init__(self, n_jobs: int, progress: Callable[[str, int, int], None] | None, /) -> None: ...
    @property
    def progress(self) -> Callable[[str, int, int], None] | None: ...
    def quiet(self) -> Run: ...

def thread_count(n_jobs: int, /) -> int: ...
def cpu_quota(root: str, /) -> float: ...
def available_memory(root: str, /) -> float: ...

class Formula(Enum):
    SQUARED = 0
    CITYBLOCK = 1
    CHEBYSHEV = 2
    MINKOWSKI = 3
    CANBERRA = 4
    BRAYCURTIS = 5
    HAMMING = 6
    DOT = 7

class Space:  # Space32 or Space64.
    def __len__(self) -> int: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...

def extent(values: _Floats, run: Run, /) -> tuple[float, float]: ...
def inverse_norms(rows: _Floats, run: Run, /) -> _Doubles: ...
def normalize_rows(rows: _Floats, weights: _Doubles | None, center: bool, out: _Floats, run: Run, /) -> int: ...
def dense_space(
    rows: _Floats,
    weights: _Floats | None,
    magnitude: float,
    formula: Formula,
    root: bool,
    divisor: float,
    power: float,
    /,
) -> Space: ...
def callable_space(items: tuple[Any, ...], function: Callable[[Any, Any], float], /) -> Space: ...
def cdist(a: Space, b: Space, out: _Floats, run: Run, /) -> None: ...
def pdist(space: Space, out: _Floats, run: Run, /) -> None: ...
def nearest_items(queries: Space, centers: Space, run: Run, /) -> tuple[_Ids, _Floats]: ...

class Points: ...  # Points32 or Points64.

def dense_points(rows: _Floats, scales: _Doubles | None, magnitude: float, /) -> Points: ...
def sparse_points(values: _Floats, indices: _Ids, starts: _Starts, columns: int, magnitude: float, /) -> Points: ...
def sparse_squared_distances(
    values: _Floats, indices: _Ids, starts: _Starts, columns: int, centers: _Floats, out: _Floats, run: Run, /
) -> None: ...
def nearest_centers(points: Points, centers: _Floats, measure: bool, run: Run, /) -> tuple[_Ids, _Floats]: ...
def mean_variance(points: Points, weights: _Doubles | None, run: Run, /) -> float: ...
def kmeans_plus_plus(
    points: Points, weights: _Doubles | None, first_draw: float, draws: _Doubles, run: Run, /
) -> _Ids: ...
def lloyd(
    points: Points,
    weights: _Doubles | None,
    centers: _Floats,
    max_iterations: int,
    tolerance: float,
    spherical: bool,
    run: Run,
    /,
) -> tuple[_Ids, float, int, int]: ...
def minibatch_step(
    points: Points,
    weights: _Doubles | None,
    rows: _Ids,
    spherical: bool,
    centers: _Doubles,
    counts: _Doubles,
    run: Run,
    /,
) -> float: ...
