"""Data and helpers that several test files use."""

import os
import pickle
import pickletools
import subprocess
import sys
import textwrap

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

from clusterkit import NeighborIndex, cdist, knn, radius_neighbors

THREADS = (1, 2, 5)
AWKWARD_SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 31, 33, 47, 49, 63, 64, 65, 97, 129, 257)

# Makers of n x d data on which estimates and bounds are most likely to go wrong.
HARD_DATA = {
    "gaussian": lambda random, n, d: random.normal(size=(n, d)),
    "lattice": lambda random, n, d: random.integers(0, 3, (n, d)).astype(float),
    "far origin": lambda random, n, d: random.normal(size=(n, d)) + 1e5,
    "heavy tails": lambda random, n, d: random.standard_cauchy((n, d)) * random.lognormal(0, 3, (n, 1)),
    "far groups": lambda random, n, d: random.normal(size=(n, d)) + 1e4 * random.normal(size=(4, d))[np.arange(n) % 4],
    "one wide column": lambda random, n, d: random.normal(size=(n, d)) * np.r_[1e6, np.ones(d - 1)],
    "one outlier": lambda random, n, d: random.normal(size=(n, d)) * np.r_[1e15, np.ones(n - 1)][:, None],
}


def rng(seed=0):
    return np.random.default_rng(seed)


def blobs(d, n=600):
    """Three groups 10 apart on every axis; row i is in group i % 3."""
    return rng().normal(size=(n, d)) + 10 * (np.arange(n) % 3)[:, None]


def same_partition(a, b):
    return adjusted_rand_score(a, b) == 1


def tally(labels):
    """The numbers of clusters and of noise rows."""
    return labels.max() + 1, (labels < 0).sum()


def finds_blobs(labels):
    return same_partition(labels, np.arange(len(labels)) % 3)


def run_python(code, *, cwd=None, check=True, **environment):
    """Run code in a new interpreter, without the thread settings of this one."""
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    if cwd:
        inherited["PYTHONPATH"] = os.pathsep.join(filter(None, [str(cwd), inherited.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=inherited | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert not check or done.returncode == 0, done.stderr
    return done.stdout.strip() if check else done


def awkward_cases(count, sizes=AWKWARD_SIZES, dimensions=(1, 2, 3, 5, 8, 12, 17, 40)):
    """Seeded (random, rows, threads), taking the kinds of hard data and both precisions in turn."""
    for seed in range(count):
        random, make = rng(seed), list(HARD_DATA.values())[seed % len(HARD_DATA)]
        X = make(random, random.choice(sizes), random.choice(dimensions))
        yield random, X.astype(np.float32 if seed % 2 else np.float64), THREADS[seed % 3]


# Rows without ties that R can make too.
STEPS = np.arange(1, 121)
WAVES = np.c_[np.sin(STEPS) * (STEPS % 7), np.cos(STEPS**2) * 3, np.sqrt(STEPS)]

# The textbook's distances between A, B, C, D and E. They break the triangle inequality.
FIVE = np.array([[0, 1, 2, 2, 3], [1, 0, 2, 4, 3], [2, 2, 0, 1, 5], [2, 4, 1, 0, 3], [3, 3, 5, 3, 0]], float)


def check_searches(D, X, queries, k, radius, metric="euclidean", **options):
    """That every kind of search agrees with the matrix."""
    # Squares tell apart some Euclidean distances that round alike.
    keys = cdist(queries, X, "sqeuclidean", **options) if metric == "euclidean" and isinstance(X, np.ndarray) else D
    order = np.argsort(keys, axis=1, kind="stable")[:, :k]
    distances, indices = knn(X, queries, k, metric, **options)
    assert_array_equal(distances, np.take_along_axis(D, order, 1))
    assert_array_equal(np.take_along_axis(D, indices, 1), distances)
    assert_array_equal(indices, order)
    graph, near = radius_neighbors(X, queries, radius, metric, **options), D.astype(float) <= radius
    assert graph.dtype == D.dtype
    assert_array_equal(np.diff(graph.indptr), near.sum(axis=1))
    assert_array_equal(graph.indices, np.nonzero(near)[1])
    assert_array_equal(graph.data, D[near])
    assert_array_equal(NeighborIndex(X, metric, **options).count(queries, radius), near.sum(axis=1))


def pickled_modules(value):
    words = {argument for _, argument, _ in pickletools.genops(pickle.dumps(value)) if isinstance(argument, str)}
    return {word for word in words if word.startswith("clusterkit")}


def slanted(n=400):
    """Two long, parallel clusters that k-means cuts across, and their labels."""
    truth = np.arange(n) % 2
    return (rng().normal(size=(n, 2)) * [2, 0.1] + truth[:, None] * [2.5, 2]) @ [[0.8, 0.6], [-0.6, 0.8]], truth


def squared_error(X, labels, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    groups = [
        (X[rows], weights[rows]) for label in np.unique(labels) if (rows := (labels == label) & (weights > 0)).any()
    ]
    return sum(w @ ((part - np.average(part, 0, w)) ** 2).sum(axis=1) for part, w in groups)
