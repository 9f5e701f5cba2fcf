import pickle

import numpy as np
import pandas as pd
import pytest
import pywt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.stats import kurtosis, skew
from sklearn.metrics import adjusted_rand_score
from support import blobs, finds_blobs, rng, same_partition

from clusterkit import CLIQUE, DBCLASD, STING, HistogramModes, OptiGrid, WaveCluster

ALL = [STING, WaveCluster, HistogramModes, OptiGrid, CLIQUE, DBCLASD]
SPAN = [(-4, 24)] * 3


def cells_of(X, edges):
    return tuple(
        np.searchsorted(axis, column, "right").clip(1, len(axis) - 1) - 1
        for axis, column in zip(edges, X.T, strict=True)
    )


def same_with_noise(labels, expected):
    return same_partition(labels, expected) and np.array_equal(labels < 0, expected < 0)


def nearly_finds_blobs(labels):
    kept = labels >= 0
    return kept.mean() > 0.7 and same_partition(labels[kept], np.arange(len(labels))[kept] % 3)


@pytest.mark.parametrize("cls", ALL)
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X,
        lambda X: X * 1e-60,
        lambda X: X + 1.7e9,
        lambda X: (X + 1e5).astype("f4"),
        lambda X: np.c_[np.full(600, 3), X, np.full((600, 9), 1e20)],
        lambda X: np.r_[X, [[-8e8, -8e8]]],
        lambda X: (X * 2).round(),
    ],
    ids=["plain", "tiny", "far", "far f4", "constant columns", "outlier", "lattice"],
)
def test_defaults_come_from_the_data(cls, change):
    assert nearly_finds_blobs(cls().fit_predict(change(blobs(2)))[:600])


@pytest.mark.parametrize("cls", ALL)
@pytest.mark.parametrize("X", [np.array([[1.0, 2]]), np.ones((40, 3))])
def test_one_distinct_row(cls, X):
    model = cls().fit(X)
    assert set(model.labels_) == {-1 if cls is CLIQUE else 0}  # No column sets a subspace apart.
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("model", [STING(20), WaveCluster(32), HistogramModes(9), CLIQUE(), OptiGrid()], ids=repr)
def test_a_weight_is_that_many_copies(model):
    X, weights = np.r_[blobs(2) + rng(1).normal(size=(600, 2)), [[1e6, 0]]], np.r_[rng().integers(0, 4, 600), 1]
    assert_array_equal(
        model.fit_predict(X, sample_weight=weights).repeat(weights), model.fit_predict(X.repeat(weights, 0))
    )
    assert_array_equal(model.fit_predict(X, sample_weight=np.full(601, 2.0**-10)), model.fit_predict(X))


@pytest.mark.parametrize("cls", [STING, HistogramModes, OptiGrid])
def test_many_columns(cls):
    assert nearly_finds_blobs(cls().fit_predict(blobs(12, 3000)))


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize(("d", "bins", "least"), [(1, 200, 9), (2, 37, 3), (3, 20, 3)])
def test_sting_regions_are_the_connected_dense_cells(d, bins, least, diagonal):
    X = (blobs(d, 3000) + rng(1).normal(size=(3000, d)) * 2).clip(-4, 24)
    counts, edges = np.histogramdd(X, bins, SPAN[:d])
    model = STING(
        bins, range=SPAN[:d], min_density=least / (28 / bins) ** d, diagonal=diagonal, min_cluster_size=0
    ).fit(X)
    for found, count in (model, least), (model.query(2 * model.min_density), 2 * least):
        regions, number = ndimage.label(counts >= count, np.ones((3,) * d) if diagonal else None)
        labels = found.predict(X)
        assert same_with_noise(labels, regions[cells_of(X, edges)] - 1)
        assert len(found.regions_) == number > 1
        boxes = found.regions_[labels[labels >= 0]]
        assert ((boxes[..., 0] <= X[labels >= 0]) & (X[labels >= 0] <= boxes[..., 1])).all()


