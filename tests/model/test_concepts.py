import itertools
import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import blobs, finds_blobs, rng, same_partition

from clusterkit import COBWEB, ConceptualClustering, KMeans, SymbolicClustering, category_utility


def guesses(rows, acuity):
    total = Fraction(0)
    for column in zip(*rows, strict=True):
        known = [value for value in column if value is not None]
        if known and isinstance(known[0], float):
            total += (len(known) / len(rows)) ** 2 / (2 * np.pi**0.5 * max(np.std(known), acuity))
        else:
            total += sum(Fraction(count, len(rows)) ** 2 for count in Counter(known).values())
    return total


def utility(parts, acuity):
    rows = [row for part in parts for row in part]
    whole = guesses(rows, acuity)
    return sum(Fraction(len(part), len(rows)) * (guesses(part, acuity) - whole) for part in parts) / len(parts)


def naive_cobweb(X, acuity):
    """Nested lists, with a tuple of row numbers for a leaf."""

    def rows(node):
        return [X[i] for i in node] if isinstance(node, tuple) else [row for child in node for row in rows(child)]

    def first_best(scores):
        return next(i for i, score in enumerate(scores) if score >= max(scores) - 1e-12)

    def insert(node, i):
        if isinstance(node, tuple):
            return (*node, i) if utility([rows(node), [X[i]]], acuity) < 1e-12 else [node, (i,)]
        parts = list(map(rows, node))
        joins = [utility([*parts[:j], [*parts[j], X[i]], *parts[j + 1 :]], acuity) for j in range(len(node))]
        best = first_best(joins)
        second = first_best([-1 if j == best else score for j, score in enumerate(joins)])
        merged = [[node[best], node[second]] if j == best else child for j, child in enumerate(node) if j != second]
        split, home = [*node[:best], *node[best + 1 :], *node[best]], best - (second < best)
        choice = first_best(
            [
                joins[best],
                utility([*parts, [X[i]]], acuity),
                utility([rows(child) + [X[i]] * (j == home) for j, child in enumerate(merged)], acuity)
                if len(node) > 2
                else -1,
                utility(list(map(rows, split)), acuity) if isinstance(node[best], list) else -1,
            ]
        )
        if choice in (1, 3):
            return [*node, (i,)] if choice == 1 else insert(split, i)
        node, home = (node, best) if choice == 0 else (merged, home)
        return [insert(child, i) if j == home else child for j, child in enumerate(node)]

    tree = (0,)
    for i in range(1, len(X)):
        tree = insert(tree, i)
    return tree


def nested(model):
    parents, leaves = model.parents_, model.leaves_

    def build(node):
        return [build(child) for child in np.flatnonzero(parents == node)] or tuple(np.flatnonzero(leaves == node))

    return build(0)


def table(seed, n, numeric):
    random = rng(seed)
    groups = random.integers(0, 4, n)
    letters = np.where(random.random((n, 5)) < 0.7, groups[:, None], random.integers(0, 3, (n, 5))).astype(str)
    cells = np.c_[letters.astype(object), (random.normal(size=(n, numeric)) + groups[:, None]).astype(object)]
    cells[1:][random.random(cells[1:].shape) < 0.1] = None
    return cells.tolist()


@pytest.mark.parametrize("seed", range(6))
def test_the_tree_equals_that_of_the_definition(seed):
    X = table(seed, 60, seed % 3)
    X += X[:5]
    model = COBWEB(acuity=0.3).fit(X)
    assert nested(model) == naive_cobweb(X, 0.3)
    expected = utility([[X[i] for i in np.flatnonzero(model.labels_ == j)] for j in set(model.labels_)], 0.3)
    assert model.category_utility_ == pytest.approx(float(expected))
    assert category_utility(X, model.labels_, acuity=0.3) == pytest.approx(float(expected))


def test_category_utility_by_hand():
    X = [["red", "big"], ["red", "big"], ["blue", "big"], ["blue", "small"], ["green", "odd"]]
    assert category_utility(X, ["a", "a", "b", "b", -1]) == (0.5 * 2 + 0.5 * 1.5 - 1.125) / 2
    assert category_utility(X, [0] * 5) == 0
    with pytest.raises(ValueError, match="one value for each row"):
        category_utility(X, [0, 1])
    with pytest.raises(ValueError, match="noise"):
        category_utility(X, [-1] * 5)


