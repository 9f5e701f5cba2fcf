import pickle

import naive
import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_array_equal
from sklearn.neighbors import radius_neighbors_graph
from support import awkward_cases, blobs, rng, same_partition, tally

from clusterkit import DBSCAN, IncrementalDBSCAN, cdist


@pytest.mark.every_isa
@pytest.mark.parametrize("border", ["first", "nearest"])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_equals_the_definition_with_rows_exactly_at_eps(metric, border):
    for random, X, threads in awkward_cases(42, (1, 2, 33, 65, 257, 700, 1100)):
        D = cdist(X, X, metric)
        eps = float(np.quantile(D, random.choice([0.004, 0.01, 0.03, 0.5]), method="lower")) or 1.0
        min_samples = random.choice([1, 2, 5, 12, 250])
        weights = random.integers(0, 4, len(X)) + (np.arange(len(X)) == 0) if random.random() < 0.3 else None
        model = DBSCAN(eps, min_samples=min_samples, metric=metric, border=border, n_jobs=threads)
        labels, core = naive.dbscan(D, eps, min_samples, weights, border == "nearest")
        assert_array_equal(model.fit_predict(X, sample_weight=weights), labels)
        assert_array_equal(model.core_sample_indices_, np.flatnonzero(core))
        assert_array_equal(model.components_, X[core])
        if border == "first":
            assert_array_equal(model.predict(X), labels)


@pytest.mark.parametrize(("d", "eps"), [(1, 0.002), (2, 0.07), (5, 0.75), (21, 3.7), (40, 6.2)])
def test_equals_scikit_learn_on_many_leaves(d, eps):
    X = blobs(d, 12_000)
    found, expected = DBSCAN(eps).fit(X), sklearn.cluster.DBSCAN(eps).fit(X)
    assert 0 < (expected.labels_ < 0).sum() < 11_000
    assert_array_equal(found.labels_, expected.labels_)
    assert_array_equal(found.core_sample_indices_, expected.core_sample_indices_)


def test_a_weighted_graph_equals_scikit_learn():
    graph, weights = radius_neighbors_graph(blobs(2), 0.6, mode="distance"), rng().uniform(0.1, 2, 600)
    expected = sklearn.cluster.DBSCAN(0.4, metric="precomputed").fit_predict(graph.copy(), sample_weight=weights)
    model = DBSCAN(0.4, metric="precomputed").fit(graph, sample_weight=weights)
    assert_array_equal(model.labels_, expected)
    assert_array_equal(model.predict(cdist(blobs(2), blobs(2))), expected)


def test_far_from_the_origin():
    assert tally(DBSCAN(1.5, min_samples=2).fit_predict((1.7e9 + np.array([0, 1, 2, 9, 10, 11.0]))[:, None])) == (2, 0)
    assert tally(DBSCAN(6.5).fit_predict(blobs(32) + 1.7e9)) == (3, 39)
    assert tally(DBSCAN(2.5).fit_predict(blobs(8) + 1.7e9)) == (3, 25)
    assert tally(DBSCAN(0.5).fit_predict(np.r_[blobs(2), [[-8e8, -8e8]]])) == (3, 58)


def test_nearest_borders_do_not_depend_on_the_order_of_rows():
    X, model = rng().random((1500, 2)), DBSCAN(0.033, min_samples=6, border="nearest")
    expected = model.fit_predict(X)
    assert not same_partition(expected, DBSCAN(0.033, min_samples=6).fit_predict(X))
    for seed in range(5):
        order = rng(seed).permutation(len(X))
        assert same_partition(model.fit_predict(X[order]), expected[order])


def test_weightless_rows_make_no_bridge():
    X = np.r_[[0] * 5, 0.9, 1.8, [2.7] * 5][:, None]
    assert tally(DBSCAN(1).fit_predict(X, sample_weight=np.r_[[1] * 5, 0, 0, [1] * 5])) == (2, 0)


def test_strings_under_a_callable():
    model = DBSCAN(1, min_samples=2, metric=lambda a, b: abs(len(a) - len(b))).fit(
        ["a", "bb", "eeeee", "ffffff", "x" * 9]
    )
    assert model.labels_.tolist() == [0, 0, 1, 1, -1]
    assert model.predict(["ccc", "x" * 20]).tolist() == [0, -1]


@pytest.mark.parametrize("cls", [DBSCAN, IncrementalDBSCAN])
@pytest.mark.parametrize(
    "params", [{"eps": 0}, {"eps": np.nan}, {"min_samples": 0}, {"metric": "x"}, {"metric_params": 3}]
)
def test_bad_parameters_are_named(cls, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        cls(**params).fit(blobs(2))


def assert_equals_batch(model, rows):
    expected = DBSCAN(model.eps, min_samples=model.min_samples).fit(rows)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)
    assert_array_equal(model.predict(rows[:40] + 0.5), expected.predict(rows[:40] + 0.5))


