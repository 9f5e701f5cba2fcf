import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from rapidfuzz.distance import Levenshtein
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import haversine_distances
from support import THREADS, blobs, pickled_modules, rng

import clusterkit
from clusterkit import Gower, describe
from clusterkit import _clusterkit_native as native
from clusterkit.description import summary

EARTH = 6_371_008.8
WORDS = ["kitten", "sitten", "sitting", "mitten", "flaw", "lawn", "flaws", "alone", "noise"]
WORD_LABELS = np.array([0, 0, 0, 0, 1, 1, 1, 2, -1])


def uneven(d):
    """Rows in clusters of 1 to 90, and noise."""
    labels = rng().permutation(np.repeat(np.arange(-1, 7), [9, 1, 2, 3, 11, 12, 40, 90]))
    return rng(1).normal(size=(len(labels), d)) + labels[:, None], labels


def customers():
    return pd.DataFrame(
        {
            "age": [20, 22, None, 24, 60, 62, 64, 41],
            "plan": ["basic", "basic", "basic", None, "pro", "pro", "basic", "pro"],
            "joined": pd.to_datetime(
                ["2020-01-01", None, "2020-01-03", "2020-01-02", *["2023-05-01"] * 3, "2021-01-01"]
            ),
        }
    ), ["young"] * 4 + ["old"] * 3 + [None]


def check_against(found, D, labels):
    """The figures that distances define."""
    for j, label in enumerate(found.labels):
        rows = np.flatnonzero(labels == label)
        part = D[np.ix_(rows, rows)]
        assert found.sizes[j] == len(rows)
        assert labels[found.medoids[j]] == label
        assert_allclose(D[found.medoids[j], rows].sum(), part.sum(axis=1).min(), atol=1e-9)
        assert_allclose(found.diameters[j], np.sqrt((part**2).sum() / max(part.size - len(rows), 1)), atol=1e-9)
        assert_allclose(found.max_diameters[j], part.max(), atol=1e-9)
        if found.center == "medoid":
            gaps = D[found.medoids[j], rows]
            assert_allclose([found.radii[j], found.max_radii[j]], [np.sqrt((gaps**2).mean()), gaps.max()], atol=1e-9)
            assert_allclose(D[found.boundary[j]][:, rows].sum(axis=1), np.sort(part.sum(axis=1))[::-1][:5], atol=1e-9)
    assert not found.estimated


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine", "sqeuclidean"])
@pytest.mark.parametrize("d", [2, 5])
def test_figures_match_the_definitions(metric, d):
    X, labels = uneven(d)
    found = describe(X, labels, metric)
    check_against(found, cdist(X, X, metric), labels)
    assert (len(found), found.n_noise, found.center) == (7, 9, "medoid" if metric == "cosine" else "centroid")
    for j in range(7):
        assert_allclose(found.centroids[j], mean := X[labels == j].mean(axis=0))
        if metric != "cosine":
            gaps = cdist(X[labels == j], [mean], metric)
            assert_allclose([found.radii[j], found.max_radii[j]], [np.sqrt((gaps**2).mean()), gaps.max()])


def test_distant_points_are_cures():
    X, labels = uneven(4)
    found = describe(X, labels, n_points=6)
    for j in (0, 2, 3, 4, 5, 6):  # The two rows of cluster 1 tie.
        assert_array_equal(X[found.distant[j]], native.scatter(X[labels == j], 6, 0))
    assert describe([[0], [0], [0], [4]], [0] * 4).distant[0].tolist() == [3, 0]


@pytest.mark.parametrize("lattice", [False, True])
def test_the_boundary_in_a_plane_is_the_hull(lattice):
    X = rng().integers(0, 9, (900, 2)).astype(float) if lattice else rng().normal(size=(900, 2))
    labels = np.arange(900) % 30
    for j, corners in enumerate(describe(X, labels).boundary):
        part = X[labels == j]
        expected = part[ConvexHull(part).vertices]
        assert_array_equal(X[corners], np.roll(expected, -np.lexsort(expected.T[::-1])[0], axis=0))
        assert (labels[corners] == j).all()


def test_flat_hulls():
    X = [[1, 1], [0, 0], [2, 2], [5, 5], [5, 5], [7, 1], [7, 3], [7, 2]]
    assert [rows.tolist() for rows in describe(X, [0, 0, 0, 1, 1, 2, 2, 2]).boundary] == [[1, 2], [3], [5, 6]]
    assert describe([[3], [1], [9], [4]], [0] * 4).boundary[0].tolist() == [1, 2]


