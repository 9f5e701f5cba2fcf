"""Every exported estimator and function, with data that it takes, and the judge of what a call does."""

import dis
import inspect
import os
import signal
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from support import blobs, rng

import clusterkit

STRESS = os.environ.get("CLUSTERKIT_STRESS") == "1"
PUBLIC = {name: getattr(clusterkit, name) for name in clusterkit.__all__}
ESTIMATORS = [name for name, value in PUBLIC.items() if inspect.isclass(value) and issubclass(value, BaseEstimator)]
FUNCTIONS = [
    name for name, value in PUBLIC.items() if inspect.isfunction(value) and inspect.signature(value).parameters
]
INDEXES = ["NeighborIndex", "ClusterIndex"]

ROWS = (blobs(3, 30) * 4).round(1) + 20
SETTINGS = {"n_clusters": 3, "random_state": 0}
OWN_SETTINGS = {
    "ARHP": {"max_size": 2},
    "Birch": {"threshold": 4, "branching_factor": 3},
    "CACTUS": {"alpha": 2},
    "DBSCAN": {"eps": 14},
    "FuzzyCShells": {"max_iter": 5, "n_init": 1},
    "GaussianMixture": {"n_components": 3},
    "GeneticClustering": {"population_size": 6, "max_iter": 5},
    "IncrementalDBSCAN": {"eps": 14},
    "LocalOutlierFactor": {"novelty": True, "n_neighbors": 5},
    "NearestNeighborClustering": {"threshold": 25},
    "SOM": {"shape": (2, 2)},
    "STIRR": {"max_iter": 30},
    "SpectralClustering": {"gamma": 0.001},
}
QUERIES = (
    *("predict", "predict_proba", "transform", "score", "score_samples", "decision_function", "bic", "kneighbors"),
    *("quantization_error", "topographic_error"),
)

WORDS = [f"{'abc'[i % 3] * 4}{i}" for i in range(30)]
KINDS = {
    "sparse": (scipy.sparse.csr_array(ROWS), "euclidean"),
    "bits": (rng().random((30, 70)) < 0.5, "jaccard"),
    "strings": (WORDS, "levenshtein"),
    "table": (np.c_[ROWS.astype(object), np.array(WORDS, object)], "gower"),
    "places": (ROWS[:, :2] / 100, "haversine"),
    "whitened": (ROWS, "mahalanobis"),
    "scaled": (ROWS, "seuclidean"),
    "matrix": (clusterkit.cdist(ROWS, ROWS), "precomputed"),
    "graph": (clusterkit.radius_neighbors(ROWS, ROWS, 70), "precomputed"),
}
MODELS = [(name, None) for name in ESTIMATORS + INDEXES]
MODELS += [(name, kind) for name in ("NeighborIndex", "DBSCAN", "KMedoids") for kind in KINDS]
MODELS.remove(("KMedoids", "graph"))  # It needs every distance.


def make(name, **options):
    known = inspect.signature(PUBLIC[name]).parameters
    shared = {key: value for key, value in SETTINGS.items() if key in known}
    return PUBLIC[name](**shared | OWN_SETTINGS.get(name, {}) | options)


def as_graph(X):
    """Rows on the same side of the first column's mean are joined, as strongly as their last values are large."""
    with np.errstate(all="ignore"):
        side, size = X[:, 0] > X[:, 0].mean(), np.abs(X[:, -1])
    return np.maximum.outer(size, size) * np.equal.outer(side, side)


def suited(name, X):
    """The rows as the kind of data that the estimator takes."""
    tags = get_tags(make(name)).input_tags
    if tags.pairwise:
        return as_graph(X)
    if tags.one_d_array:
        return X[:, 0]
    if name == "BondEnergy":
        return np.abs(X)
    return np.floor(X / 40) if name in ("ROCK", "CACTUS", "STIRR", "ARHP") else X


def fitted(name, kind=None):
    X, options = (KINDS[kind][0], {"metric": KINDS[kind][1]}) if kind else (ROWS, {})
    if name in INDEXES:
        return PUBLIC[name](X, **options, **{"labels": np.arange(30) % 3} if name == "ClusterIndex" else {}), X
    X = X if kind else suited(name, X)
    return make(name, **options).fit(X), X


def arguments(name, X):
    """What a function or an index needs, by the names of its parameters."""
    n = len(X)
    labels = np.arange(n) % 3
    chain = np.c_[np.r_[0, n : 2 * n - 2][: n - 1], 1:n, 1:n, 2 : n + 1].astype(float)
    known = {"X": X, "XA": X, "XB": X[::2], "centers": X[:3], "queries": X[::2], "k": min(n, 2), "radius": 14}
    known |= {"labels": labels, "groups": labels, "graph": as_graph(X), "vertex": 0, "Z": chain}
    known |= {"estimator": clusterkit.KMeans(random_state=0)}
    parameters = inspect.signature(PUBLIC[name]).parameters
    needed = {key: known[key] for key, each in parameters.items() if each.default is each.empty and key != "params"}
    own = {"cut": {"n_clusters": 1}, "select_k": {"k": [2, 3]}, "local_cluster": {"n_steps": 10}}
    return needed | own.get(name, {}) | ({"random_state": 0} if "random_state" in parameters else {})


class Hang(BaseException):
    pass


@contextmanager
def watched():
    """Ends a call that hangs, and makes errors of NumPy's warnings. The library's own are welcome."""

    def stop(*_):
        raise Hang

    before = signal.signal(signal.SIGALRM, stop)
    signal.alarm(60)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", ".* encountered in |Mean of empty|Degrees of freedom", RuntimeWarning)
            yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


def is_clear(error):
    """Whether a `raise` statement of the library made it, or scikit-learn's check of columns on its behalf."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    ours = Path(code.co_filename).is_relative_to(Path(clusterkit.__file__).parent)
    return (
        isinstance(error, ValueError | TypeError | MemoryError)
        and (ours or code.co_name in ("_check_n_features", "_check_feature_names"))
        and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    ) or "of the linkage matrix does not join" in str(error)  # Native code words this one for users.


def faults(cases, excused=is_clear):
    """A line for each (description, call) that hangs, or raises what is not excused."""
    found = []
    for description, call in cases:
        try:
            with watched():
                call()
        except (Exception, Hang) as error:
            if isinstance(error, Hang | AssertionError) or not excused(error):
                frames = traceback.extract_tb(error.__traceback__)
                place = ([frame for frame in frames if "clusterkit" in Path(frame.filename).parts] or frames)[-1]
                found.append(f"{description}: {error!r:.150} at {Path(place.filename).name}:{place.lineno}")
    return found


def has_nan(value):
    if isinstance(value, dict):
        return has_nan(list(value.values()))
    if isinstance(value, list | tuple):
        return any(map(has_nan, value))
    if scipy.sparse.issparse(value):
        return has_nan(value.data)
    return isinstance(value, float | np.floating | np.ndarray) and bool(np.any(value != value))