@pytest.mark.parametrize(
    ("d", "span", "eps", "min_samples"),
    [(1, 700, 2, 3), (2, 36, 1.5, 4), (2, 30, 1, 1), (2, 22, 1.5, 9), (13, 2, 1.5, 5)],
)
def test_any_edits_equal_a_batch_run(d, span, eps, min_samples):
    random = rng(d + span)
    rows = random.integers(0, span, (500, d)).astype(float)
    model = IncrementalDBSCAN(eps, min_samples=min_samples).partial_fit(rows)
    for step in range(400):
        count = random.choice([1, 1, 1, 4, 9, 40], p=[0.3, 0.3, 0.2, 0.1, 0.09, 0.01])
        if random.random() < 0.5:
            new = random.integers(0, span, (count, d)).astype(float)
            model.partial_fit(new)
            rows = np.r_[rows, new]
        else:
            model.remove(gone := random.choice(len(rows), count, replace=False))
            rows = np.delete(rows, gone, axis=0)
        if step % 150 == 149:
            model = pickle.loads(pickle.dumps(model))
        assert_equals_batch(model, rows)


def test_rows_are_removed_by_value_mask_or_place_down_to_none():
    rows = np.r_[blobs(2), blobs(2)[:3]]
    model = IncrementalDBSCAN(0.4).fit(rows[:600]).partial_fit(rows[600:]).remove(rows[[1, 5, 1]])
    assert_equals_batch(model, rows := np.delete(rows, [1, 5, 601], axis=0))
    assert_equals_batch(model.remove(-1), rows := rows[:-1])
    assert_equals_batch(model.remove(rows[:, 0] > 15), rows := rows[rows[:, 0] <= 15])
    for bad, message in ([[99, 99]], "Row 0 .* not among"), ([0, 5000], "row 5000"), ([True], "mask"):
        with pytest.raises(ValueError, match=message):
            model.remove(bad)
    assert_equals_batch(model.remove([]), rows)
    assert model.remove(range(len(rows))).labels_.shape == (0,)
    assert model.predict(rows[:1]) == -1
    assert_equals_batch(pickle.loads(pickle.dumps(model)).partial_fit(rows), rows)


def test_a_wider_dtype_joins_a_float32_model():
    rows = blobs(2).astype(np.float32)
    assert_equals_batch(
        IncrementalDBSCAN(0.4).fit(rows).partial_fit(blobs(2)[:2] + 0.1), np.r_[rows, blobs(2)[:2] + 0.1]
    )


def test_an_edit_that_fails_changes_nothing():
    calls_left = [np.inf]

    def metric(u, v):
        calls_left[0] -= 1
        if calls_left[0] < 0:
            raise KeyboardInterrupt
        return abs(u - v).max()

    model = IncrementalDBSCAN(0.7, metric=metric).fit(blobs(2, 200))
    before = model.labels_
    for edit in lambda: model.partial_fit(blobs(2, 5)), lambda: model.remove([3, 4, 5, 6]):
        calls_left[0] = 500
        with pytest.raises(KeyboardInterrupt):
            edit()
        calls_left[0] = np.inf
        assert_array_equal(model.labels_, before)
    for change in {"metric_params": {"p": 1}}, {"metric_params": None, "eps": 2}:
        with pytest.raises(ValueError, match="has changed"):
            model.set_params(**change).partial_fit(blobs(2, 1))


def test_edits_among_many_repeats():
    rows = rng().random((5, 2))[rng(1).integers(0, 5, 20_000)]
    model = IncrementalDBSCAN(0.01, min_samples=3990).fit(rows)
    assert_equals_batch(model.remove(rows[:500]), rows[500:])
    assert_equals_batch(model.partial_fit(rows[:500]).remove(slice(2)), np.r_[rows[502:], rows[:500]])


@pytest.mark.parametrize("border", ["first", "nearest"])
def test_rows_that_mostly_repeat_get_the_labels_of_a_full_search(border):
    X = rng().random((3000, 2))[(3000 * rng(1).random(9000) ** 2).astype(int)]
    model = DBSCAN(0.02, min_samples=20, border=border)
    labels, cores = model.fit(X).labels_, model.core_sample_indices_
    assert_array_equal(cores, sklearn.cluster.DBSCAN(0.02, min_samples=20).fit(X).core_sample_indices_)
    assert_array_equal(labels, model.fit(X, sample_weight=np.ones(9000)).labels_)