def test_every_level_has_the_statistics_of_its_rows():
    X, values = rng().random((4000, 2)), rng().gamma(2, size=(4000, 2)) + np.array([0, 1e9])
    model = STING([6, 11]).fit(X, attributes=values)
    leaves, levels = np.transpose(cells_of(X, model.edges_)), model.levels_
    assert [len(level.cells) for level in levels] == [1, 2, 6, 18, 66]
    for shift, level in enumerate(reversed(levels)):
        parts = [values[(leaves >> shift == cell).all(axis=1)] for cell in level.cells]
        assert_array_equal(level.counts, list(map(len, parts)))
        for found, measure in (
            (level.means, np.mean),
            (level.deviations, np.std),
            (level.minima, np.min),
            (level.maxima, np.max),
        ):
            assert_allclose(found, [measure(part, axis=0) for part in parts], rtol=1e-6)
    squares, cubes, fourths = levels[0].summaries[0, 0, 1:4] / 4000
    assert_allclose([cubes / squares**1.5, fourths / squares**2 - 3], [skew(values[:, 0]), kurtosis(values[:, 0])])


def test_attribute_queries_follow_each_cells_distribution():
    random, X = rng(), np.repeat([0.5, 2.5, 4.5], 3000)[:, None]
    price = np.r_[random.normal(10, 1, 3000), random.uniform(0, 20, 3000), random.exponential(3, 3000)]
    model = STING(5, range=[(0, 5)]).fit(X, attributes=pd.DataFrame({"other": 1, "price": price}))
    leaves = model.levels_[-1]
    assert leaves.distributions.tolist() == [["none", "normal"], ["none", "uniform"], ["none", "none"]]
    assert_allclose(leaves.shares(1, 9, 12), ((price >= 9) & (price <= 12)).reshape(3, -1).mean(axis=1), atol=0.02)
    for where, share, expected in [
        ({"price": (9, 12)}, 0.7, [0]),
        ({"price": (9, 12)}, 0.1, [0, 2]),
        ({1: (0, 5), "other": (1, 1)}, 0.7, [4]),
        ({"other": (2, 3)}, 0.1, []),
    ]:
        assert sorted(model.query(where=where, share=share).regions_[:, 0, 0]) == expected
    with pytest.raises(ValueError, match="where names 'size'"):
        model.query(where={"size": (0, 1)})


def test_batches_give_the_same_tree():
    X, values = blobs(3), rng().random(600)
    whole, stream = STING(16, range=SPAN).fit(X, attributes=values), STING(16, range=SPAN)
    for rows in np.split(np.arange(600), [1, 2, 250]):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(X[rows], attributes=values[rows])))
    assert_array_equal(stream.predict(X), whole.labels_)
    for ours, theirs in zip(stream.levels_, whole.levels_, strict=True):
        assert_allclose(ours.summaries, theirs.summaries, atol=1e-12)


