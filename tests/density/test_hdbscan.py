import naive
import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.base import clone
from sklearn.neighbors import kneighbors_graph
from support import awkward_cases, blobs, finds_blobs, rng, same_partition, tally

from clusterkit import DBSCAN, HDBSCAN, cdist


@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_equals_the_level_sets(method):
    for random, X, threads in awkward_cases(21, (33, 65, 97), (1, 2, 3, 13)):
        size, min_samples = random.choice([2, 4, 7]), random.choice([1, 3, 6])
        model = HDBSCAN(size, min_samples, cluster_selection_method=method, n_jobs=threads).fit(X)
        assert_array_equal(model.labels_, naive.hdbscan(cdist(X, X).astype(float), size, min_samples, method == "leaf"))
        assert is_valid_linkage(model.linkage_matrix_)
        assert_array_equal(model.probabilities_ > 0, model.labels_ >= 0)
        assert_array_equal(model.predict(X), model.labels_)


# With min_samples=1 no two heights tie, so scikit-learn's answer does not depend on luck.
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 40},
        {"allow_single_cluster": True},
        {"metric": "manhattan"},
        {"metric": "cosine"},
        {"metric": "minkowski", "metric_params": {"p": 3}},
    ],
    ids=str,
)
@pytest.mark.parametrize("X", [blobs(3), rng().random((500, 3))], ids=["blobs", "uniform"])
def test_equals_scikit_learn_without_ties(X, params):
    params = params | {"min_cluster_size": 12, "min_samples": 1, "store_centers": "both", "copy": True}
    found, expected = HDBSCAN(**params).fit(X), sklearn.cluster.HDBSCAN(**params).fit(X)
    assert same_partition(found.labels_, expected.labels_)
    assert_allclose(found.probabilities_, expected.probabilities_, rtol=1e-6)
    theirs = [expected.labels_[found.labels_ == label][0] for label in range(found.labels_.max() + 1)]
    assert_allclose(found.centroids_, expected.centroids_[theirs], rtol=1e-6)
    assert_array_equal(found.medoids_, expected.medoids_[theirs])
    cut = np.quantile(found.linkage_matrix_[:, 2], 0.71)
    assert same_partition(found.dbscan_clustering(cut), expected.dbscan_clustering(cut))


def test_known_counts_in_any_order_of_rows():
    assert tally(HDBSCAN(5, 6).fit_predict(rng().normal(size=(2000, 3)))) == (6, 698)
    for X in rng().random((1000, 2)), rng().integers(0, 25, (400, 2)):
        model = HDBSCAN().fit(X)
        assert len(X) == 400 or tally(model.labels_) == (40, 350)
        for seed in range(5):
            order = rng(seed).permutation(len(X))
            shuffled = HDBSCAN().fit(X[order])
            assert same_partition(shuffled.labels_, model.labels_[order])
            assert_array_equal(shuffled.probabilities_, model.probabilities_[order])
            assert_array_equal(shuffled.outlier_scores_, model.outlier_scores_[order])


def test_alpha_divides_only_the_distances():
    X = blobs(2, 200)
    M = naive.mutual_reachability(cdist(X, X), 5, 1.7)
    assert_allclose(HDBSCAN(alpha=1.7).fit(X).linkage_matrix_[:, 2], M[tuple(naive.kruskal(M).T)], rtol=1e-14)


def test_no_two_clusters_are_closer_than_the_selection_epsilon():
    X = rng().random((500, 2))
    plain, merged = HDBSCAN().fit_predict(X), HDBSCAN(cluster_selection_epsilon=0.06).fit_predict(X)
    M = naive.mutual_reachability(cdist(X, X), 5)

    def least_gap(labels):
        return M[(labels[:, None] != labels) & (labels[:, None] >= 0) & (labels >= 0)].min()

    assert least_gap(plain) < 0.06 <= least_gap(merged)
    assert all(len(set(merged[plain == label])) == 1 for label in range(plain.max() + 1))


