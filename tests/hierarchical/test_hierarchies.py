import pickle

import numpy as np
import pytest
import scipy.cluster.hierarchy as scipy_hierarchy
import scipy.sparse
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import kneighbors_graph
from support import FIVE, WAVES, awkward_cases, blobs, finds_blobs, rng, same_partition

from clusterkit import (
    CURE,
    DIANA,
    PDDP,
    AgglomerativeClustering,
    Birch,
    BisectingKMeans,
    Chameleon,
    HybridClustering,
    cdist,
    linkage,
)

LINKAGES = ["ward", "complete", "average", "single"]


@pytest.mark.parametrize("method", LINKAGES)
@pytest.mark.parametrize("params", [{"n_clusters": 7}, {"n_clusters": None, "distance_threshold": 0.4}], ids=str)
def test_agglomerative_equals_scikit_learn(method, params):
    params = params | {"linkage": method, "compute_distances": True}
    found, expected = (
        cls(**params).fit(blobs(2)) for cls in (AgglomerativeClustering, sklearn.cluster.AgglomerativeClustering)
    )
    assert_array_equal(found.children_, np.sort(expected.children_))
    assert_allclose(found.distances_, expected.distances_)
    assert found.n_clusters_ == expected.n_clusters_
    assert same_partition(found.labels_, expected.labels_)
    assert method == "single" or np.array_equal(found.labels_, expected.labels_)


@pytest.mark.filterwarnings("ignore:(?i)the number of connected")
@pytest.mark.parametrize("method", LINKAGES)
@pytest.mark.parametrize("X", [rng().random((300, 2)), blobs(3, 300)], ids=["connected", "three parts"])
def test_connectivity_equals_scikit_learn(method, X):
    params = {"linkage": method, "connectivity": kneighbors_graph(X, 6), "compute_distances": True}
    found, expected = (
        cls(9, **params).fit(X) for cls in (AgglomerativeClustering, sklearn.cluster.AgglomerativeClustering)
    )
    assert_allclose(found.distances_, expected.distances_)
    assert same_partition(found.labels_, expected.labels_)
    assert found.n_connected_components_ == expected.n_connected_components_


@pytest.mark.parametrize("method", ["weighted", "centroid", "median"])
def test_full_connectivity_changes_nothing(method):
    model = AgglomerativeClustering(linkage=method, connectivity=lambda X: np.ones((len(X),) * 2))
    assert_allclose(model.fit(WAVES).linkage_matrix_, scipy_hierarchy.linkage(WAVES, method))


@pytest.mark.parametrize("method", [*LINKAGES, "weighted", "centroid", "median"])
def test_weights_are_repeats(method):
    X, weights = blobs(3, 200), rng().integers(0, 4, 200)
    expected = scipy_hierarchy.linkage(X.repeat(weights, 0), method)[:, 2]
    for data, metric in (X, "euclidean"), (cdist(X, X), "precomputed"):
        found = AgglomerativeClustering(linkage=method, metric=metric).fit(data, sample_weight=weights).distances_
        assert_allclose(found[found > 0], expected[expected > 1e-7])


@pytest.mark.parametrize("n", [40, 700])
@pytest.mark.parametrize("weight", [1e-320, 1e-200, 1e280])
def test_ward_heights_follow_the_root_of_any_weight(weight, n):
    X = blobs(3, n)
    found = AgglomerativeClustering().fit(X, sample_weight=np.full(n, weight)).distances_
    assert_allclose(found, scipy_hierarchy.linkage(X, "ward")[:, 2] * weight**0.5, rtol=1e-9)
    with pytest.raises(ValueError, match="sample_weight within a factor"):
        AgglomerativeClustering().fit(X, sample_weight=np.logspace(-60, 60, n))


def test_diana_equals_r():
    # From diana in R's cluster 2.1.4: the greatest heights, the sum of all, and the cut into 7.
    greatest, total, labels = (
        [13.81822768, 12.96541005, 11.45503942, 9.64795696, 8.6943423, 8.39125152],
        314.4991702,
        "000000000000100000020100022110112110112231112243111511311511664154364444636544436454463455443455544455534445546445553644",
    )
    model = DIANA(7).fit(WAVES)
    assert_allclose(model.linkage_matrix_[:-7:-1, 2], greatest)
    assert_allclose(model.linkage_matrix_[:, 2].sum(), total)
    assert "".join(map(str, model.labels_)) == labels


