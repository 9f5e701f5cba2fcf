"""Malformed matrices and damaged models are refused or answered, and never send native code out of bounds.

A stray read need not crash, so these tests are at their sharpest under `make sanitize-address`.
"""

import copy
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_equal
from robustness.subjects import (
    ESTIMATORS,
    FUNCTIONS,
    INDEXES,
    KINDS,
    MODELS,
    PUBLIC,
    QUERIES,
    ROWS,
    arguments,
    faults,
    fitted,
    make,
    suited,
)
from sklearn.utils import get_tags

import clusterkit


def damaged_arrays(array):
    yield "empty", array[:0].copy()
    yield "truncated", array[: len(array) // 2].copy()
    yield "doubled", np.concatenate([array, array])
    yield "reversed", array[::-1].copy()
    yield "with another axis", array[None].copy()
    if array.ndim > 1:
        yield "flat", array.flatten()
        yield "narrow", array[..., :-1].copy()
        yield "wide", np.concatenate([array, array], axis=-1)
    if array.dtype.kind in "iuf" and array.size:
        most = np.inf if array.dtype.kind == "f" else min(np.iinfo(array.dtype).max, 2**40)
        for value in 0, -7, 100, most, *[np.nan] * (array.dtype.kind == "f"):
            yield f"all {value}", np.full(array.shape, value).astype(array.dtype)
            spoiled = array.copy()
            spoiled.flat[array.size // 2] = np.array(value).astype(array.dtype)
            yield f"one {value}", spoiled


def damaged(value):
    """Copies, each with one array damaged, however deep it lies."""
    if isinstance(value, np.ndarray) and value.ndim:
        yield from damaged_arrays(value)
    elif isinstance(value, dict):
        for key, part in value.items():
            yield from ((f"{key} {how}", value | {key: each}) for how, each in damaged(part))
    elif isinstance(value, list | tuple) and value:
        rebuild = getattr(value, "_make", type(value))
        if not hasattr(value, "_make"):
            yield "shorter", value[:-1]
        for i, part in enumerate(value[:8] if isinstance(value, tuple) else value[:1]):
            yield from ((f"{i} {how}", rebuild([*value[:i], each, *value[i + 1 :]])) for how, each in damaged(part))
    elif scipy.sparse.issparse(value):
        for how, attributes in damaged({key: part for key, part in vars(value).items() if key != "_shape"}):
            other = copy.copy(value)
            vars(other).update(attributes)
            yield how, other


def uses(model, X):
    calls = dict.fromkeys((*QUERIES, "partial_fit"), (X,))
    calls |= {"cut": (2,), "recluster": (), "dbscan_clustering": (9,), "sample": (5,), "concepts": (), "query": ()}
    calls |= {"at_level": (1, X), "remove": ([0],), "knn": (X, 2), "count": (X, 9), "radius_neighbors": (X, 9)}
    return {method: given for method, given in calls.items() if hasattr(model, method)}


def use_damaged(cls, state, method, given):
    model = object.__new__(cls)
    model.__setstate__(copy.deepcopy(state))
    getattr(model, method)(*given)


def damage_cases(model, X):
    for how, state in damaged(model.__getstate__()):
        for method, given in uses(model, X).items():
            yield f"{how}, {method}", partial(use_damaged, type(model), state, method, given)


@pytest.mark.parametrize(("name", "kind"), MODELS)
def test_a_damaged_model_raises_or_answers_and_harms_no_other(name, kind):
    model, X = fitted(name, kind)
    method, given = next(iter(uses(model, X).items()), ("fit_predict", (X,)))
    expected = getattr(model, method)(*given)
    assert faults(damage_cases(model, X), excused=lambda error: not isinstance(error, SystemError)) == []
    assert_equal(getattr(fitted(name, kind)[0], method)(*given), expected)


def malformed(matrix):
    """(description, matrix) in each format whose arrays can disagree."""
    for form in "csr", "csc", "bsr", "coo", "dia", "lil":
        changes = {"data": [lambda a: a[:-1], lambda a: a[None]]}
        wrong = [lambda a: a + 10**6, lambda a: a - 10**6, lambda a: a[:-1], lambda a: a + 0.5, lambda a: a[:, None]]
        if form == "coo":
            changes["coords"] = [lambda a, f=f: (f(a[0]), a[1]) for f in wrong]
            changes["coords"] += [lambda a, f=f: (a[0], f(a[1])) for f in wrong]
        elif form == "dia":
            changes["offsets"] = wrong[2:]
        elif form == "lil":
            changes["rows"] = [wrong[2], lambda a: each_list(a, lambda row: [i + 10**6 for i in row])]
            changes["data"] = [wrong[2], lambda a: each_list(a, lambda row: row * 9)]
        else:
            changes |= {"indices": wrong, "indptr": [*wrong, lambda a: a[::-1], lambda a: a * 1000]}
        for key in changes:
            for i, change in enumerate(changes[key]):
                X = scipy.sparse.coo_array(matrix).asformat(form)
                setattr(X, key, change(getattr(X, key)))
                yield f"{form} {key} {i}", X


def each_list(lists, change):
    return np.fromiter(map(change, lists), object)


def refuse(call, X):
    call(X)
    raise AssertionError("it was accepted")


def sparse_cases(name):
    if name in ESTIMATORS:
        data = suited(name, ROWS)
        calls = {"fit": (make(name).fit, data)}
        if hasattr(PUBLIC[name], "predict") and not get_tags(make(name)).input_tags.pairwise:
            calls["predict"] = make(name).fit(data).predict, data
        if "metric" in make(name).get_params():
            for metric in "precomputed", "jaccard", lambda a, b: abs(a - b).sum():
                calls[metric] = make(name, metric=metric).fit, KINDS["matrix"][0]
        for key in make(name).get_params().keys() & {"init", "connectivity"}:
            matrix = data[:3] if key == "init" else KINDS["matrix"][0]
            calls[key] = lambda X, key=key: make(name, **{key: X}).fit(data), matrix
    else:
        given = arguments(name, ROWS)
        calls = {
            key: (lambda X, key=key: PUBLIC[name](**given | {key: X}), given[key])
            for key in sorted(given.keys() & {"X", "XA", "XB", "centers", "queries", "graph"})
        }
    for key, (call, data) in calls.items():
        for how, X in malformed(np.atleast_2d(data)):
            yield f"{key}: {how}", partial(refuse, call, X)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS + FUNCTIONS + INDEXES if name != "cut"])
def test_malformed_sparse_matrices_are_refused(name):
    assert faults(sparse_cases(name)) == []


def linkage_cases(name):
    given = arguments(name, ROWS)
    for how, Z in damaged_arrays(clusterkit.linkage(ROWS)):
        yield how, partial(PUBLIC[name], **given | {"Z": Z})
    for column in 0, 1:
        for value in -1, 0.5, 40, 59, 2**31, 1e300, np.nan, given["Z"][9, 1 - column]:
            Z = given["Z"].copy()
            Z[9, column] = value
            yield f"child {value}", partial(refuse, lambda Z: PUBLIC[name](**given | {"Z": Z}), Z)
    for size in -1, 0, 1e9, np.nan:
        yield f"sizes {size}", partial(PUBLIC[name], **given | {"Z": np.c_[given["Z"][:, :3], np.full(29, size)]})


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if "Z" in arguments(name, ROWS)])
def test_malformed_linkage_matrices(name):
    assert faults(linkage_cases(name)) == []
