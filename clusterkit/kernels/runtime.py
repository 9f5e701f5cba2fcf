"""How a call runs: its threads, its progress bar and its memory."""

import math
import os
import platform
import sys
from typing import Any

import numpy as np
import threadpoolctl
from numpy.typing import DTypeLike, NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.parameters import MOST_IDS, ParameterError, check_integer

_UNCHECKED = 2**26  # Up to this many bytes, asking what is free would take longer than the job.


class _ThreadController(threadpoolctl.LibController):
    user_api = internal_api = "clusterkit"
    filename_prefixes = ("_clusterkit_native",)
    check_symbols = ("clusterkit_get_num_threads",)

    def get_num_threads(self) -> int:
        return self.dynlib.clusterkit_get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.clusterkit_set_num_threads(num_threads)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_ThreadController)


class _ProgressBars:
    """One bar for each stage of a call."""

    def __init__(self) -> None:
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        from tqdm.auto import tqdm

        if self._bar is None or self._bar.desc != stage or done < self._bar.n:
            self.close()
            self._bar = tqdm(desc=stage, total=total, unit="", unit_scale=total > 9999)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class running:
    """A context that gives the settings that native calls take."""

    def __init__(self, n_jobs: int | None, verbose: int = False) -> None:
        if n_jobs is not None and check_integer(n_jobs, "n_jobs", -MOST_IDS, MOST_IDS) == 0:
            raise ParameterError("n_jobs cannot be 0: give a number of threads, or None or -1 for every core.")
        if verbose is not False and not isinstance(verbose, bool | np.bool_):
            check_integer(verbose, "verbose", 0)
        _note_workers()
        self._n_jobs, self._bars = n_jobs or 0, _ProgressBars() if verbose else None

    def __enter__(self) -> native.Run:
        return native.Run(self._n_jobs, self._bars)

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.close()


def _note_workers() -> None:
    """`multiprocessing`, unlike joblib, tells its workers nothing of their share of the cores."""
    if (pools := sys.modules.get("multiprocessing.process")) and pools.parent_process():
        native.share_cores_with_siblings()


def check_memory(size: float, what: str, advice: str, margin: float = 1) -> None:
    """Refuse a job of `size` bytes that would swap or be killed; overcommitting systems would let it start.

    A mere estimate must be too large by a `margin`.
    """
    if size > _UNCHECKED and size > margin * (available := native.available_memory("")):
        raise MemoryError(f"{what} needs {size / 2**30:,.1f} GiB, but {available / 2**30:,.1f} GiB is free. {advice}")


def allocate(shape: tuple[int, ...], dtype: DTypeLike, what: str, advice: str) -> NDArray[Any]:
    """An empty array, if there is room for it."""
    if (size := math.prod(shape) * np.dtype(dtype).itemsize) > _UNCHECKED:
        check_memory(size, f"An array of {' x '.join(f'{side:,}' for side in shape)} {what}", advice)
    return np.empty(shape, dtype)


def get_include() -> str:
    """The folder of `clusterkit.h`, for the `include_dirs` of an extension that calls the kernels from Cython or C."""
    return os.path.join(os.path.dirname(os.path.dirname(__file__)), "include")


def show_config() -> None:
    """Print the instruction set and the number of threads in use."""
    from clusterkit import __version__

    _note_workers()
    print(
        f"clusterkit {__version__}\n"
        f"instruction set: {native.INSTRUCTION_SET} (of {', '.join(native.RUNNABLE_INSTRUCTION_SETS)})\n"
        f"threads: {native.thread_count(0)}\n"
        f"compiler: {native.COMPILER}\n"
        f"Python {platform.python_version()}, NumPy {np.__version__}, {platform.system()} {platform.machine()}"
    )
