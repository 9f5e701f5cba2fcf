import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from support import THREADS, awkward_cases, blobs, rng

from clusterkit import _clusterkit_native as native
from clusterkit import grid_count


def check(X, bins, span=None, weights=None, **options):
    found, (expected, edges) = (
        grid_count(X, bins, span, weights=weights, **options),
        np.histogramdd(X, bins, span, weights=weights),
    )
    assert_equal(found.edges, [np.asarray(axis, float) for axis in edges])
    assert_array_equal(found.cells, np.argwhere(expected))
    assert_allclose(found.counts, expected[expected > 0], rtol=1e-12)
    assert found.counts.dtype == (np.int64 if weights is None else np.float64)


@pytest.mark.every_isa
def test_equals_numpy():
    for random, X, threads in awkward_cases(140, dimensions=(1, 2, 3, 4, 5)):
        bins = random.integers(1, 14, X.shape[1]).tolist()
        check(X, bins, n_jobs=threads)
        check(
            X,
            bins,
            np.sort(X[random.integers(len(X), size=2)].T.astype(float)),
            random.integers(0, 3, len(X)) * random.random(len(X)),
        )
        check(X, [np.sort(random.choice(column, 6)) for column in X.T])


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("low", "high", "bins"),
    [(0, 1, 10), (-0.3, 0.7, 49), (1.7e9, 1.7e9 + 1e4, 333), (-1e-30, 1e-29, 7), (0, 255, 255), (0.1, 0.3, 100_000)],
)
def test_values_on_and_beside_the_edges(low, high, bins, dtype):
    edges = np.linspace(low, high, bins + 1).astype(dtype)
    X = rng().permutation(np.r_[edges, np.nextafter(edges, edges + 1e9), np.nextafter(edges, edges - 1e9)])[:, None]
    check(X, bins, [(low, high)])
    check(X, bins)


@pytest.mark.parametrize("bins", [12, 300])
def test_many_rows_give_the_same_bits_on_any_threads(bins):
    X, weights = blobs(3, 300_000), rng().random(300_000)
    results = [grid_count(X, bins, [(0, 20), None, None], weights=weights, n_jobs=threads) for threads in THREADS]
    assert_equal(results[1:], results[:-1])
    check(X, bins, [(0, 20), None, None], weights)


@pytest.mark.parametrize(("d", "bins"), [(12, 10), (50, 10), (200, 2), (5, 2**20), (70, 1)])
def test_grids_of_more_cells_than_any_key_could_number(d, bins):
    X = rng().random((100, d))[rng(1).integers(0, 100, 3000)]
    X[::7, -1], X[::11, d // 2] = rng(2).random(429), 0
    cells, counts, edges = grid_count(X, bins)
    located = np.stack(
        [np.searchsorted(axis, column, "right").clip(1, bins) - 1 for axis, column in zip(edges, X.T, strict=True)],
        axis=1,
    )
    assert list(zip(map(tuple, cells), counts, strict=True)) == sorted(Counter(map(tuple, located)).items())


def test_few_rows_constant_columns_and_frames():
    check(np.empty((0, 2)), 3)
    check(np.array([[5.0, 7]]), 4)
    check(np.c_[blobs(1), np.full(600, 3)], 5)
    check(np.r_[blobs(2), [[-8e8, -8e8]]], 50)
    check(np.arange(30).reshape(10, 3), 3)
    check(blobs(1), [[-np.inf, 0, 10, np.inf]])
    assert_equal(grid_count(pd.DataFrame(blobs(2)), 5), grid_count(np.asfortranarray(blobs(2)), np.array([5, 5])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 0}, "bins must be an integer"),
        ({"bins": 2.5}, "bins must be an integer"),
        ({"bins": [3]}, "each of the 2 columns"),
        ({"bins": [3, [2, 1]]}, "never fall"),
        ({"bins": 2**31}, "bins asks for .* limit"),
        ({"range": (0, 1)}, "range must have"),
        ({"range": [(1, 0), None]}, "range must give"),
        ({"range": [(0, np.inf), None]}, "range must give"),
        ({"range": [(-1e308, 1e308), None]}, "overflows"),
        ({"weights": -np.ones(600)}, "weights must"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        grid_count(blobs(2), **options)


@pytest.mark.parametrize("row", [7, 599])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("options", [{}, {"range": [(-9, 30)] * 2}, {"bins": 10**5}, {"bins": [[-np.inf, np.inf]] * 2}])
def test_a_bad_value_is_named(options, value, row):
    X = blobs(2)
    X[row, 1] = value
    with pytest.raises(ValueError, match=f"row {row}, column 1"):
        grid_count(X, **options)


@pytest.mark.parametrize(
    ("d", "side", "diagonal"),
    [
        (*case, flag)
        for case, flag in itertools.product([(1, 900), (2, 30), (3, 12), (6, 6), (12, 2), (12, 4)], [False, True])
    ],
)
def test_components_of_cells(d, side, diagonal):
    cells = np.unique(rng().integers(0, side, (450, d), np.int32), axis=0)
    expected = connected_components(cdist(cells, cells, "chebyshev" if diagonal else "cityblock") <= 1)[1]
    assert_array_equal(native.connect_cells(cells, diagonal, native.Run(1, None)), expected)
