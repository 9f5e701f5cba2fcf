import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import beta, kstest
from sklearn.datasets import make_moons
from support import THREADS, blobs, rng, run_python

import clusterkit as ck

TRUTH = np.arange(600) % 3
SCORES = [ck.silhouette_score, ck.calinski_harabasz_score, ck.davies_bouldin_score, ck.dunn_score, ck.dbcv_score]
# Clusters that share a block, fill one, and span several, in every order.
SIZES = [[2, 1], [1, 47, 48, 49, 3, 3], [513, 1, 2, 1100, 512, 30, 30], [3] * 400 + [600], [1] * 600 + [2]]


def sized(sizes, d=3):
    labels = rng().permutation(np.arange(len(sizes)).repeat(sizes))
    return rng(1).normal(size=(len(labels), d)) + rng(2).normal(size=(len(sizes), d))[labels], labels


@pytest.mark.every_isa
@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize(("metric", "d"), [("euclidean", 9), ("euclidean", 21), ("cityblock", 3), ("cosine", 3)])
def test_silhouettes_are_scikit_learns(sizes, metric, d):
    X, labels = sized(sizes, d)
    expected = sklearn.metrics.silhouette_samples(cdist(X, X, metric).round(14), labels, metric="precomputed")
    found = [ck.silhouette_samples(X, labels, metric=metric, n_jobs=threads) for threads in THREADS]
    assert_allclose(found[0], expected, atol=1e-6)
    assert_array_equal(found, [found[0]] * 3)
    assert_allclose(ck.silhouette_samples(X.astype("f4"), labels, metric=metric), expected, atol=1e-3)


def test_silhouettes_of_every_kind_of_data():
    X, labels = sized([40, 7, 90, 1])
    words = ["".join(rng(i).choice(list("abc"), 3 + label)) for i, label in enumerate(labels)]
    table = pd.DataFrame({"a": np.where(X[:, 0] > 2, np.nan, X[:, 0]), "b": [word[0] for word in words]})
    for data, metric in [
        (scipy.sparse.csr_array(X * (X > 0)), "euclidean"),
        (words, "levenshtein"),
        (table, "gower"),
        (X[:, :2], "geo"),
        (X, lambda a, b: abs(a - b).max()),
    ]:
        D = squareform(ck.pdist(data, metric))
        expected = sklearn.metrics.silhouette_samples(D.astype(float), labels, metric="precomputed")
        names = [f"group {label}" for label in labels]
        assert_allclose(ck.silhouette_samples(data, names, metric=metric), expected, atol=1e-6)
        assert_allclose(ck.silhouette_samples(squareform(D), labels, metric="precomputed"), expected, atol=1e-6)


@pytest.mark.parametrize("score", SCORES)
def test_scores_are_the_same_far_from_the_origin(score):
    assert score(blobs(8) + 1.7e9, TRUTH) == pytest.approx(score(blobs(8), TRUTH), rel=1e-5)
    assert ck.silhouette_score(blobs(8) + 1.7e9, TRUTH) == pytest.approx(0.8631, abs=1e-4)


def test_noise_is_never_one_cluster():
    X, labels = blobs(2), ck.DBSCAN(0.5).fit_predict(blobs(2))
    kept = labels >= 0
    assert ck.silhouette_score(X, labels) == pytest.approx(0.891, abs=1e-3)
    assert_array_equal(np.isnan(ck.silhouette_samples(X, labels)), ~kept)
    alone = np.where(kept, labels, 100 + np.arange(600))
    assert ck.silhouette_score(X, labels, noise="singletons") == pytest.approx(
        sklearn.metrics.silhouette_score(X, alone)
    )
    for score in SCORES:
        share = kept.mean() if score is ck.dbcv_score else 1
        assert score(X, labels) == pytest.approx(share * score(X[kept], labels[kept]))


@pytest.mark.parametrize("score", [ck.silhouette_score, ck.dunn_score])
def test_incomplete_distances_are_refused(score):
    with pytest.raises(ValueError, match="every distance"):
        score(ck.radius_neighbors(blobs(2), None, 1), TRUTH, metric="precomputed")
    whole = scipy.sparse.csr_array(squareform(pdist(blobs(2))))
    assert score(whole, TRUTH, metric="precomputed") == pytest.approx(score(blobs(2), TRUTH))


