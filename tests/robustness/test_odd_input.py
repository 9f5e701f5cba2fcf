"""Degenerate data and odd parameters give a valid result or a clear error."""

import inspect
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from robustness.subjects import (
    ESTIMATORS,
    FUNCTIONS,
    INDEXES,
    PUBLIC,
    QUERIES,
    ROWS,
    STRESS,
    arguments,
    faults,
    has_nan,
    make,
    suited,
)
from support import HARD_DATA, rng

import clusterkit

DEGENERATE = {
    "one row": ROWS[:1],
    "two rows": ROWS[:2],
    "three rows": ROWS[:3],
    "one value": ROWS[:1, :1],
    "one column": ROWS[:, :1],
    "more columns than rows": rng().normal(size=(5, 40)),
    "zeros": np.zeros((30, 3)),
    "equal rows": np.full((30, 3), 0.1),
    "two distinct rows": ROWS[np.arange(30) % 2],
    "all equal but one": np.r_[np.ones((29, 2)), [[2, 3]]],
    "a constant column": np.c_[ROWS[:, :2], np.ones(30)],
    "a line": np.arange(30.0)[:, None] * [1, 2, -1],
    "a simplex": np.eye(4),
    "last digits": 1 + rng().integers(0, 3, (30, 2)) * 2.0**-52,
    "large": ROWS * 1e130,
    "huge": ROWS * 1e200,
    "the whole range": np.sign(ROWS - 50) * 1.7e308,
    "small": ROWS * 1e-130,
    "tiny": ROWS * 1e-200,
    "subnormal": ROWS * 1e-320,
    "huge float32": (ROWS * 2e36).astype("f4"),
    "subnormal float32": (ROWS * 1e-43).astype("f4"),
    "unlike columns": ROWS * [1e100, 1, 1e-100],
    "a far row": np.r_[ROWS[1:], [[1e100] * 3]],
}
ODD = [0, 1, 2, -1, 29, 30, 31, 0.5, 1.0, 1e-300, 1e300, np.inf, np.nan, None, True, "odd", (), [1, 2], {"a": 1}]
ODD += [np.array([1.0, 2.0]), np.uint8(200), np.float32(0.25), 2**31, 2**62, 10**400]
AMOUNTS_OF_WORK = {"max_iter", "n_init", "n_samples", "n_steps", "n_resamples", "max_neighbors", "n_jobs"}
WEIGHTS = {
    "huge": lambda n: np.full(n, 1e280),
    "subnormal": lambda n: np.full(n, 1e-320),
    "one row's": lambda n: np.eye(n)[0],
    "of every size": lambda n: np.logspace(-150, 150, n),
}
METRICS = ["cityblock", "cosine", "correlation", "canberra", "braycurtis", "mahalanobis", "seuclidean", "jaccard"]
METRICS += ["gower", "hamming", "precomputed"]
NOT_NUMBERS = [None, 3, "text", [], [[]], [[1, 2], [3]], {"a": 1}, [None] * 30, [["a", 1]] * 30, np.ones((30, 2, 2, 2))]


def choices(name):
    """The quoted words of each parameter's entry in the documentation."""
    entries = [line.strip().split(" : ", 1) for line in inspect.getdoc(PUBLIC[name]).splitlines() if " : " in line]
    known = inspect.signature(PUBLIC[name]).parameters
    words = {key: kind.split('"')[1::2] for key, kind in entries if key in known}
    words |= {key: [not each.default] for key, each in known.items() if isinstance(each.default, bool)}
    words |= {"metric": METRICS} if "metric" in known else {}
    return [(key, word) for key in words for word in words[key] if key != "verbose"]


def odd_options(name):
    for key, each in inspect.signature(PUBLIC[name]).parameters.items():
        if each.kind != each.VAR_KEYWORD and key != "verbose":
            for value in ODD:
                if not (key in AMOUNTS_OF_WORK and isinstance(value, int | np.integer) and value > 31):
                    yield key, value


def check_estimator(name, X, options, sparse=False, weights=None, new=None):
    model, data = make(name, **options), suited(name, X) if isinstance(X, np.ndarray) and X.ndim == 2 else X
    data = scipy.sparse.csr_array(data) if sparse else data
    model.fit(data, **{} if weights is None else {"sample_weight": WEIGHTS[weights](len(X))})
    for key in dir(model):
        if key.endswith("_") and not key.startswith("_"):
            assert not has_nan(getattr(model, key, None)), f"{key} has NaN"
    if hasattr(model, "labels_"):
        assert model.labels_.shape == (np.shape(data)[1] if name == "BondEnergy" else len(X),)
        assert model.labels_.dtype.kind == "i"
        assert model.labels_.min() >= -1
    for method in *QUERIES, "partial_fit":
        if hasattr(model, method):
            assert not has_nan(getattr(model, method)(data if new is None else suited(name, new))), f"{method} gave NaN"


