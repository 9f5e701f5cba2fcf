import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.cluster
import sklearn.decomposition
import sklearn.metrics
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import blobs, finds_blobs, pickled_modules, rng, same_partition, tally

import clusterkit as ck

CRITERIA = ["silhouette", "gap", "bic", "stability"]
CORNERS = np.r_[np.zeros((1, 3)), 3 * np.eye(3), -3 * np.eye(3)]
SEVEN = CORNERS.repeat(30, axis=0) + rng().normal(size=(210, 3)) * 0.3


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "estimator", [ck.KMeans(), ck.AgglomerativeClustering(), sklearn.cluster.Birch(threshold=0.2)], ids=repr
)
def test_every_criterion_finds_seven_groups(estimator, criterion):
    chosen = ck.select_k(estimator, SEVEN, criterion=criterion, n_resamples=5, random_state=0)
    assert (chosen.best_k_, chosen.at_edge_, chosen.has_clusters_) == (7, False, True)
    assert list(chosen.scores_) == list(range(2, 11))
    assert same_partition(chosen.best_estimator_.labels_, np.arange(210) // 30)
    assert chosen.best_estimator_.n_clusters == 7
    assert not hasattr(estimator, "labels_")


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("X", [rng().random((400, 2)), rng().normal(size=(400, 2)), rng().normal(size=(300, 10))])
def test_rows_without_clusters_are_called_so(X, criterion):
    with pytest.warns(ck.SelectionWarning) as caught:
        chosen = ck.select_k(ck.KMeans(n_init=2), X, criterion=criterion, random_state=0)
    assert not chosen.has_clusters_
    assert "no clusters" in str(caught[0].message)
    assert "no clusters" in repr(chosen)


@pytest.mark.parametrize(("k", "best"), [(range(5, 8), 7), (range(7, 10), 7)])
def test_the_edge_of_the_range_is_pointed_out(k, best):
    with pytest.warns(ck.SelectionWarning, match=f"{best}, is at the edge"):
        assert ck.select_k(ck.KMeans(), SEVEN, k, random_state=0).at_edge_


@pytest.mark.parametrize("cls", [ck.AgglomerativeClustering, ck.DIANA, ck.Genie, ck.MSTClustering])
def test_a_hierarchy_is_built_once(cls, monkeypatch):
    X, fits, fit = blobs(3, 150), [], cls.fit
    monkeypatch.setattr(cls, "fit", lambda *given, **named: fits.append(1) or fit(*given, **named))
    chosen = ck.select_k(cls(), X, range(2, 7))
    assert len(fits) == 1
    for k, score in chosen.scores_.items():
        assert score == pytest.approx(sklearn.metrics.silhouette_score(X, cls(k).fit_predict(X)))
    assert_array_equal(chosen.best_estimator_.predict(X + 0.1), cls(3).fit(X).predict(X + 0.1))


@pytest.mark.parametrize("cls", [ck.Birch, ck.CURE, ck.BisectingKMeans, ck.HybridClustering, ck.FuzzyCMeans])
def test_the_best_estimator_predicts_its_own_clusters(cls):
    model = ck.select_k(cls(), blobs(3, 150), range(2, 6), random_state=0).best_estimator_
    assert finds_blobs(model.labels_)
    assert_array_equal(model.predict(blobs(3, 150)), model.labels_)


@pytest.mark.filterwarnings("ignore::clusterkit.SelectionWarning")
def test_the_best_estimator_is_the_one_that_was_scored():
    X = rng().normal(size=(200, 2))
    chosen = ck.select_k(ck.HybridClustering(), X, range(2, 12), random_state=0)
    assert 4 * chosen.best_k_ < chosen.best_estimator_.n_subclusters == 44
    assert chosen.scores_[chosen.best_k_] == ck.silhouette_score(X, chosen.best_estimator_.labels_)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_best_k_is_the_number_of_clusters_found(criterion):
    points = np.eye(3)[np.arange(90) % 3]
    for estimator, X in (ck.KMeans(), points), (ck.ISODATA(), 6 * points + rng().normal(size=(90, 3)) / 2):
        assert ck.select_k(estimator, X, range(2, 6), criterion=criterion, random_state=0).best_k_ == 3


@pytest.mark.filterwarnings("ignore:Number of distinct clusters", "ignore::clusterkit.SelectionWarning")
def test_trivial_fits_do_not_score_well():
    assert ck.select_k(ck.KMeans(), np.ones((30, 2)), [2, 3], criterion="stability").scores_ == {2: 0, 3: 0}
    assert ck.select_k(ck.KMeans(), blobs(2, 5), range(2, 6), criterion="bic").scores_[5] == np.inf


def test_stray_rows_do_not_raise_the_most_stable_k():
    X = np.r_[blobs(2), blobs(2)[:3] + np.array([2.5, 0])]
    model = ck.AgglomerativeClustering(linkage="single")
    assert ck.select_k(model, X, range(2, 7), criterion="stability", random_state=0).best_k_ == 3


@pytest.mark.parametrize("criterion", CRITERIA)
def test_flat_numbers_are_one_column(criterion):
    x = np.arange(90) % 3 + rng().random(90) / 9
    flat, column = (ck.select_k(ck.KMeans1D(), X, criterion=criterion, random_state=0) for X in (x, x[:, None]))
    assert flat.scores_ == column.scores_


def test_a_mixture_is_scored_by_its_own_bic():
    chosen = ck.select_k(ck.GaussianMixture(random_state=0), blobs(2), range(1, 6), criterion="bic")
    assert chosen.best_k_ == 3
    assert chosen.scores_[4] == ck.GaussianMixture(4, random_state=0).fit(blobs(2)).bic(blobs(2))


@pytest.mark.parametrize("criterion", ["silhouette", "stability"])
def test_the_estimators_own_kind_of_data_is_used(criterion):
    X, kinds = blobs(2, 90), np.array(["apple", "birch", "cedar"])[np.arange(90) % 3]
    words = [f"{kind}{rng(i).integers(10)}" for i, kind in enumerate(kinds)]
    table = pd.DataFrame({"size": np.where(np.arange(90) % 10, X[:, 0], np.nan), "age": X[:, 1], "kind": kinds})
    codes = np.where(rng().random((90, 9)) < 0.1, 1000, np.array([0, 1, 50])[np.arange(90) % 3, None])
    baskets = [set(rng(i).choice(7, 5, replace=False) + 10 * (i % 3)) for i in range(90)]
    for estimator, data in [
        (ck.KMedoids(metric="gower"), table),
        (ck.KPrototypes(), table),
        (ck.KModes(), codes),
        (ck.KModes(), np.where(np.arange(90)[:, None] > 0, codes, np.nan)),
        (ck.KModes(), np.where(np.arange(90)[:, None] == np.arange(9) % 2, None, codes.astype(str))),
        (ck.ROCK(theta=0.3), baskets),
        (ck.ROCK(theta=0.3), [*map(list, baskets), []]),
        (ck.ROCK(theta=0.3), scipy.sparse.coo_matrix([np.isin(range(30), list(basket)) for basket in baskets])),
        (ck.KMeans(), scipy.sparse.coo_matrix(X)),
        (ck.AgglomerativeClustering(metric="levenshtein", linkage="average"), words),
        (ck.KMedoids(metric="precomputed"), pdist(X)),
        (make_pipeline(StandardScaler(), ck.KMeans()), X * [1e6, 1]),
    ]:
        chosen = ck.select_k(estimator, data, range(2, 6), criterion=criterion, random_state=0)
        assert chosen.best_k_ == 3
    assert finds_blobs(chosen.best_estimator_.predict(data))


def test_a_seed_fixes_a_selection_and_it_pickles():
    first, second = (ck.select_k(ck.KMeans(), SEVEN, criterion="gap", random_state=3) for _ in range(2))
    assert first.scores_ == second.scores_ == pickle.loads(pickle.dumps(first)).scores_
    assert pickled_modules(first) == {"clusterkit"}


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (ck.DBSCAN(), {}, "no k to choose"),
        (ck.KMeans, {}, "an instance"),
        (ck.KMeans(), {"k": 5}, "must list"),
        (ck.KMeans(), {"k": []}, "must list"),
        (ck.KMeans(), {"k": [1, 2]}, "k = 1"),
        (ck.KMeans(), {"k": [2, 500]}, "n_clusters=500"),
        (ck.KMeans(), {"criterion": "elbow"}, "criterion"),
        (ck.KMedoids(metric="cosine"), {"criterion": "gap"}, "Euclidean"),
        (ck.GirvanNewman(), {}, "takes a graph"),
        (ck.BondEnergy(), {}, "does not label rows"),
        (sklearn.decomposition.PCA(), {}, "does not label rows"),
        (ck.KModes(), {"criterion": "bic"}, "not the metric 'gower':"),
    ],
)
def test_bad_requests_are_named(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        ck.select_k(estimator, SEVEN, **options)


@pytest.mark.parametrize("d", [2, 5, 50])
def test_the_suggested_eps_finds_the_groups_despite_strays_and_repeats(d):
    X = blobs(d, 1500)
    eps = ck.suggest_eps(X, 10)
    clusters, noise = tally(ck.DBSCAN(eps, min_samples=10).fit_predict(X))
    assert clusters == 3
    assert noise < 100
    assert ck.suggest_eps(np.r_[X, rng().normal(size=(12, d)) * 1e6], 10) == pytest.approx(eps, rel=0.1)
    assert ck.suggest_eps(X.repeat(rng().integers(1, 40, 1500), axis=0), 10) == eps
    assert ck.suggest_eps(X * 2.0**-70, 10) == eps * 2.0**-70


def test_the_suggested_eps_parts_moons_in_noise_under_any_metric():
    X, truth = make_moons(2000, noise=0.05, random_state=0)
    X = np.r_[X, rng().uniform(-2, 3, (200, 2))]
    for data, metric in (X, "euclidean"), (X / 100, "geo"), (pdist(X), "precomputed"):
        labels = ck.DBSCAN(ck.suggest_eps(data, 10, metric), min_samples=10, metric=metric).fit_predict(data)
        assert sklearn.metrics.adjusted_rand_score(truth, labels[:2000]) > 0.97
        assert (labels[2000:] < 0).mean() > 0.8
    with pytest.raises(ValueError, match="two different rows"):
        ck.suggest_eps(np.ones((9, 2)))
