import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import check_searches, rng

from clusterkit import Gower, NeighborIndex, cdist, pdist

pytestmark = pytest.mark.every_isa

CELLS = {
    "height": [170, 182, None, 158, 175],
    "income": [20, 300, 45, 8, None],
    "size": ["S", "L", "M", None, "S"],
    "city": ["a", "b", "a", "c", None],
    "member": [True, False, False, True, True],
    "smoker": [1, 0, 0, None, 1],
}
KINDS, WEIGHTS = {"income": "ratio", "smoker": "asymmetric"}, {"income": 2, "city": 0.5, "smoker": 3}
FRAME = pd.DataFrame(CELLS).astype({"size": pd.CategoricalDtype(list("SML"), ordered=True)})
# From daisy in R's cluster 2.1.4, with types logratio, symm and asymm.
DAISY = [
    0.881690394843,
    0.659665484472,
    0.33458480974,
    0.0347222222222,
    0.454861605028,
    1,
    0.881944444444,
    0.700892222106,
    0.9,
    0.354166666667,
]


@pytest.mark.parametrize(
    "table",
    [FRAME, FRAME.convert_dtypes(), pl.DataFrame(CELLS).cast({"size": pl.Enum(list("SML")), "city": pl.Categorical})],
    ids=["pandas", "nullable", "polars"],
)
def test_equals_daisy(table):
    assert_allclose(pdist(table, Gower(KINDS, WEIGHTS)), DAISY, rtol=1e-10)
    assert_allclose(pdist(table, "gower", kinds=KINDS, weights=WEIGHTS), DAISY, rtol=1e-10)


def test_lists_take_their_settings_by_place():
    metric = Gower({1: "ratio", 2: list("SML"), 5: "asymmetric"}, [1, 2, 1, 0.5, 1, 3])
    assert_allclose(pdist(list(zip(*CELLS.values(), strict=True)), metric), DAISY, rtol=1e-10)


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        ([[-4.0, 5], [-2, 6], [0, 9]], [0, 0.375, 1]),
        ([[1.7e9, 5], [1.7e9 + 10, 6], [1.7e9 + 30, 9]], [0, 7 / 24, 1]),
        ([[1.0, 5], [np.nan, 6], [4, 9]], [0, 0.25, 1]),
        ([[1, 7], [2, 7], [5, 7]], [0, 0.125, 0.5]),
    ],
)
def test_ranges_and_gaps(rows, first):
    assert_allclose(cdist(np.array(rows), np.array(rows), "gower")[0], first)


def test_dates_and_ranks():
    days = [datetime.datetime(2020, 1, day) for day in (1, 2, 5)]
    zoned = pd.DataFrame({"t": pd.to_datetime(days).tz_localize("UTC")})
    for table in (
        zoned,
        pl.DataFrame({"t": days}).cast(pl.Date),
        np.c_[days],
        pd.DataFrame({"t": np.diff(days[:1] + days).cumsum()}).infer_objects(),
    ):
        assert_allclose(pdist(table, "gower"), [0.25, 1, 0.75])
    assert_allclose(pdist(pd.DataFrame({"t": [*days[:2], None], "x": [0, 0, 1]}), "gower"), [0.5, 1, 1])
    assert pdist([["gold"], ["silver"], ["bronze"]], Gower([["gold", "silver", "bronze"]])).tolist() == [0.5, 1, 0.5]
    assert pdist([[1], [50], [2]], Gower(["ordinal"])).tolist() == [1, 0.5, 0.5]


def test_other_times_and_long_integers():
    durations = pd.DataFrame({"t": pd.to_timedelta([1, 2, 5], unit="D")})
    periods = pd.DataFrame({"t": pd.PeriodIndex(["2020-01-01", "2020-01-02", "2020-01-05"], freq="D")})
    for table in (
        durations.astype(object).to_numpy(),
        periods,
        pl.DataFrame({"t": [datetime.time(hour) for hour in (0, 1, 4)]}),
    ):
        assert_allclose(pdist(table, "gower"), [0.25, 1, 0.75])
    ids = pl.DataFrame({"a": [2**60, 2**60 + 1, None], "b": [0, 0, 0]})
    assert pdist(ids, Gower({"a": "nominal"})).tolist() == [0.5, 0, 0]


