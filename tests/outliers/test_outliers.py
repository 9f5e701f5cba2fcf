import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import awkward_cases, blobs, pickled_modules, rng

from clusterkit import DeviationOutliers, DistanceOutliers, LocalOutlierFactor, StatisticalOutliers, cdist

METHODS = ["zscore", "grubbs", "mahalanobis"]
DETECTORS = [
    *map(StatisticalOutliers, METHODS),
    DistanceOutliers(1),
    DistanceOutliers(radius=9),
    DeviationOutliers(1),
    LocalOutlierFactor(),
]


def flagged(model, X):
    return np.flatnonzero(model.fit_predict(X) < 0).tolist()


@pytest.mark.filterwarnings("ignore:n_neighbors")
@pytest.mark.parametrize("model", DETECTORS, ids=repr)
def test_one_far_outlier_constant_columns_and_a_single_row(model):
    X = np.c_[np.r_[rng().random((300, 2)), [[-8e8, -8e8]]] + 1.7e9, np.full(301, 0.1)]
    assert 300 in flagged(model, X)
    assert model.outlier_scores_.argmax() == 300
    assert np.isfinite(model.outlier_scores_).all()
    assert_array_equal(model.labels_ < 0, model.outlier_scores_ > model.threshold_)
    assert (model.labels_ < 0).sum() < 6
    assert flagged(model, X[:1]) == flagged(model, X[[0] * 30]) == []
    assert np.isfinite(model.outlier_scores_).all()


def test_scores_equal_scipys():
    X = rng().standard_t(5, (400, 3)) @ rng(1).normal(size=(3, 3))
    assert_allclose(StatisticalOutliers(robust=False).fit(X).outlier_scores_, np.abs(scipy.stats.zscore(X)).max(axis=1))
    spreads = scipy.stats.median_abs_deviation(X, scale="normal")
    assert_allclose(
        StatisticalOutliers().fit(X).outlier_scores_, np.abs((X - np.median(X, axis=0)) / spreads).max(axis=1)
    )
    model = StatisticalOutliers("mahalanobis", robust=False).fit(np.c_[X, X.sum(axis=1)])
    distances = scipy.spatial.distance.cdist(
        X, [X.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(X.T, bias=True))
    )[:, 0]
    assert_allclose(model.outlier_scores_, distances, rtol=1e-6)
    assert_array_equal(model.labels_ < 0, distances**2 > scipy.stats.chi2.ppf(0.975, 3))


@pytest.mark.parametrize("seed", range(12))
def test_grubbs_equals_the_repeated_test(seed):
    values = rng(seed).standard_t(1.5, rng(seed).integers(6, 200))
    left = list(range(len(values)))
    while (n := len(left)) > 2:
        gaps, t = np.abs(values[left] - values[left].mean()), scipy.stats.t.isf(0.05 / (2 * n), n - 2)
        if gaps.max() / values[left].std(ddof=1) <= (n - 1) / n**0.5 * (t**2 / (n - 2 + t**2)) ** 0.5:
            break
        del left[gaps.argmax()]
    assert flagged(StatisticalOutliers("grubbs", robust=False), values[:, None]) == sorted(
        {*range(len(values))} - {*left}
    )


@pytest.mark.parametrize("method", METHODS)
def test_outliers_do_not_mask_each_other(method):
    X = np.r_[rng().normal(size=(170, 2)), rng(1).normal(size=(30, 2)) + 50]
    found = flagged(StatisticalOutliers(method), X)
    assert found[-30:] == list(range(170, 200))
    assert len(found) < 38
    assert len(flagged(StatisticalOutliers(method, robust=False), X)) < 15
    assert flagged(StatisticalOutliers(method), np.r_[np.full(19, 4), 1][:, None]) == [19]


def test_mahalanobis_sees_a_broken_correlation_and_keeps_its_level():
    X = np.r_[rng().multivariate_normal([0, 0], [[1, 0.99], [0.99, 1]], 20_000), [[1, -1]]]
    model = StatisticalOutliers("mahalanobis").fit(np.c_[X, np.arange(20_001) % 5 == 1])
    assert model.outlier_scores_.argmax() == 20_000
    assert (model.labels_ < 0).mean() < 0.04
    assert (model.fit_predict(X) < 0).mean() == pytest.approx(0.025, abs=0.004)
    assert 20_000 not in flagged(StatisticalOutliers(), X)
    with pytest.raises(ValueError, match="need more than 20 rows"):
        model.fit(blobs(10, 15))


