"""Sparse rows, truth values and places."""

import naive
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.spatial.distance as scipy_distance
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import haversine_distances
from support import THREADS, check_searches, rng

from clusterkit import HDBSCAN, assign, cdist, knn, pdist, standardize

pytestmark = pytest.mark.every_isa


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "cosine"])
def test_sparse_rows_equal_the_definition(metric, dtype):
    for seed, (n, d) in enumerate([(1, 1), (2, 7), (70, 40), (1100, 30), (130, 900)]):
        random = rng(seed)
        X = (random.normal(size=(n, d)) * (random.random((n, d)) < random.random(d) ** 4)).astype(dtype)
        X[:, 0] += 1 if seed % 2 else 1e4
        params = {"w": random.uniform(0.1, 3, d)} if seed == 2 else {}
        rows = scipy.sparse.csr_array(X)
        found = cdist(rows, rows, metric, n_jobs=THREADS[seed % 3], **params)
        assert found.dtype == dtype
        expected = naive.distances(X[:50], X, metric, **params).astype(float)
        assert_allclose(found[:50], expected, rtol=1e-7 if dtype == np.float32 else 1e-11, atol=1e-18)
        assert_array_equal(found, found.T)
        assert_array_equal(cdist(X[:5], rows.tocoo(), metric, **params), found[:5])
        assert_array_equal(assign(rows, X[:5], metric, **params)[1], found[:5].min(0))
        check_searches(found, rows, rows, min(n, 5), float(np.median(found)), metric, **params)


def test_sparse_rows_are_never_made_dense():
    X = scipy.sparse.csr_array(([3.0, 4, 1], ([0, 1, 2], [5, 2**31 - 2, 5])), shape=(3, 2**31 - 1))
    assert pdist(X).tolist() == [5, 2, 17**0.5]
    assert pdist(X, "jaccard").tolist() == [1, 0, 1]


@pytest.mark.parametrize("metric", ["jaccard", "dice", "matching"])
@pytest.mark.parametrize("d", [1, 7, 64, 65, 300])
def test_truth_values_equal_scipy(metric, d):
    X = rng(d).random((150, d)) < rng().random((150, 1)) ** 2
    expected = np.nan_to_num(scipy_distance.cdist(X, X, "hamming" if metric == "matching" else metric))
    for rows in X, 7 * X.astype("u1"), -2.5 * X, pd.DataFrame(X), scipy.sparse.csr_array(3 * X):
        assert_allclose(found := cdist(rows, X, metric), expected, rtol=1e-15)
    check_searches(found, X, X, 6, 0.5, metric)


def test_textbook_variables():
    assert_allclose(
        pdist([[1, 0, 1, 0, 0, 0], [1, 0, 1, 0, 1, 0], [1, 1, 0, 0, 0, 0]], "jaccard"), [1 / 3, 2 / 3, 3 / 4]
    )
    assert_allclose(standardize([[1, 0.1], [2, 0.1], [3, 0.1], [10, 0.1]]), [[-1, 0], [-2 / 3, 0], [-1 / 3, 0], [2, 0]])


@pytest.mark.parametrize("shape", [(1, 3), (50_000, 3), (300, 700)])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_standardize_far_from_the_origin(shape, dtype):
    steps = rng().integers(0, 100, shape)
    X, offsets = (steps + (1e6 if dtype == "f4" else 1e15)).astype(dtype), steps - steps.mean(axis=0)
    found = standardize(X)
    assert found.dtype == dtype
    assert_allclose(found * np.abs(offsets).mean(axis=0), offsets, rtol=1e-6, atol=1e-10)
    assert_array_equal(found, standardize(X, n_jobs=1))


def places(n, seed=0):
    return np.c_[np.degrees(np.arcsin(rng(seed).uniform(-1, 1, n))), rng(seed + 1).uniform(-180, 180, n)]


def test_great_circles_equal_scikit_learn():
    X = np.r_[places(700), [29.7, -95.4] + places(300) * 1e-4]
    angles = haversine_distances(np.radians(X))
    assert_allclose(cdist(np.radians(X), np.radians(X), "haversine"), angles, rtol=1e-12, atol=1e-15)
    assert_allclose(D := cdist(X, X, "geo"), angles * 6_371_008.8, rtol=1e-12, atol=1e-8)
    assert_array_equal(assign(X, X[:7], "geo")[1], D[:7].min(0))
    for share in 0.001, 0.3, 1:
        check_searches(D, X, X, 5, np.quantile(D, share, method="lower"), "geo")
    M = naive.mutual_reachability(D[:200, :200], 90, 3)
    tree = HDBSCAN(90, metric="geo", alpha=3).fit(X[:200]).linkage_matrix_
    assert_allclose(tree[:, 2], M[tuple(naive.kruskal(M).T)], rtol=1e-7)


def test_the_poles_and_the_180th_meridian():
    degree = 6_371_008.8 * np.pi / 180
    assert (
        pdist([[90, 0], [90, 77]], "geo")
        == pdist([[10, 180], [10, -180]], "geo")
        == pdist([[3, 350], [3, -10]], "geo")
        == 0
    )
    assert_allclose(knn([[0, -179.5], [0, 170], [89.5, 0]], [[0, 179.5], [89.5, 180]], 1, "geo")[0], degree)
    assert_allclose(pdist([[90, 0], [-90, 0], [0, 5]], "geo"), np.array([180, 90, 90]) * degree)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pdist([[29.7, -95.4], [-95.4, 29.7]], "geo"), r"latitude -95.4 at row 1.*swapped"),
        (lambda: pdist([[0, 0], [0, 400]], "geo"), "longitude 400.0 at row 1"),
        (lambda: pdist(pd.DataFrame({"lon": [1, 2], "lat": [3, 4]}), "geo"), "latitude must come first"),
        (lambda: pdist(places(5), "haversine"), "metric='geo'"),
        (lambda: pdist(np.ones((3, 3)), "geo"), "2 columns"),
        (lambda: pdist([[1, np.nan], [1, 0]], "jaccard"), "NaN"),
        (lambda: pdist(scipy.sparse.csr_array([[1, 0], [0, 0]]), "cosine"), "row 1 is all zeros"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("metric", ["rogerstanimoto", "sokalsneath"])
def test_the_rarer_metrics_on_truth_values_are_scipys(metric):
    X = rng().random((70, 90)) < 0.3
    for rows in X, scipy.sparse.csr_array(X):
        assert_allclose(cdist(rows, rows, metric), scipy_distance.cdist(X, X, metric))


def test_mahalanobis_takes_the_covariance_or_its_inverse():
    X = rng().normal(size=(30, 3))
    V = np.cov(X[:9].T)
    assert_allclose(cdist(X, X, "mahalanobis", V=V), scipy_distance.cdist(X, X, "mahalanobis", VI=np.linalg.inv(V)))
