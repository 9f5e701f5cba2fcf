import itertools

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from support import FIVE, WAVES, awkward_cases, blobs, finds_blobs, rng

from clusterkit import CLARA, CLARANS, KMedoids, cdist


def best_swap(D, medoids, weights):
    """The least cost that one swap can reach."""
    others = (D[:, np.delete(medoids, m)].min(axis=1, initial=np.inf) for m in range(len(medoids)))
    return min((weights @ np.minimum(D[:, weights > 0], rest[:, None])).min() for rest in others)


# From pam in R's cluster 2.1.4: the medoids, and the costs after BUILD and after SWAP.
@pytest.mark.parametrize(
    ("metric", "medoids", "built", "swapped"),
    [
        ("euclidean", [20, 76, 84], 355.405714649, 341.83369084),
        ("euclidean", [13, 45, 56, 62, 79, 98, 100], 260.083679121, 254.427986208),
        ("manhattan", [13, 55, 76], 522.950379656, 497.72595249),
        ("manhattan", [13, 39, 55, 66, 78, 100, 106], 367.693950635, 362.641477701),
    ],
)
def test_pam_equals_r(metric, medoids, built, swapped):
    k = len(medoids)
    assert KMedoids(k, metric, "pam", max_iter=0).fit(WAVES).inertia_ == pytest.approx(built)
    for model in KMedoids(k, metric, "pam"), CLARA(k, metric, sample_size=120):
        assert model.fit(WAVES).medoid_indices_.tolist() == medoids
        assert model.inertia_ == pytest.approx(swapped)


def test_textbook_matrix():
    assert KMedoids(2, "precomputed", init=[0, 1], max_iter=0).fit(FIVE).inertia_ == 7
    model = KMedoids(2, "precomputed", "pam").fit(FIVE)
    assert (model.medoid_indices_.tolist(), model.labels_.tolist(), model.inertia_) == ([0, 2], [0, 0, 1, 1, 0], 5)
    assert all(
        KMedoids(2, "precomputed", init=list(start)).fit(FIVE).inertia_ == 5
        for start in itertools.combinations(range(5), 2)
    )


@pytest.mark.every_isa
@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("model", [KMedoids(), KMedoids(method="pam"), CLARANS(max_neighbors=10**9)], ids=str)
def test_no_swap_gains_at_the_end(model):
    for random, X, threads in awkward_cases(21, (17, 65, 129, 300)):
        weights = random.integers(0, 4, len(X)) + (np.arange(len(X)) < 12)
        model.set_params(n_clusters=random.choice([1, 2, 5, 12]), n_jobs=threads, random_state=0)
        D = cdist(X, X).astype(float)
        medoids = model.fit(X, sample_weight=weights).medoid_indices_
        assert weights[medoids].all()
        assert_array_equal(model.cluster_centers_, X[medoids])
        assert_array_equal(model.transform(X), D[:, medoids])
        assert_array_equal(model.labels_, D[:, medoids].argmin(axis=1))
        assert_allclose(model.inertia_, weights @ D[:, medoids].min(axis=1))
        assert best_swap(D, medoids, weights) >= model.inertia_ * (1 - 1e-11)


def test_a_search_that_starts_on_a_sample_ends_on_all_rows():
    X = rng().random((4500, 3))
    D = cdist(X, X)
    model = KMedoids(4, random_state=0).fit(X)
    assert best_swap(D, model.medoid_indices_, np.ones(4500)) >= model.inertia_ * (1 - 1e-11)
    assert_array_equal(KMedoids(4, "precomputed", random_state=0).fit(D).medoid_indices_, model.medoid_indices_)


def test_alternation_ends_at_each_clusters_own_medoid():
    X, weights = rng().random((400, 2)), rng(1).uniform(0.1, 3, 400)
    model = KMedoids(6, method="alternate", random_state=0).fit(X, sample_weight=weights)
    for label, medoid in enumerate(model.medoid_indices_):
        members = np.flatnonzero(model.labels_ == label)
        assert members[(cdist(X[members], X[members]) @ weights[members]).argmin()] == medoid


@pytest.mark.parametrize(("cls", "excess"), [(CLARA, 1.15), (CLARANS, 1.05)])
def test_the_sampling_methods_come_close_to_pam(cls, excess):
    model = cls(3, random_state=0).fit(blobs(3, 2000))
    assert finds_blobs(model.labels_)
    assert model.inertia_ < excess * KMedoids(3, method="pam").fit(blobs(3, 2000)).inertia_


@pytest.mark.parametrize("method", ["fasterpam", "pam", "alternate"])
def test_too_few_distinct_rows(method):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        model = KMedoids(5, method=method, random_state=0).fit(np.repeat(rng().normal(size=(3, 2)), 50, 0))
    assert (model.inertia_, len(set(model.medoid_indices_))) == (0, 5)


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (KMedoids(0), FIVE, "n_clusters must be"),
        (KMedoids(2, "precomputed"), np.ones((50, 20)), "must be square"),
        (KMedoids(2, init=[1, 5000]), FIVE, "init must be 2 different row numbers below 5"),
        (KMedoids(2, init=[1, 1]), FIVE, "init must be 2 different"),
        (KMedoids(2, method="fast"), FIVE, "method must be"),
        (KMedoids(2, "precomputed"), scipy.sparse.csr_array(FIVE), "every distance"),
        (KMedoids(2, "precomputed"), np.where(FIVE == 5, np.inf, FIVE), "every distance"),
        (KMedoids(2, lambda u, v: np.inf), FIVE, "finite"),
        (CLARA(3, sample_size=2), FIVE, "sample_size must be"),
    ],
)
def test_bad_input_is_named(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)


def test_integer_distances_may_add_up_beyond_32_bits():
    D = np.full((13, 13), 10**9, np.int32) * ~np.eye(13, dtype=bool)
    assert KMedoids(1, "precomputed").fit(D).inertia_ == 12 * 10**9