def test_a_sample_is_scikit_learns_and_misses_no_cluster():
    options = {"sample_size": 100, "random_state": 0}
    expected = sklearn.metrics.silhouette_score(blobs(2), TRUTH, **options)
    assert ck.silhouette_score(blobs(2), TRUTH, **options) == pytest.approx(expected)
    X, labels = rng().normal(size=(2000, 2)) + 9 * (np.arange(2000) < 3)[:, None], np.arange(2000) < 3
    assert ck.silhouette_score(X, labels, **options) == pytest.approx(ck.silhouette_score(X, labels), abs=0.03)


@pytest.mark.memory
def test_all_pairs_are_scored_in_linear_memory():
    grown = run_python("""
        import resource, numpy as np
        from clusterkit import cophenetic_correlation, dbcv_score, linkage, silhouette_score
        X = np.random.default_rng(0).random((10000, 2))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        silhouette_score(X, np.arange(10000) // 2), dbcv_score(X, X[:, 0] > 0.5), cophenetic_correlation(linkage(X), X)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / before)
    """)
    assert float(grown) < 1.25


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("name", ["calinski_harabasz_score", "davies_bouldin_score"])
def test_scores_of_means_are_scikit_learns(name, sizes):
    X, labels = sized(sizes)
    expected = getattr(sklearn.metrics, name)(X, labels)
    for form in X, scipy.sparse.csr_array(X), X.astype("f4"), pd.DataFrame(X):
        assert getattr(ck, name)(form, labels) == pytest.approx(expected, rel=1e-5)
    assert getattr(ck, name)(X * 1e-30, labels) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "canberra"])
def test_dunns_index_is_the_direct_one(sizes, metric):
    X, labels = sized(sizes)
    D, same = cdist(X, X, metric), labels[:, None] == labels
    assert ck.dunn_score(X, labels, metric=metric) == pytest.approx(D[~same].min() / D[same].max())


def naive_dbcv(X, labels):
    D, d = cdist(X, X), X.shape[1]
    cores, inner, within = np.zeros(len(X)), [], []
    for rows in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        own = D[np.ix_(rows, rows)].astype(np.longdouble)
        cores[rows] = ((np.where(own > 0, own, np.inf) ** -d).sum(axis=1) / (len(rows) - 1)) ** (-1 / d)
        part, tree = {row: row for row in rows}, []
        edges = [
            (max(D[a, b], *cores[[a, b]]), min(cores[[a, b]]), D[a, b], a, b) for a in rows for b in rows[rows < a]
        ]
        for weight, *_, a, b in sorted(edges):
            if part[a] != part[b]:
                part = {row: part[a] if top == part[b] else top for row, top in part.items()}
                tree.append((weight, a, b))
        middle = np.bincount([end for _, *ends in tree for end in ends], minlength=len(X)) > 1
        inner.append(np.flatnonzero(middle) if middle.any() else rows)
        within.append(max([w for w, a, b in tree if middle[a] and middle[b]] or [w for w, _, _ in tree]))
    reach = np.maximum(D, np.maximum.outer(cores, cores))
    between = np.array([min(reach[np.ix_(a, b)].min() for b in inner if b is not a) for a in inner])
    return np.bincount(labels) @ ((between - within) / np.maximum(between, within)) / len(X)


@pytest.mark.every_isa
@pytest.mark.parametrize("d", [1, 2, 7, 400])
def test_dbcv_is_the_direct_one_in_any_order(d):
    X, labels = sized([2, 3, 4, 90, 260], d)
    assert ck.dbcv_score(X, labels) == pytest.approx(naive_dbcv(X, labels))
    assert ck.dbcv_score(X[::-1] * 1e-6, labels[::-1]) == pytest.approx(naive_dbcv(X, labels))
    assert ck.dbcv_score(pdist(X), labels, metric="precomputed", dimension=d) == pytest.approx(naive_dbcv(X, labels))
    with pytest.raises(ValueError, match="pass dimension"):
        ck.dbcv_score(pdist(X), labels, metric="precomputed")