@pytest.mark.parametrize("d", [3, 20])
def test_the_boundary_in_space_is_far_from_its_fellows(d):
    X, labels = uneven(d)
    found = describe(X, labels)
    for j in range(2, 7):
        rows = np.flatnonzero(labels == j)
        fellows = np.argsort(cdist(X[rows], X[rows]), axis=1)[:, 1:11]
        pulls = np.linalg.norm(X[rows] - X[rows][fellows].mean(axis=1), axis=1)
        assert_array_equal(found.boundary[j], rows[np.argsort(-pulls)[:5]])


@pytest.mark.parametrize("make", [np.asarray, scipy.sparse.csr_array])
def test_features_match_the_formula_far_from_the_origin(make):
    X, labels = uneven(4)
    X = np.round(X * [1, 2, 0.5, 0] * 64) / 64
    near, far = describe(X, labels, n_features=4), describe(make(X + 2**31), labels, n_features=4)
    assert_allclose(far.radii, near.radii, rtol=1e-6)
    for j, contrasts in enumerate(far.features):
        inside, outside = X[labels == j, :3], X[labels != j, :3]
        difference = inside.mean(axis=0) - outside.mean(axis=0)
        scores = difference / np.sqrt(difference**2 + 2 * (inside.var(axis=0) + outside.var(axis=0)))
        order = np.argsort(-np.abs(scores))
        assert [each.column for each in contrasts] == order.tolist()
        assert_allclose([each.score for each in contrasts], scores[order], atol=1e-5)
        assert_allclose([each.outside - 2**31 for each in contrasts], outside.mean(axis=0)[order], atol=1e-5)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "jaccard"])
def test_sparse_rows(metric):
    _, labels = uneven(1)
    X = rng().random((len(labels), 30)) * (rng(2).random((len(labels), 30)) < 0.3)
    X[:, 7] = 5 * (labels == 5)
    found = describe(scipy.sparse.csr_matrix(X), labels, metric)
    check_against(found, cdist(*[X > 0 if metric == "jaccard" else X] * 2, metric), labels)
    assert_allclose(found.centroids.toarray(), [X[labels == j].mean(axis=0) for j in range(7)])
    assert str(found.features[5][0]) == "x7 high (5 vs 0)"
    if metric == "euclidean":
        assert_allclose(found.max_radii, describe(X, labels).max_radii, atol=1e-7)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_mixed_table_with_gaps(library):
    table, labels = customers()
    found = describe(
        table if library == "pandas" else pl.DataFrame(table.replace({np.nan: None}).to_dict("list")), labels
    )
    assert (found.metric, found.labels, found.n_noise) == ("gower", ["old", "young"], 1)
    check_against(found, clusterkit.cdist(table, table, "gower"), np.array(labels))
    assert found.centroids.tolist() == [
        [62, "pro", datetime.datetime(2023, 5, 1)],
        [22, "basic", datetime.datetime(2020, 1, 2)],
    ]
    assert list(map(str, found.features[1])) == [
        "age low (22 vs 56.8)",
        "joined early (2020-01-02 vs 2022-10-01)",
        "plan = basic (100% vs 25%)",
    ]
    frame = found.to_frame(library)
    assert list(frame["centroid_plan"]) == ["pro", "basic"]
    assert list(frame["size"]) == [3, 4]
    assert "age = 62, plan = pro, joined = 2023-05-01" in repr(found)


def test_rows_with_no_column_in_common_are_1_apart():
    found = describe(
        [[1, None], [None, "a"], [1, "a"], [5, "b"], [5, None], [9, "c"], [None, None]], [0, 0, 0, 1, 1, 2, 2]
    )
    assert found.medoids.tolist() == [2, 3, 5]
    assert found.max_diameters.tolist() == [1, 0, 1]
    assert "1 apart" in repr(found)


def test_gowers_settings_hold_and_noise_may_be_blank():
    table = pd.DataFrame({"zip": [10, 10, 90, 50, 50, None], "id": [1, 2, 3, 4, 5, None]})
    found = describe(table, [0, 0, 0, 1, 1, -1], Gower({"zip": "nominal"}, {"id": 0}))
    assert (found.columns, found.centroids.tolist()) == (["zip"], [[10], [50]])


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        ([[1, 2], [3, 4]], "euclidean"),
        (pl.DataFrame({"a": [1, 2], "b": [0.5, 1]}), "euclidean"),
        (np.array([[1, np.nan], [3, 4]]), "gower"),
        (pd.DataFrame({"a": [1, 2], "b": pd.array([1, None], "Int64")}), "gower"),
        (pd.DataFrame({"a": pd.Categorical([1, 2])}), "gower"),
        ([[1, "a"], [2, "b"]], "gower"),
        (["a", "b"], "levenshtein"),
        (pl.Series(["a", "b"]), "levenshtein"),
        (np.array(["a", "b"]), "levenshtein"),
    ],
)
def test_the_default_metric(X, metric):
    assert describe(X, [0, 0]).metric == metric