def test_diana_on_the_textbook_matrix():
    model = DIANA(3, metric="precomputed").fit(FIVE)
    assert (model.linkage_matrix_[:, 2].tolist(), model.labels_.tolist()) == ([1, 1, 4, 5], [0, 0, 1, 1, 2])


def test_diana_equals_the_definition():
    for _, X, threads in awkward_cases(14, (2, 17, 47)):
        D, waiting = cdist(X, X).astype(np.longdouble), [list(range(len(X)))]
        expected = np.zeros_like(D)
        while waiting:
            rest, splinter = waiting.pop(), []
            height = D[np.ix_(rest, rest)].max()
            while len(rest) > 1:
                gains = D[np.ix_(rest, rest)].sum(1) / (len(rest) - 1) - D[np.ix_(rest, splinter)].sum(1) / max(
                    len(splinter), 1
                )
                if gains.max() <= 1e-13 * height:
                    break
                splinter.append(rest.pop(np.argmax(gains >= gains.max() - 1e-13 * height)))
            expected[np.ix_(rest, splinter)] = expected[np.ix_(splinter, rest)] = height
            waiting += [rest, sorted(splinter)] * bool(splinter)
        found = scipy_hierarchy.cophenet(DIANA(1, n_jobs=threads).fit(X).linkage_matrix_)
        assert_array_equal(found, expected[np.triu_indices(len(X), 1)])


@pytest.mark.every_isa
@pytest.mark.parametrize(("d", "threshold", "branching"), [(2, 0.2, 50), (5, 1.0, 3), (20, 3.5, 10)])
def test_birch_equals_scikit_learn_in_any_batches(d, threshold, branching):
    X, params = blobs(d, 2000), {"threshold": threshold, "branching_factor": branching, "n_clusters": None}
    found, expected = Birch(**params).fit(X), sklearn.cluster.Birch(**params).fit(X)
    order, theirs = (np.argsort(model.subcluster_centers_[:, 0]) for model in (found, expected))
    assert_allclose(found.subcluster_centers_[order], expected.subcluster_centers_[theirs])
    assert same_partition(found.labels_, expected.labels_)
    stream = Birch(**params)
    for batch in np.split(X, [1, 700, 701]):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(scipy.sparse.csr_array(batch))))
    assert_array_equal(stream.subcluster_centers_, found.subcluster_centers_)


def test_birch_far_from_the_origin():
    for X in (blobs(8) + 1e5).astype("f4"), blobs(8) + 1.7e9:
        assert finds_blobs(Birch(threshold=2 * 8**0.5, n_clusters=None).fit_predict(X))


def test_birch_raises_its_threshold_at_the_cap_and_weighs_its_subclusters():
    model = Birch(threshold=1e-6, max_subclusters=40).fit(blobs(3, 3000))
    sizes, centers = model.subcluster_sizes_, model.subcluster_centers_
    assert 10 < len(sizes) <= 40
    assert sizes.sum() == 3000
    assert_allclose(sizes @ centers, blobs(3, 3000).sum(0))
    assert finds_blobs(model.labels_)
    repeated = scipy_hierarchy.linkage(centers.repeat(sizes.astype(int), 0), "ward")
    assert_allclose(model.linkage_matrix_[:, 2], repeated[1 - len(sizes) :, 2])
    assert_array_equal(model.cut(5), model.set_params(n_clusters=5).partial_fit().labels_)
    assert finds_blobs(model.set_params(n_clusters=DIANA(3)).partial_fit().labels_)
    with pytest.warns(ConvergenceWarning, match="Decrease the threshold"):
        Birch(threshold=99).fit(blobs(3))


@pytest.mark.parametrize(
    ("method", "params"), [("centroid", {"shrink": 1}), ("single", {"shrink": 0, "n_representatives": 999})]
)
def test_the_limits_of_cure(method, params):
    assert_allclose(CURE(**params).fit(blobs(3, 300)).linkage_matrix_, scipy_hierarchy.linkage(blobs(3, 300), method))


def test_cure_equals_the_definition():
    def scatter(rows):
        chosen = [rows[cdist(rows, [rows.mean(0)]).argmax()]]
        while len(chosen) < min(4, len(rows)):
            chosen.append(rows[cdist(rows, chosen).min(1).argmax()])
        return chosen + 0.3 * (rows.mean(0) - chosen)

    clusters, heights = [(row[None], row[None]) for row in WAVES[:50]], []
    while len(clusters) > 1:
        height, j, i = min(
            (cdist(a[1], b[1]).min(), j, i) for j, b in enumerate(clusters) for i, a in enumerate(clusters[:j])
        )
        rows = np.r_[clusters.pop(j)[0], clusters.pop(i)[0]]
        clusters.append((rows, scatter(rows)))
        heights.append(height)
    assert_allclose(CURE(n_representatives=4).fit(WAVES[:50]).linkage_matrix_[:, 2], heights)


