import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal, assert_equal
from scipy.spatial.distance import cityblock
from support import awkward_cases, blobs, pickled_modules, rng

from clusterkit import DBSCAN, ClusterIndex, cdist, knn


@pytest.mark.every_isa
def test_an_exact_search_equals_brute_force():
    for random, X, threads in awkward_cases(140, sizes=(1, 2, 9, 65, 257, 1500)):
        queries, k = np.r_[X[:70], X[-3:] * 1.5], min(len(X), random.choice([1, 3, 40, 300]))
        labels = random.integers(0, 4, len(X)) if random.random() < 0.3 else None
        order = np.argsort(cdist(queries, X, "sqeuclidean"), axis=1, kind="stable")[:, :k]
        distances, rows = ClusterIndex(X, labels, n_jobs=threads).knn(queries, k)
        assert_array_equal(distances, np.take_along_axis(cdist(queries, X), order, 1))
        assert_array_equal(rows, order)


WORDS = ["".join(rng(i).choice(list("abcd"), 4 + i % 5)) for i in range(500)]
KINDS = [
    (blobs(20, 500), "euclidean"),
    (blobs(20, 500).astype("f4"), "cosine"),
    (blobs(2, 500), "geo"),
    (blobs(5, 500), "cityblock"),
    (scipy.sparse.csr_array(blobs(9, 500).round()), "cosine"),
    (pd.DataFrame({"a": blobs(1, 500)[:, 0], "b": [word[0] for word in WORDS]}), "gower"),
    (WORDS, "levenshtein"),
    (blobs(2, 500), cityblock),
]


@pytest.mark.parametrize(("X", "metric"), KINDS)
@pytest.mark.parametrize("labels", [None, np.arange(500) % 9 - 1])
def test_probes_search_the_nearest_clusters_and_no_others(X, metric, labels):
    index, queries = ClusterIndex(X, labels, metric), X[:20]
    assert_equal(index.knn(queries, 5), knn(X, queries, 5, metric))
    D, sizes = cdist(queries, X, metric), np.bincount(index.labels_, minlength=22)
    to_centers = cdist(queries, index.centers_, metric) if metric != "gower" else None
    for n_probe, k in (1, 3), (3, 10), (1, 100):
        distances, rows = index.knn(queries, k, n_probe)
        assert_array_equal(distances, np.take_along_axis(D, rows, 1))
        for q, order in enumerate([] if to_centers is None else np.argsort(to_centers, axis=1, kind="stable")):
            probed = order[: max(n_probe, np.searchsorted(sizes[order].cumsum(), k) + 1)]
            assert_array_equal(distances[q], np.sort(D[q, np.isin(index.labels_, probed)])[:k])
    assert_equal(pickle.loads(pickle.dumps(index)).knn(queries, 5, 2), index.knn(queries, 5, 2))


def test_it_keeps_noise_and_its_own_rows_and_takes_odd_queries():
    X = blobs(16).astype("f4")
    index = ClusterIndex(given := X.copy(), DBSCAN(4).fit_predict(X))
    given[:] = 0
    assert_array_equal(index.knn(X, 1, n_probe=1)[1][:, 0], np.arange(600))
    for queries in X[:9].astype(float) + 1e-9, X[:9] * 1e15, X[:0], scipy.sparse.csr_array(X[:9]):
        assert_equal(index.knn(queries, 4), knn(X, queries, 4))
    assert pickled_modules(index) == {"clusterkit"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: ClusterIndex(X, [0, 1]), "one value for each row"),
        (lambda X: ClusterIndex(X, [-1] * 600), "only noise"),
        (lambda X: ClusterIndex(X, [0] * 600, n_clusters=2), "not both"),
        (lambda X: ClusterIndex(cdist(X, X), metric="precomputed"), "precomputed"),
        (lambda X: ClusterIndex(X).knn(X, 601), "k must"),
        (lambda X: ClusterIndex(X).knn(X, 1, 0), "n_probe"),
        (lambda X: ClusterIndex(X).knn(X[:, :1], 1), "columns"),
    ],
)
def test_bad_requests_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(blobs(2))
