"""Data and helpers for the suites. A suite's last parameter is the library, so peers print side by side."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse
import sklearn.cluster  # noqa: F401  Imported once, before asv forks.
from sklearn.datasets import load_sample_image

SMOKE = bool(
    os.environ.get("CLUSTERKIT_BENCH_SMOKE")
)  # Tiny inputs and one case of ours a suite, to see that all runs.
MODULES = {"sklearn": "sklearn.cluster", "intelex": "sklearnex.cluster", "scipy": "scipy.spatial.distance"}


def cases(*values: Any) -> list[Any]:
    return list(values[:1] if SMOKE else values)


def load(library: str, module: str | None = None) -> ModuleType:
    """Import a library, or make asv skip the case."""
    try:
        return import_module(module or MODULES.get(library, library))
    except ImportError as error:
        raise NotImplementedError from error


def make_data(case: str) -> Any:
    """Rows for a case such as "blobs 100000x32 f4": a kind, a shape and a dtype. Further words are the suite's."""
    kind, shape, dtype = case.split()[:3]
    n, d = map(int, shape.split("x"))
    n = min(n, 2000) if SMOKE else n
    random = np.random.default_rng(0)
    if kind == "photo":
        return load_sample_image("china.jpg").reshape(-1, 3)[:n].astype(dtype)
    if kind == "uniform":
        return random.random((n, d)).astype(dtype)
    if kind == "heavy":
        return random.standard_t(1.5, (n, d)).astype(dtype)
    if kind == "repeats":  # A few of the distinct rows make up most of them.
        return make_data(f"blobs {n}x{d} {dtype}")[(n // 10 * random.random(n) ** 3).astype(int)]
    if kind == "dna":
        return ["".join(random.choice(list("ACGT"), length)) for length in random.integers(d // 2, d * 3 // 2, n)]
    if kind == "names":  # Two made-up words, some far commoner than others.
        syllables = [a + b for a in [*"bcdfghjklmnprstvwz", "ch", "br"] for b in [*"aeiou", "an", "er", "in"]]
        words = ["".join(random.choice(syllables, length)) for length in random.integers(2, 4, 20_000)]
        return [f"{words[int(800 * a)]} {words[int(20_000 * b)]}" for a, b in random.random((n, 2)) ** 2]
    if kind == "table":  # Numbers, then as many columns of words.
        numbers, codes = np.hsplit(make_data(f"blobs {n}x{d} f8"), 2)
        return np.c_[numbers.astype(object), codes.astype(int).astype(str).astype(object)]
    groups = random.integers(0, 30, n)
    if kind == "words":  # 60 words a row, half of them from the row's topic.
        ranks = random.zipf(1.3, (n, 60))
        columns = (ranks + (np.arange(60) % 2) * groups[:, None] * (d // 30)) % d
        entries = (np.ones(n * 60, dtype), (np.repeat(np.arange(n, dtype="i4"), 60), columns.ravel().astype("i4")))
        return scipy.sparse.csr_array(entries, shape=(n, d))
    # Overlapping Gaussian groups of unequal spread.
    centers, spreads = random.normal(size=(30, d)) * (1 + 8 / d), random.uniform(0.5, 1.5, (30, 1))
    return (centers[groups] + spreads[groups] * random.normal(size=(n, d))).astype(dtype)


def option(case: str, name: str, kind: Callable[[str], Any] = int) -> Any:
    """The value of a word such as "k=64" in a case."""
    return kind(next(word for word in case.split() if word.startswith(f"{name}=")).split("=")[1])


class Suite(ABC):
    """Times `self.call`, which `setup` makes, and takes its peak memory."""

    param_names = ["case", "library"]
    params: Any
    call: Callable[[], Any]
    number, repeat, rounds, warmup_time = 1, (2, 30, 0.5), 1, 0

    def __init_subclass__(cls) -> None:
        if SMOKE and isinstance(params := getattr(cls, "params", None), tuple):
            cls.params = tuple(values[:1] for values in params)

    @abstractmethod
    def setup(self, case: str, library: Any) -> None: ...

    def time_call(self, *_: Any) -> None:
        self.call()

    def peakmem_call(self, *_: Any) -> None:
        self.call()


class Labelling(Suite):
    """For a call that returns labels."""

    def track_clusters(self, *_: Any) -> int:
        return int(np.max(self.call())) + 1


class Fit(Suite):
    """For a call that returns what it minimised."""

    def track_cost(self, *_: Any) -> float:
        return float(self.call())