def test_cure_labels_the_rows_beyond_its_sample():
    model = CURE(3, sample_size=200, random_state=0).fit(blobs(3, 5000))
    assert finds_blobs(model.labels_)
    assert len(model.linkage_matrix_) == 199
    assert_array_equal(model.cut(3), model.labels_)


@pytest.mark.parametrize("d", [3, 300])
def test_pddp_equals_splitting_by_the_svd(d):
    X = blobs(d, 200) * (rng(1).random((200, d)) < 0.6)
    leaves = [np.arange(200)]
    while len(leaves) < 6:
        place = np.argmax([X[rows].var(0).sum() * len(rows) for rows in leaves])
        deviations = X[rows := leaves[place]] - X[rows].mean(0)
        direction = np.linalg.svd(deviations)[2][0]
        right = deviations @ direction * direction[np.abs(direction).argmax()] > 0
        leaves[place : place + 1] = rows[~right], rows[right]
    for data in X, scipy.sparse.csr_array(X):
        model = PDDP(6).fit(data)
        assert all((model.labels_[rows] == label).all() for label, rows in enumerate(leaves))
        assert same_partition(model.cut(3), PDDP(3).fit_predict(data))


@pytest.mark.parametrize(
    "params", [{}, {"init": "k-means++", "n_init": 3}, {"bisecting_strategy": "largest_cluster"}], ids=str
)
def test_bisecting_equals_scikit_learn(params):
    X = blobs(4)
    found, expected = (
        cls(7, tol=0, random_state=0, **params).fit(X) for cls in (BisectingKMeans, sklearn.cluster.BisectingKMeans)
    )
    assert_array_equal(found.labels_, expected.labels_)
    assert_allclose(found.cluster_centers_, expected.cluster_centers_)
    assert_allclose(found.inertia_, expected.inertia_)
    assert_array_equal(found.predict(X + 2), expected.predict(X + 2))
    assert same_partition(found.cut(3), BisectingKMeans(3, tol=0, random_state=0, **params).fit_predict(X))


@pytest.mark.parametrize("cls", [BisectingKMeans, PDDP, HybridClustering])
def test_too_few_distinct_rows(cls):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        assert finds_blobs(cls(5).fit_predict(np.tile(np.eye(3), (20, 1))))


def test_shapes_that_k_means_cannot_find():
    for X, truth in (
        make_circles(3000, factor=0.4, noise=0.05, random_state=0),
        make_moons(3000, noise=0.07, random_state=0),
    ):
        assert (Chameleon().fit_predict(X) == truth ^ truth[0]).mean() > 0.99
        hybrid = HybridClustering(random_state=0).fit(X)
        assert same_partition(hybrid.labels_, truth)
        assert_allclose(hybrid.linkage_matrix_, scipy_hierarchy.linkage(hybrid.subcluster_centers_))


def test_deep_trees_need_no_recursion():
    X = 1.01 ** np.arange(3000.0)[:, None]
    for model in AgglomerativeClustering(linkage="single"), DIANA(), Birch(branching_factor=2, n_clusters=2):
        assert pickle.loads(pickle.dumps(model.fit(X))).cut(40).max() == 39
    assert len(linkage(X, "median")) == 2999


def test_a_threshold_keeps_no_merge_that_builds_on_a_higher_one():
    model = AgglomerativeClustering(None, linkage="centroid", distance_threshold=0.95)
    assert model.fit([[0, 0], [1, 0], [0.5, 0.9]]).n_clusters_ == 3


def test_cuts_that_would_be_arbitrary_are_refused():
    with pytest.raises(ValueError, match="one missing distance"):
        AgglomerativeClustering(3, metric="precomputed", linkage="average").fit(
            kneighbors_graph(blobs(2), 15, mode="distance")
        )
    with pytest.raises(ValueError, match="compute_labels=True"):
        Birch(compute_labels=False).fit(blobs(2)).cut(3)
    for scale in 1e200, 1e-200:
        with pytest.raises(ValueError, match="Rescale"):
            linkage(np.array([3, 2, 1]) * scale, "ward")
