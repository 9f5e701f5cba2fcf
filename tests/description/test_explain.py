import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier
from support import blobs, pickled_modules, rng, slanted

from clusterkit import FuzzyCMeans, explain

SIZES = ["small", "medium", "large"]


def customers(seed, plans=("basic", "pro", "team", "free"), n=500):
    """A table with gaps in every column, and labels that depend on all of them."""
    random = rng(seed)
    table = pd.DataFrame(
        {
            "age": random.normal(45, 15, n),
            "plan": random.choice(plans, n),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 10**8, n), "s"),
            "shirt": pd.Categorical(random.choice(SIZES, n), SIZES, ordered=True),
            "active": pd.array(random.random(n) < 0.5, "boolean"),
        }
    ).mask(random.random((n, 5)) < 0.1)
    marks = [table.age > 40, table.plan == "pro", table.joined > "2021-06", table.shirt > "small", table.age.isna()]
    marks += [table.plan.isna(), table.active.fillna(False), table.plan == "team"]
    return table, sum(mark.to_numpy(int) for mark in marks) % 4


def follows(table, text):
    """The rows that meet a printed rule, read as a person would."""
    met = np.ones(len(table), bool)
    for term in text.split(" and "):
        bare = term.removeprefix("(").removesuffix(" or missing)")
        low, name, sign, value = re.fullmatch(r"(?:(.+) < )?(\w+) (<=|>|=|!=|not in|is) (.+)", bare).groups()
        column, read = table[name], {"age": float, "joined": pd.Timestamp}.get(name, str)
        if sign == "is":
            holds = np.full(len(table), value != "missing")
        elif sign in ("<=", ">"):
            holds = (column > read(value)) == (sign == ">")
            holds &= column > read(low) if low else True
        else:
            holds = column.astype(str).isin(value.strip("{}").split(", ")) == (sign == "=")
        met &= np.where(column.isna(), bare != term or value == "missing", holds)
    return met


def test_the_textbook_tree():
    X = pd.DataFrame({"X1": [1, 2, 2, 1, 4, 5, 4, 5], "X2": [1, 3, 1, 3, 1, 1, 3, 3]})
    found = explain(X, [1, 1, 1, 1, 2, 2, 3, 3])
    assert list(map(str, found.rules)) == ["1: X1 <= 3", "2: X1 > 3 and X2 <= 2", "3: X1 > 3 and X2 > 2"]
    assert found.tree == "X1 <= 3 -> 1\nX1 > 3\n|   X2 <= 2 -> 2\n|   X2 > 2 -> 3"
    assert found.predict([[3, 9], [4, 2]]).tolist() == [1, 2]


@pytest.mark.parametrize("options", [{"max_rules": 6}, {"max_rules": 50, "max_depth": 3}])
def test_it_predicts_as_scikit_learns_tree(options):
    X, labels = slanted()
    found = explain(X, labels, **options)
    tree = DecisionTreeClassifier(
        max_leaf_nodes=options["max_rules"], max_depth=options.get("max_depth"), random_state=0
    )
    for rows in X, rng(1).normal(size=(500, 2)) * 2:
        assert_array_equal(found.predict(rows), tree.fit(X, labels).predict(rows))
    assert found.accuracy == tree.score(X, labels)


@pytest.mark.parametrize("seed", range(4))
def test_rules_their_text_and_the_tree_agree(seed):
    table, labels = customers(seed)
    labels[:20] = -1
    found = explain(table, labels, max_rules=60)
    new = customers(seed + 10, ("basic", "pro", "team", "unheard"))[0]
    for rows in new, table:
        met = np.stack([follows(rows, rule.text) for rule in found.rules], axis=1)
        assert_array_equal(met.sum(axis=1), 1)
        assert_array_equal(found.matches(rows), met)
        assert_array_equal(found.predict(rows), [found.rules[i].label for i in met.argmax(axis=1)])
    for rule, rows in zip(found.rules, met.T, strict=True):
        own = labels == rule.label
        assert_allclose(rule[2:], [rows.sum(), own[rows].mean(), rows[own].mean()])
    assert found.accuracy == (found.predict(table) == labels)[20:].mean()
    assert_array_equal(found.predict(new[new.columns[::-1]].assign(extra=1)), found.predict(new))
    assert_array_equal([found.predict(new[i : i + 1])[0] for i in range(10)], found.predict(new)[:10])
    assert explain(table, labels, max_rules=500).accuracy == 1


def test_a_polars_frame():
    table = pl.DataFrame({"age": [30, 30, 30, 30, 50, 50, 50], "plan": ["basic", "pro"] * 3 + ["basic"]})
    found = explain(table, ["no", "no", "no", "no", "yes", "no", "yes"])
    assert found.rules[-1] == ("yes", "age > 40 and plan = basic", 2, 1, 1)
    assert found.to_frame("polars")["size"].to_list() == [4, 1, 2]
    new = pd.DataFrame({"plan": ["basic", "new", None, "basic"], "age": [41, 41, 41, None]})
    assert found.predict(new).tolist() == ["yes", "no", "no", "no"]


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (1.7e9 + np.arange(4), "x <= 1700000001.5"),
        (1e-30 * np.arange(4), "x <= 1.5e-30"),
        (1e200 * np.arange(4), "x <= 1.5e+200"),
        (1 + 2.0**-52 * np.arange(4), "x <= 1.0000000000000002"),
        (pd.date_range("2024-01-01", periods=4, freq="2s"), "x <= 2024-01-01 00:00:03"),
        (pd.to_timedelta([0, 1, 5, 6], "D"), "x <= 3 days"),
        ([None, None, 1, 2], "x is missing"),
        ([None, 1, 2, 3], "(x <= 1.5 or missing)"),
        ([True, True, False, False], "x = True"),
        ([False, False, True, True], "x = False"),
        (pd.Categorical(["small", "medium", "large", "large"], SIZES, ordered=True), "x <= medium"),
    ],
)
def test_every_kind_of_column_splits_exactly(values, text):
    found = explain(table := pd.DataFrame({"x": values}), [0, 0, 1, 1])
    assert found.rules[0].text == text
    assert found.predict(table).tolist() == [0, 0, 1, 1]


