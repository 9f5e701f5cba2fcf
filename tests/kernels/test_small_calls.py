"""Small calls on plain arrays take a shortcut. A subclass of ndarray takes the long way, which must agree."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from rapidfuzz.distance import JaroWinkler, Levenshtein
from support import HARD_DATA, awkward_cases, rng

import clusterkit as ck
from clusterkit import _clusterkit_native as native


class Subclass(np.ndarray):
    pass


CALLS = {
    "cdist": lambda X, Q, metric: ck.cdist(X, Q, metric),
    "pdist": lambda X, Q, metric: ck.pdist(X, metric),
    "assign": lambda X, Q, metric: ck.assign(X, Q, metric),
    "knn": lambda X, Q, metric: (ck.knn(X, Q, 2, metric), ck.knn(X, X, 1, metric)),
    "radius": lambda X, Q, metric: (ck.radius_neighbors(X, Q, 1, metric), ck.radius_neighbors(X, None, 0, metric)),
    "index": lambda X, Q, metric: (
        (index := ck.NeighborIndex(X, metric)).knn(Q, 2),
        index.count(Q, 1),
        index.radius_neighbors(Q, 1.5),
    ),
    "tree": lambda X, Q, metric: [ck.minimum_spanning_tree(X, metric, min_samples=m) for m in (1, 3)],
    "linkage": lambda X, Q, metric: [
        ck.linkage(X, way, metric) for way in ("single", "complete", "average", "weighted")
    ],
    "centres": lambda X, Q, metric: [ck.linkage(X, way, metric) for way in ("ward", "centroid", "median")],
    "grid": lambda X, Q, metric: (ck.grid_count(X, 7), ck.grid_count(X, 3, [(-1, 2.5)] * X.shape[1])),
}


def outcome(call, *arguments):
    """Every array of the result, or the error."""
    try:
        left, arrays = [call(*arguments)], []
    except ValueError as error:
        return [np.array(str(error))]
    while left:
        value = left.pop()
        value = (value.data, value.indices, value.indptr) if scipy.sparse.issparse(value) else value
        arrays.append(value) if isinstance(value, np.ndarray) else left.extend(value)
    return arrays


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"])
@pytest.mark.filterwarnings("ignore:X looks like")
def test_the_shortcut_changes_no_result_and_no_error(name, metric):
    cases = [X for _, X, _ in awkward_cases(4 * len(HARD_DATA), sizes=(1, 2, 5, 33, 70), dimensions=(1, 3, 13))]
    cases += [(cases[0] * scale).astype(dtype) for scale in (1e-25, 1e25, np.nan, 0) for dtype in ("f4", "f8")]
    for X in cases:
        Q = X[::-2] * X.dtype.type(1.25)
        short, long = (outcome(CALLS[name], X.view(kind), Q.view(kind), metric) for kind in (np.ndarray, Subclass))
        for found, expected in zip(short, long, strict=True):
            assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("metric", ["levenshtein", "jaro_winkler"])
@pytest.mark.parametrize("queries", [1, 5, 40])
def test_lists_of_strings_agree_with_tuples_and_rapidfuzz(metric, queries):
    random = rng()
    texts = ["".join(random.choice(list("abcé中😀"), length)) for length in random.integers(0, 40, 150)]
    assert native.small_string_cdist(texts[:queries], texts, metric, None, False) is not None
    found = ck.cdist(texts[:queries], texts, metric)
    assert_array_equal(found, ck.cdist(tuple(texts[:queries]), texts, metric), strict=True)
    scorer = (Levenshtein if metric == "levenshtein" else JaroWinkler).distance
    assert_allclose(found, [[scorer(a, b) for b in texts] for a in texts[:queries]], atol=1e-12)
    with pytest.raises(ValueError, match="None at row 1"):
        ck.cdist(["a", None], texts, metric)


def test_only_small_plain_calls_take_it():
    X = rng().random((10, 3))
    assert native.small_pdist(X, "euclidean", None, False) is not None
    for rows in X.view(Subclass), X[::2], X.astype(">f8"), X.astype(int), X.tolist(), X.repeat(1000, axis=0):
        assert native.small_pdist(rows, "euclidean", None, False) is None
    with pytest.raises(ValueError, match="n_jobs"):
        ck.pdist(X, n_jobs=0)
