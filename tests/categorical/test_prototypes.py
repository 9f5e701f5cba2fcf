import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from support import THREADS, blobs, finds_blobs, rng

from clusterkit import KModes, KPrototypes

pytestmark = pytest.mark.every_isa


def mixed_table(n, numeric, categorical, gaps, seed):
    random = rng(seed)
    X = np.c_[blobs(numeric, n), (np.arange(n)[:, None] + random.geometric(0.6, (n, categorical))) % 3]
    return np.where(random.random(X.shape) < gaps, np.nan, X)


def costs(X, centers, numeric, gamma):
    gaps = np.nan_to_num(X[:, None] - centers)
    return (gaps[..., :numeric] ** 2).sum(axis=2) + gamma * (gaps[..., numeric:] != 0).sum(axis=2)


@pytest.mark.parametrize(
    ("n", "numeric", "categorical"), [(40, 0, 9), (700, 0, 20), (65, 1, 1), (900, 3, 5), (300, 2, 0)]
)
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_labels_and_centres_are_each_others_best(n, numeric, categorical, init):
    for seed, threads in enumerate(THREADS):
        X, weights = mixed_table(n, numeric, categorical, 0.1 * seed, seed), rng(seed).integers(0, 4, n)
        options = {"init": init, "n_init": 2, "random_state": seed, "n_jobs": threads}
        columns = list(range(numeric, X.shape[1]))
        model = (
            KPrototypes(4, categorical=columns, gamma=2, scale=False, **options) if numeric else KModes(4, **options)
        )
        table = costs(X, model.fit(X, sample_weight=weights).cluster_centers_, numeric, 2 if numeric else 1)
        assert_array_equal(model.labels_, table.argmin(axis=1))
        assert_array_equal(model.predict(X), model.labels_)
        assert_allclose(model.inertia_, weights @ table.min(axis=1))
        for label, center in enumerate(model.cluster_centers_):
            members = X[model.labels_ == label].repeat(weights[model.labels_ == label], 0)
            assert_allclose(center[:numeric], np.nanmean(members[:, :numeric], axis=0))
            counts = np.array([(members == level).sum(axis=0) for level in range(3)])
            assert_array_equal((members == center).sum(axis=0)[numeric:], counts.max(axis=0)[numeric:])


def test_weights_are_repeats():
    X, weights = mixed_table(200, 2, 4, 0.1, 0), rng().integers(0, 4, 200)
    models = [KPrototypes(5, categorical=[2, 3, 4, 5], init=X[:5]) for _ in range(2)]
    assert_allclose(
        models[0].fit(X, sample_weight=weights).cluster_centers_, models[1].fit(X.repeat(weights, 0)).cluster_centers_
    )


def test_a_frame_is_scaled_and_its_centres_are_in_its_own_terms():
    group = np.arange(300) % 3
    frame = pd.DataFrame(
        {
            "noise": rng(1).uniform(0, 1e6, 300),
            "size": blobs(1, 300)[:, 0] * 1e-3,
            "plan": np.array(list("abc"))[group],
            "day": pd.to_datetime(group, unit="D"),
            "flag": group == 1,
        }
    )
    model = KPrototypes(3, random_state=0).fit(frame)
    assert finds_blobs(model.labels_)
    assert not finds_blobs(KPrototypes(3, scale=False, random_state=0).fit_predict(frame[["noise", "size"]]))
    center = model.cluster_centers_[model.labels_[1]]
    assert center.tolist() == [
        pytest.approx(frame["noise"][1::3].mean()),
        pytest.approx(0.01, 0.1),
        "b",
        frame["day"][1],
        True,
    ]
    assert_array_equal(model.predict(frame.assign(plan="unseen")), model.labels_)


def test_far_rows_do_not_stop_the_start():
    X = np.c_[np.r_[rng().random(195), 1e3 * np.arange(1, 6)], np.arange(200) % 2]
    assert len(set(KPrototypes(10, categorical=[1], random_state=0).fit_predict(X))) == 10


def test_an_empty_cluster_takes_a_row_unless_none_differs():
    X = np.array([list("aa"), list("ab"), list("bb")] * 9)
    assert KModes(3, init=[list("aa")] * 3).fit(X).inertia_ == 0
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        assert KModes(5, random_state=0).fit(X).inertia_ == 0


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (KModes(2), np.arange(40_000)[:, None], "Column 0 has 40,000 categories"),
        (KModes(2, init=[[1, 2]]), np.eye(2), "init has 1 rows"),
        (KPrototypes(2, categorical=["x"]), np.eye(2), "no column 'x'"),
        (KPrototypes(2, gamma=-1), np.eye(2), "gamma must be"),
        (KPrototypes(2), [[1, "a"], [np.inf, "b"]], "infinity"),
    ],
)
def test_bad_input_is_named(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)
