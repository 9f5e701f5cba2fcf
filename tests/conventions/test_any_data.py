"""Every estimator that needs only distances, on every kind of data."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from support import blobs, pickled_modules, rng

import clusterkit
from clusterkit.base.distance_based import DistanceClusterer

CLASSES = [
    value
    for name in clusterkit.__all__
    if isinstance(value := getattr(clusterkit, name), type) and issubclass(value, DistanceClusterer)
]
X = blobs(6, 150)
WORDS = [["cluster", "mountain", "ünïcödé"][i % 3] + "".join(rng(i).choice(list("abcdef"), 3)) for i in range(150)]
TABLE = pd.DataFrame(
    {"x": X[:, 0], "y": np.where(X[:, 1] % 1 < 0.1, np.nan, X[:, 1]), "c": [word[-1] for word in WORDS]}
)
KINDS = {
    "rows": (X, "cityblock"),
    "sparse": (scipy.sparse.csr_array(np.where(X % 1 < 0.7, X, 0)), "cosine"),
    "bits": (rng().random((150, 90)) < 0.1 + 0.8 * (np.arange(90) % 3 == np.arange(150)[:, None] % 3), "jaccard"),
    "places": (X[:, :2] * 4 + [0, 130], "geo"),
    "table": (TABLE, "gower"),
    "weighted table": (TABLE.dropna(), clusterkit.Gower(weights={"c": 0.1})),
    "edits": (WORDS, "levenshtein"),
    "jaro": (pd.Series(WORDS), "jaro_winkler"),
    "features": (WORDS, "ngram"),
    "callable": ([set(word) for word in WORDS], lambda a, b: len(a ^ b)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cls", CLASSES)
def test_the_labels_are_those_from_the_matrix(cls, kind):
    data, metric = KINDS[kind]
    D = clusterkit.cdist(data, data, metric)
    near = float(np.quantile(D, 0.1, method="lower"))
    settings = {"n_clusters": 4, "random_state": 0, "eps": near, "threshold": near, "linkage": "complete"}
    settings["representation"] = "members"
    params = {name: value for name, value in settings.items() if name in cls().get_params()}
    if cls.__name__ in ("MSTClustering", "MutualNeighborClustering"):
        del params["threshold"]
    reference = clusterkit.DBSCAN if cls is clusterkit.IncrementalDBSCAN else cls
    model, expected = cls(metric=metric, **params).fit(data), reference(metric="precomputed", **params).fit(D)
    assert_array_equal(model.labels_, expected.labels_)
    predicted = pickle.loads(pickle.dumps(expected)).predict(D)
    assert_array_equal(model.predict(data), predicted)
    if kind != "callable":
        assert pickled_modules(model) == {"clusterkit"}
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(data), predicted)
    if hasattr(cls, "partial_fit") and "table" not in kind:
        stream = cls(metric=metric, **params).partial_fit(data[:140])
        for row in range(140, 150, 2):
            stream.partial_fit(data[row : row + 2])
        assert_array_equal(stream.labels_, expected.labels_)


@pytest.mark.parametrize("cls", [cls for cls in CLASSES if cls is not clusterkit.IncrementalDBSCAN])
def test_distances_in_every_layout_give_the_same_labels_and_are_left_alone(cls, tmp_path):
    D = (clusterkit.cdist(X, X) * 1024).round()  # The same in both precisions.
    settings = {"n_clusters": 3, "random_state": 0, "eps": 4000, "linkage": "complete", "representation": "members"}
    settings |= {"threshold": 3000} if cls is clusterkit.CliqueCover else {}
    model = cls(metric="precomputed", **{name: value for name, value in settings.items() if name in cls().get_params()})
    expected = model.fit(given := D.copy()).labels_
    assert_array_equal(given, D)
    np.save(tmp_path / "D.npy", D)
    mapped = np.load(tmp_path / "D.npy", mmap_mode="r")
    for form in mapped, np.asfortranarray(D), D.repeat(2, 1)[:, ::2], D.astype(">f8"), D.astype("f4"):
        assert_array_equal(model.fit(form).labels_, expected)
    given[7] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        model.fit(given)
