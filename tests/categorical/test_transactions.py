import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from support import rng, same_partition

from clusterkit import ARHP, CACTUS, ROCK, STIRR, BondEnergy


def baskets(n=600, seed=0):
    """Three groups, each of which buys most of its own 6 items and few others."""
    truth = np.arange(n) % 3
    return rng(seed).random((n, 18)) < np.where(np.arange(18) // 6 == truth[:, None], 0.8, 0.02), truth


def links_of(sets, theta):
    near = np.array(
        [[i != j and len(a & b) >= theta * len(a | b) - 1e-9 for j, b in enumerate(sets)] for i, a in enumerate(sets)],
        int,
    )
    return near @ near


@pytest.mark.parametrize("theta", [0.2, 1 / 3, 0.5, 0.6])
@pytest.mark.parametrize("seed", range(4))
def test_rock_always_makes_the_best_merge(seed, theta):
    sets = [set(rng([seed, i]).choice(7, 4) + 5 * (i % 3)) for i in range(70)]
    links, e, model = links_of(sets, theta), 1 + 2 * (1 - theta) / (1 + theta), ROCK(4, theta).fit(sets)
    alive = {i: [i] for i in range(70)}

    def goodness(a, b):
        return links[np.ix_(a, b)].sum() / ((len(a) + len(b)) ** e - len(a) ** e - len(b) ** e)

    for step, (a, b, height, _) in enumerate(model.linkage_matrix_):
        best = max(goodness(*pair) for pair in itertools.combinations(alive.values(), 2))
        assert goodness(alive[a], alive[b]) == pytest.approx(best) == 1 / height
        alive[70 + step] = alive.pop(a) + alive.pop(b)


def test_rock_parts_the_papers_overlapping_triples():
    sets = [*map(set, itertools.combinations([1, 2, 3, 4, 5], 3)), *map(set, itertools.combinations([1, 2, 6, 7], 3))]
    links = links_of(sets, 0.5)
    assert (links[0, sets.index({1, 2, 4})], links[0, sets.index({1, 2, 6})]) == (5, 3)
    model = ROCK(2).fit(list(map(sorted, sets)))
    assert model.linkage_matrix_[0, 2] == pytest.approx((2 ** (5 / 3) - 2) / 5)
    assert len(set(model.labels_[:10])) == 1
    assert model.labels_[0] != model.labels_[-1]


@pytest.mark.parametrize("model", [ROCK(3), ARHP(3)], ids=repr)
def test_every_form_of_transactions(model):
    flags, truth = baskets()
    lists = [[f"item {item}" for item in np.flatnonzero(row)] for row in flags]
    expected = model.fit_predict(flags)
    assert adjusted_rand_score(truth, expected) > 0.93
    gaps = pd.DataFrame(np.where(flags, "bought", None))
    for X in (
        scipy.sparse.csr_array(flags * 2),
        pd.DataFrame(flags),
        flags * 1,
        np.where(flags, 1, np.nan),
        pd.DataFrame(flags, dtype="boolean").mask(~flags & (rng().random(flags.shape) < 0.01)),
        gaps,
        list(map(set, lists)),
        pd.Series(lists),
        [[*row, *row, None] for row in lists],
    ):
        assert same_partition(model.fit_predict(X), expected)
        assert (model.predict(X) == model.labels_).mean() > 0.97
    assert model.predict([[], ["new"], ["new", *lists[0]]]).tolist() == [-1, -1, model.labels_[0]]
    with pytest.raises(TypeError, match="row 1 of X is 'milk'"):
        model.fit([["bread"], "milk"])


def test_rock_labels_the_rest_from_a_sample():
    flags, truth = baskets(3000)
    model = ROCK(3, 0.4, sample_size=300, random_state=0).fit(flags)
    assert adjusted_rand_score(truth, model.labels_) > 0.97
    assert adjusted_rand_score(truth, model.cut(3)) > 0.9
    sample, labels = flags[model.sample_indices_] * 1, model.labels_[model.sample_indices_]
    shared = flags @ sample.T
    near = 5 * shared >= 2 * (flags.sum(axis=1)[:, None] + sample.sum(axis=1) - shared)
    scores = np.transpose(
        [near[:, labels == j].sum(axis=1) / ((labels == j).sum() + 1) ** (0.6 / 1.4) for j in range(3)]
    )
    assert_array_equal(model.predict(flags), np.where(scores.any(axis=1), scores.argmax(axis=1), -1))


def test_itemsets_equal_brute_force_and_give_the_planted_groups():
    flags, _ = baskets(333)
    counts = Counter(
        items
        for row in flags
        for size in (1, 2, 3, 4)
        for items in itertools.combinations(np.flatnonzero(row).tolist(), size)
    )
    assert ARHP(3, min_support=0.01).fit(flags).itemsets_ == {
        items: count / 333 for items, count in counts.items() if count >= 3.33
    }
    bridged = np.r_[flags, [np.isin(np.arange(18), pair) for pair in [(0, 6), (7, 12)] * 60]]
    for X, options in (flags, {}), (bridged, {"min_confidence": 0.2}):
        assert ARHP(3, **options).fit(X).item_clusters_ == np.arange(18).reshape(3, 6).tolist()
    with pytest.raises(ValueError, match="max_itemsets=1,000,000"):
        ARHP(max_size=30).fit(np.ones((5, 40), bool))
    with pytest.warns(ConvergenceWarning, match="Found 0 of 2"):
        assert ARHP().fit_predict([[item] for item in range(50)]).max() == -1


def planted_products():
    random = rng()
    return np.r_[
        random.integers(0, 50, (18_000, 4)), random.integers(0, 5, (1500, 4)), random.integers(5, 10, (1500, 4))
    ]


def test_cactus_finds_the_planted_products():
    X = planted_products()
    model = CACTUS().fit(np.c_[X, np.ones(len(X), int)])
    assert sorted(model.descriptions_, key=lambda each: min(each[0])) == [
        {f: set(range(low, low + 5)) for f in range(4)} for low in (0, 5)
    ]
    assert same_partition(model.labels_, np.where((X < 5).all(axis=1), 1, 2 * (X // 5 == 1).all(axis=1)))
    new = [[0, 1, None, 2, 1], [0, 1, 7, 2, 1], [None, None, None, None, 1], [0, 1, 99, 2, 1]]
    assert model.predict(new).tolist() == [model.labels_[18_000], -1, -1, -1]


@pytest.mark.parametrize("min_columns", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_cactus_equals_the_cliques_of_networkx(seed, min_columns):
    X = np.r_[rng(seed).integers(0, 6, (60, 3)), rng(seed + 9).integers(0, 3, (50, 3))]
    graph = nx.Graph(
        ((f, a), (g, b))
        for (f, a), (g, b) in itertools.combinations(itertools.product(range(3), range(6)), 2)
        if f == g or ((X[:, f] == a) & (X[:, g] == b)).sum() > 1.5 * 110 / 36
    )
    expected = []
    for clique in nx.find_cliques(graph):
        product = {f: {a for g, a in clique if g == f} for f, _ in clique}
        inside = np.all([np.isin(X[:, f], list(values)) for f, values in product.items()], axis=0)
        if len(product) >= min_columns and inside.sum() > 1.5 * 110 * np.prod(
            [len(values) / 6 for values in product.values()]
        ):
            expected.append(product)
    found = CACTUS(1.5, min_columns=min_columns).fit(X).descriptions_
    assert len(found) == len(expected) > 0
    assert all(product in found for product in expected)


def test_cactus_says_what_to_change():
    with pytest.warns(ConvergenceWarning, match="Lower alpha"):
        CACTUS().fit(rng().integers(0, 2, (50, 3)))
    with pytest.raises(ValueError, match="column 'id'"):
        CACTUS().fit(pd.DataFrame({"kind": "a", "id": range(9000)}))
    with pytest.raises(TypeError, match="ROCK and ARHP take transactions"):
        CACTUS().fit([{1, 2}, {3}])


@pytest.mark.parametrize("n", [25, 3000])
def test_summed_basins_are_eigenvectors(n):
    X = (np.arange(n) % 3 * 3)[:, None] + rng().integers(0, 4, (n, 4))
    model = STIRR(3, normalize="all", max_iter=5000, tol=1e-11, random_state=0).fit(X)
    held = np.transpose([X[:, column] == value for column, value in model.values_]) * 1
    expected = np.linalg.eigh(held.T @ held - np.diag(held.sum(axis=0)))[1][:, :-4:-1]
    assert_allclose(np.abs(model.basins_ @ expected), np.eye(3), atol=1e-7)


def test_the_second_basin_opposes_the_planted_blocks():
    model = STIRR(random_state=0).fit(planted_products())
    values = np.array([value for _, value in model.values_])[model.basins_[1].argsort()]
    assert sorted([set(values[:20] // 5), set(values[-20:] // 5)], key=min) == [{0}, {1}]


@pytest.mark.filterwarnings("ignore:The basins")
@pytest.mark.parametrize(
    ("combiner", "combine"),
    [("product", np.prod), ("norm", lambda w: np.cbrt(np.sum(np.power(w, 3)))), ("max", lambda w: max(w, key=abs))],
)
def test_a_round_of_each_combiner(combiner, combine):
    X = np.where(rng().random((300, 4)) < [0, 0, 0.2, 0.2], None, rng(1).integers(0, 4, (300, 4)))
    before, after = (STIRR(combiner=combiner, max_iter=rounds, random_state=0).fit(X) for rounds in (1, 2))
    drawn, columns = np.zeros_like(before.basins_), np.array([column for column, _ in before.values_])
    for basin, out in zip(before.basins_, drawn, strict=True):
        for row in X:
            places = [before.values_.index(cell) for cell in enumerate(row) if cell[1] is not None]
            for place in places:
                out[place] += combine([basin[other] for other in places if other != place])
        out /= np.sqrt(np.bincount(columns, out**2))[columns]
    assert_allclose(np.abs(after.basins_ @ np.linalg.qr(drawn.T)[0]), np.eye(2), atol=1e-9)


USAGE = pd.DataFrame([[1, 0, 1, 0], [0, 1, 1, 0], [0, 1, 0, 1], [0, 0, 1, 1]], columns=["A1", "A2", "A3", "A4"])


def test_the_textbook_fragments():
    model = BondEnergy().fit(USAGE, sample_weight=[45, 5, 75, 3])
    assert model.affinity_matrix_.tolist() == [[45, 0, 45, 0], [0, 80, 5, 75], [45, 5, 53, 3], [0, 75, 3, 78]]
    assert (model.order_.tolist(), model.split_scores_) == ([0, 2, 1, 3], [3311])
    assert model.energy_ == 2 * 225 + 10150 + 23730
    assert model.fragments_ == [["A1", "A3"], ["A2", "A4"]]
    assert BondEnergy(2, affinity="precomputed").fit_predict(model.affinity_matrix_).tolist() == [0, 1, 0, 1]
    keyed = BondEnergy(keys=["id"]).fit(USAGE.assign(id=1), sample_weight=[45, 5, 75, 3])
    assert keyed.fragments_ == [["id", "A1", "A3"], ["id", "A2", "A4"]]


@pytest.mark.parametrize("seed", range(10))
def test_the_split_is_the_best_of_all_shifts(seed):
    usage, weights = rng(seed).random((12, 7)) < 0.25, rng(seed).integers(1, 50, 12)
    model, scores = BondEnergy(2).fit(scipy.sparse.csr_array(usage), sample_weight=weights), []
    for shift, size in itertools.product(range(7), range(1, 7)):
        top, bottom = (usage[:, side].any(axis=1) for side in np.split(np.roll(model.order_, shift), [size]))
        scores.append(weights[top & ~bottom].sum() * weights[bottom & ~top].sum() - weights[top & bottom].sum() ** 2)
    assert model.split_scores_ == [max(scores)]


@pytest.mark.parametrize("k", [2, 3])
def test_rock_counts_no_noise_among_its_clusters(k):
    flags, _ = baskets()
    model = ROCK(k, 0.6).fit(np.r_[flags, rng(1).random((40, 18)) < 0.3])
    assert model.n_clusters_ == len(set(model.labels_) - {-1}) >= k
    assert_array_equal(model.cut(k), model.labels_)
    assert adjusted_rand_score(np.arange(600) % 3, model.cut(3)[:600]) > 0.8
    with pytest.warns(ConvergenceWarning):
        ROCK(k).fit([{1}, {2}, {3}, {4}, {5}])


@pytest.mark.parametrize("keys", [np.array([0]), pd.Index([0, 1])], ids=repr)
def test_bond_energy_takes_keys_as_arrays(keys):
    assert BondEnergy(keys=keys).fit(np.eye(4)).fragments_ == BondEnergy(keys=list(keys)).fit(np.eye(4)).fragments_
