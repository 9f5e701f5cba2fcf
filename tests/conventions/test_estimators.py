"""The conventions that every estimator keeps. A new public estimator joins by being exported."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import BaseEstimator, clone, is_clusterer
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import THREADS, blobs, finds_blobs, pickled_modules, rng, same_partition

import clusterkit

CLASSES = [
    value
    for value in (getattr(clusterkit, name) for name in clusterkit.__all__)
    if inspect.isclass(value) and issubclass(value, BaseEstimator) and get_tags(value()).input_tags.two_d_array
]
CLASSES.remove(clusterkit.LocalOutlierFactor)  # It either labels or predicts, so its own tests hold it to these rules.

# Whichever of these an estimator has suit the three groups of `ROWS`.
SETTINGS = {"n_clusters": 3, "n_components": 3, "random_state": 0}
# Settings of single estimators: for `ROWS`, and for scikit-learn's checks.
OWN_SETTINGS = {
    "Birch": {"threshold": 6},
    "DBSCAN": {"eps": 14},
    "HDBSCAN": {"min_cluster_size": 10},
    "IncrementalDBSCAN": {"eps": 14},
    "SOM": {"shape": (1, 3)},
    "CACTUS": {"alpha": 2},
    "NeighborCover": {"n_neighbors": 49},
    "SpectralClustering": {"affinity": "nearest_neighbors"},
    "MeanShift": {"bandwidth": 20},
    "NearestNeighborClustering": {"threshold": 25},
    "MutualNeighborClustering": {"threshold": 40},
    "OPTICS": {"min_cluster_size": 40, "min_samples": 20, "cluster_method": "dbscan", "eps": 25},
}
LEAVE_SPARSE_CELLS = {"STING", "WaveCluster", "HistogramModes", "CLIQUE", "DBCLASD"}
CHECK_SETTINGS = {
    "StatisticalOutliers": {"threshold": 1.5},
    "GaussianMixture": {"n_components": 3},
    "SOM": {"shape": (1, 3)},
    "MSTClustering": {"n_clusters": 2},
}

RANDOM_START = "The check shuffles the rows, which changes what a seed draws."
RENUMBERED = "The check shuffles the rows, and clusters are numbered by their first rows."
EXPECTED_FAILURES = {
    name: {
        "check_sample_weight_equivalence_on_dense_data": RANDOM_START,
        "check_sample_weight_equivalence_on_sparse_data": RANDOM_START,
    }
    for name in (
        "KMeans",
        "MiniBatchKMeans",
        "KMedoids",
        "CLARA",
        "CLARANS",
        "KModes",
        "KPrototypes",
        "BisectingKMeans",
        "ISODATA",
        "CompetitiveLearning",
        "DynamicClustering",
        "FuzzyCMeans",
        "FuzzyCShells",
        "GaussianMixture",
        "GeneticClustering",
        "MahalanobisKMeans",
    )
} | {
    name: {f"check_sample_weight_equivalence_on_{kind}_data": RENUMBERED for kind in ("dense", "sparse")}
    for name in ("HDBSCAN",)
}
EXPECTED_FAILURES["KModes"]["check_clustering"] = "The check's rows are continuous, so no two share a category."
EXPECTED_FAILURES["ISODATA"]["check_clustering"] = "The check expects no more than n_clusters."
EXPECTED_FAILURES["FuzzyCShells"]["check_clustering"] = "The check's clusters are not hollow."
EXPECTED_FAILURES["SymbolicClustering"] = {"check_clustering": "The check's rows are points, which overlap nowhere."}
EXPECTED_FAILURES["WaveCluster"] = {
    f"check_{name}": "The check has over four columns."
    for name in ("estimators_dtypes", "dtype_object", "sample_weight_equivalence_on_dense_data")
}
for name in "ROCK", "CACTUS", "STIRR", "ARHP":
    EXPECTED_FAILURES[name] = {"check_clustering": EXPECTED_FAILURES["KModes"]["check_clustering"]}
EXPECTED_FAILURES["NeighborCover"] = {"check_clustering": "Its clusters are small neighbourhoods."}
for name in "FuzzyCMeans", "FuzzyCShells", "GaussianMixture":
    for container in "array", "matrix":
        EXPECTED_FAILURES[name][f"check_estimator_sparse_{container}"] = (
            "The check takes predict_proba for a classifier's."
        )

ROWS = (blobs(4, 150) * 4).round() + 20  # Whole numbers from 0 to 255, the same in every dtype.


def make(cls, **options):
    shared = {name: value for name, value in SETTINGS.items() if name in cls().get_params()}
    return cls(**shared | OWN_SETTINGS.get(cls.__name__, {}) | options)


def suited(cls, X):
    """The groups as categories, for the methods that need values to repeat."""
    return X // 40 if cls.__name__ in ("ROCK", "CACTUS", "STIRR", "ARHP") else X


def estimators(taking="two_d_array", having=None):
    """Parametrize over the estimators that take a kind of input, by its tag, and whose `fit` has a parameter."""
    tags = {cls: get_tags(cls()).input_tags for cls in CLASSES}
    chosen = [
        cls
        for cls in CLASSES
        if taking is None
        or (
            getattr(tags[cls], taking)
            and tags[cls].categorical == (taking == "categorical")
            and not tags[cls].three_d_array
        )
    ]
    return pytest.mark.parametrize(
        "cls", [cls for cls in chosen if having is None or having in inspect.signature(cls.fit).parameters]
    )


def fitted_state(model):
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    state = {name: getattr(model, name) for name in names if hasattr(model, name)}
    return {name: scipy.sparse.find(value) if scipy.sparse.issparse(value) else value for name, value in state.items()}


@parametrize_with_checks(
    [cls(**CHECK_SETTINGS.get(cls.__name__, {})) for cls in CLASSES],
    expected_failed_checks=lambda model: EXPECTED_FAILURES.get(type(model).__name__, {}),
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@estimators()
def test_finds_three_groups_and_predicts_each_row_alone(cls):
    model = make(cls)
    with pytest.raises(NotFittedError):
        model.predict(ROWS)
    X = ROWS + 60 * (np.arange(150) % 3 == 2)[:, None]  # No group lies at the mean, where PDDP would halve it.
    labels = model.fit(X).labels_
    if is_clusterer(model) and cls is not clusterkit.FuzzyCShells:  # That one looks for hollow groups.
        kept = labels >= 0 if cls.__name__ in LEAVE_SPARSE_CELLS else slice(None)
        assert len(labels[kept]) > 100
        assert same_partition(labels[kept], np.arange(150)[kept] % 3)
        assert sorted(set(labels[kept])) == [0, 1, 2]
    assert_array_equal(model.predict(X), model.labels_)
    new = ROWS[:30] + np.linspace(-20, 20, 30)[:, None]
    assert_array_equal(model.predict(new), [model.predict(row[None])[0] for row in new])


def read_only(X, _):
    X = X.copy()
    X.flags.writeable = False
    return X


def mapped(X, folder):
    np.save(folder / "rows.npy", X)
    return np.load(folder / "rows.npy", mmap_mode="r")


FORMS = {
    "read-only": read_only,
    "memory-mapped": mapped,
    "fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: np.repeat(np.repeat(X[::-1], 2, 0), 2, 1)[::-2, ::2],
    "unaligned": lambda X, _: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "list": lambda X, _: X.tolist(),
    "pandas": lambda X, _: pd.DataFrame(X, columns=list("abcd")).astype({"a": "Int64", "b": "float32", "c": object}),
    "polars": lambda X, _: pl.DataFrame(X, schema=list("abcd"), orient="row").cast({"a": pl.Int32}),
} | {dtype: lambda X, _, dtype=dtype: X.astype(dtype) for dtype in (">f8", ">f4", "f4", "f2", "u1", "i8", "O")}


@estimators()
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_rows_gives_the_same_labels(cls, form, tmp_path):
    X, expected = FORMS[form](ROWS, tmp_path), make(cls).fit(ROWS).labels_
    model = make(cls).fit(X)
    assert_array_equal(model.labels_, expected)
    assert_array_equal(model.predict(X), expected)


@estimators()
@pytest.mark.filterwarnings("ignore:Number of subclusters")
def test_booleans_are_zeros_and_ones(cls):
    X = np.c_[ROWS[:, :2] > 40, ROWS[:, 2:] > 80]
    assert_array_equal(make(cls).fit(X).labels_, make(cls).fit(X.astype(float)).labels_)


@estimators("sparse")
def test_sparse_rows_give_the_same_labels(cls):
    model = make(cls).fit(scipy.sparse.csr_array(ROWS))
    assert_array_equal(model.labels_, make(cls).fit(ROWS).labels_)
    assert_array_equal(model.predict(ROWS), model.predict(scipy.sparse.csr_array(ROWS)))


@estimators()
def test_columns_are_checked_by_name_and_number(cls):
    frame = pd.DataFrame(ROWS, columns=list("abcd"))
    model = make(cls).fit(frame)
    assert list(model.feature_names_in_) == list("abcd")
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("dcba")])
    with pytest.raises(ValueError, match="3 features"):
        model.fit(ROWS).predict(ROWS[:, :3])
    assert not hasattr(model, "feature_names_in_")


@estimators(None)
def test_the_caller_keeps_its_state_and_the_model_its_own(cls):
    rows = suited(cls, ROWS)
    X, global_state = rows.copy(), np.random.get_state()  # noqa: NPY002
    model = make(cls).fit(X)
    assert_array_equal(X, rows)
    assert_equal(np.random.get_state(), global_state)  # noqa: NPY002
    expected = model.predict(rows)
    X[:] = 0
    assert_array_equal(model.predict(rows), expected)
    assert np.array_equal(expected, model.labels_) or cls is clusterkit.COBWEB  # Its first rows met a smaller tree.


@estimators(None)
def test_pickles_name_public_paths_and_carry_a_version(cls):
    rows = suited(cls, ROWS)
    model = make(cls).fit(rows)
    assert pickled_modules(model) == {"clusterkit"}
    loaded = pickle.loads(pickle.dumps(model))
    assert_equal(fitted_state(loaded), fitted_state(model))
    assert_array_equal(loaded.predict(rows + 1), model.predict(rows + 1))
    with pytest.raises(ValueError, match="later clusterkit"):
        cls().__setstate__(model.__getstate__() | {"_pickled_version": 10**6})


@estimators(None)
def test_a_clone_is_unfitted_and_fits_alike_on_any_number_of_threads(cls):
    X = suited(cls, (blobs(4, 6000) * 4).round(1) + 20)
    model = make(cls).fit(X)
    for threads in THREADS:
        copy = clone(model).set_params(n_jobs=threads)
        assert not fitted_state(copy)
        assert_equal(fitted_state(copy.fit(X)), fitted_state(model))


def spoiled(value):
    X = ROWS.astype(type(value))
    X[7, 2] = value
    return X


@estimators()
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (spoiled(np.nan), "NaN .* row 7, column 2"),
        (spoiled(-np.inf), "infinity at row 7, column 2"),
        (spoiled(1j), "Complex"),
        (spoiled("x"), "must hold numbers"),
        (ROWS[:0], "empty"),
        (ROWS[:, :0], "empty"),
        (ROWS[:, 0], "must be 2-D"),
        (ROWS[None], "must be 2-D"),
        (pd.DataFrame({"size": [1, 2, 3], "name": list("abc")}), "column 'name'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_rows_are_named_and_the_model_survives(cls, X, message):
    model = make(cls).fit(ROWS)
    before = pickle.dumps(model)
    for method in "fit", "predict", "partial_fit":
        if hasattr(model, method):
            with pytest.raises(ValueError, match=message):
                getattr(model, method)(X)
    assert pickle.dumps(model) == before


@estimators(None)
def test_a_fit_that_fails_late_changes_nothing(cls, monkeypatch):
    rows = suited(cls, ROWS)
    model = make(cls).fit(rows)
    before = pickle.dumps(model)

    def fail_on_labels(self, name, value):
        object.__setattr__(self, name, value)
        if name in ("labels_", "_live"):
            raise KeyboardInterrupt

    monkeypatch.setattr(cls, "__setattr__", fail_on_labels, raising=False)
    with pytest.raises(KeyboardInterrupt):
        model.fit(rows[:90, :3])
    assert pickle.dumps(model) == before


@estimators(having="sample_weight")
def test_a_row_of_weight_zero_is_absent(cls):
    bridge = np.linspace(ROWS[0], ROWS[2] + 500, 300)
    labels = make(cls).fit(np.r_[bridge, ROWS], sample_weight=np.r_[np.zeros(300), np.ones(150)]).labels_
    assert same_partition(labels[300:], make(cls).fit(ROWS).labels_)


@estimators(None, having="sample_weight")
@pytest.mark.parametrize("weights", [-np.ones(150), np.zeros(150), np.ones(149), np.full(150, np.nan)])
def test_bad_weights_are_named(cls, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        make(cls).fit(ROWS, sample_weight=weights)


@estimators(None)
def test_only_verbose_shows_progress(cls, capsys):
    rows = suited(cls, ROWS)
    make(cls).fit(rows)
    assert capsys.readouterr() == ("", "")
    make(cls, verbose=True).fit(rows)
    assert "%|" in capsys.readouterr().err


@estimators("categorical")
def test_tables_in_every_form_with_gaps_and_columns_by_name(cls):
    words = np.array(list("xyz"))[np.arange(150) % 3, None].repeat(6, 1).astype(object)
    words[rng().random(words.shape) < 0.1] = None
    frame = pd.DataFrame(words, columns=list("abcdef"))
    model = make(cls).fit(frame)
    assert finds_blobs(model.labels_)
    assert_array_equal(model.predict(frame[list("fedcba")].assign(more=1)), model.labels_)
    with pytest.raises(ValueError, match="lacks the column 'f'"):
        model.predict(frame[list("abcde")])
    polars = pl.DataFrame(words.tolist(), list("abcdef"), orient="row")
    for X in (
        words,
        words if get_tags(model).input_tags.sparse else words.tolist(),  # Those take lists as transactions.
        frame.astype("category"),
        frame.astype("string"),
        polars,
        polars.cast(pl.Categorical),
    ):
        assert_array_equal(make(cls).fit_predict(X), model.labels_)
