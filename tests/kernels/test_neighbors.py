import pickle

import naive
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import NearestNeighbors
from support import FIVE, awkward_cases, blobs, check_searches, rng

from clusterkit import NeighborIndex, cdist, knn, radius_neighbors

pytestmark = pytest.mark.every_isa


@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "canberra", "braycurtis", "hamming"]
)
def test_equal_the_matrix_with_ties_and_rows_at_the_radius(metric):
    for random, X, threads in awkward_cases(28, (1, 2, 31, 33, 64, 65, 257, 700, 1300)):
        params = {"p": 3} if metric == "minkowski" else {}
        if random.random() < 0.3:
            params["w"] = random.uniform(0.1, 3, X.shape[1])
        queries = X if random.random() < 0.6 else (X[::3] + random.integers(0, 2, X[::3].shape)).astype(X.dtype)
        D = cdist(queries, X, metric, **params)
        k = min(len(X), random.choice([1, 2, 9, 17, 40, 97, 300]))
        radius = float(np.quantile(D, random.choice([0, 0.01, 0.1, 0.9]), method="lower"))
        check_searches(D, X, queries, k, radius, metric, n_jobs=threads, **params)


@pytest.mark.parametrize("metric", ["cosine", "correlation", "seuclidean", "mahalanobis"])
@pytest.mark.parametrize("d", [4, 30])
def test_metrics_that_transform_the_rows(metric, d):
    X = blobs(d, 900) - 8
    learned = {"seuclidean": {"V": X.var(0, ddof=1)}, "mahalanobis": {"VI": np.linalg.inv(np.cov(X.T))}}
    D = naive.distances(X[:60] + 1, X, metric, **learned.get(metric, {})).astype(float)
    distances, indices = knn(X, X[:60] + 1, 7, metric)
    assert_array_equal(indices, D.argsort()[:, :7])
    assert_allclose(distances, np.sort(D)[:, :7], rtol=1e-8, atol=1e-17)


@pytest.mark.parametrize("d", [2, 7, 20, 70])
def test_many_leaves_equal_scikit_learn(d):
    X = np.r_[blobs(d, 6000), 20 * rng(1).random((6000, d))]
    expected = NearestNeighbors(n_neighbors=11, algorithm="brute").fit(X).kneighbors(X)[1]
    assert_array_equal(knn(X, X, 11)[1], expected)
    assert_array_equal(knn(X, X[::5].copy(), 11)[1], expected[::5])


def test_equal_rows_come_in_order():
    assert_array_equal(knn(np.ones((50_000, 2)), None, 3)[1], np.tile([0, 1, 2], (50_000, 1)))


def test_a_callable_and_a_matrix_equal_the_named_metric():
    X = rng().integers(0, 9, (150, 3))
    D = cdist(X, X, "cityblock")
    check_searches(D, X, X, 6, 3, lambda u, v: abs(u - v).sum())
    check_searches(D, D, D, 6, 3, "precomputed")
    check_searches(D[:9].astype(np.float32), D, D[:9].astype(np.float32), 6, 3, "precomputed")
    check_searches(
        D[:9], D, scipy.sparse.csr_array((D[:9].ravel(), np.indices((9, 150)).reshape(2, -1))), 6, 3, "precomputed"
    )


def test_a_graph_has_only_its_edges():
    graph = scipy.sparse.coo_array(([0.0, 2, 5], ([0, 1, 2], [1, 2, 1])), shape=(4, 4))
    distances, indices = knn(graph, None, 3, "precomputed")
    assert_array_equal(indices, [[0, 1, -1], [0, 1, 2], [2, 1, -1], [3, -1, -1]])
    assert_array_equal(distances[2], [0, 2, np.inf])


def test_an_index_owns_its_rows_and_what_its_metric_learned():
    X = blobs(3, 200)
    queries, expected = X[:9] + 0.1, knn(X, X[:9] + 0.1, 4, "seuclidean")
    index = NeighborIndex(X, "seuclidean")
    X[:] = 0
    assert b"clusterkit.k" not in pickle.dumps(index)
    for each in index, pickle.loads(pickle.dumps(index)):
        assert_array_equal(each.knn(queries, 4), expected)
        assert_array_equal(each.knn(queries[:1], 4)[0], expected[0][:1])
        assert each.radius_neighbors(queries[:0], 1).shape == (0, 200)


def test_a_result_too_big_for_memory_is_refused_with_its_size():
    X = rng().random((1_000_000, 1))
    with pytest.raises(MemoryError, match=r"about 1,00[\d,]{13} pairs within radius 2 needs 14,9.* GiB"):
        radius_neighbors(X, X, 2)
    with pytest.raises(MemoryError, match="GiB"):
        knn(X, X, 900_000)


X = blobs(3, 9)
FRAME = pd.DataFrame(X, columns=list("abc"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: knn(X, X, 0), "k must be an integer from 1 to 9"),
        (lambda: knn(X, X, 10), "k must be an integer from 1 to 9"),
        (lambda: knn(X[:0], X, 1), "X is empty"),
        (lambda: knn(X, X[:, :2], 1), "X has 3 columns, but queries has 2"),
        (lambda: knn(X, X * np.nan, 1), "queries contains NaN"),
        (lambda: NeighborIndex(FRAME).knn(FRAME[list("cba")], 1), "different orders"),
        (lambda: radius_neighbors(X, X, -1), "radius must be"),
        (lambda: radius_neighbors(X, X, np.nan), "radius must be"),
        (lambda: knn(FIVE[:3], None, 1, "precomputed"), "must be square"),
        (lambda: knn(-FIVE, None, 1, "precomputed"), "Negative .* -1.0 at row 0, column 1"),
        (lambda: knn(np.triu(FIVE), None, 1, "precomputed"), r"not symmetric: \[2, 4\] is 5.0, but \[4, 2\] is 0.0"),
        (lambda: knn(5 - FIVE, None, 1, "precomputed"), "diagonal .* similarities"),
        (lambda: knn(np.where(FIVE == 4, np.nan, FIVE), None, 1, "precomputed"), "NaN .* row 1, column 3"),
        (lambda: knn(FIVE, FIVE[:, :4], 1, "precomputed"), "each of 5 rows"),
        (lambda: knn(np.ones(4), None, 1, "precomputed"), "pairs of any n"),
        (lambda: knn(scipy.sparse.csr_array(-FIVE), None, 1, "precomputed"), "Negative .* row 0, column 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