@pytest.mark.every_isa
def test_distance_outliers_equal_the_matrix():
    for case, (random, X, threads) in enumerate(awkward_cases(42, sizes=(2, 9, 65, 300, 1500, 2600))):
        metric, n = ["euclidean", "cityblock", "chebyshev"][case % 3], len(X)
        D, k, count = (
            cdist(X, X, metric).astype(float),
            int(random.choice([1, 5, 120])),
            int(random.choice([1, n // 50 + 1, n])),
        )
        others = np.sort(D, axis=1)[:, 1 : k + 1]
        for aggregate, scores in ("last", others[:, -1]), ("mean", others.cumsum(axis=1)[:, -1] / others.shape[1]):
            model = DistanceOutliers(count, n_neighbors=k, aggregate=aggregate, metric=metric, n_jobs=threads).fit(X)
            top = np.argsort(-scores, kind="stable")[:count]
            assert_array_equal(model.outlier_indices_, top[scores[top] > 0])
            assert_array_equal(model.outlier_scores_, scores)
            assert_array_equal(model.score_samples(X), -scores)
        radius, percent = float(random.choice(D.ravel())) / 2, int(random.choice([50, 90, 99]))
        model = DistanceOutliers(radius=radius, fraction=percent / 100, metric=metric, n_jobs=threads).fit(X)
        assert_array_equal(model.labels_ < 0, 100 * (radius < D).sum(axis=1) >= percent * n)
        assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        ([f"cluster{i}" for i in range(40)] + ["mountain range"], "levenshtein"),
        (pd.DataFrame({"x": [*rng().random(40), 5], "c": [*"ab" * 20, "z"]}), "gower"),
        (scipy.sparse.csr_array(np.r_[rng().random((40, 3)) * [1, 1, 0] + [1, 1, 0], [[0, 0, 1]]]), "cosine"),
        ([*np.arange(40) / 9, 30], lambda a, b: abs(a - b)),
    ],
)
def test_any_kind_of_data(X, metric):
    D = cdist(X, X, metric)
    for make in lambda **how: DistanceOutliers(1, **how), LocalOutlierFactor:
        model = make(metric=metric).fit(X)
        assert model.outlier_scores_.argmax() == 40
        assert_allclose(model.outlier_scores_, make(metric="precomputed").fit(D).outlier_scores_, rtol=1e-6)


def test_the_textbook_exception():
    model = DeviationOutliers().fit([[1], [4], [4], [4]])
    assert (model.labels_.tolist(), model.smoothing_factor_) == ([-1, 1, 1, 1], 5.0625)


@pytest.mark.parametrize("seed", range(30))
def test_the_exception_set_is_the_best_of_all(seed):
    X, most = rng(seed).standard_t(3, (11, 1 + seed % 3)), 1 + seed % 5
    sets = itertools.chain(*(itertools.combinations(range(11), size) for size in range(most + 1)))
    factor, best = max(
        ((11 - len(rows)) * (X.var(axis=0) - np.delete(X, rows, 0).var(axis=0)).sum(), rows) for rows in sets
    )
    model = DeviationOutliers(most)
    assert flagged(model, X) == list(best)
    assert model.smoothing_factor_ == pytest.approx(factor)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    "options",
    [{}, {"n_neighbors": 3, "p": 1, "contamination": 0.1}, {"n_neighbors": 130, "metric": "chebyshev"}, {"p": 3}],
)
@pytest.mark.parametrize("d", [2, 20])
def test_local_outlier_factor_equals_scikit_learn(options, d):
    X, new = blobs(d) * rng().lognormal(0, 0.2, (600, 1)), blobs(d, 50) * 1.2
    ours, theirs = (
        cls(novelty=True, **options).fit(X) for cls in (LocalOutlierFactor, sklearn.neighbors.LocalOutlierFactor)
    )
    assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_, rtol=1e-7)
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-6)
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert (ours.effective_metric_, ours.n_neighbors_) == (theirs.effective_metric_, theirs.n_neighbors_)
    for rows in None, new:
        assert_allclose(
            ours.kneighbors_graph(rows, 4, "distance").toarray(),
            theirs.kneighbors_graph(rows, 4, "distance").toarray(),
            atol=1e-6,
        )
    assert not hasattr(ours, "fit_predict")
    assert not hasattr(ours.set_params(novelty=False), "predict")
    assert_array_equal(ours.fit_predict(X), theirs.set_params(novelty=False).fit_predict(X))


def test_local_outlier_factors_ignore_units_and_survive_repeats():
    X = np.r_[np.zeros((30, 2)), blobs(2)]
    model = LocalOutlierFactor().fit(X)
    assert_allclose(model.outlier_scores_[:30], 1)
    assert model.outlier_scores_.max() < 100  # scikit-learn has 1e9.
    assert_allclose(LocalOutlierFactor().fit(X * 1e-20).outlier_scores_, model.outlier_scores_)
    assert (model.kneighbors(return_distance=False) != np.arange(630)[:, None]).all()
    assert pickled_modules(model) == {"clusterkit"}
    assert_array_equal(pickle.loads(pickle.dumps(model)).kneighbors(X), model.kneighbors(X))


@parametrize_with_checks([LocalOutlierFactor(), LocalOutlierFactor(novelty=True)])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("method", "shape"), [("zscore", (2000, 200)), ("mahalanobis", (100, 20))])
def test_clean_rows_of_many_columns_are_rarely_flagged(method, shape):
    assert len(flagged(StatisticalOutliers(method), rng().normal(size=shape))) < 0.04 * shape[0]


def test_several_groups_are_reported():
    with pytest.warns(UserWarning, match="not one normal group"):
        StatisticalOutliers().fit(rng().normal(size=(600, 1)) + 20 * (np.arange(600) % 3 == 0)[:, None])
