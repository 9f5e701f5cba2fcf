import importlib.util
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.spatial.distance import cdist, pdist
from support import blobs, rng, run_python

import clusterkit as ck


def compile_caller(folder, include, source=None):
    (folder / "caller.pyx").write_text(source or Path(__file__).with_name("caller.pyx").read_text())
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "-3", "-i", "caller.pyx"]
    subprocess.run(
        command, cwd=folder, env=os.environ | {"CFLAGS": f"-O0 -I{include}"}, check=True, capture_output=True
    )
    return next(folder.glob("caller*.so"))


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    spec = importlib.util.spec_from_file_location(
        "caller", compile_caller(tmp_path_factory.mktemp("c"), ck.get_include())
    )
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    with pytest.raises(ValueError, match="ck_import"):
        module.check(module.pdist(blobs(2), 0, None))
    module.start()
    return module


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"])
@pytest.mark.parametrize("d", [3, 20])
def test_every_kernel_gives_what_python_gives(caller, d, metric, dtype):
    X, Q, code = blobs(d, 700).astype(dtype), (blobs(d, 300) + 0.5).astype(dtype), caller.METRICS[metric]
    caller.check(caller.cdist(Q, X, code, D := np.empty((300, 700), dtype)))
    assert_allclose(D, cdist(Q, X, metric), rtol=1e-4, atol=1e-7)
    assert_array_equal(D, ck.cdist(Q, X, metric))
    caller.check(caller.pdist(X, code, condensed := np.empty(700 * 699 // 2, dtype)))
    assert_allclose(condensed, pdist(X, metric), rtol=1e-4, atol=1e-7)
    caller.check(caller.assign(Q, X, code, *(nearest := (np.empty(300, "i4"), np.empty(300, dtype)))))
    assert_equal(nearest, ck.assign(Q, X, metric))

    index = caller.Index(X, code)
    for queries, m in (Q, 300), (None, 700):
        caller.check(index.knn(queries, 4, *(found := (np.empty((m, 4), dtype), np.empty((m, 4), np.intp)))))
        assert_equal(found, ck.knn(X, queries, 4, metric))
    radius = float(np.quantile(D, 0.05))
    caller.check(index.count_within(Q, radius, counts := np.empty(300, np.intp)))
    assert_array_equal(counts, (radius >= D).sum(axis=1))
    with pytest.raises(ValueError, match="capacity"):
        caller.check(index.radius_neighbors(Q, radius, starts := np.empty(301, np.intp), np.empty(0, np.intp), None))
    ids, distances = np.empty(starts[-1], np.intp), np.empty(starts[-1], dtype)
    caller.check(index.radius_neighbors(Q, radius, starts, ids, distances))
    assert_equal((ids, distances), ((radius >= D).nonzero()[1], D[radius >= D]))
    for min_samples in 1, 5:
        caller.check(index.spanning_tree(min_samples, *(tree := (np.empty((699, 2), np.intp), np.empty(699)))))
        assert_equal(tree, ck.minimum_spanning_tree(X, metric, min_samples=min_samples))


@pytest.mark.parametrize("weights", [None, rng().random(600)])
def test_grid_counts_are_numpys(caller, weights):
    expected, edges = np.histogramdd(X := blobs(2), [7, 9], [(0, 30), (-9, 21)], weights=weights)
    given, cells, counts = (X, np.array([7, 9]), np.concatenate(edges), weights), np.empty((63, 2), "i4"), np.empty(63)
    status, found = caller.grid_count(*given, cells[:1], counts[:1])
    with pytest.raises(ValueError, match="capacity"):
        caller.check(status)
    assert caller.grid_count(*given, cells, counts) == (0, found)
    assert_array_equal(cells[:found], np.argwhere(expected))
    assert_allclose(counts[:found], expected[expected > 0])


def test_threads_share_an_index(caller):
    index = caller.Index(X := rng().random((20_000, 4)), 0)

    def search(part):
        caller.check(index.knn(part, 3, *(found := (np.empty((2500, 3)), np.empty((2500, 3), np.intp)))))
        return found[1]

    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(np.concatenate(list(pool.map(search, np.split(X, 8)))), ck.knn(X, None, 3)[1])


X, OUT, IDS = blobs(2, 9), np.empty((9, 9)), np.empty((9, 9), np.intp)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.cdist(X, X, 99, OUT), "unknown code"),
        (lambda c: c.cdist(X.astype(int), X, 0, OUT), "unknown code"),
        (lambda c: c.cdist(X, X, 0, None), "null pointer"),
        (lambda c: c.cdist(X, blobs(3, 9), 0, OUT), "number of columns"),
        (lambda c: c.cdist(X, X.astype("f4"), 0, OUT), "dtype"),
        (lambda c: c.cdist(X, X * np.nan, 0, OUT), "NaN"),
        (lambda c: c.pdist(X * 1e160, 0, OUT), "overflow"),
        (lambda c: c.pdist((X * 1e-25).astype("f4"), 0, OUT), "underflow"),
        (lambda c: c.pdist(X * 0, c.METRICS["cosine"], OUT), "all zeros"),
        (lambda c: c.assign(X, X[:0], 0, IDS, OUT), "out of its range"),
        (lambda c: c.Index(X[:0], 0).status, "out of its range"),
        (lambda c: c.Index(X[:0], 0).knn(X, 1, OUT, IDS), "null pointer"),
        (lambda c: c.Index(X, 0).knn(X, 10, OUT, IDS), "out of its range"),
        (lambda c: c.Index(X, 0).count_within(X, np.nan, IDS), "out of its range"),
        (lambda c: c.Index(X, 0).spanning_tree(0, IDS, OUT), "out of its range"),
        (lambda c: c.grid_count(X, np.array([1, 1]), np.array([0, 1.0, 1, 0]), None, IDS, OUT)[0], "out of its range"),
    ],
)
def test_bad_arguments_get_a_status(caller, call, message):
    with pytest.raises(ValueError, match=message):
        caller.check(call(caller))


def test_a_module_built_for_a_later_version_is_refused(tmp_path):
    header = Path(shutil.copytree(ck.get_include(), tmp_path / "include")) / "clusterkit_api.h"
    header.write_text(header.read_text().replace("CK_API_VERSION 1", "CK_API_VERSION 1000"))
    compile_caller(tmp_path, header.parent)
    done = run_python("import caller; caller.start()", cwd=tmp_path, check=False)
    assert "ImportError: This module needs version 1000 of clusterkit's C API, but 1 is installed." in done.stderr


def test_the_snippet_in_the_manual_runs(tmp_path):
    page = (Path(__file__).parents[2] / "docs/backend.md").read_text()
    compile_caller(tmp_path, ck.get_include(), page.split("```cython\n")[1].split("```")[0])
    code = """
    import caller, numpy as np
    caller.nearest(np.eye(3), np.eye(3)[::-1].copy(), labels := np.empty(3, "i4"), np.empty(3))
    print(labels)
    """
    assert run_python(code, cwd=tmp_path) == "[2 1 0]"