def test_dbcv_prefers_the_moons_where_the_silhouette_does_not():
    X, truth = make_moons(600, noise=0.05, random_state=0)
    halves = ck.KMeans(2, random_state=0).fit_predict(X)
    assert ck.dbcv_score(X, truth) > 0.5
    assert ck.dbcv_score(X, halves) < 0
    assert ck.silhouette_score(X, truth) < ck.silhouette_score(X, halves)


@pytest.mark.parametrize("method", ["single", "average", "ward", "centroid"])
@pytest.mark.parametrize("X", [blobs(3, 1300), blobs(2, 3), (np.arange(3000.0) ** 2)[:, None]], ids=len)
def test_cophenetic_correlation_is_scipys(X, method):
    Z = linkage(X, method)
    assert ck.cophenetic_correlation(Z, X) == pytest.approx(cophenet(Z, pdist(X))[0])
    assert ck.cophenetic_correlation(Z, pdist(X)) == ck.cophenetic_correlation(Z, pdist(X), n_jobs=1)


def test_cophenetic_correlation_of_a_model_is_under_its_metric():
    X = blobs(3, 200)
    model = ck.AgglomerativeClustering(linkage="average", metric="cosine").fit(X)
    assert ck.cophenetic_correlation(model, X) == pytest.approx(cophenet(model.linkage_matrix_, pdist(X, "cosine"))[0])
    for Z, rows, message in [
        (model, X[1:], "200 leaves"),
        (ck.linkage(np.eye(4)), np.eye(4), "all equal"),
        (ck.DIANA(), X, "not fitted"),
        ([[0, 7, 1, 2]], X[:2], "Row 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            ck.cophenetic_correlation(Z, rows)


def test_hopkins_follows_its_law_on_uniform_rows_and_sees_clusters():
    values = [ck.hopkins(rng(seed).random((500, 2)), sample_size=20, random_state=seed) for seed in range(100)]
    assert kstest(values, beta(20, 20).cdf).pvalue > 0.01
    assert ck.hopkins(blobs(2), random_state=0) > 0.9
    assert ck.hopkins(blobs(500) * 1e9, random_state=0) == 1
    assert ck.hopkins(np.indices((30, 30)).reshape(2, -1).T, random_state=0) < 0.3
    assert ck.hopkins(np.c_[rng().random((3000, 2)), np.ones((3000, 9))], random_state=0) == pytest.approx(
        0.5, abs=0.07
    )
    with pytest.raises(ValueError, match="two different rows"):
        ck.hopkins(np.ones((9, 2)))


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(
    ("labels", "message"),
    [(TRUTH * 0, "labels is 1"), (TRUTH * 0 - 1, "600 rows of noise"), (TRUTH[1:], "one value for each row")],
)
def test_labels_that_cannot_be_scored(score, labels, message):
    with pytest.raises(ValueError, match=message):
        score(blobs(2), labels)


def test_rows_that_are_all_equal_score_defined_values():
    assert [score(np.ones((600, 2)), TRUTH) for score in SCORES] == [0, 1, 0, 0, 0]
    assert [score(TRUTH[:, None], TRUTH) for score in SCORES] == [1, 1, 0, np.inf, 1]


def test_silhouettes_of_many_rows_equal_their_definition():
    random = rng()
    X, labels = random.normal(size=(25_000, 2)), random.zipf(1.5, 25_000) % 90
    sizes, rows = np.bincount(labels), np.arange(0, len(X), 250)
    sums = np.array([np.bincount(labels, np.linalg.norm(X - X[row], axis=1)) for row in rows])
    own = np.arange(90) == labels[rows, None]
    a, b = sums[own] / (sizes[labels[rows]] - 1), np.where(own, np.inf, sums / sizes).min(axis=1)
    assert_allclose(ck.silhouette_samples(X, labels)[rows], (b - a) / np.maximum(a, b), atol=1e-12)
