import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from support import blobs, finds_blobs

from clusterkit import MeanShift


@pytest.mark.parametrize(
    ("d", "params"),
    [
        (2, {}),
        (1, {"bandwidth": 0.25}),
        (2, {"bandwidth": 0.75, "cluster_all": False}),
        (3, {"bandwidth": 1.5, "bin_seeding": True, "min_bin_freq": 3}),
        (2, {"bandwidth": 1, "max_iter": 2}),
        (2, {"bandwidth": 2, "seeds": [[0, 1], [9, 9], [50, 50]]}),
        (15, {"bandwidth": 5}),
    ],
    ids=str,
)
def test_equals_scikit_learn(d, params):
    X = blobs(d, 240)
    found, expected = MeanShift(**params).fit(X), sklearn.cluster.MeanShift(**params).fit(X)
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, atol=1e-10)
    assert_array_equal(found.labels_, expected.labels_)
    assert_array_equal(found.predict(X + 3), expected.predict(X + 3))
    assert found.n_iter_ == expected.n_iter_


def test_the_default_bandwidth():
    assert MeanShift().fit(blobs(3)).bandwidth_ == pytest.approx(
        sklearn.cluster.estimate_bandwidth(blobs(3)), rel=1e-12
    )


def test_far_from_the_origin_and_equal_rows():
    assert finds_blobs(MeanShift(bandwidth=3, bin_seeding=True).fit_predict(blobs(2) + 1.7e9))
    assert MeanShift(bin_seeding=True).fit(np.ones((50, 2))).cluster_centers_.tolist() == [[1, 1]]


def test_seeds_that_reach_nothing():
    with pytest.raises(ValueError, match="No point was within bandwidth=1 "):
        MeanShift(bandwidth=1, seeds=[[99, 99]]).fit(blobs(2))
    with pytest.raises(ValueError, match="min_bin_freq=999"):
        MeanShift(bandwidth=1, bin_seeding=True, min_bin_freq=999).fit(blobs(2))
    with pytest.raises(ValueError, match="seeds has 3"):
        MeanShift(bandwidth=1, seeds=[[1, 2, 3]]).fit(blobs(2))