def test_strings_matrices_and_callables():
    D = np.array([[Levenshtein.distance(a, b) for a in WORDS] for b in WORDS], float)
    condensed = D[np.triu_indices(len(D), 1)]
    for X, metric in [(WORDS, None), (D, "precomputed"), (condensed, "precomputed"), (WORDS, Levenshtein.distance)]:
        check_against(found := describe(X, WORD_LABELS, metric), D, WORD_LABELS)
        assert found.centroids is None
        assert found.to_frame()["medoid"].tolist() == [1, 4, 7]
    assert describe(WORDS, WORD_LABELS).examples == ["sitten", "flaw", "alone"]


def test_a_callable_on_a_frame_keeps_its_columns():
    X, labels = uneven(2)
    found = describe(pd.DataFrame(X, columns=["a", "b"]), labels, lambda u, v, p: (abs(u - v) ** p).sum(), p=1)
    check_against(found, cdist(X, X, "cityblock"), labels)
    assert_allclose(found.to_frame()["centroid_b"], [X[labels == j, 1].mean() for j in range(7)])


def test_places_across_the_date_line_and_round_the_pole():
    P = np.array([[1, 179], [1, -179], [-1, 179], [-1, -179], [0, 180], [89, 0], [89, 120], [89, -120]], float)
    labels = np.repeat([0, 1], [5, 3])
    found = describe(pd.DataFrame(P, columns=["lat", "lon"]), labels, metric="geo")
    check_against(found, D := haversine_distances(np.radians(P)) * EARTH, labels)
    assert_allclose([*np.abs(found.centroids[0]), found.centroids[1, 0]], [0, 180, 90], atol=1e-9)
    assert_allclose(found.max_radii, [D[4, 0], np.radians(1) * EARTH])
    assert [sorted(rows) for rows in found.boundary] == [[0, 1, 2, 3], [5, 6, 7]]
    assert "metres" in repr(found)


def test_places_without_a_mean_direction():
    found = describe([[0, 0], [0, 180], [12.3, 45.6]], [0, 0, 1], "geo")
    assert found.centroids.tolist() == [[0, 0], [12.3, 45.6]]
    assert_allclose(found.max_radii, [np.pi * EARTH, 0])
    assert [rows.tolist() for rows in found.boundary] == [[0, 1], [2]]


@pytest.mark.parametrize(("metric", "d"), [("euclidean", 2), ("euclidean", 4), ("cosine", 4)])
def test_estimates_are_close_and_marked(metric, d, monkeypatch):
    monkeypatch.setattr(summary, "_WORK", 1)
    X, labels = rng().exponential(size=(3100, d)), np.arange(3100) // 3000
    found, exact = describe(X, labels, metric), describe(X, labels, metric, exact=True)
    assert not exact.estimated
    assert "~" in repr(found)
    assert "~" not in repr(exact)
    for name in ("medoids", "radii", "max_radii", "diameters", "max_diameters", "distant", "boundary"):
        for j, marked in enumerate(found.estimated.get(name, [False, False])):
            assert (marked and j == 0) or np.array_equal(getattr(found, name)[j], getattr(exact, name)[j])
    sums = cdist(X[[found.medoids[0], exact.medoids[0]]], X[:3000], metric).sum(axis=1)
    assert sums[0] < 1.01 * sums[1]
    assert_allclose(found.diameters, exact.diameters, rtol=0.02)
    assert 0.98 <= found.max_diameters[0] / pdist(X[:3000], metric).max() <= 1 + 1e-12
    assert len({pickle.dumps(describe(X, labels, metric, n_jobs=threads)) for threads in THREADS}) == 1


def test_a_large_cluster_takes_far_fewer_distances_than_pairs():
    calls = []
    found = describe(list(range(1500)), [0] * 1500, lambda a, b: calls.append(0) or abs(a - b))
    assert len(calls) < 250 * 1500
    assert found.max_diameters[0] == 1499


