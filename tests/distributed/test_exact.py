import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from support import rng

import clusterkit
from clusterkit import distributed
from clusterkit.distributed.regions import Regions

N = 1500
UNIFORM, LATTICE = rng().random((N, 2)), rng().integers(0, 36, (N, 2))
GLOBE = np.c_[np.degrees(np.arcsin(2 * UNIFORM[:, 0] - 1)), 360 * UNIFORM[:, 1] - 180]


def split(X):
    return da.from_array(X, ((400, 0, 1, 599, 500), 1))


@pytest.mark.parametrize(
    ("X", "weights", "params"),
    [
        (UNIFORM, None, {"eps": 0.028}),
        (UNIFORM + 1e9, rng(1).integers(0, 3, N), {"eps": 0.028, "border": "nearest"}),
        (LATTICE, None, {"eps": 1, "min_samples": 7}),
        (
            LATTICE.astype(np.float32) / 10,
            None,
            {"eps": 0.1, "metric": "chebyshev", "min_samples": 11, "border": "nearest"},
        ),
        (np.where(np.arange(N)[:, None] % 3, 0, UNIFORM), None, {"eps": 0.0025, "metric": "sqeuclidean"}),
        (UNIFORM, None, {"eps": 0.02, "metric": "minkowski", "p": 3, "metric_params": {"w": [0.01, 9]}}),
        (rng().normal(size=(N, 4)), None, {"eps": 0.8, "metric": "cityblock"}),
        (GLOBE, None, {"eps": 6e5, "metric": "geo"}),
    ],
    ids=["plain", "weighted", "ties", "float32", "repeats", "minkowski", "four columns", "geo"],
)
def test_dbscan_is_exact(X, weights, params):
    many = distributed.DBSCAN(**params).fit(split(X), sample_weight=weights)
    one = clusterkit.DBSCAN(**params).fit(X, sample_weight=weights)
    assert many._stitcher.regions.size > 2
    assert one.labels_.max() > 2
    assert (one.labels_ >= 0).sum() > len(one.core_sample_indices_)
    new = X[::-1] + X.std(axis=0) * np.float32(0.002)
    found = da.compute(many.labels_, many.core_sample_indices_, many.components_, many.predict(split(new)))
    for ours, theirs in zip(
        found, (one.labels_, one.core_sample_indices_, one.components_, one.predict(new)), strict=True
    ):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize(("X", "eps", "label"), [(UNIFORM, 1e-9, -1), (UNIFORM, np.inf, 0), (np.ones((N, 1)), 1, 0)])
def test_dbscan_with_no_cluster_or_one(X, eps, label):
    model = distributed.DBSCAN(eps).fit(split(X))
    assert_array_equal(model.labels_.compute(), np.full(N, label))
    assert_array_equal(model.predict(X[:3]), np.full(3, label), strict=True)


def test_regions_share_the_rows_evenly():
    lines, halo = UNIFORM.T.copy(), np.full(2, 0.01)
    routes = list(Regions.fit(lines, 6, halo).route(lines, halo))
    assert_array_equal(np.sort(np.concatenate([rows[owned] for rows, owned in routes])), np.arange(N))
    assert max(len(rows) for rows, _ in routes) < 1.2 * N / 6


@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        (UNIFORM, "cosine", "'cosine' does not bound"),
        (UNIFORM, "precomputed", "'precomputed' does not bound"),
        (np.ones((N, 9)), "euclidean", "9 columns, but the limit is 8"),
        (np.where(np.arange(N)[:, None] == 1200, 95, UNIFORM), "geo", "latitude 95.0 at row 1200"),
    ],
)
def test_dbscan_refuses(X, metric, message):
    with pytest.raises(ValueError, match=message):
        distributed.DBSCAN(metric=metric).fit(split(X))


def test_a_pickled_dbscan_says_that_it_has_no_cores():
    model = pickle.loads(pickle.dumps(distributed.DBSCAN(0.03).fit(split(UNIFORM))))
    with pytest.raises(NotFittedError, match="pickle does not hold"):
        model.predict(UNIFORM)


@pytest.mark.parametrize(
    ("X", "arguments"),
    [
        (UNIFORM.astype(np.float32), (7,)),
        (LATTICE, ([35, [0, 1, 1, 5, 30]],)),
        (UNIFORM, (5, [(0.2, 0.5), None])),
        (UNIFORM, (5, [(2, 3), None])),
        (rng().normal(size=(N, 6)), (1000,)),
    ],
)
def test_grid_counts_are_exact(X, arguments):
    many, one = distributed.grid_count(split(X), *arguments), clusterkit.grid_count(X, *arguments)
    for ours, theirs in zip([*many[:2], *many.edges], [*one[:2], *one.edges], strict=True):
        assert_array_equal(ours, theirs, strict=True)


def test_grid_counts_of_a_weighted_series_and_of_nothing():
    frame = dd.from_pandas(pd.DataFrame(UNIFORM, columns=["x", "w"]), npartitions=3)
    counts = distributed.grid_count(frame.x, 4, weights=frame.w).counts
    assert_allclose(counts, np.histogram(UNIFORM[:, 0], 4, weights=UNIFORM[:, 1])[0], rtol=1e-12)
    assert distributed.grid_count(frame[frame.x > 2]).cells.shape == (0, 2)