def test_the_grid_grows_to_hold_later_rows():
    X, model = blobs(2), STING()
    for group in 1, 0, 2:
        model.partial_fit(X[group::3])
    assert_array_equal(model.cell_counts_, (counts := np.histogramdd(X, model.edges_)[0])[counts > 0])
    assert model.cell_counts_.sum() == 600
    assert nearly_finds_blobs(model.predict(X))
    with pytest.raises(ValueError, match="Give range"):
        model.partial_fit(X + 1e12)


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize(
    ("wavelet", "name", "offset"), [("cdf22", "bior2.2", 1), ("haar", "haar", 0), ("daubechies4", "db2", 1)]
)
@pytest.mark.parametrize(("d", "bins"), [(2, 61), (3, 24)])
def test_wavecluster_equals_pywavelets(d, bins, wavelet, name, offset, level):
    X = (blobs(d, 3000) + rng(1).normal(size=(3000, d)) * 2).clip(-4, 24)
    grid, edges = np.histogramdd(X, bins, SPAN[:d])
    for _ in range(level):
        inner = (slice(offset, offset + (len(grid) + 1) // 2),) * d
        grid = pywt.dwtn(grid, name, "zero")["a" * d][inner] / 2 ** (d / 2)
    regions = ndimage.label(grid > grid[grid > 0].mean(), np.ones((3,) * d))[0]
    model = (
        WaveCluster(bins, 3, range=SPAN[:d], wavelet=wavelet, threshold=1, min_cluster_size=0).fit(X).at_level(level, X)
    )
    assert_allclose(model.coefficients_, grid, atol=1e-10)
    assert same_with_noise(model.labels_, regions[tuple(np.array(cells_of(X, edges)) >> level)] - 1)


@pytest.mark.parametrize("model", [WaveCluster(), WaveCluster(128, threshold=1), STING()], ids=repr)
def test_two_rings_in_noise(model):
    random, radii = rng(), np.repeat([1, 2.5], [6000, 14_000])
    angles, lengths = random.uniform(0, 7, 20_000), radii + 0.1 * random.normal(size=20_000)
    labels = model.fit_predict(
        np.r_[np.c_[np.cos(angles), np.sin(angles)] * lengths[:, None], random.uniform(-4, 4, (5000, 2))]
    )
    assert labels.max() == 1
    assert (labels[:20_000] == (radii == 1)).mean() > 0.88
    assert (labels[20_000:] < 0).mean() > 0.7


def test_limits_are_stated():
    for model, X, message in [
        (WaveCluster(), blobs(5), "at most 4 columns"),
        (WaveCluster(1000), blobs(3), "bins asks for 1,000,000,000 cells"),
        (STING(5), blobs(1001, 30), "limit is 1,000"),
        (HistogramModes(3), rng().random((400_000, 13)), "pairs of neighbours.*Raise bins"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X)


def test_modes_part_gaussians_whose_cells_connect():
    truth = np.arange(10_000) % 2
    X = rng().normal(size=(10_000, 2)) + 5 * np.c_[truth, np.zeros(10_000)]
    for model in HistogramModes(), HistogramModes(10, significance=0):
        assert adjusted_rand_score(truth, model.fit_predict(X)) > 0.9
        assert_allclose(np.sort(model.modes_, axis=0), [[0, 0], [5, 0]], atol=0.7)
    assert ndimage.label(np.histogramdd(X, 10)[0], np.ones((3, 3)))[1] == 1


@pytest.mark.parametrize(
    ("counts", "options", "expected"),
    [
        ([1, 5, 5, 2, 2, 9, 0, 4], {}, [0, 0, 0, 1, 1, 1, 2]),
        ([10, 7, 20, 6, 10], {}, [0, 0, 0, 0, 1]),
        ([10, 7, 20, 6, 10], {"saddle_ratio": 0.6}, [0, 0, 0, 0, 0]),
        ([10, 3, 20, 30, 2, 40], {"significance": 2}, [0, 0, 0, 0, 1, 1]),
        ([5, 1, 5], {"min_count": 2}, [0, -1, 1]),
    ],
)
def test_plateaus_and_saddles(counts, options, expected):
    places = np.arange(len(counts)) + 0.5
    model = HistogramModes(len(counts), range=[(0, len(counts))], **{"significance": 0} | options).fit(
        places.repeat(counts)[:, None]
    )
    assert same_with_noise(model.predict(places[np.array(counts) > 0, None]), np.array(expected))


@pytest.mark.parametrize("n_cuts", [1, 3])
def test_optigrid_finds_gaussians_that_differ_on_one_axis_each(n_cuts):
    truth = np.arange(5000) % 5
    X = rng().normal(size=(5000, 20)) + 8 * np.eye(20)[truth]
    model = OptiGrid(n_cuts).fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    assert all(column < 5 and 3 < value < 5.5 for column, value in model.cuts_)
    boxes = model.boxes_[model.labels_[kept := model.labels_ >= 0]]
    assert ((boxes[..., 0] <= X[kept]) & (X[kept] < boxes[..., 1])).all()


@pytest.mark.parametrize(
    "X",
    [
        rng().normal(size=(60, 2000)),
        rng().random((5000, 30)),
        rng().poisson(4, (50_000, 3)),
        rng().lognormal(size=(3000, 5)),
    ],
)
def test_optigrid_leaves_one_cluster_whole(X):
    assert not OptiGrid().fit_predict(X).any()


def test_optigrid_parts_many_clusters_in_a_line():
    truth = np.arange(2000) % 20
    assert same_partition(OptiGrid().fit_predict((rng().normal(size=2000) + 12 * truth)[:, None]), truth)


@pytest.mark.parametrize("seed", range(8))
def test_dbclasd_finds_uniform_clusters_of_unlike_density(seed):
    random = rng(seed)
    X = np.r_[
        random.random((300, 2)), random.uniform((2, 0), (4, 1.5), (300, 2)), random.uniform((-2, -2), (6, 4), (30, 2))
    ]
    labels = DBCLASD().fit_predict(X)
    assert labels.max() == 1
    assert adjusted_rand_score(np.arange(600) // 300, labels[:600]) >= 0.98
    assert (labels[600:] < 0).mean() > 0.6


def test_dbclasd_keeps_a_large_cluster_and_a_lattice_whole():
    assert (DBCLASD().fit_predict(rng().random((30_000, 2))) == 0).mean() > 0.99
    lattices = np.argwhere(np.ones((20, 20)))[:, None] + [[0, 0], [30, 0], [0, 30]]
    assert finds_blobs(DBCLASD().fit_predict(lattices.reshape(-1, 2)))


@pytest.mark.parametrize("cls", [STING, WaveCluster, HistogramModes, OptiGrid, DBCLASD])
def test_one_column_is_no_dust(cls):
    assert nearly_finds_blobs(cls().fit_predict(blobs(1, 9000)))


@pytest.mark.parametrize("cls", [STING, WaveCluster, HistogramModes, OptiGrid])
def test_over_a_hundred_equal_clusters_are_not_noise(cls):
    truth = np.arange(24_200) % 121
    labels = cls().fit_predict(rng().normal(size=(24_200, 2)) + 20 * np.c_[truth // 11, truth % 11])
    assert (labels >= 0).mean() > 0.7
    assert adjusted_rand_score(truth[labels >= 0], labels[labels >= 0]) > 0.95


def test_repeats_make_no_valleys():
    assert finds_blobs(OptiGrid().fit_predict(blobs(2, 3000), sample_weight=rng().integers(1, 1000, 3000)))


def test_columns_that_add_no_dimension():
    X = rng().random((3000, 2))
    assert (DBCLASD().fit_predict(np.c_[X, X.sum(axis=1), X, np.arange(3000) == 5]) == 0).mean() > 0.95


def test_a_grid_whose_cells_all_touch_is_one_cluster():
    X = rng().normal(size=(100_000, 20))
    assert STING(2).fit_predict(X).max() == HistogramModes(2).fit_predict(X).max() == 0


def test_sting_queries_agree_with_the_model_and_find_single_values():
    model = STING().fit(X := blobs(2, 3000))
    assert_array_equal(model.query().query().predict(X), model.labels_)
    assert model.partial_fit([[1e9, 0]]).labels_.tolist() == [-1]
    model = STING(4).fit(rng().random((3000, 2)), attributes=np.arange(3000) % 20 > 0)
    assert (model.query(0, {0: (1, 1)}).cell_labels_ == 0).all()
    with pytest.raises(ValueError, match="where must"):
        model.query(where={0: (None, 3)})