def test_many_tiny_clusters_print_briefly():
    found = describe([f"name {i // 2}{'x' * (i % 2)}" for i in range(40_000)], np.arange(40_000) // 2)
    assert_array_equal(found.medoids, np.arange(0, 40_000, 2))
    assert_array_equal(found.max_diameters, 1)
    assert len(repr(found).splitlines()) < 30


@pytest.mark.parametrize(
    ("X", "metric"),
    [(blobs(d, 6), None) for d in (2, 3)]
    + [
        (blobs(2, 6), "geo"),
        (scipy.sparse.csr_array(blobs(3, 6)), None),
        (WORDS[:6], None),
        (customers()[0][:6], None),
    ],
)
def test_one_cluster_and_all_noise(X, metric):
    one, none = describe(X, ["a"] * 6, metric), describe(X, [-1, None, np.nan] * 2, metric)
    assert (one.sizes.tolist(), one.features) == ([6], [[]])
    assert (len(none), none.n_noise, len(none.to_frame()), none.boundary) == (0, 6, 0, [])
    assert repr(none).startswith("0 clusters of 0 rows, and 6 noise rows")
    assert "6 noise rows" in none._repr_html_()


def test_users_text_is_escaped():
    table = pd.DataFrame({"<b>": ["<i>", "<i>", "a\n\x1b"]})
    for found in describe(table, ["<u>", "<u>", "&"]), describe(table["<b>"], ["<u>", "<u>", "&"]):
        page = found._repr_html_()
        assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))
        assert "&lt;i&gt;" in page
        assert "a\\n\\x1b" in repr(found)


def test_results_own_their_data_and_pickle():
    table, labels = customers()
    found = describe(table, labels, lambda a, b: float(a[1] != b[1]))
    before = found.to_frame()
    table.iloc[:, 0] = 0
    assert pickled_modules(found) == {"clusterkit"}
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(found)).to_frame(), before)
    assert before["centroid_age"].tolist() == [62, 22]


@pytest.mark.parametrize(
    ("X", "labels", "options", "message"),
    [
        (blobs(2, 3), [0, 1], {}, "one value for each row"),
        (blobs(2, 3), [0, 1, 1], {"n_points": 0}, "n_points"),
        (blobs(2, 3), [0, 1, 1], {"exact": "yes"}, "exact"),
        (np.zeros((0, 2)), [], {}, "empty"),
        ([1.0, 2.0], [0, 1], {}, "2-D"),
        (["a", None], [0, 1], {}, "None at row 1"),
        (scipy.sparse.csr_array((2, 2)), [0, 0], {"metric": "precomputed"}, "cannot be sparse"),
        ([[0, np.inf], [np.inf, 0]], [0, 0], {"metric": "precomputed"}, "row 0"),
    ],
)
def test_bad_input(X, labels, options, message):
    with pytest.raises(ValueError, match=message):
        describe(X, labels, **options)


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (lambda cells: pd.Series(cells, dtype="Int64"), [2**60, 2**60 + 1]),
        (pl.Series, [2**60, 2**60 + 1]),
        (pd.Categorical, [1, 2]),
        (list, [1, 2]),
        (list, [b"a", 1]),
        (lambda cells: np.ma.masked_equal([cell or 0 for cell in cells], 0), [1, 2]),
        (pd.Series, list(pd.date_range("2020", periods=2, tz="Asia/Tokyo"))),
        (pd.Series, list(pd.period_range("2020", periods=2, freq="M"))),
        (pl.Series, [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)]),
    ],
)
def test_labels_keep_their_values_beside_gaps(make, names):
    found = describe(blobs(2, 6), make([*names, None] * 2))
    assert (found.n_noise, found.sizes.tolist()) == (2, [2, 2])
    assert sorted(map(repr, found.labels)) == sorted(map(repr, names))
    assert len(found.to_frame()) == len(found.to_frame("polars")) == 2


def test_a_model_in_place_of_labels_is_pointed_out():
    with pytest.raises(ValueError, match=r"got KMeans\. Pass its labels_"):
        describe(blobs(2), clusterkit.KMeans(3).fit(blobs(2)))


def test_negative_durations_read_as_such():
    text = repr(describe(pd.DataFrame({"delay": pd.to_timedelta([-3600.2, -3600.2, 7200, 7200], "s")}), [0, 0, 1, 1]))
    assert "delay = -1:00:00\n" in text
    assert "delay short (-1:00:00 vs 2:00:00)" in text


def test_boundaries_do_not_depend_on_the_batches(monkeypatch):
    X, labels = rng().normal(size=(3000, 5)), rng().geometric(0.1, 3000)
    whole = describe(X, labels).boundary
    monkeypatch.setattr("clusterkit.description.outlines._BATCH", 1)
    assert_array_equal(np.concatenate(describe(X, labels).boundary), np.concatenate(whole))
