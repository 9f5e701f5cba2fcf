import itertools
import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score
from support import FIVE, THREADS, blobs, finds_blobs, pickled_modules, rng, same_partition

import clusterkit as ck
from clusterkit import HCS, CliqueCover, GirvanNewman, Leiden, NeighborCover, SpectralClustering, local_cluster
from clusterkit.graph.embedding import embed
from clusterkit.kernels.runtime import running

KARATE = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
RING = nx.to_scipy_sparse_array(nx.ring_of_cliques(10, 8), range(80))
MODELS = [
    HCS(),
    GirvanNewman(),
    Leiden(random_state=0),
    CliqueCover(overlap=2),
    SpectralClustering(None, affinity="precomputed", assign_labels="sweep"),
]
models = pytest.mark.parametrize("model", [*MODELS, NeighborCover(metric=None)], ids=lambda model: type(model).__name__)


def random_graph(seed, weighted=False, n=None):
    random = rng(seed)
    graph = nx.gnp_random_graph(n or int(random.integers(2, 30)), random.choice([0.08, 0.2, 0.5, 0.8]), seed)
    for *_, data in graph.edges(data=True) if weighted else ():
        data["weight"] = float(random.choice([0.5, 1, 2, 4]))
    return graph


def as_sets(labels):
    return [set(np.flatnonzero(labels == label).tolist()) for label in range(labels.max() + 1)]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_form_of_a_ring_of_cliques(model):
    named = nx.relabel_nodes(nx.from_scipy_sparse_array(RING), lambda vertex: f"v{vertex}")
    forms = (
        RING,
        RING.toarray() > 0,
        RING.tocoo() * 1e-200,
        scipy.sparse.csc_matrix(RING * 1e200),
        RING.toarray().tolist(),
        named,
        nx.MultiGraph(named),
    )
    for graph in (*forms, RING + scipy.sparse.eye_array(80)):
        assert same_partition(model.fit_predict(graph), np.arange(80) // 8)
    assert pickled_modules(model) == {"clusterkit"}
    assert_array_equal(pickle.loads(pickle.dumps(model)).labels_, model.labels_)


@models
def test_parts_isolated_vertices_and_no_edges(model):
    labels = model.fit_predict(
        scipy.sparse.block_diag([scipy.sparse.coo_array(np.ones((4, 4))), [[0]], np.ones((5, 5)), [[3]]])
    )
    assert len(set(labels[:4])) == len(set(labels[5:10])) == 1
    assert len({labels[0], labels[4], labels[5]}) == 3
    for n in 1, 4:
        assert model.fit_predict(np.zeros((n, n))).tolist() in ([-1] * n, list(range(n)))


BAD = [
    (np.triu(np.ones((3, 3))), "directed"),
    (nx.DiGraph([(0, 1)]), "directed"),
    (-RING, "negative"),
    (np.ones((3, 2)), "square"),
    (np.full((2, 2), np.nan), "NaN|nan"),
]


@models
@pytest.mark.parametrize(("graph", "message"), [*BAD, (nx.Graph(), "empty")])
def test_bad_graphs(model, graph, message):
    with pytest.raises(ValueError, match=message):
        model.fit(graph)


@models
def test_threads_change_nothing(model):
    graph = nx.planted_partition_graph(6, 25, 0.6, 0.01, 0)
    results = [model.set_params(n_jobs=threads).fit_predict(graph) for threads in THREADS]
    assert_array_equal(results[1:], results[:-1])


@pytest.mark.parametrize("seed", range(10))
def test_scores_equal_networkx(seed):
    graph, labels = random_graph(seed, True, 25), np.arange(25) % 3
    groups = as_sets(labels)
    assert_allclose(ck.graph_density(graph, labels), [nx.density(graph.subgraph(group)) for group in groups])
    assert ck.graph_density(graph) == pytest.approx(nx.density(graph))
    graph.add_edge(0, 0, weight=3)
    cuts, inner = np.transpose(
        [(nx.cut_size(graph, group, weight="weight"), graph.subgraph(group).size("weight")) for group in groups]
    )
    for form in labels, groups, dict(enumerate("abc"[label] for label in labels)):
        assert_allclose(ck.relative_density(graph, form), inner / (inner + cuts))
        assert_allclose(
            ck.conductance(graph, form), [nx.conductance(graph, group, weight="weight") for group in groups]
        )
        assert ck.modularity(graph, form, 0.7) == pytest.approx(nx.community.modularity(graph, groups, resolution=0.7))
    for form in groups[1], labels == 1, sorted(groups[1]):
        assert ck.conductance(graph, form) == pytest.approx(ck.conductance(graph, labels)[1])
        assert ck.modularity(graph, form) == pytest.approx(
            nx.community.modularity(graph, [groups[1], groups[0] | groups[2]])
        )
    alone = [{vertex} for vertex in groups[0]]
    assert ck.modularity(graph, labels - 1) == pytest.approx(nx.community.modularity(graph, alone + groups[1:]))


def test_bad_groups_and_empty_graphs():
    for groups, message in ([0, 0, 1], "3 labels for 80"), ({80}, "no vertex"), ([{0, 1}, {1}], "disjoint"):
        with pytest.raises(ValueError, match=message):
            ck.modularity(RING, groups)
    for score in ck.graph_density, ck.relative_density, ck.conductance, ck.modularity:
        assert score(np.zeros((3, 3)), {0, 1}) == 0


def test_the_karate_club():
    model = GirvanNewman().fit(KARATE)
    assert model.removed_edges_[0].tolist() == [0, 31]
    assert model.betweenness_[0] == pytest.approx(71.3929, abs=1e-4)
    assert sorted(np.bincount(model.cut(2))) == [15, 19]
    assert (model.n_clusters_, round(model.modularity_, 4)) == (5, 0.4013)
    assert round(Leiden(random_state=0).fit(KARATE).modularity_, 4) == 0.4198  # The known optimum.


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_removals_equal_networkx(seed, weighted):
    graph = random_graph(seed, weighted, 14)
    model, left, best = GirvanNewman().fit(graph), graph.copy(), -1
    nx.set_edge_attributes(
        left, {(a, b): 1 / weight for a, b, weight in graph.edges(data="weight", default=1)}, "length"
    )
    for edge, value in zip(model.removed_edges_.tolist(), model.betweenness_, strict=True):
        parts = list(nx.connected_components(left))
        assert sorted(as_sets(model.cut(len(parts))), key=min) == sorted(parts, key=min)
        best = max(best, nx.community.modularity(graph, parts))
        scores = nx.edge_betweenness_centrality(left, normalized=False, weight="length")
        assert value == pytest.approx(max(scores.values()))
        assert edge == min(sorted(pair) for pair, score in scores.items() if score >= value * (1 - 1e-9))
        left.remove_edge(*edge)
    assert left.number_of_edges() == 0
    assert model.modularity_ == pytest.approx(best)


@pytest.mark.parametrize("seed", range(40))
def test_highly_connected_subgraphs_are_so(seed):
    graph = random_graph(seed)
    plain, adopted = HCS().fit_predict(graph), HCS(adopt=True).fit_predict(graph)
    for group in as_sets(plain) + as_sets(adopted):
        assert nx.edge_connectivity(graph.subgraph(group)) > len(group) / 2
    assert_array_equal(adopted[plain >= 0], plain[plain >= 0])


@pytest.mark.parametrize("seed", range(12))
def test_hcs_cuts_where_networkx_does(seed):
    graph, stack, expected = nx.planted_partition_graph(4, 14, 0.9, 0.012, seed), [range(56)], []
    while stack:
        part = graph.subgraph(stack.pop())
        if not nx.is_connected(part):
            stack += nx.connected_components(part)
        elif len(part) > 1:
            cut, sides = nx.stoer_wagner(part)
            expected, stack = ([*expected, set(part)], stack) if cut > len(part) / 2 else (expected, [*stack, *sides])
    assert as_sets(HCS().fit_predict(graph)) == sorted(expected, key=min)


@pytest.mark.parametrize("seed", range(10))
def test_leiden_ends_connected_and_with_no_better_move(seed):
    graph = random_graph(seed, True, 40)
    model = Leiden(1.2, max_iter=50, random_state=seed).fit(graph)
    assert all(nx.is_connected(graph.subgraph(group)) for group in as_sets(model.labels_))
    assert model.modularity_ == pytest.approx(nx.community.modularity(graph, as_sets(model.labels_), resolution=1.2))
    matrix = nx.to_scipy_sparse_array(graph)
    for vertex, label in itertools.product(range(0, 40, 3), range(model.labels_.max() + 2)):
        assert (
            ck.modularity(matrix, np.where(np.arange(40) == vertex, label, model.labels_), 1.2)
            <= model.modularity_ + 1e-9
        )


def test_leiden_does_as_well_as_louvain():
    graph = nx.random_geometric_graph(3000, 0.035, seed=0)
    louvain = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    assert Leiden(random_state=0).fit(graph).modularity_ >= louvain


@pytest.mark.parametrize("seed", range(25))
def test_cliques_and_their_percolation_equal_networkx(seed):
    graph = random_graph(seed, True, 150 if seed == 3 else None)
    strong = nx.from_numpy_array(nx.to_numpy_array(graph) >= (threshold := 4 if seed == 3 else 1))
    model = CliqueCover(threshold).fit(graph)
    assert sorted(rows.tolist() for rows in model.clusters_) == sorted(map(sorted, nx.find_cliques(strong)))
    assert all(
        len(model.clusters_[label]) == max(len(rows) for rows in model.clusters_ if vertex in rows)
        for vertex, label in enumerate(model.labels_)
    )
    for overlap in 1, 2, 3:
        found = CliqueCover(threshold, overlap=overlap).fit(graph).clusters_
        assert sorted(rows.tolist() for rows in found) == sorted(
            map(sorted, nx.community.k_clique_communities(strong, overlap + 1))
        )


def test_the_textbook_cliques_a_large_one_and_too_many():
    for threshold, expected in (2, "ABC ACD E"), (3, "ABC ABE ACD ADE"):
        found = CliqueCover(threshold, metric="precomputed").fit(FIVE).clusters_
        assert sorted("".join("ABCDE"[row] for row in rows) for rows in found) == expected.split()
    assert [len(rows) for rows in CliqueCover().fit(np.ones((300, 300))).clusters_] == [300]
    with pytest.raises(ValueError, match="max_cliques=1,000,000"):
        CliqueCover().fit(np.arange(90) // 3 != np.arange(90)[:, None] // 3)


def test_neighbor_covers():
    X = np.array([[0], [1], [3], [7], [8], [10.5], [20], [24]])
    for options, expected in [
        ({"n_neighbors": 2}, [[0, 1, 2], [3, 4, 5], [5, 6, 7]]),
        ({"method": "components"}, [[0, 1, 2], [3, 4, 5], [6, 7]]),
        ({"method": "closest_pairs"}, [[0, 1, 2, 3, 4, 5], [6, 7]]),
    ]:
        for model in NeighborCover(**options).fit(X), NeighborCover(metric=None, **options).fit(np.exp(-abs(X - X.T))):
            assert [rows.tolist() for rows in model.clusters_] == expected


@pytest.mark.parametrize("vertex", [0, 1, 13, 79])
def test_a_local_cluster_in_a_ring_of_cliques(vertex):
    graph, expected = nx.from_scipy_sparse_array(RING), set(range(vertex // 8 * 8, vertex // 8 * 8 + 8))
    for form in (
        RING,
        RING.toarray(),
        RING.tocoo(),
        graph,
        graph.neighbors,
        lambda node: dict.fromkeys(graph[node], 2.5),
    ):
        vertices, fitness = local_cluster(form, vertex, random_state=0)
        assert (vertices, fitness) == (expected, pytest.approx(28 / 30))


def test_a_local_cluster_reads_little_of_an_endless_graph():
    asked = []

    def neighbors(vertex):
        asked.append(vertex)
        return [
            *range(vertex // 9 * 9, vertex // 9 * 9 + 9),
            vertex - 9 if vertex % 9 == 0 else vertex,
            vertex + 9 * (vertex % 9 == 0),
        ]

    assert local_cluster(neighbors, 9 * 10**12, random_state=0).vertices == set(range(9 * 10**12, 9 * 10**12 + 9))
    assert len(asked) == len(set(asked)) < 200


@pytest.mark.parametrize("seed", range(6))
def test_a_local_cluster_is_connected_and_has_its_fitness(seed):
    graph = random_graph(seed, True, 30)
    vertices, fitness = local_cluster(graph, 0, random_state=seed)
    assert nx.is_connected(graph.subgraph(vertices | {0}))
    assert fitness == pytest.approx(ck.graph_density(graph, vertices) * ck.relative_density(graph, vertices))
    assert local_cluster(np.eye(2), 1) == ({1}, 0)


@pytest.mark.parametrize(("graph", "message"), BAD)
def test_bad_graphs_for_a_local_cluster(graph, message):
    with pytest.raises(ValueError, match=message):
        local_cluster(graph, 0)


@pytest.mark.parametrize("form", ["small", "planar", "expander", "dense", "parts"])
def test_each_solver_gives_the_leading_eigenvectors(form):
    X = {"small": blobs(2, 90) / 4, "expander": rng().normal(size=(1500, 30)), "parts": blobs(2, 900)}.get(
        form, rng().random((900, 2))
    )
    A = np.exp(-9 * ck.cdist(X, X)) - np.eye(900) if form == "dense" else ck.proximity_graph(X, n_neighbors=6)
    dense = A if form == "dense" else A.toarray()
    roots = dense.sum(axis=1) ** 0.5
    with running(None) as run:
        vectors = embed(A, 6, 1e-9, run) * roots[:, None]
    expected = np.linalg.eigh(dense / roots / roots[:, None])[1][:, -6:]
    assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-7)


@pytest.mark.parametrize("assign_labels", ["kmeans", "discretize", "cluster_qr"])
@pytest.mark.parametrize(
    "options",
    [{"gamma": 2}, {"affinity": "nearest_neighbors", "n_neighbors": 25}, {"affinity": "laplacian", "gamma": 3}],
)
def test_spectral_clustering_equals_scikit_learn(options, assign_labels):
    X = blobs(2, 450) / 3 + rng(1).normal(size=(450, 2)) * 0.7
    ours, theirs = (
        cls(3, assign_labels=assign_labels, random_state=0, **options).fit(X)
        for cls in (SpectralClustering, sklearn.cluster.SpectralClustering)
    )
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-12
    assert same_partition(ours.labels_, theirs.labels_)
    given = SpectralClustering(3, affinity="precomputed", assign_labels=assign_labels, random_state=0)
    assert_array_equal(given.fit_predict(ours.affinity_matrix_), ours.labels_)
    assert (given.predict(ours.affinity_matrix_) == ours.labels_).mean() > 0.98


@pytest.mark.parametrize("assign_labels", ["kmeans", "discretize", "cluster_qr", "sweep"])
def test_spectral_clustering_of_shapes_and_planted_groups(assign_labels):
    X, truth = make_moons(1000, noise=0.05, random_state=0)
    options = {"assign_labels": assign_labels, "random_state": 0}
    assert same_partition(SpectralClustering(2, affinity="nearest_neighbors", **options).fit_predict(X + 1.7e9), truth)
    assert same_partition(
        SpectralClustering(2, affinity="precomputed_nearest_neighbors", **options).fit_predict(ck.cdist(X, X)), truth
    )
    labels = SpectralClustering(5, affinity="precomputed", **options).fit_predict(
        nx.planted_partition_graph(5, 80, 0.3, 0.01, 0)
    )
    assert adjusted_rand_score(np.arange(400) // 80, labels) > 0.98
    assert finds_blobs(SpectralClustering(3, **options).fit_predict(blobs(2)))


@pytest.mark.parametrize("seed", range(12))
def test_a_sweep_leaves_no_strays_where_groups_overlap_along_the_eigenvector(seed):
    model = SpectralClustering(5, affinity="precomputed", assign_labels="sweep")
    assert same_partition(model.fit_predict(nx.planted_partition_graph(5, 80, 0.3, 0.01, seed)), np.arange(400) // 80)


def test_affinities_that_vanish_are_named():
    with pytest.raises(ValueError, match="all affinities are 0"):
        SpectralClustering(3).fit(blobs(4) * 1e6)


@pytest.mark.parametrize("kind", ["gabriel", "relative"])
def test_a_far_outlier_leaves_the_other_edges(kind):
    X = blobs(2, 300)
    graph = ck.proximity_graph(np.r_[X, [[1e9, 0]]], kind)
    assert_array_equal(graph.toarray()[:-1, :-1], ck.proximity_graph(X, kind).toarray())


def test_subnormal_weights():
    labels = Leiden(random_state=0).fit_predict(KARATE)
    assert_array_equal(Leiden(random_state=0).fit_predict(KARATE * 1e-310), labels)
    assert ck.modularity(KARATE * 1e-310, labels) == pytest.approx(ck.modularity(KARATE, labels))


def test_groups_as_tuples_ranges_and_a_list_of_flags():
    halves = [range(17), range(17, 34)]
    expected = nx.community.modularity(nx.Graph(KARATE), map(set, halves))
    assert ck.modularity(KARATE, halves) == ck.modularity(KARATE, list(map(tuple, halves))) == pytest.approx(expected)
    assert ck.conductance(KARATE, [True] * 10 + [False] * 24) == ck.conductance(KARATE, set(range(10)))


def test_a_networkx_graph_where_rows_are_expected():
    graph = nx.ring_of_cliques(3, 8)
    for model in (NeighborCover(), SpectralClustering(3)):
        with pytest.raises(TypeError, match="is a graph"):
            model.fit(graph)
    model = SpectralClustering(3, affinity="precomputed").fit(graph)
    assert_array_equal(model.predict(graph), model.labels_)


def test_default_edge_cutting_parts_the_moons():
    samples = [make_moons(600, noise=0.05, random_state=seed) for seed in range(10)]
    assert np.mean([adjusted_rand_score(y, ck.ProximityGraphClustering().fit_predict(X)) for X, y in samples]) > 0.9
