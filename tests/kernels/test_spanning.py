import naive
import numpy as np
import pytest
import scipy.cluster.hierarchy as scipy_hierarchy
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph
from support import FIVE, THREADS, awkward_cases, blobs, finds_blobs, rng

from clusterkit import cdist, cut, linkage, minimum_spanning_tree, pdist

pytestmark = pytest.mark.every_isa
ALGORITHMS = ["auto", "boruvka", "prim", "kruskal"]


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "hamming"])
def test_every_algorithm_gives_the_one_tree(metric):
    for _, X, threads in awkward_cases(21, (1, 2, 3, 33, 65, 257, 500)):
        D = cdist(X, X, metric)
        expected = naive.kruskal(D)
        for algorithm in ALGORITHMS:
            edges, weights = minimum_spanning_tree(X, metric, algorithm=algorithm, n_jobs=threads)
            assert weights.dtype == X.dtype
            assert_array_equal(weights, D[tuple(expected.T)])
            assert_array_equal(edges, expected)
        assert_array_equal(minimum_spanning_tree(D, "precomputed")[0], expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS[1:])
def test_mutual_reachability(algorithm):
    for random, X, threads in awkward_cases(21, (33, 65, 257, 500)):
        min_samples = random.choice([2, 5, 7, 20, 33])
        M = naive.mutual_reachability(cdist(X, X), min_samples)
        edges, weights = minimum_spanning_tree(X, algorithm=algorithm, min_samples=min_samples, n_jobs=threads)
        assert_array_equal(weights, M[tuple(naive.kruskal(M).T)])
        assert_array_equal(weights, M[tuple(edges.T)])
        assert connected_components(scipy.sparse.coo_array((weights + 1, edges.T), M.shape))[0] == 1


@pytest.mark.parametrize("d", [2, 6, 30])
@pytest.mark.parametrize("min_samples", [1, 8])
def test_boruvka_equals_prim_on_many_leaves(d, min_samples):
    X = np.r_[blobs(d, 6000), 20 * rng(1).random((1000, d)), rng(2).integers(0, 9, (2000, d))]
    trees = [minimum_spanning_tree(X, min_samples=min_samples, n_jobs=threads) for threads in THREADS]
    assert_array_equal(trees[0][1], minimum_spanning_tree(X, algorithm="prim", min_samples=min_samples)[1])
    assert all(np.array_equal(trees[0][0], edges) for edges, _ in trees)


@pytest.mark.parametrize("n", [1, 2, 33, 128, 129])
@pytest.mark.parametrize("d", [2, 13])
def test_ties_among_few_rows_break_as_among_many(n, d):
    X = rng().integers(0, 3, (n, d)).astype(float)
    found, expected = (minimum_spanning_tree(X, algorithm=algorithm) for algorithm in ("auto", "kruskal"))
    assert_array_equal(found[0], expected[0])
    assert_array_equal(found[1], expected[1])


def test_min_samples_counts_the_row_itself():
    assert minimum_spanning_tree(rng().normal(size=(2000, 3)), min_samples=5)[1].sum() == pytest.approx(
        668.117, abs=1e-3
    )


def test_zero_and_tiny_edges_are_edges():
    X, tiny = np.repeat(rng().random((20, 2)), 2, 0), rng().random((40, 2)) * 1e-9
    assert minimum_spanning_tree(cdist(X, X), "precomputed")[1].sum() == pytest.approx(3.2829, abs=1e-4)
    assert len(minimum_spanning_tree(cdist(tiny, tiny), "precomputed")[0]) == 39


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_disconnected_graph_gives_a_forest(algorithm):
    graph = kneighbors_graph(blobs(2), 15, mode="distance")
    D = np.where(graph.toarray() > 0, graph.toarray(), np.inf)
    D = np.minimum(D, D.T)
    np.fill_diagonal(D, 0)
    for given in graph, graph.T.tocoo(), D:
        edges, _ = minimum_spanning_tree(given, "precomputed", algorithm=algorithm)
        assert_array_equal(edges, naive.kruskal(D))
    Z = linkage(graph, metric="precomputed")
    assert_array_equal(np.isinf(Z[:, 2]).nonzero()[0], [597, 598])
    assert finds_blobs(cut(Z, n_clusters=3))


def test_textbook_matrix():
    edges, weights = minimum_spanning_tree(FIVE, "precomputed")
    assert edges.tolist() == [[0, 1], [2, 3], [0, 2], [0, 4]]
    assert weights.sum() == 7
    assert linkage(FIVE, metric="precomputed").tolist() == [[0, 1, 1, 2], [2, 3, 1, 2], [5, 6, 2, 4], [4, 7, 3, 5]]


def test_kruskal_is_refused_where_its_edges_do_not_fit():
    with pytest.raises(MemoryError, match=r"499,999,500,000 edges .* algorithm='auto'"):
        minimum_spanning_tree(rng().random((1_000_000, 1)), algorithm="kruskal")


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "chebyshev"])
def test_single_linkage_equals_scipy(metric):
    X = blobs(5, 700)
    expected = scipy_hierarchy.linkage(X, "single", metric)
    for Z in linkage(X, "single", metric), linkage(pdist(X, metric)), linkage(pdist(X, metric).tolist()):
        assert_allclose(Z, expected, rtol=1e-9)


def test_a_square_matrix_is_rows_unless_stated():
    D = cdist(blobs(2, 60), blobs(2, 60))
    assert linkage(D, metric="precomputed")[-1, 2] == pytest.approx(11.23, abs=0.01)
    with pytest.warns(UserWarning, match="metric='precomputed'"):
        assert linkage(D)[-1, 2] == pytest.approx(85.79, abs=0.01)


def test_cut_gives_exactly_k_under_ties_and_inversions():
    for Z in linkage(np.arange(12.0)[:, None]), scipy_hierarchy.linkage(rng().normal(size=(200, 10)), "centroid"):
        for k in range(1, 13):
            labels = cut(Z, n_clusters=k)
            assert_array_equal(labels[np.sort(np.unique(labels, return_index=True)[1])], np.arange(k))
        for height in np.quantile(Z[:, 2], [0, 0.3, 0.9, 1], method="lower"):
            found, expected = cut(Z, height=height), scipy_hierarchy.fcluster(Z, height, "distance")
            assert_array_equal(found[:, None] == found, expected[:, None] == expected)


Z = linkage(FIVE, metric="precomputed")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cut(Z), "exactly one"),
        (lambda: cut(Z, n_clusters=2, height=1), "exactly one"),
        (lambda: cut(Z, n_clusters=0), "n_clusters must be an integer from 1 to 5"),
        (lambda: cut(Z, n_clusters=6), "n_clusters must be an integer from 1 to 5"),
        (lambda: cut(Z[:, :3], n_clusters=2), "linkage matrix"),
        (lambda: cut(Z[::-1], n_clusters=2), "Row 0 of the linkage matrix"),
        (lambda: cut(Z[[0, 0, 2, 3]], n_clusters=2), "Row 1 of the linkage matrix"),
        (lambda: linkage(FIVE[:3], "nearest"), "method must be"),
        (lambda: minimum_spanning_tree(FIVE, algorithm="fast"), "algorithm must be"),
        (lambda: minimum_spanning_tree(FIVE, min_samples=6), "min_samples must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
