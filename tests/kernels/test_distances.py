import math

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import scipy.spatial.distance as scipy_distance
from numpy.testing import assert_allclose, assert_array_equal
from support import AWKWARD_SIZES, THREADS, blobs, rng

from clusterkit import assign, cdist, pdist

pytestmark = pytest.mark.every_isa

METRICS = [
    "euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "cosine", "correlation", "seuclidean",
    "mahalanobis", "canberra", "braycurtis", "hamming",
]  # fmt: skip


def random_parameters(metric, d, random):
    if metric == "seuclidean":
        return {"V": random.uniform(0.1, 9, d)}
    if metric == "mahalanobis":
        root = random.normal(size=(d, d))
        return {"VI": root @ root.T + np.eye(d)}
    params = {"p": random.choice([0.5, 1.5, 3, 7.25])} if metric == "minkowski" else {}
    return params | ({"w": random.uniform(0.1, 3, d)} if random.random() < 0.5 else {})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", METRICS)
def test_all_kernels_equal_the_definition_and_each_other(metric, dtype):
    eps = np.finfo(dtype).eps
    for seed in range(12):
        random = rng(seed)
        n, m, d = random.choice(AWKWARD_SIZES[: 17 if metric == "minkowski" else None], 3)
        if seed == 0 and metric != "mahalanobis":
            n, m, d = 5, 19, 1031
        d = max(d, 3) if metric == "correlation" else d
        A, B = (random.normal(size=(size, d)).astype(dtype) for size in (n, m))
        if metric in ("hamming", "canberra"):
            A, B = A.round(), B.round()
        params = random_parameters(metric, d, random)
        found = cdist(A, B, metric, n_jobs=THREADS[seed % 3], **params)
        assert found.dtype == dtype
        # These three transform the rows first, so their rounding is relative to the rows and not to the distance.
        atol = 8 * eps if metric in ("cosine", "correlation", "mahalanobis") else 0
        assert_allclose(found, naive.distances(A, B, metric, **params).astype(float), rtol=60 * eps, atol=atol)

        labels, least = assign(A, B, metric, **params)
        assert_array_equal(least, found.min(axis=1))
        assert_array_equal(least, found[np.arange(n), labels])
        square = cdist(B, B, metric, **params)
        assert_array_equal(pdist(B, metric, **params), square[np.triu_indices(m, 1)])
        assert_array_equal(square, square.T)
        assert not square.diagonal().any()


@pytest.mark.parametrize("metric", METRICS)
def test_defaults_equal_scipy_on_any_number_of_threads(metric):
    A, B = rng().normal(size=(700, 19)).round(1), rng(1).normal(size=(4300, 19)).round(1)
    matrices = [cdist(A, B, metric, n_jobs=threads) for threads in THREADS]
    condensed = [pdist(B[:2100], metric, n_jobs=threads) for threads in THREADS]
    assert_allclose(matrices[0][::9], scipy_distance.cdist(A, B, metric)[::9], rtol=1e-12)
    assert_allclose(condensed[0], scipy_distance.pdist(B[:2100], metric), rtol=1e-12)
    assert all(np.array_equal(results[0], other) for results in (matrices, condensed) for other in results[1:])


def test_textbook_pair():
    assert cdist([[4, 5]], [[3, 2]])[0, 0] == math.sqrt(10)
    assert cdist([[4, 5]], [[3, 2]], "manhattan")[0, 0] == 4


@pytest.mark.parametrize("metric", ["euclidean", "seuclidean", "mahalanobis", "minkowski"])
def test_a_far_origin_costs_no_digits(metric):
    X = blobs(8) + 1.7e9
    assert_allclose(pdist(X, metric), scipy_distance.pdist(X - 1.7e9, metric), rtol=1e-12)


def test_small_angles_are_resolved():
    assert_allclose(cdist(np.float32([[1, 0]]), np.float32([[1, 1e-5]]), "cosine"), 5e-11, rtol=1e-6)


@pytest.mark.parametrize("scale", [1e20, 1e-25])
def test_float32_whose_squares_leave_its_range(scale):
    X = (blobs(4, 60) * scale).astype(np.float32)
    assert pdist(X).dtype == np.float32
    assert_allclose(pdist(X), scipy_distance.pdist(X.astype(float)), rtol=1e-6)


