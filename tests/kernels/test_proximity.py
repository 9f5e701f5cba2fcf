import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from support import blobs, rng, same_partition

from clusterkit import MSTClustering, ProximityGraphClustering, minimum_spanning_tree, proximity_graph


def graph(X, kind, **options):
    return proximity_graph(X, kind, **options).toarray() > 0


def by_definition(D, gabriel):
    n = len(D)
    blocks = D[:, None] + D[None] <= D[..., None] if gabriel else np.maximum(D[:, None], D[None]) < D[..., None]
    others = (np.arange(n) != np.arange(n)[:, None, None]) & (np.arange(n) != np.arange(n)[:, None])
    return ~(blocks & others).any(axis=2) & ~np.eye(n, dtype=bool)


SHAPES = {
    "random": lambda n, d: rng(n).normal(size=(n, d)) * rng().lognormal(size=(n, 1)),
    "lattice": lambda n, d: np.unique(rng(n).integers(0, 6, (n, d)), axis=0) + 1e9,
    "line": lambda n, d: rng(n).permutation(n)[:, None] * np.arange(1.0, d + 1),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n", "d"), [(1, 2), (2, 2), (3, 2), (3, 3), (40, 1), (120, 2), (120, 3), (90, 4)])
def test_each_graph_lies_within_the_next(shape, n, d):
    X = SHAPES[shape](n, d)
    relative, gabriel, delaunay = (graph(X, kind) for kind in ("relative", "gabriel", "delaunay"))
    assert_array_equal(relative, by_definition(cdist(X, X, "sqeuclidean"), False))
    assert_array_equal(gabriel, by_definition(cdist(X, X, "sqeuclidean"), True))
    assert relative[tuple(minimum_spanning_tree(X)[0].T)].all()
    assert (relative <= gabriel).all()
    assert (gabriel <= delaunay).all()


def test_delaunay_edges_are_scipys():
    X, expected = rng().random((200, 2)), np.zeros((200, 200), bool)
    for a, b in itertools.permutations(Delaunay(X).simplices.T, 2):
        expected[a, b] = True
    assert_array_equal(graph(np.c_[X * 1e-90, np.ones(200)], "delaunay"), expected)
    for X, options, message in (
        (blobs(6), {}, "at most 5 dimensions"),
        (blobs(2), {"metric": "cosine"}, "needs dense rows"),
    ):
        with pytest.raises(ValueError, match=message):
            proximity_graph(X, "delaunay", **options)


def test_any_metric_and_repeated_rows():
    X = rng().random((80, 2))
    assert_array_equal(graph(X, "relative", metric="cityblock"), by_definition(cdist(X, X, "cityblock"), False))
    for kind, options in itertools.product(
        ["gabriel", "relative"], [{}, {"metric": lambda a, b: np.linalg.norm(a - b)}]
    ):
        found = graph(np.r_[X, X[[5, 5]]], kind, **options)
        assert_array_equal(found[:80, :80], graph(X, kind))
        assert np.argwhere(found[80:]).tolist() == [[0, 5], [1, 5]]


def test_neighbour_graphs_and_weights():
    X = rng().integers(0, 9, (150, 2))
    D = cdist(X, X) + np.diag(np.full(150, np.inf))
    near = D.argsort(axis=1, kind="stable").argsort(axis=1) < 4
    assert_array_equal(graph(X, "knn", n_neighbors=4), near | near.T)
    assert_array_equal(graph(X, "mutual_knn", n_neighbors=4), near & near.T)
    lengths, unit = D[D <= 2], np.median(D[(D > 0) & (D <= 2)])
    for weights, expected in [
        (None, 1),
        ("distance", lengths),
        ("inverse", 1 / (1 + lengths / unit)),
        ("gaussian", np.exp(-((lengths / unit) ** 2) / 2)),
    ]:
        found = proximity_graph(X, "radius", radius=2, weights=weights)
        assert_array_equal(found.indices, np.nonzero(D <= 2)[1])
        assert_allclose(found.data, expected)


@pytest.mark.parametrize("kind", ["relative", "gabriel", "delaunay"])
def test_long_edges_cut_as_single_linkage(kind):
    X = rng().random((300, 2))
    assert_array_equal(
        ProximityGraphClustering(kind, threshold=0.06).fit_predict(X), MSTClustering(threshold=0.06).fit_predict(X)
    )


def test_inconsistent_edges_part_densities():
    cells = np.argwhere(np.ones((6, 6)))
    X = np.r_[cells / 10, cells / 10 + [1.1, 0], cells + 9] + rng().normal(0, 0.003, (108, 2))
    assert same_partition(ProximityGraphClustering().fit_predict(X), np.arange(108) // 36)
    line = rng().lognormal(size=(200, 1)).cumsum(axis=0)
    rule = {"depth": 2, "deviations": 3, "ratio": 2}
    assert_array_equal(ProximityGraphClustering(**rule).fit_predict(line), MSTClustering(**rule).fit_predict(line))