def test_a_telling_level_among_many():
    table = pd.DataFrame({"city": [f"c{i % 200}" for i in range(1000)] + ["rare"] * 3})
    assert explain(table, table.city == "rare").rules[1] == (True, "city = rare", 3, 1, 1)


def test_sparse_rows_give_the_dense_rules():
    X = rng().normal(size=(300, 8)) * (rng(1).random((300, 8)) < 0.4)
    X[:, 0] = 0
    labels = (X[:, 2] < 0) + 2 * (X[:, 5] > 0.5)
    found = explain(scipy.sparse.csr_array(X), labels)
    assert found.rules == explain(X, labels).rules
    for rows in X, scipy.sparse.coo_matrix(X):
        assert_array_equal(found.predict(rows), labels)


def test_one_cluster_and_very_many():
    assert explain(blobs(2, 4), ["a", "a", "a", None]).rules == [("a", "always", 4, 0.75, 1)]
    assert explain(np.ones((3, 1)), [0, 1, 1]).tree == "always -> 1"
    found = explain(blobs(2), np.arange(600))
    assert len(found.rules) == 64
    assert "No rule for 536 clusters" in repr(found)


@pytest.mark.parametrize("m", [1.5, 2])
def test_fuzzy_rules_match_the_formula(m):
    X = blobs(3) + 1e9
    model = FuzzyCMeans(3, random_state=0).fit(X)
    found, near = explain(X, model.membership_, m=m), X - 1e9
    weights = model.membership_.T**m
    means = np.array([np.average(near, 0, w) for w in weights])
    deviations = np.sqrt([np.average((near - mean) ** 2, 0, w) for mean, w in zip(means, weights, strict=True)])
    assert_allclose(found.means - 1e9, means, atol=1e-6)
    assert_allclose(found.deviations, deviations)
    assert_allclose(
        found.strengths(X), np.exp(-(((near[:, None] - means) / deviations) ** 2) / 2).prod(2), 1e-4, 1e-200
    )
    assert_array_equal(found.predict(X), model.labels_)
    assert found.predict([[1e9 + 1e3] * 3])[0] == (((1e3 - means) / deviations) ** 2).sum(axis=1).argmin()
    assert [rule[2:] for rule in found.rules] == [(200, 1, 1)] * 3


def test_fuzzy_rules_with_gaps_and_without_spread():
    table = pd.DataFrame({"a": [1, 3, None, 9, 9], "same": 7, "b": [0, 2, 1, 10, 12]})
    found = explain(table, pd.DataFrame({"low": [1, 1, 1, 0, 0], "high": [0, 0, 0, 1, 1]}))
    assert str(found.rules[0]) == "low: a is about 2 (sd 1) and b is about 1 (sd 0.816)"
    assert found.predict(table).tolist() == ["low"] * 3 + ["high"] * 2
    assert found.strengths(table)[2].round(9).tolist() == [1, 0]


@pytest.mark.parametrize("labels", [["<u>", "<u>", "&", "&"], pd.DataFrame({"<u>": [1, 1, 0, 0], "&": [0, 0, 1, 1]})])
def test_results_escape_own_their_data_and_pickle(labels):
    table = pd.DataFrame({"<b>": [1.0, 2, 8, 9]})
    found = explain(table, labels)
    kept, table.iloc[:] = table.copy(), 0
    assert not re.search("<[bu]>", page := found._repr_html_())
    assert "&lt;b&gt;" in page
    assert pickled_modules(found) == {"clusterkit"}
    loaded = pickle.loads(pickle.dumps(found))
    assert repr(loaded) == repr(found)
    assert loaded.predict(kept).tolist() == ["<u>", "<u>", "&", "&"]
    assert loaded.predict(kept[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("X", "labels", "options", "message"),
    [
        (blobs(2, 3), [0, 1], {}, "one value for each row"),
        (blobs(2, 3), [-1, None, -1], {}, "only noise"),
        (blobs(2, 3), [0, 1, 1], {"max_rules": 1}, "max_rules"),
        (["a", "b"], [0, 1], {}, "needs columns"),
        ([[0], [np.inf]], [0, 1], {}, "infinity"),
        (blobs(2, 3), np.eye(2), {}, r"shape \(3, k\)"),
        (blobs(2, 2), [[0], [1]], {}, "k of at least 2"),
        (blobs(2, 2), [[2, 0], [0, 1]], {}, "from 0 to 1"),
        (blobs(2, 2), [[1, 0], [1, 0]], {}, "only zeros in column 1"),
        ([["a"], ["b"]], np.eye(2), {}, "holds categories"),
    ],
)
def test_bad_input(X, labels, options, message):
    with pytest.raises(ValueError, match=message):
        explain(X, labels, **options)


def test_bad_new_rows():
    found = explain(pd.DataFrame({"a": [1, 2], "b": [0, 0]}), [0, 1])
    for X, message in [
        (pd.DataFrame({"b": [1]}), "lacks the column 'a'"),
        ([[1]], "1 features"),
        ([["x", 1]], "numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            found.predict(X)