def check_function(name, X, options, sparse=False):
    given = arguments(name, X)
    if sparse:
        given |= {key: scipy.sparse.csr_array(given[key]) for key in given.keys() & {"X", "XA", "graph"}}
    result = PUBLIC[name](**given | options)
    assert not has_nan(result.knn(X, 1) if name in INDEXES else result), "the result has NaN"


def cases(name):
    check = partial(check_estimator if name in ESTIMATORS else check_function, name)
    weighted = name in ESTIMATORS and "sample_weight" in inspect.signature(PUBLIC[name].fit).parameters
    for kind, X in DEGENERATE.items():
        yield kind, partial(check, X, {})
        if name in ESTIMATORS and X.shape[1] == ROWS.shape[1]:
            yield f"queries: {kind}", partial(check, ROWS, {}, new=X)
    for key, value in odd_options(name):
        yield f"{key}={value!r:.30}", partial(check, ROWS, {key: value})
    for kind in WEIGHTS if weighted else ():
        yield f"weights: {kind}", partial(check, ROWS, {}, weights=kind)
    for value in NOT_NUMBERS:
        if name in ESTIMATORS:
            yield f"X={value!r:.30}", partial(check, value, {})
        else:
            for key in arguments(name, ROWS):
                yield f"{key}={value!r:.30}", partial(check, ROWS, {key: value})

    words, numbers = choices(name), [pair for pair in odd_options(name) if type(pair[1]) in (int, float)]
    for seed in range(500 if STRESS else 30):
        random = rng(seed)
        kind = random.choice([*DEGENERATE, *HARD_DATA])
        X = DEGENERATE[kind] if kind in DEGENERATE else HARD_DATA[kind](random, *random.integers(1, [70, 6]))
        options = dict(pool[random.integers(len(pool))] for pool in (words, words, numbers[: seed % 2 * 999]) if pool)
        extras = {"sparse": seed % 5 == 0}
        extras |= {"weights": random.choice(list(WEIGHTS))} if weighted and seed % 7 == 0 else {}
        yield f"seed {seed}, {kind}, {options!r:.120}, {extras}", partial(check, X, options, **extras)


@pytest.mark.parametrize("name", ESTIMATORS + FUNCTIONS + INDEXES)
def test_a_valid_result_or_a_clear_error(name):
    # With no excuse, so that the cases cannot pass by all being refused.
    plain = partial(check_estimator if name in ESTIMATORS else check_function, name, ROWS, {})
    assert faults([("plain rows", plain)], excused=lambda _: False) == []
    assert faults(cases(name)) == []


@pytest.mark.parametrize(
    ("name", "kind", "options", "weights", "message"),
    [
        *[
            (name, "large", {}, "huge", "sample_weight times")
            for name in ("BisectingKMeans", "CompetitiveLearning", "GeneticClustering", "ISODATA", "KMedoids", "SOM")
        ],
        ("FuzzyCMeans", "large", {}, "huge", "sample_weight times"),
        ("HDBSCAN", "subnormal", {"metric": "cityblock"}, None, "densities overflow"),
        ("LocalOutlierFactor", "subnormal", {"metric": "cityblock"}, None, "densities overflow"),
        ("KPrototypes", "huge", {"scale": False}, None, "Column 0 is so wide"),
        ("STIRR", "a constant column", {"combiner": "norm", "p": 1e-300}, None, "Raise p"),
    ],
)
def test_overflows_are_named(name, kind, options, weights, message):
    with pytest.raises(ValueError, match=message):
        check_estimator(name, DEGENERATE[kind], options, weights=weights)


def test_a_spectrum_of_equal_eigenvalues():
    model = clusterkit.SpectralClustering(30, assign_labels="discretize", random_state=0)
    assert faults([("", lambda: model.fit(scipy.sparse.csr_array((30, 3))))], excused=lambda _: False) == []


@pytest.mark.parametrize(
    ("call", "clear"),
    [
        (lambda: clusterkit.KMeans(0).fit(ROWS), True),
        (lambda: clusterkit.pdist(ROWS, lambda a, b: a.reshape(7)), False),
        (lambda: clusterkit._clusterkit_native.spaced_edges(np.ones(3), 1), False),
        (lambda: np.ones(1) / 0, False),
    ],
)
def test_only_the_librarys_own_errors_are_clear(call, clear):
    assert (faults([("", call)]) == []) == clear
