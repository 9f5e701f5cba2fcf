import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from support import blobs, rng

from clusterkit import CLIQUE
from clusterkit.grid.units import cover_with_boxes


def described(frame, description):
    return np.flatnonzero(frame.eval(description))


@pytest.mark.parametrize(("bins", "threshold"), [(4, 0.03), (5, 0.01), (3, 0.05), (10, 0.5)])
def test_units_and_clusters_equal_brute_force(bins, threshold):
    X = np.r_[rng().random((300, 4)), rng(1).beta(5, 9, (200, 4))]
    model = CLIQUE(bins, threshold, range=[(0, 1)] * 4, keep="all").fit(X)
    units, clusters, located = [], set(), (X * bins).astype(int)
    for axes in itertools.chain(*(itertools.combinations(range(4), size) for size in range(1, 5))):
        dense = np.histogramdd(X[:, axes], bins, [(0, 1)] * len(axes))[0] > round(threshold * 500)
        units += [tuple(zip(axes, cell, strict=True)) for cell in np.argwhere(dense).tolist()]
        regions, count = ndimage.label(dense)
        clusters |= {(axes, *np.flatnonzero(regions[tuple(located[:, axes].T)] == j + 1)) for j in range(count)}
    assert [tuple(unit.items()) for unit in model.dense_units_] == sorted(units)
    assert {(axes, *rows) for axes, rows in zip(model.subspaces_, model.clusters_, strict=True)} == clusters
    for row in range(0, 500, 9):
        ranks = [
            (len(axes), len(rows)) if row in rows else ()
            for axes, rows in zip(model.subspaces_, model.clusters_, strict=True)
        ]
        assert (ranks[model.labels_[row]] == max(ranks)) if any(ranks) else model.labels_[row] == -1
    assert_array_equal(model.predict(X), model.labels_)
    assert sorted(set(model.labels_) - {-1}) == list(range(model.labels_.max() + 1))


@pytest.mark.parametrize("size", [500, 2000, 2100, 5000])
def test_a_cluster_in_three_of_twenty_columns_is_found_and_named(size):
    X = rng().random((10_000, 20))
    X[:size, [2, 7, 11]] = rng(1).uniform([0.2, 0.5, 0.8], [0.3, 0.6, 0.9], (size, 3))
    frame = pd.DataFrame(np.r_[X, np.zeros((1, 20)), np.ones((1, 20))] * 100, columns=list("abcdefghijklmnopqrst"))
    model = CLIQUE().fit(frame)
    assert model.subspaces_ == [(2, 7, 11)]
    assert model.descriptions_ == ["20 <= c < 30 and 50 <= h < 60 and 80 <= l < 90"]
    assert_array_equal(model.clusters_[0], described(frame, model.descriptions_[0]))
    assert (model.labels_[:size] == 0).all()


def test_a_bent_cluster_is_two_boxes():
    X = np.r_[rng().uniform((1, 1), (2, 5), (800, 2)), rng(1).uniform((2, 1), (4, 2), (400, 2))]
    model = CLIQUE(range=[(0, 10)] * 2).fit(X)
    assert model.descriptions_ == ["(1 <= x0 < 2 and 1 <= x1 < 5) or (1 <= x0 < 4 and 1 <= x1 < 2)"]


@pytest.mark.parametrize("seed", range(5))
def test_boxes_cover_exactly_and_none_is_spare(seed):
    inside = rng(seed).random((5, 5, 4)) < 0.7
    covers, boxes = (
        np.zeros(inside.shape, int),
        [tuple(slice(a, b + 1) for a, b in box) for box in cover_with_boxes(np.argwhere(inside))],
    )
    for box in boxes:
        covers[box] += 1
    assert_array_equal(covers > 0, inside)
    assert all(covers[box].min() == 1 for box in boxes)


def test_too_many_units_are_refused_with_the_way_out():
    X = blobs(60, 3000) + 100 * (np.arange(3000) % 3)[:, None]
    with pytest.raises(ValueError, match=r"max_units=100,000.*Set max_dimensions"):
        CLIQUE().fit(X)
    assert set(map(len, CLIQUE(max_dimensions=2).fit(X).subspaces_)) == {2}
    with pytest.raises(ValueError, match="max_units=50"):
        CLIQUE(threshold=0.05, max_units=50).fit(rng().random((1000, 6)))
