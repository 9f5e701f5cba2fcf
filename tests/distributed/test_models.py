"""What holds for every distributed estimator."""

import gc
import os
import pickle
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support import blobs, finds_blobs, pickled_modules, rng, run_python

import clusterkit
from clusterkit import distributed
from clusterkit.distributed import partitions
from clusterkit.distributed.cluster import task_threads
from clusterkit.distributed.source import Source

X = blobs(2)
ROWS = da.from_array(X, (150, 2))
MODELS = [
    distributed.KMeans(3, random_state=0),
    distributed.GaussianMixture(3, random_state=0),
    distributed.FuzzyCMeans(3, random_state=0),
    distributed.Birch(),
    distributed.DBSCAN(3.0),
]


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


def frame_of(values):
    """With a first partition that is empty, and sizes that are not known."""
    frame = pd.DataFrame(np.r_[np.full((200, 2), -99), values], columns=["a", "b"])
    frame = dd.from_pandas(frame, npartitions=4)
    return frame[frame.a != -99]


def test_life_of_a_model(model):
    one_machine = getattr(clusterkit, type(model).__name__)
    assert isinstance(model, one_machine)
    assert model.get_params().keys() == one_machine().get_params().keys()
    frame, eager = frame_of(X), pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(NotFittedError):
        model.predict(frame)

    labels = model.fit_predict(frame)
    assert list(model.feature_names_in_) == ["a", "b"]
    methods = [name for name in ("predict", "predict_proba", "transform", "score_samples") if hasattr(model, name)]
    lazy, expected = ([getattr(model, name)(rows) for name in methods] for rows in (frame, eager))
    assert all(isinstance(each, da.Array) for each in [labels, *lazy])
    assert all(isinstance(each, np.ndarray) for each in expected)
    assert [each.dtype for each in lazy] == [each.dtype for each in expected]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a"]])

    assert pickled_modules(model) == {"clusterkit.distributed"}
    assert b"dask" not in pickle.dumps(model)
    if not isinstance(model, distributed.DBSCAN):
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(eager), expected[0])

    before, spoilt = vars(model).copy(), X.copy()
    spoilt[[431, 599], 1] = np.nan
    with pytest.raises(ValueError, match=r"NaN .* at row 431, column 'b'"):
        model.fit(frame_of(spoilt))
    assert vars(model).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(model).items())

    model.fit(-ROWS[:300])
    gc.collect()
    assert finds_blobs(labels.compute())
    for ours, theirs in zip(da.compute(labels, *lazy), [expected[0], *expected], strict=True):
        assert_array_equal(ours, theirs)


def test_faults_in_new_rows_are_placed():
    model, spoilt = distributed.KMeans(3, init=X[:3]).fit(ROWS), X.copy()
    spoilt[431, 1] = np.inf
    rows = da.from_array(spoilt, (200, 1))
    with pytest.raises(ValueError, match="infinity at row 431, column 1"):
        model.predict(rows).compute()
    with pytest.raises(ValueError, match="row 31 of partition 2, column 1"):
        model.predict(rows[rows[:, 0] < 99]).compute()
    assert model.score(ROWS, sample_weight=2) == pytest.approx(2 * model.score(X))


@pytest.mark.parametrize(
    ("rows", "weights", "message"),
    [
        (ROWS[:, 0], None, "must be 2-D"),
        (ROWS[ROWS[:, 0] > 99], None, "X is empty"),
        (ROWS[:2], None, "n_samples=2 should be >= n_clusters=3"),
        (ROWS.astype(complex), None, "Complex"),
        (dd.from_pandas(pd.DataFrame({"a": [1], "b": ["x"]}), npartitions=1), None, "column 'b'"),
        (ROWS, da.ones(599), r"shape \(600,\)"),
        (ROWS, da.zeros(600), "all are zero"),
        (ROWS, da.arange(600) < 2, "the 2 rows whose sample_weight"),
        (ROWS, 400 - da.arange(600), "-1.0 for row 401"),
    ],
)
def test_bad_input(rows, weights, message):
    with pytest.raises(ValueError, match=message):
        distributed.KMeans(3).fit(rows, sample_weight=weights)


def test_large_rows_are_streamed_to_the_same_bits(monkeypatch):
    large = da.zeros((2**26, 2), chunks=(2**20, 2))
    assert not partitions.Partitions(Source(large), None, None, keep=True)._held
    assert partitions.Partitions(Source(ROWS), None, None, keep=True)._held
    rows = da.random.default_rng(0).normal(size=(2000, 3), chunks=(500, 3))
    kept = distributed.KMeans(4, max_iter=4, random_state=0).fit(rows)
    monkeypatch.setattr(partitions, "total_memory", lambda client: 0)
    assert_array_equal(clone(kept).fit(rows).cluster_centers_, kept.cluster_centers_)


def test_labels_hold_no_rows_on_the_workers(client):
    gc.collect()
    model = distributed.KMeans(3, init=X[:3]).fit(ROWS)
    client.nthreads()  # Futures are released on the event loop, which has to catch up.
    assert not client.futures
    assert finds_blobs(model.labels_.compute(scheduler="synchronous"))


def test_a_task_takes_its_workers_threads(client):
    assert client.submit(task_threads, 8).result() == 1


@pytest.mark.parametrize("name", ["KMeans", "DBSCAN"])
def test_losing_a_worker_changes_nothing(client, monkeypatch, name):
    rows = da.from_array(rng().random((2000, 2)), (250, 2))
    make = (
        partial(distributed.KMeans, 6, max_iter=6, random_state=0)
        if name == "KMeans"
        else partial(distributed.DBSCAN, 0.025)
    )
    expected = make().fit(rows)
    labels, before = expected.labels_.compute(), set(client.run(os.getpid).values())
    passes, original = [], partitions.Partitions.map

    def kill_a_holder(self, *arguments):
        passes.append(None)
        if len(passes) == (11 if name == "KMeans" else 2):
            holder = client.who_has(self._held)[self._held[0].key][0]
            os.kill(client.run(os.getpid)[holder], 9)
        return original(self, *arguments)

    monkeypatch.setattr(partitions.Partitions, "map", kill_a_holder)
    model = make().fit(rows)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before
    assert_array_equal(model.labels_.compute(), labels)
    assert_array_equal(expected.labels_.compute(), labels)
    if name == "KMeans":
        assert_array_equal(model.cluster_centers_, expected.cluster_centers_)


def test_a_local_cluster_starts_if_there_is_none():
    code = """
        import numpy, distributed
        from clusterkit.distributed import KMeans
        labels = KMeans(2, init=[[0], [9]]).fit_predict(numpy.c_[[0, 1, 8]])
        print(labels.compute(), distributed.get_client().scheduler.address)
    """
    assert run_python(code, PYTHONWARNINGS="error").startswith("[0 0 1] tcp://127.0.0.1:")


def test_a_missing_extra_is_named():
    done = run_python("import sys; sys.modules['distributed'] = None; import clusterkit.distributed", check=False)
    assert 'pip install "dask[array,dataframe,distributed]"' in done.stderr