def test_batches_pickles_and_predictions_leave_the_same_tree():
    X, stream = table(0, 300, 2), COBWEB()
    for start in range(0, 300, 7):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(X[start : start + 7])))
        stream.predict([["new"] * 5 + [0.0, None]])
    assert nested(stream) == nested(COBWEB().fit(X))


def test_units_do_not_matter_and_close_numbers_share_a_leaf():
    X = blobs(3, 3000)
    model = COBWEB().fit(X)
    assert_array_equal(COBWEB().fit(X * [2.0**-40, 1, 2.0**60]).labels_, model.labels_)
    assert finds_blobs(COBWEB(acuity=1).fit(X + 1.7e9).labels_)
    assert len(model.parents_) < 300


def test_codes_are_categories_where_k_means_takes_sizes():
    truth = np.arange(90) % 3
    X = np.array([[0, 99], [1, 100], [2, 98]])[truth[:, None], (rng().random((90, 12)) < 0.2) * 1]
    assert same_partition(COBWEB(categorical=range(12)).fit_predict(X), truth)
    assert not same_partition(KMeans(3, random_state=0).fit_predict(X), truth)


def test_the_tree_can_be_read():
    frame = pd.DataFrame(
        {
            "cover": ["fur", "fur", "feathers", "feathers"],
            "legs": [4, 4, 2, 2],
            "young": ["live", "live", "eggs", "eggs"],
            "tame": ["yes", "yes", None, "no"],
        }
    )
    root = COBWEB().fit(frame).concepts(depth=1)
    mammals, birds = root.children
    assert (root.size, root.moments, birds.children) == (4, {"legs": (3, 1)}, [])
    assert birds.probabilities == {"cover": {"feathers": 1}, "young": {"eggs": 1}, "tame": {"no": 0.5}}
    assert (
        str(root).splitlines()[1]
        == "  2 rows: cover = fur (100%), young = live (100%), tame = yes (100%), legs = 4 ± 0"
    )
    assert mammals.node == 1


def boxes():
    random, truth = rng(), np.arange(600) % 3
    age = np.choose(truth, [random.uniform(20, 38, 600), random.uniform(52, 70, 600), random.uniform(52, 70, 600)])
    plan = np.choose(
        truth, [random.choice(["basic", "plus", "pro"], 600), random.choice(["basic", "plus"], 600), "pro"]
    )
    city = np.choose(truth, [random.choice(["Oslo", "Rome"], 600), "Oslo", "Rome"])
    return pd.DataFrame({"age": age, "plan": plan, "city": city, "income": random.uniform(0, 1e5, 600)}), truth


@pytest.mark.parametrize("seed", range(8))
def test_planted_boxes_come_back_as_rules(seed):
    X, truth = boxes()
    model = ConceptualClustering(3, random_state=seed).fit(X)
    assert same_partition(model.labels_, truth)
    assert sorted(model.rules_) == [
        "age < 40",
        "age >= 50 and plan = pro and city = Rome",
        "age >= 50 and plan in {basic, plus} and city = Oslo",
    ]
    assert not same_partition(KMeans(3, random_state=0).fit_predict(pd.get_dummies(X) * 1.0), truth)
    new = pd.DataFrame({"age": [5, 45, 60, 60], "plan": "pro", "city": ["Lima", "Rome", "Lima", None], "income": 1})
    assert_array_equal(model.predict(new), [model.labels_[0], -1, -1, model.labels_[2]])


