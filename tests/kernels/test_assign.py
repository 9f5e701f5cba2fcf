import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import AWKWARD_SIZES, HARD_DATA, THREADS, blobs, rng

from clusterkit import assign, cdist

pytestmark = pytest.mark.every_isa


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HARD_DATA)
def test_the_filter_never_changes_an_answer(kind, dtype):
    for seed in range(25):
        random = rng(seed)
        n, k, d = random.choice(AWKWARD_SIZES, 3)
        X = HARD_DATA[kind](random, 4 * n + k, d).astype(dtype)
        X, centers = X[k:], X[:k]
        squares = cdist(X, centers, "sqeuclidean")
        labels, least = assign(X, centers, "sqeuclidean", n_jobs=THREADS[seed % 3])
        assert_array_equal(labels, squares.argmin(axis=1))
        assert_array_equal(least, squares.min(axis=1))


@pytest.mark.parametrize("d", [2, 11, 12, 100, 600])
def test_rows_a_hair_from_the_boundary(d):
    random = rng(d)
    centers = random.normal(size=(2, d)) + 30
    normal = centers[1] - centers[0]
    X = random.normal(size=(5000, d))
    X -= np.outer(X @ normal, normal) / (normal @ normal)
    sides = random.integers(0, 2, len(X))
    X += centers.mean(axis=0) + np.outer((2 * sides - 1) * 10 ** random.uniform(-11, -2, len(X)), normal)
    assert_array_equal(assign(X, centers)[0], sides)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_ties_go_to_the_lowest_centre_among_thousands(metric):
    X, centers = (rng(seed).integers(0, 12, (3000, 3)) for seed in (0, 1))
    for threads in THREADS:
        assert_array_equal(assign(X, centers, metric, n_jobs=threads)[0], cdist(X, centers, metric).argmin(axis=1))


def test_a_label_does_not_depend_on_the_other_rows():
    X = (blobs(32, 6000) + 1e5).astype(np.float32)
    centers = X[:30]
    in_batches = np.concatenate([assign(batch, centers)[0] for batch in np.split(X, 60)])
    assert_array_equal(assign(X, centers)[0], in_batches)
    assert_array_equal(in_batches % 3, np.arange(6000) % 3)