@pytest.mark.parametrize(("scale", "cause"), [(1e160, "overflow"), (1e-170, "underflow")])
def test_float64_whose_squares_leave_its_range(scale, cause):
    X = blobs(4, 60)
    with pytest.raises(ValueError, match=f"{cause} float64. Rescale"):
        pdist(X * scale)
    assert_allclose(pdist(X * scale, "cityblock"), pdist(X, "cityblock") * scale)
    assert_allclose(pdist(X * scale, "minkowski", p=30), scipy_distance.pdist(X, "minkowski", p=30) * scale)
    assert_allclose(pdist(X * scale, "cosine"), scipy_distance.pdist(X, "cosine"), atol=1e-15)


def test_a_result_beyond_float32_is_refused():
    with pytest.raises(ValueError, match="beyond the range of float32"):
        pdist(np.float32([[0], [1e25]]), "sqeuclidean")


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_constant_column_counts_for_nothing(metric):
    X = blobs(4)
    assert_allclose(pdist(np.c_[X, np.full(600, 0.1)], metric), scipy_distance.pdist(X, metric), rtol=1e-10)


def test_mahalanobis_ignores_units_and_repeated_columns():
    X = blobs(4)
    expected = scipy_distance.pdist(X, "mahalanobis")
    assert_allclose(pdist(np.c_[X * [1e-9, 1, 1e9, 1], X[:, 1]], "mahalanobis"), expected, rtol=1e-9)


def test_a_row_without_direction_is_named():
    with pytest.raises(ValueError, match="row 600 is all zeros"):
        pdist(np.r_[blobs(4), np.zeros((1, 4))], "cosine")
    with pytest.raises(ValueError, match="XB, row 1 is constant"):
        cdist(blobs(3), [[1, 2, 3], [0.1, 0.1, 0.1]], "correlation")


def test_a_callable_gets_each_pair_once_with_its_parameters():
    X, calls = rng().integers(0, 200, (70, 3)).astype(np.uint8), []

    def scaled(u, v, factor):
        calls.append(1)
        return factor * abs(u - v).sum()

    assert_array_equal(pdist(X, scaled, factor=2), 2 * scipy_distance.pdist(X, "cityblock"))
    assert len(calls) == 70 * 69 // 2


def test_a_callable_takes_any_items_in_order():
    assert_array_equal(cdist(["a", "bcd"], ["ef"], lambda u, v: len(u) / len(v)), [[0.5], [1.5]])
    assert cdist([[2**60 + 1]], [[2**60]], lambda u, v: (u ^ v).sum()) == 1
    assert_array_equal(assign([[1], [1, 2, 3]], [[1, 2, 3], [5]], lambda u, v: abs(len(u) - len(v)))[0], [1, 0])


