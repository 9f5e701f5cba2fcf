import naive
import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from support import awkward_cases, blobs, finds_blobs, rng, same_partition

from clusterkit import DBSCAN, OPTICS, cdist


@pytest.mark.every_isa
@pytest.mark.filterwarnings("ignore:All reachability")
def test_the_ordering_equals_the_definition():
    for random, X, threads in awkward_cases(28, (9, 33, 65, 257, 700)):
        D, min_samples = cdist(X, X).astype(float), random.choice([2, 5, 9])
        max_eps = random.choice([np.inf, np.quantile(D, 0.1, method="lower")])
        model = OPTICS(min_samples=min_samples, max_eps=max_eps, n_jobs=threads).fit(X)
        order, reach, before = naive.optics(D, min_samples, max_eps)
        assert_array_equal(model.ordering_, order)
        assert_array_equal(model.reachability_, reach)
        assert_array_equal(model.predecessor_, before)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"min_samples": 0.05, "xi": 0.02},
        {"max_eps": 0.6, "min_cluster_size": 0.03},
        {"predecessor_correction": False, "xi": 0.15},
        {"cluster_method": "dbscan", "eps": 0.5},
        {"metric": "chebyshev", "min_samples": 3},
        {"p": 1},
    ],
    ids=str,
)
def test_equals_scikit_learn(params):
    X = blobs(2, 300)
    found, expected = OPTICS(**params).fit(X), sklearn.cluster.OPTICS(**params).fit(X)
    for name in "ordering_", "predecessor_", "labels_", "cluster_hierarchy_":
        assert_array_equal(getattr(found, name, None), getattr(expected, name, None))
    assert_allclose(found.reachability_, expected.reachability_, rtol=1e-12)
    assert_allclose(found.core_distances_, expected.core_distances_, rtol=1e-12)
    assert_array_equal(found.predict(X), found.labels_)


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_xi_equals_scikit_learn_on_plots_with_ties():
    for seed in range(40):
        random = rng(seed)
        params = {"min_samples": random.integers(2, 7), "xi": random.choice([0.01, 0.1, 0.4])}
        model = OPTICS(max_eps=random.choice([3, np.inf]), **params).fit(random.integers(0, 30, (300, 2)))
        graph = {"reachability": model.reachability_, "predecessor": model.predecessor_, "ordering": model.ordering_}
        labels, clusters = sklearn.cluster.cluster_optics_xi(**graph, **params)
        assert_array_equal(model.cluster_hierarchy_, clusters.reshape(-1, 2))
        assert_array_equal(model.labels_, labels)


def test_recluster_at_a_level_holds_the_cores_of_dbscan():
    model, flat = OPTICS().fit(blobs(2)), DBSCAN(0.4).fit(blobs(2))
    level = model.recluster(cluster_method="dbscan", eps=0.4)
    assert same_partition(level.labels_[flat.core_sample_indices_], flat.labels_[flat.core_sample_indices_])
    assert level.predict([[5, 5]]) == model.predict([[5, 5]]) == -1
    assert not model.recluster(cluster_method="dbscan").labels_.any()
    with pytest.raises(ValueError, match="smaller than 1"):
        OPTICS(max_eps=1, eps=2, cluster_method="dbscan").fit(blobs(2))


def test_units_do_not_matter():
    assert finds_blobs(OPTICS(min_samples=20, min_cluster_size=150).fit_predict(blobs(4) * 1e-20))