@pytest.mark.parametrize("seed", range(8))
def test_rules_are_disjoint_and_say_who_is_in(seed):
    X = rng(seed).integers(0, 5, (60, 3))
    model = ConceptualClustering(4, categorical=[0], n_init=2, random_state=seed).fit(X)

    def fits(row, conditions):
        return all(
            row[f] in allowed if isinstance(allowed, set) else (allowed[0] or 0) <= row[f] < (allowed[1] or 5)
            for f, allowed in conditions.items()
        )

    cells = np.array(
        [[fits(cell, each) for each in model.conditions_] for cell in itertools.product(range(5), repeat=3)]
    )
    assert cells.sum(axis=1).max() == 1
    assert_array_equal(model.labels_, np.where(cells.any(axis=1), cells.argmax(axis=1), -1)[X @ [25, 5, 1]])
    assert model.sparseness_ == cells.sum() - len(np.unique(X[model.labels_ >= 0], axis=0))


def gowda_diday(a, b, ranges):
    total = 0
    for x, y, extent in zip(a, b, ranges, strict=True):
        if isinstance(x, set):
            la, lb, overlap, span = len(x), len(y), len(x & y), len(x | y)
        else:
            la, lb, span = x[1] - x[0], y[1] - y[0], max(x[1], y[1]) - min(x[0], y[0])
            overlap, total = max(la + lb - span, 0), total + abs(x[0] - y[0]) / extent
        total += (abs(la - lb) + la + lb - 2 * overlap) / span if span else 0
    return total


def test_the_dissimilarity_of_two_intervals():
    Z = SymbolicClustering().fit([[(0, 2)], [(1, 5)], [(10, 10)]]).linkage_matrix_
    assert gowda_diday([(0, 2)], [(1, 5)], [10]) == pytest.approx(1.3)
    assert Z[0, 2] == pytest.approx(1.3)


@pytest.mark.every_isa
@pytest.mark.parametrize("n", [2, 9, 50])
def test_merges_equal_those_of_the_definition(n):
    random = rng(n)

    def draw():
        return [
            tuple(np.sort(random.random(2))),
            set(random.integers(0, 150, random.integers(0, 60))),
            (x := random.random(), x),
        ]

    X, new = [draw() for _ in range(n)], [draw() for _ in range(20)]
    ranges = [np.ptp([row[0] for row in X]), None, np.ptp([row[2] for row in X])]
    alive, merges = dict(enumerate(X)), []
    while len(alive) > 1:
        height, a, b = min((gowda_diday(alive[a], alive[b], ranges), a, b) for a, b in itertools.combinations(alive, 2))
        pairs = zip(alive.pop(a), alive.pop(b), strict=True)
        alive[n + len(merges)] = [x | y if isinstance(x, set) else (min(x[0], y[0]), max(x[1], y[1])) for x, y in pairs]
        merges.append([a, b, height])
    model = SymbolicClustering(2).fit(X)
    assert_allclose(model.linkage_matrix_[:, :3], merges)
    assert_array_equal(
        model.predict(new), [model.labels_[np.argmin([gowda_diday(a, b, ranges) for b in X])] for a in new]
    )
    assert SymbolicClustering(1).fit(X).descriptions_ == [dict(enumerate(alive[2 * n - 2]))]


def test_widths_and_sets_part_objects_whose_midpoints_agree():
    truth = np.arange(40) % 2
    middles, halves = rng().normal(0, 0.1, 40), 1 + 9 * truth
    lows, highs, tags = middles - halves, middles + halves, [["a", "b"][: 1 + label] for label in truth]
    assert not same_partition(KMeans(2, random_state=0).fit_predict(middles[:, None]), truth)
    for X in (
        np.c_[lows, highs][:, None],
        pd.DataFrame({"span": pd.arrays.IntervalArray.from_arrays(lows, highs), "tags": list(map(set, tags))}),
        pl.DataFrame({"span": np.c_[lows, highs].tolist(), "tags": tags}),
    ):
        assert_array_equal(SymbolicClustering().fit_predict(X), truth)
    with pytest.raises(ValueError, match="falling interval at row 1"):
        SymbolicClustering().fit([[(0, 1)], [(3, 2)]])
    with pytest.raises(ValueError, match=r"\(5, 7, 8\) at row 1"):
        SymbolicClustering().fit([[(0, 1)], [(5, 7, 8)]])


def test_an_outlier_does_not_squeeze_the_bins():
    assert finds_blobs(ConceptualClustering(3, random_state=0).fit_predict(np.r_[blobs(2), [[1e3, 1e3]]])[:-1])
