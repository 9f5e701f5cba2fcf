import pickle

import naive
import numpy as np
import pytest
from genieclust import Genie as GenieOracle
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import kneighbors_graph
from support import FIVE, awkward_cases, blobs, finds_blobs, rng, same_partition

from clusterkit import Genie, MSTClustering, MutualNeighborClustering, NearestNeighborClustering, cdist

NINE = np.array([[0, 0], [0, 2], *([x, 2] for x in (2, 8, 10.3, 14.8, 16.8, 18.8, 20.8))])


def test_textbook_tree():
    assert_allclose(MSTClustering(2).fit(NINE).weights_.sum(), 22.8)
    assert MSTClustering(2).fit_predict(NINE).tolist() == [0, 0, 0, 1, 1, 1, 1, 1, 1]
    for model in MSTClustering(3), MSTClustering(threshold=4), MSTClustering(depth=1, ratio=1.9):
        assert model.fit_predict(NINE).tolist() == [0, 0, 0, 1, 1, 2, 2, 2, 2]
    assert MSTClustering().fit(NINE).n_clusters_ == 1
    assert MSTClustering(threshold=4).fit(NINE).predict([[9, 2], [9, 7]]).tolist() == [1, -1]


def test_inconsistent_edges_part_grids_of_different_pitch_with_or_without_repeats():
    grid = np.indices((6, 6)).reshape(2, -1).T
    X = np.r_[0.1 * grid, 0.1 * grid + [1.1, 0], grid + 20] + rng().uniform(-0.003, 0.003, (108, 2))
    assert_array_equal(MSTClustering().fit_predict(X), np.arange(108) // 36)
    assert_array_equal(MSTClustering().fit_predict(X.repeat(3, 0)), np.arange(324) // 108)


@pytest.mark.parametrize("sides", ["both", "either"])
@pytest.mark.parametrize("depth", [1, 2, 4])
def test_inconsistent_edges_equal_the_definition(depth, sides):
    X = np.r_[rng(depth).standard_t(2, (296, 2)), 1e12 * np.eye(2), -1e9 * np.eye(2)]
    model = MSTClustering(depth=depth, deviations=1.5, ratio=1.3, sides=sides).fit(X)
    tree = np.zeros((300, 300))
    tree[tuple(model.edges_.T)] = model.weights_
    tree += tree.T

    def beyond(end, came_from, steps):
        onward = [other for other in np.flatnonzero(tree[end]) if other != came_from and steps]
        return [length for other in onward for length in [tree[end, other], *beyond(other, end, steps - 1)]]

    kept = tree > 0
    for a, b in model.edges_:
        near = filter(None, [beyond(a, b, depth), beyond(b, a, depth)])
        verdicts = [tree[a, b] > max(np.mean(each) + 1.5 * np.std(each), 1.3 * np.mean(each)) for each in near]
        kept[a, b] = kept[b, a] = not (all if sides == "both" else any)(verdicts)
    assert model.n_clusters_ > 5
    assert_array_equal(model.labels_, naive.components(kept))


@pytest.mark.parametrize("threshold", [0.05, 0.3, 0.6, 1])
def test_genie_equals_genieclust(threshold):
    for seed, k in enumerate([2, 3, 7, 20]):
        X = rng(seed).standard_t(3, (900, 3))
        assert same_partition(
            Genie(k, threshold).fit_predict(X), GenieOracle(k, gini_threshold=threshold).fit_predict(X)
        )


def test_genie_on_a_forest():
    assert finds_blobs(Genie(3, metric="precomputed").fit_predict(kneighbors_graph(blobs(2), 15, mode="distance")))


def test_textbook_nearest_neighbours():
    assert NearestNeighborClustering(2, metric="precomputed").fit_predict(FIVE).tolist() == [0, 0, 0, 0, 1]
    assert NearestNeighborClustering(1.99, metric="precomputed").fit_predict(FIVE).tolist() == [0, 0, 1, 1, 2]


def test_rows_join_their_nearest_earlier_row_in_any_batches():
    for random, X, _ in awkward_cases(14, (65, 257, 700)):
        D = cdist(X, X)
        threshold, expected = float(np.quantile(D, 0.03, method="lower")), [0]
        for row in range(1, len(X)):
            nearest = D[row, :row].argmin()
            expected.append(expected[nearest] if D[row, nearest] <= threshold else max(expected) + 1)
        whole, model = NearestNeighborClustering(threshold).fit(X), NearestNeighborClustering(threshold)
        for number, batch in enumerate(np.split(X, np.unique(random.integers(1, len(X), 30)))):
            model = pickle.loads(pickle.dumps(model.partial_fit(batch))) if number == 9 else model.partial_fit(batch)
        assert_array_equal(whole.labels_, expected)
        assert_array_equal(model.labels_, expected)
        assert_array_equal(model.predict(X[::-1] * 1.01), whole.predict(X[::-1] * 1.01))


def test_labels_grow_closest_pair_first():
    X, known = rng().random((300, 2)), np.full(300, -1)
    D, model = cdist(X, X), NearestNeighborClustering(0.06)
    assert_array_equal(model.fit(X, known_labels=known).labels_, naive.components(D <= 0.06))
    known[:8] = [4, 4, 0, 9, 2, 2, 7, 1]
    expected = known.copy()
    while (gaps := np.where((expected < 0)[:, None] & (expected >= 0), D, np.inf)).min() <= 0.06:
        row, source = np.unravel_index(gaps.argmin(), gaps.shape)
        expected[row] = expected[source]
    assert_array_equal(model.fit(X, known_labels=known).labels_, expected)
    assert (known[8:] == -1).all()
    with pytest.raises(ValueError, match="known_labels must be 300 integers"):
        model.fit(X, known_labels=known + 0.5)


def test_textbook_mutual_neighbours():
    model = MutualNeighborClustering(3).fit(np.array([0, 1, 4, 6, 9])[:, None])
    assert model.linkage_matrix_.tolist() == [[0, 1, 2, 2], [2, 3, 2, 2], [4, 6, 3, 3], [5, 7, np.inf, 5]]


@pytest.mark.parametrize("threshold", [2, 3, 6, 10, 1000])
def test_mutual_neighbours_equal_a_double_argsort(threshold):
    X = rng().standard_t(2, (400, 3))
    D = cdist(X, X)
    ranks = D.argsort(axis=1).argsort(axis=1)
    expected = naive.components(ranks + ranks.T <= threshold)
    assert_array_equal(MutualNeighborClustering(threshold).fit_predict(X), expected)
    assert_array_equal(MutualNeighborClustering(threshold, metric="precomputed").fit_predict(np.sqrt(D)), expected)


def test_identical_rows_are_mutual_neighbours():
    assert finds_blobs(MutualNeighborClustering().fit_predict(np.tile(np.eye(3), (100, 1))))