def test_a_callable_that_fails():
    with pytest.raises(ZeroDivisionError):
        pdist(blobs(2, 9), lambda u, v: 1 // 0)
    with pytest.raises(ValueError, match="returned nan for rows 0 and 1"):
        pdist(blobs(2, 9), lambda u, v: math.nan)


def test_out_is_filled_and_returned(tmp_path):
    X = blobs(5, 901).astype(np.float32)
    for out in np.empty((901, 901), np.float32), np.memmap(tmp_path / "out", float, "w+", shape=(901, 901)):
        assert cdist(X, X, out=out) is out
        assert_array_equal(out, cdist(X, X))


def test_no_rows_give_no_distances():
    assert cdist(np.empty((0, 3)), blobs(3, 4)).shape == (0, 4)
    assert cdist(blobs(3, 4), np.empty((0, 3))).shape == (4, 0)
    assert pdist([[1, 2]]).shape == (0,)
    assert assign(np.empty((0, 3)), blobs(3, 4))[0].shape == (0,)


X = blobs(3, 9)
FRAME = pd.DataFrame(X, columns=list("abc"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cdist(X, X[:, :2]), "XA has 3 columns, but XB has 2"),
        (lambda: cdist(X, X[:, :2], "seuclidean"), "XA has 3 columns, but XB has 2"),
        (lambda: cdist(X[0], X), "XA must be 2-D"),
        (lambda: cdist(X, [[1, 2, 3], [1]]), "XB must have rows of equal length"),
        (lambda: cdist(X, [[1, 2, np.inf]]), "XB contains infinity at row 0, column 2"),
        (lambda: cdist(FRAME, FRAME[list("bac")]), "different orders"),
        (lambda: pdist(FRAME.assign(b="x")), "column 'b' holds String"),
        (lambda: pdist(FRAME.assign(c=pd.Timestamp(0))), "column 'c' holds Datetime"),
        (lambda: pdist(FRAME.assign(c=pd.array([1, None] * 4 + [1], "Int64"))), "row 1, column 'c'"),
        (lambda: pdist(np.ma.masked_greater(X, 15)), "masked .* row 2"),
        (lambda: pdist(list(np.ma.masked_greater(X, 15))), "masked .* row 2"),
        (lambda: pdist(np.ma.masked_greater(X, 15), lambda u, v: 1), "masked .* row 2"),
        (lambda: cdist(X, X[:, :2], lambda u, v: 1), "XA has 3 columns, but XB has 2"),
        (lambda: pdist(X, lambda u, v: -1), "returned -1"),
        (lambda: pdist(np.array([[1, "2"]], object)), "'2' at row 0, column 1"),
        (lambda: pdist([[1.5, np.datetime64("2020")]]), "must hold numbers"),
        (lambda: pdist(FRAME.assign(b=pd.Categorical(list("121212121")))), "column 'b' holds Categorical"),
        (lambda: pdist(pl.DataFrame({"a": ["1", "2"]}, {"a": pl.Categorical})), "column 'a' holds Categorical"),
        (lambda: pdist(pl.LazyFrame({"a": [1, 2]})), "collect"),
        (lambda: cdist(pd.DataFrame(X), pd.DataFrame(X)[[1, 0, 2]]), "different orders"),
        (lambda: pdist(X * [1, 1e-160, 1], "seuclidean"), "column 1 would underflow"),
        (lambda: pdist(X * [1, 1e-160, 1], "mahalanobis"), "column 1 would underflow"),
        (lambda: pdist(X, "seuclidean", V=[1, 1e-305, 1]), "V must be positive"),
        (lambda: pdist(np.float32(X * 1e-25), "sqeuclidean"), "beyond the range of float32"),
        (lambda: pdist(X, "precomputed"), "cannot be 'precomputed'"),
        (lambda: pdist(scipy.sparse.csr_array(X), "chebyshev"), "X is sparse"),
        (lambda: pdist(X, "nearness"), "metric must be"),
        (lambda: pdist(X, "euclidean", p=3), "takes w, not 'p'"),
        (lambda: pdist(X, "minkowski", p=0), "p must be"),
        (lambda: pdist(X, w=[1, -1, 1]), "w must be finite and not negative"),
        (lambda: pdist(X, w=[1, 1]), "w must have one value for each column"),
        (lambda: pdist(X, "seuclidean", V=[1, 0, 1]), "V must be positive"),
        (lambda: pdist(X, "mahalanobis", VI=-np.eye(3)), "positive semi-definite"),
        (lambda: pdist(X[:3], "mahalanobis"), "more rows"),
        (lambda: pdist(X, n_jobs=0), "n_jobs"),
        (lambda: cdist(X, X, out=np.empty((9, 8))), "out must have shape"),
        (lambda: cdist(X, X, out=np.empty((9, 9), np.float32)), "dtype float64"),
        (lambda: cdist(X, X, out=np.empty((9, 9), order="F")), "C-ordered"),
        (lambda: cdist(X[:3], X[:3], out=X[:3]), "overlap"),
        (lambda: assign(X, X[:0]), "centers is empty"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_matrix_too_big_for_memory_is_refused():
    X = np.zeros((3_000_000, 1))
    with pytest.raises(MemoryError, match=r"3,000,000 x 3,000,000 distances needs 67,055.2 GiB.*assign"):
        cdist(X, X)
    with pytest.raises(MemoryError, match="GiB"):
        pdist(X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "canberra", "braycurtis", "seuclidean", "gower"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rows_against_themselves_give_what_a_copy_gives(metric, dtype):
    X = rng().normal(size=(700, 210)).astype(dtype)
    assert_array_equal(cdist(X, X, metric), cdist(X, X.copy(), metric))
