import naive
import numpy as np
import pytest
import scipy.cluster.hierarchy as scipy_hierarchy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import kneighbors_graph
from support import FIVE, THREADS, awkward_cases, blobs, finds_blobs, rng

from clusterkit import cdist, cut, linkage, pdist

pytestmark = pytest.mark.every_isa
METHODS = ["complete", "average", "weighted", "centroid", "median", "ward"]


def replay(Z, D, method, rtol=1e-9):
    """That each merge is of a closest pair, at that distance, by Lance and Williams's formulas."""
    n, squared = len(D), method in METHODS[3:]
    D = D.astype(float) ** (1 + squared)
    np.fill_diagonal(D, np.inf)
    slots, sizes, least = list(range(n)), np.ones(n), D.min(axis=1)
    for left, right, height, size in Z:
        a, b = slots[int(left)], slots[int(right)]
        gap, na, nb = D[a, b], sizes[a], sizes[b]
        assert size == na + nb
        assert_allclose([height ** (1 + squared), least.min()], gap, rtol=rtol, atol=1e-13 * squared)
        stale = (least == D[a]) | (least == D[b])
        stale[[a, b]] = True
        D[a] = D[:, a] = {
            "complete": lambda x, y: np.maximum(x, y),
            "average": lambda x, y: (na * x + nb * y) / size,  # noqa: B023
            "weighted": lambda x, y: (x + y) / 2,
            "centroid": lambda x, y: (na * x + nb * y) / size - na * nb * gap / size**2,  # noqa: B023
            "median": lambda x, y: (x + y) / 2 - gap / 4,  # noqa: B023
            "ward": lambda x, y: ((na + sizes) * x + (nb + sizes) * y - sizes * gap) / (size + sizes),  # noqa: B023
        }[method](D[a], D[b])
        D[b] = D[:, b] = np.inf
        least = np.minimum(least, D[a])
        least[stale] = D[stale].min(axis=1)
        sizes[a] = size
        slots.append(a)


@pytest.mark.parametrize("method", METHODS)
def test_each_merge_is_a_closest_pair(method):
    for _, X, threads in awkward_cases(14, (2, 3, 33, 65, 129)):
        X = X.astype(float)
        replay(linkage(X, method, n_jobs=threads), cdist(X, X), method)
        replay(linkage(pdist(X), method, n_jobs=threads), cdist(X, X), method)


@pytest.mark.parametrize("method", METHODS[3:])
def test_each_merge_is_a_closest_pair_without_a_matrix(method):
    for _, X, threads in awkward_cases(7, (520, 660), (1, 2, 4)):
        replay(linkage(X.astype(float), method, n_jobs=threads), cdist(X.astype(float), X), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "X",
    [rng().integers(0, 30, (1300, 2)), rng().integers(0, 2, (1100, 13)), np.arange(1100.0)[:, None] ** 2],
    ids=["lattice", "corners", "chain"],
)
def test_ties_repeats_and_chains_on_the_paths_for_many_rows(X, method):
    replay(linkage(X, method), cdist(X, X), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("d", [2, 20])
def test_equals_scipy_without_ties(method, d):
    X = blobs(d, 2500) * rng(1).uniform(0.9, 1.1, (2500, 1))
    expected, trees = scipy_hierarchy.linkage(X, method), [linkage(X, method, n_jobs=threads) for threads in THREADS]
    assert_allclose(trees[0], expected, rtol=1e-9)
    assert all(np.array_equal(trees[0], tree) for tree in trees)
    assert_allclose(linkage(pdist(X), method), expected, rtol=1e-9)
    assert_allclose(linkage(X + 1.7e9, method), scipy_hierarchy.linkage(X + 1.7e9 - 1.7e9, method), rtol=1e-9)
    assert_allclose(scipy_hierarchy.cophenet(trees[0]), scipy_hierarchy.cophenet(expected), rtol=1e-9)


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("n", [150, 1200])
def test_other_metrics_and_mutual_reachability(method, n):
    X = blobs(3, n)
    D = cdist(X, X, "cityblock")
    replay(linkage(X, method, "cityblock", min_samples=6), naive.mutual_reachability(D, 6), method)
    words = ["".join(letters) for letters in rng().choice(list("abc"), (n, 7))]
    replay(linkage(words, method, "levenshtein"), cdist(words, words, "levenshtein"), method)


def test_textbook_matrix():
    assert linkage(FIVE, "complete", "precomputed")[:, 2].tolist() == [1, 1, 3, 5]
    assert_array_equal(linkage(FIVE, "average", "precomputed")[:, 2:], [[1, 2], [1, 2], [2.5, 4], [3.5, 5]])


def test_missing_edges_are_infinitely_long():
    D = cdist(blobs(2, 90), blobs(2, 90))
    assert finds_blobs(cut(linkage(np.where(D < 7, D, np.inf), "average", "precomputed"), height=1e300))
    assert np.isinf(linkage(kneighbors_graph(blobs(2), 5, mode="distance"), "complete", "precomputed")[-3:, 2]).all()


def test_a_matrix_too_big_for_memory_is_refused_with_an_alternative():
    with pytest.raises(MemoryError, match=r"300,000 x 300,000 matrix of average linkage needs 670.6 GiB.*Ward"):
        linkage(np.arange(300_000), "average", lambda a, b: 1)


@pytest.mark.parametrize("method", METHODS[3:])
def test_centres_need_euclidean_distances(method):
    for X in blobs(2), pdist(blobs(2), "cityblock"):
        with pytest.raises(ValueError, match=f"{method} linkage needs plain Euclidean .* 'cityblock'"):
            linkage(X, method, "cityblock")
    with pytest.raises(ValueError, match="min_samples must be 1"):
        linkage(blobs(2), method, min_samples=2)