def test_later_frames_are_matched_by_label_and_type():
    counted = pd.DataFrame([[1, 100], [5, 200]])
    assert not cdist(counted, counted[[1, 0]], "gower").diagonal().any()
    index = NeighborIndex(pd.DataFrame({"zip": ["60601", "K1A", "60602"], "year": [1, 1, 1]}), "gower")
    assert index.knn(pd.DataFrame({"zip": [60602], "year": [1]}), 1)[1] == 2
    with pytest.raises(ValueError, match="must hold numbers in column 'year'"):
        index.knn(pd.DataFrame({"zip": [60602], "year": pd.to_datetime([0])}), 1)


def test_an_index_keeps_its_ranges_and_levels():
    index = pickle.loads(pickle.dumps(NeighborIndex(pd.DataFrame({"x": [0, 1, 2], "c": list("aab")}), "gower")))
    distances, rows = index.knn(pl.DataFrame({"c": ["a", "new", None], "more": [0, 0, 0], "x": [100, 1, 2]}), 2)
    assert distances.tolist() == [[24.75, 25], [0.5, 0.75], [0, 0.5]]
    assert rows.tolist() == [[1, 0], [1, 0], [2, 1]]


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_searches_equal_the_definition(gaps):
    random = rng()
    X = np.c_[random.normal(size=(900, 3)), random.integers(0, 4, (900, 2))]
    X[:, 1:][random.random((900, 4)) < gaps] = np.nan
    terms = np.abs(X[:, None] - X)
    terms = np.c_["2", terms[..., :3] / (np.nanmax(X, 0) - np.nanmin(X, 0))[:3], np.sign(terms[..., 3:])]
    metric = Gower({3: "nominal", 4: "nominal"})
    assert_allclose(D := cdist(X, X, metric), np.nanmean(terms, axis=2), atol=1e-15)
    assert_array_equal(D, D.T)
    check_searches(D, X, X, 5, np.quantile(D, 0.01, method="lower"), metric)


def test_rows_that_share_only_absences_are_equal():
    assert pdist([[0, 0], [0, 0], [1, 0]], Gower(["asymmetric"] * 2)).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pdist(FRAME), "column 'size' .* metric='gower'"),
        (lambda: pdist([[1, None], [None, 2], [3, 4]], "gower"), "Rows 0 and 1 have no column in which both"),
        (lambda: pdist([[1, 2], [None, None]], "gower"), "row 1 has no values"),
        (lambda: pdist([[1, 2], [np.inf, 1]], "gower"), "infinity.* row 1, column 0"),
        (lambda: pdist(FRAME, Gower({"weight": "ratio"})), "column 'weight', which the data lack"),
        (lambda: pdist(FRAME, Gower({"city": "word"})), "kind of column 'city' must be"),
        (lambda: pdist(FRAME, Gower({"city": "interval"})), "numbers in column 'city', but has 'a'"),
        (lambda: pdist(FRAME, Gower({"city": "ordinal"})), "no stated order"),
        (lambda: pdist(FRAME, Gower({"city": ["a", "b"]})), "'c', which is not among its levels"),
        (lambda: pdist(FRAME, Gower({"smoker": "ratio"})), "above 0, but X has 0.0 at row 1"),
        (lambda: pdist(FRAME, Gower({"height": "asymmetric"})), "only 0 and 1"),
        (lambda: pdist(FRAME, Gower(weights={"city": -1})), "weight of column 'city'"),
        (lambda: cdist(FRAME, FRAME[["city"]], "gower"), "XB lacks the column 'height'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