def test_scores_follow_from_the_condensed_tree():
    X = np.r_[np.zeros((30, 2)), rng().normal(size=(100, 2)), rng(1).normal(size=(100, 2)) + 20, [[-30, 40]]]
    model = HDBSCAN().fit(X)
    tree, n = model.condensed_tree_, len(X)
    assert np.isfinite(tree["lambda_val"]).all()
    assert ((model.probabilities_[30:130] > 0) & (model.probabilities_[30:130] < 1)).any()
    assert model.outlier_scores_.argmax() == n - 1

    def peak(node):
        below = tree[tree["parent"] == node]
        assert below["child_size"].sum() == (n if node == n else tree[tree["child"] == node]["child_size"])
        return max([below["lambda_val"].max(), *(peak(child) for child in below["child"] if child >= n)])

    rows = np.sort(tree[tree["child"] < n], order="child")
    assert_allclose(model.outlier_scores_, 1 - rows["lambda_val"] / [peak(node) for node in rows["parent"]])


def test_weights_are_repeats():
    for seed in range(12):
        X, weights = rng(seed).random((200, 2)), rng(seed + 1).integers(0, 4 + seed, 200)
        model = HDBSCAN(9, 6, alpha=0.5 if seed % 2 else 1)
        weighted, repeated = clone(model).fit(X, sample_weight=weights), model.fit(X.repeat(weights, 0))
        assert same_partition(weighted.labels_.repeat(weights), repeated.labels_)
        assert_allclose(weighted.probabilities_.repeat(weights), repeated.probabilities_)
        assert_allclose(weighted.outlier_scores_.repeat(weights), repeated.outlier_scores_)
        assert same_partition(weighted.dbscan_clustering(0.05).repeat(weights), repeated.dbscan_clustering(0.05))
        assert same_partition(weighted.predict(X + 0.01), repeated.predict(X + 0.01))


def test_a_weightless_row_does_not_fill_a_cluster():
    model = HDBSCAN(2).fit(np.c_[[0, 0.1, 0.2, 5, 5.1]], sample_weight=[1, 1, 0, 1, 1])
    assert tally(model.dbscan_clustering(1, 3)) == tally(model.dbscan_clustering(0)) == (0, 5)


def test_recluster_equals_a_new_fit_and_leaves_the_model():
    X = blobs(2)
    model = HDBSCAN(4).fit(X)
    before, other = model.labels_.copy(), model.recluster(min_cluster_size=30, cluster_selection_method="leaf")
    assert_array_equal(other.labels_, HDBSCAN(30, 4, cluster_selection_method="leaf").fit_predict(X))
    assert (other.min_samples, other.min_cluster_size) == (4, 30)
    assert_array_equal(other.predict(X), other.labels_)
    assert_array_equal(model.labels_, before)
    with pytest.raises(ValueError, match="not min_samples"):
        model.recluster(min_samples=3)


def test_a_cut_holds_the_cores_of_dbscan():
    cores = (flat := DBSCAN(0.4).fit(blobs(2))).core_sample_indices_
    assert same_partition(HDBSCAN().fit(blobs(2)).cut(height=0.4)[cores], flat.labels_[cores])


def test_graphs_embeddings_and_far_rows():
    assert finds_blobs(
        HDBSCAN(20, 5, metric="precomputed").fit_predict(kneighbors_graph(blobs(2), 15, mode="distance"))
    )
    embeddings = (rng(1).normal(size=(3, 768))[np.arange(600) % 3] + rng().normal(size=(600, 768))).astype(np.float32)
    assert finds_blobs((model := HDBSCAN(20, metric="cosine").fit(embeddings)).labels_)
    assert model.predict(rng(2).normal(size=(1, 768))) == -1
    assert tally(HDBSCAN().fit_predict(np.ones((100, 2)))) == (0, 100)


@pytest.mark.parametrize(
    "params",
    [{"min_cluster_size": 1}, {"min_samples": 601}, {"alpha": 0}, {"store_centers": "all"}, {"max_cluster_size": 0}],
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        HDBSCAN(**params).fit(blobs(2))


def test_every_search_gives_the_same_labels():
    X = rng().normal(size=(2000, 3))
    expected = HDBSCAN(5, 6, metric="precomputed").fit_predict(cdist(X, X))
    for algorithm in "auto", "brute", "kd_tree", "ball_tree":
        assert_array_equal(HDBSCAN(5, 6, algorithm=algorithm).fit_predict(X), expected)


def test_a_row_has_a_probability_exactly_if_it_has_a_cluster():
    model = HDBSCAN().fit(rng().random((500, 2)))
    assert_array_equal(model.probabilities_ > 0, model.labels_ >= 0)
