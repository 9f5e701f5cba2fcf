import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from support import blobs, finds_blobs, rng, squared_error

import clusterkit
from clusterkit import distributed

SIZES = (0, 170, 1, 0, 229, 200)
WEIGHTS = np.r_[np.zeros(171), rng(1).integers(0, 4, 429) * 1e5]  # Whole partitions have none.


def split(X):
    return da.from_array(X, (SIZES, 2))


def both(name, X, weights=None, **params):
    lazy = None if weights is None else da.from_array(weights, 250)
    many = getattr(distributed, name)(**params).fit(split(X), sample_weight=lazy)
    one = getattr(clusterkit, name)(**params).fit(X, sample_weight=weights)
    assert many.n_iter_ == one.n_iter_
    assert many.labels_.chunks == (SIZES,)
    assert_array_equal(many.labels_.compute(), one.labels_, strict=True)
    return many, one


@pytest.mark.parametrize(
    ("X", "weights", "params"),
    [
        (blobs(3), None, {"tol": 0}),
        (blobs(3), WEIGHTS, {"tol": 1e-3}),
        (blobs(13).astype(np.float32), None, {"max_iter": 3}),
        (blobs(3) + 1e9, None, {}),
        ((blobs(3) * 5).astype(np.int16), None, {}),
        (blobs(3).astype(np.float32) * np.float32(1e-25), None, {}),
        (blobs(3) * (WEIGHTS > 0)[:, None], WEIGHTS, {"metric": "cosine", "max_iter": 5}),
    ],
    ids=["plain", "weighted", "float32", "far", "integers", "tiny", "cosine"],
)
def test_kmeans_takes_the_steps_of_one_machine(X, weights, params):
    many, one = both("KMeans", X, weights, n_clusters=5, init=X[WEIGHTS > 0][:5], **params)
    assert_allclose(many.cluster_centers_, one.cluster_centers_, rtol=1e-12, strict=True)
    assert many.inertia_ == pytest.approx(one.inertia_, rel=1e-6, abs=0)


@pytest.mark.parametrize("seed", range(4))
def test_empty_clusters_take_the_same_rows(seed):
    X = rng(seed).integers(0, 4, (600, 2)).astype(float)
    X[599] = 40  # The farthest row is the last of its cluster.
    start = np.r_[X[:2], [[30, 30]], np.full((4, 2), -100)]
    many, one = both("KMeans", X, WEIGHTS if seed % 2 else None, n_clusters=7, init=start, max_iter=1 + seed)
    assert_allclose(many.cluster_centers_, one.cluster_centers_, rtol=1e-12)


def test_too_few_distinct_rows():
    X = np.array([[0.1, 0.7], [0.3, 0.2]])[np.arange(600) % 2]
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = distributed.KMeans(4, random_state=0).fit(split(X))
    assert (model.inertia_, model.n_iter_) == (0, 1)


def test_seeding_finds_small_far_groups_and_repeats():
    groups = np.r_[np.zeros(560, int), np.arange(40) // 2 + 1]
    X = rng().normal(size=(600, 2)) + 1000 * np.c_[groups % 5, groups // 5]
    first, second = (distributed.KMeans(21, random_state=3).fit(split(X)) for _ in range(2))
    assert first.inertia_ == pytest.approx(squared_error(X, groups))
    assert_array_equal(first.cluster_centers_, second.cluster_centers_)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_rows_without_weight_seed_nothing(init):
    X, weights = blobs(2), np.isin(np.arange(600), [3, 170, 599]) * 1.0
    model = distributed.KMeans(3, init=init, n_init=1, max_iter=1, random_state=0).fit(split(X), sample_weight=weights)
    assert_array_equal(np.unique(model.cluster_centers_, axis=0), np.unique(X[weights > 0], axis=0))


def test_a_callable_start_gets_lazy_rows():
    def first_rows(X, k, random_state):
        assert isinstance(X, da.Array)
        return X[:k]

    assert finds_blobs(distributed.KMeans(3, init=first_rows, n_init=1).fit_predict(split(blobs(2))).compute())


@pytest.mark.parametrize(
    ("form", "precisions", "offset", "weights"),
    [
        ("full", np.tile(np.eye(3), (3, 1, 1)), 1e7, WEIGHTS),
        ("tied", np.eye(3), 0, None),
        ("diag", np.ones((3, 3)), 1e7, None),
        ("spherical", np.ones(3), 0, WEIGHTS),
    ],
)
def test_mixtures_match(form, precisions, offset, weights):
    X = blobs(3) % 17 + offset
    start = {"weights_init": np.full(3, 1 / 3), "means_init": X[:3], "precisions_init": precisions}
    many, one = both("GaussianMixture", X, weights, n_components=3, covariance_type=form, **start)
    for name in "weights_", "covariances_", "lower_bounds_":
        assert_allclose(getattr(many, name), getattr(one, name), rtol=1e-6)
    assert_allclose(many.means_, one.means_, rtol=1e-12)
    assert many.bic(split(X), weights) == pytest.approx(one.bic(X, weights), rel=1e-8)


def test_an_empty_component_restarts_at_the_same_row():
    X = blobs(2)
    start = {"weights_init": [0.5, 0.5, 0], "means_init": X[:3], "precisions_init": np.ones(3)}
    many, one = both("GaussianMixture", X, WEIGHTS, n_components=3, covariance_type="spherical", **start)
    assert one.weights_.min() > 0
    assert_allclose(many.means_, one.means_, rtol=1e-9)


@pytest.mark.parametrize("start", ["kmeans", "k-means++", "random", "random_from_data"])
def test_mixture_starts(start):
    X = blobs(2)
    model = distributed.GaussianMixture(3, init_params=start, max_iter=0, random_state=0).fit(split(X))
    assert len(np.unique(model.means_, axis=0)) == 3
    if start == "random":
        assert_allclose(model.weights_ @ model.means_, X.mean(axis=0))
        assert_allclose(model.covariances_[0], np.cov(X.T), rtol=0.1)
    elif start == "kmeans":
        assert_allclose(np.sort(model.means_, axis=0), X.reshape(-1, 3, 2).mean(axis=0))
    else:
        assert (model.means_[:, None] == X).all(axis=2).any(axis=1).all()


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_fuzzy_cmeans_matches(weights):
    X = blobs(3) + 1e4
    many, one = both("FuzzyCMeans", X, weights, n_clusters=3, m=1.7, init=X[:3] + 1)
    assert_allclose(many.cluster_centers_, one.cluster_centers_, rtol=1e-13)
    assert many.objective_ == pytest.approx(one.objective_, rel=1e-9)
    assert_allclose(many.membership_.compute(), one.membership_, atol=1e-9)
    assert_array_equal(many.clusters_[1].compute(), one.clusters_[1])


@pytest.mark.parametrize("params", [{}, {"n_clusters": None, "threshold": 1.0}, {"max_subclusters": 40}])
def test_birch_is_within_five_percent(params):
    X = blobs(3)
    many, one = distributed.Birch(**params).fit(split(X)), clusterkit.Birch(**params).fit(X)
    assert many.subcluster_sizes_.sum() == 600
    assert squared_error(X, many.labels_.compute()) == pytest.approx(squared_error(X, one.labels_), rel=0.05)


def test_birch_goes_on_and_cuts():
    X = blobs(2)
    model = distributed.Birch(n_clusters=2).partial_fit(X[:50]).partial_fit(split(X))
    assert model.subcluster_sizes_.sum() == 650
    assert finds_blobs(model.cut(3).compute())
