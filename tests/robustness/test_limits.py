"""Calls that are too long or too big."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from robustness.subjects import ESTIMATORS, STRESS
from support import rng, run_python

import clusterkit

TESTS = Path(__file__).parents[1]
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends a signal")

# The signal comes from a thread, which also shows that the GIL is free.
INTERRUPTING = """
import os, signal, threading, warnings, numpy as np, clusterkit as ck
from robustness.subjects import fitted, make, suited
signal.signal(signal.SIGINT, signal.default_int_handler)
warnings.simplefilter("ignore")
X = np.random.default_rng(0).random((1_000_000, 64), "f4")
labels = np.arange(len(X)) % 5

def is_stopped(call, delay):
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        call()
    except KeyboardInterrupt:
        return ck.cdist(X[:500], X[:500]).trace() == 0
    return False
"""

# Uninterrupted, each would run for many seconds, and most for longer than the test may.
LONG_CALLS = [
    "ck.pdist(X[:9000], 'minkowski', p=1.5)",
    "ck.assign(X, X)",
    "ck.assign(X, X, 'canberra')",
    "ck.KMeans(50_000).fit(X)",
    "ck.KMeans(50_000, init=X[:50_000]).fit(X)",
    "ck.knn(X[:200_000], None, 5)",
    "ck.DBSCAN(2).fit(X[:200_000])",
    "ck.HDBSCAN().fit(X[:200_000])",
    "ck.OPTICS().fit(X[:200_000, :8])",
    "ck.MeanShift(bandwidth=0.3).fit(X[:, :3])",
    "ck.KMedoids(9).fit(X[:300_000])",
    "ck.linkage(X[:200_000], 'centroid')",
    "ck.DIANA().fit(X[:200_000])",
    "ck.GaussianMixture(50, init_params='random_from_data').fit(X)",
    "ck.GeneticClustering(50, init='random').fit(X[:100_000])",
    "ck.COBWEB().fit(X[:100_000])",
    "ck.GirvanNewman().fit(ck.proximity_graph(X[:20_000, :2]))",
    "ck.LocalOutlierFactor().fit(X[:200_000])",
    "ck.MiniBatchKMeans(500, max_iter=10**6, max_no_improvement=None).fit(X)",
    "ck.silhouette_score(X, labels)",
    "ck.silhouette_samples(X, labels)",
    "ck.dunn_score(X, labels)",
    "ck.dbcv_score(X, labels)",
    "ck.cophenetic_correlation(Z, X[:300_000])",
    "ck.hopkins(X, sample_size=500_000)",
    "ck.select_k(ck.KMeans(), X)",
    "ck.describe(X, labels, exact=True)",
    "ck.minimum_spanning_tree(X[:200_000])",
    "ck.proximity_graph(X[:200_000])",
]


@posix_only
def test_ctrl_c_stops_a_long_call_and_the_pool_lives_on():
    code = f"""
Z = ck.linkage(X[:300_000, :1])
for call in {LONG_CALLS!r}:
    assert is_stopped(eval("lambda: " + call), 0.4), call
    print(call)
"""
    assert run_python(INTERRUPTING + code, cwd=TESTS, CLUSTERKIT_NUM_THREADS="2").splitlines() == LONG_CALLS


@posix_only
def test_ctrl_c_stops_every_fit_and_score_and_leaves_the_model_whole():
    # Some take linear time and end at once, so each is repeated until the signal comes.
    code = f"""
import pickle
from sklearn.utils import get_tags
rows = X[:200_000, :4] * 200
graph = ck.proximity_graph(rows[:50_000])

def repeat(call):
    while True:
        call()

for name in {ESTIMATORS!r}:
    model, small = fitted(name)
    expected, data = pickle.dumps(model), graph if get_tags(model).input_tags.pairwise else suited(name, rows)
    data = X[:2000].T if name == "BondEnergy" else data
    if name in ("SpectralClustering", "ProximityGraphClustering"):  # They need the matrix.
        data = data[:3000]
    assert is_stopped(lambda: repeat(lambda: model.fit(data)), 0.1), name
    assert np.array_equal(getattr(model.fit(small), "labels_", 0), getattr(pickle.loads(expected), "labels_", 0)), name
    print(name)
for score in ck.calinski_harabasz_score, ck.davies_bouldin_score, ck.category_utility:
    assert is_stopped(lambda: repeat(lambda: score(rows, labels[: len(rows)])), 0.1), score
for score in ck.modularity, ck.conductance, ck.graph_density, ck.relative_density:
    assert is_stopped(lambda: repeat(lambda: score(graph, labels[:50_000])), 0.1), score
"""
    assert run_python(INTERRUPTING + code, cwd=TESTS, CLUSTERKIT_NUM_THREADS="2").split() == ESTIMATORS


# Each needs more than the cap. The first is refused before it starts; the others may fail as they allocate.
OVERSIZED = [
    "ck.pdist(np.zeros((3_000_000, 1)))",
    "ck.pdist(X)",
    "ck.cdist(X, X)",
    "ck.knn(X, X, 5000)",
    "ck.radius_neighbors(X, X, 9)",
    "ck.minimum_spanning_tree(X, algorithm='kruskal')",
    "ck.linkage(csr_array(X), 'centroid')",
    "ck.SpectralClustering().fit(X)",
    "ck.LocalOutlierFactor(5000).fit(X)",
    "ck.KMeans(5000, init=X[:5000], max_iter=1).fit(X[:5000]).transform(X)",
    "ck.GaussianMixture(2).fit(X.T)",
    "ck.GeneticClustering(population_size=50_000).fit(X)",
]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.memory
@pytest.mark.memory
def test_under_a_memory_cap_an_oversized_job_raises_and_the_process_lives_on():
    code = f"""
    import resource, numpy as np, clusterkit as ck
    from scipy.sparse import csr_array
    [getattr(ck, name) for name in ck.__all__]
    X = np.random.default_rng(0).random((20_000, 3))
    fit = lambda: ck.KMeans(5, random_state=0).fit(X).inertia_
    expected, _ = fit(), ck.GaussianMixture(2).fit(X)
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
    for call in {OVERSIZED!r}:
        try:
            eval(call)
        except MemoryError:
            assert fit() == expected
            print(call)
    """
    assert run_python(code, CLUSTERKIT_NUM_THREADS="2").splitlines() == OVERSIZED


@pytest.mark.skipif(not STRESS, reason="needs 10 GB")
@pytest.mark.memory
def test_a_condensed_matrix_of_more_entries_than_32_bits_can_number():
    n = 70_000
    X = rng().random((n, 2), "f4")
    D = clusterkit.pdist(X)
    assert len(D) == n * (n - 1) // 2 > 2**31
    for i in 0, 45_000, 46_000, 60_000, n - 2:  # Entry 2^31 lies between the second and the third.
        start = i * n - i * (i + 1) // 2
        assert_array_equal(D[start : start + n - 1 - i], clusterkit.cdist(X[i : i + 1], X[i + 1 :])[0])
    assert_array_equal(clusterkit.linkage(D)[:, 2], clusterkit.linkage(X)[:, 2])
    D[-1] = np.nan
    with pytest.raises(ValueError, match=f"place {len(D) - 1}"):
        clusterkit.linkage(D)
