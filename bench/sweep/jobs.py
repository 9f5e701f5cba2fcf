"""What is timed, on which data, and against what."""

import functools
import importlib
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

import clusterkit as ck

Contender = Callable[[Any], Callable[[], Any]]  # Takes the data, and returns the call to time.

SMALL = ["blobs 100x7 f8", "uniform 100x300 f8"]
MIDDLE = ["heavy 10000x1 f8", "repeats 10000x7 f8", "uniform 10000x20 f8", "heavy 10000x50 f8"]
WIDE = ["blobs 10000x300 f4", "blobs 2000x1536 f4"]
ROWS = [*SMALL, *MIDDLE, *WIDE]
LINEAR = [*ROWS, "blobs 300000x7 f8"]
SEARCH = [*ROWS, "blobs 100000x2 f8"]
PAIRS = [case.replace("10000x", "3000x") for case in ROWS]
# For a job that takes one of those cases, a case that is large for it.
LARGE = {LINEAR[-1]: "blobs 1000000x20 f8", SEARCH[-1]: "blobs 200000x7 f8", PAIRS[4]: "blobs 8000x20 f8"}
OTHER_FORMS = ["blobs 100x7 f8 as=frame", "blobs 3000x20 f8 as=frame", "words 3000x20000 f8"]
NAMES = ["names 100x1 U", "names 3000x1 U"]


class Job(NamedTuple):
    name: str
    cases: list[str]
    ours: Contender
    peers: dict[str, Contender]
    is_yardstick: bool = False  # The one "peer" is a kernel of ours that does the least that the job needs.


def find(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def call(path: str, *given: Callable[[Any], Any], **options: Any) -> Contender:
    """The function on arguments that are made from the data; by default on the data."""
    return lambda X: functools.partial(find(path), *([make(X) for make in given] or [X]), **options)


def method(path: str, name: str, **options: Any) -> Contender:
    """Options that are functions are made from the data. An estimator is given all cores where that can pay."""

    def prepare(X: Any) -> Callable[[], Any]:
        model = find(path)(**{key: value(X) if callable(value) else value for key, value in options.items()})
        shared = {"random_state": 0, "n_jobs": -1 if X.shape[0] > 1000 else None}
        own = getattr(model, "get_params", dict)()
        vars(model).update({key: value for key, value in shared.items() if key in own})
        if name == "fit":
            return lambda: model.fit(X)
        model.fit(X)
        return lambda: getattr(model, name)(X)

    return prepare


def same(X: Any) -> Any:
    return X


def head(count: int) -> Callable[[Any], Any]:
    return lambda X: X[:count].toarray() if scipy.sparse.issparse(X) else np.asarray(X[:count])


def radius(X: Any) -> float:
    """One that holds about 20 rows."""
    return float(np.median(ck.knn(X, X[:50], 20)[0][:, -1])) or 1e-3


def labels(X: Any) -> Any:
    return ck.assign(X, X[:8])[0]


def drop_ins() -> Iterator[Job]:
    steps = {"init": head(8), "n_init": 1, "max_iter": 10, "tol": 0}
    many = ["blobs 20000x7 f8", "uniform 20000x50 f4"]
    rounds = {"n_components": 4, "max_iter": 10, "tol": 0, "init_params": "k-means++", "reg_covar": 1e-3}
    for name, variant, cases, methods, options in [
        ("cluster.KMeans", "", LINEAR + OTHER_FORMS, "fit predict transform", {}),
        ("cluster.KMeans", " 10 steps", LINEAR, "fit", steps),
        ("cluster.KMeans", " k=2", LINEAR, "fit predict", {"n_clusters": 2}),
        ("cluster.KMeans", " k=5000", many, "fit predict", steps | {"n_clusters": 5000, "init": head(5000)}),
        ("cluster.MiniBatchKMeans", "", LINEAR + OTHER_FORMS, "fit partial_fit", {}),
        ("cluster.BisectingKMeans", "", LINEAR + OTHER_FORMS, "fit predict", {}),
        ("cluster.DBSCAN", "", SEARCH + OTHER_FORMS, "fit", {"eps": radius}),
        ("cluster.HDBSCAN", "", SEARCH + OTHER_FORMS, "fit", {}),
        ("cluster.OPTICS", "", PAIRS, "fit", {}),
        ("cluster.MeanShift", "", PAIRS, "fit", {}),
        ("cluster.Birch", "", PAIRS + OTHER_FORMS[:2], "fit partial_fit predict transform", {"threshold": radius}),
        ("cluster.SpectralClustering", "", PAIRS, "fit", {"gamma": lambda X: radius(X) ** -2}),
        ("cluster.SpectralClustering", " neighbours", PAIRS, "fit", {"affinity": "nearest_neighbors"}),
        ("mixture.GaussianMixture", "", LINEAR[:6] + LINEAR[8:], "fit predict predict_proba", rounds),
        ("mixture.GaussianMixture", " diag", LINEAR, "fit predict", rounds | {"covariance_type": "diag"}),
        ("neighbors.LocalOutlierFactor", "", SEARCH + OTHER_FORMS, "fit predict", {"novelty": True}),
    ]:
        short = name.split(".")[1]
        libraries = ["sklearn", *["sklearnex"] * (short in ("KMeans", "DBSCAN", "LocalOutlierFactor"))]
        for each in methods.split():
            peers = {library: method(f"{library}.{name}", each, **options) for library in libraries}
            if short == "HDBSCAN":
                peers["hdbscan_rs"] = lambda X: functools.partial(
                    find("hdbscan_rs.HDBSCAN")(5).fit_predict, np.asarray(X, float)
                )
            if short == "DBSCAN":
                peers["dbscan"] = call("dbscan.DBSCAN", lambda X: np.asarray(X, float), radius, lambda X: 5)
            yield Job(f"{short}{variant} {each}", cases, method(f"clusterkit.{short}", each, **options), peers)


def kernels() -> Iterator[Job]:
    def ten(X: Any) -> int:
        return 10

    for metric in "euclidean", "cosine", "cityblock":
        paths = ["scipy.spatial.distance.cdist", "sklearn.metrics.pairwise_distances"]
        peers = {path: call(path, same, copy, metric=metric) for path in paths}
        yield Job(f"cdist {metric}", PAIRS + OTHER_FORMS, call("clusterkit.cdist", same, copy, metric=metric), peers)
    peers = {"sklearn": call("sklearn.metrics.pairwise_distances")}
    yield Job("cdist of itself", PAIRS, call("clusterkit.cdist", same, same), peers)
    yield Job("pdist", PAIRS, call("clusterkit.pdist"), {"scipy": call("scipy.spatial.distance.pdist")})
    for k in 2, 5000:
        peers = {
            "scipy": call("scipy.cluster.vq.vq", same, head(k)),
            "faiss": call("faiss.knn", same, head(k), lambda X: 1),
        }
        yield Job(f"assign k={k}", LINEAR[2 * (k > 100) : -1], call("clusterkit.assign", same, head(k)), peers)
    searches = {
        "scipy": lambda X: lambda: find("scipy.spatial.KDTree")(X).query(X, 10, workers=-1 if len(X) > 1000 else 1),
        "faiss": call("faiss.knn", same, same, ten),
        "quitefastmst": call("quitefastmst.knn_euclid", same, lambda X: 9),
    }
    yield Job("knn", SEARCH, call("clusterkit.knn", same, same, ten), searches)
    peers = {"sklearn": call("sklearn.neighbors.radius_neighbors_graph", same, radius, mode="distance", n_jobs=-1)}
    yield Job("radius_neighbors", SEARCH, call("clusterkit.radius_neighbors", same, same, radius), peers)
    peers = {"quitefastmst": call("quitefastmst.mst_euclid")}
    yield Job("minimum_spanning_tree", SEARCH, call("clusterkit.minimum_spanning_tree"), peers)
    for way in "single", "complete", "average", "ward", "centroid":
        peers = {
            name: call(f"fastcluster.{name}", method=way)
            for name in ["linkage", *["linkage_vector"] * (way in ("single", "ward", "centroid"))]
        }
        yield Job(f"linkage {way}", PAIRS, call("clusterkit.linkage", method=way), peers)
    grids = ["blobs 100x2 f8", "heavy 10000x1 f8", "repeats 10000x4 f8", "uniform 2000000x3 f4"]
    peers = {
        "numpy": call("numpy.histogramdd", bins=10),
        "fast_histogram": lambda X: (
            lambda: find("fast_histogram.histogramdd")(X, 10, [(c.min(), c.max()) for c in X.T])
        ),
    }
    yield Job("grid_count", grids, call("clusterkit.grid_count"), peers)
    yield Job("standardize", LINEAR, call("clusterkit.standardize"), {"sklearn": call("sklearn.preprocessing.scale")})
    for metric, scorer in ("levenshtein", "Levenshtein"), ("jaro_winkler", "JaroWinkler"):
        for variant, queries in ("", list), (" of one", lambda X: X[:1]):

            def peer(X: Any, scorer: str = scorer, queries: Any = queries) -> Any:
                options = {
                    "scorer": find(f"rapidfuzz.distance.{scorer}.distance"),
                    "workers": -1 if len(queries(X)) > 1000 else 1,
                }
                return call("rapidfuzz.process.cdist", queries, same, **options)(X)

            ours = call("clusterkit.cdist", queries, same, metric=metric)
            yield Job(f"cdist {metric}{variant}", [*NAMES, "dna 300x200 U"], ours, {"rapidfuzz": peer})
    for name, cases in ("silhouette", PAIRS), ("calinski_harabasz", LINEAR), ("davies_bouldin", LINEAR):
        ours, peer = (call(f"{module}.{name}_score", same, labels) for module in ("clusterkit", "sklearn.metrics"))
        yield Job(f"{name}_score", cases + OTHER_FORMS, ours, {"sklearn": peer})


def rivals() -> Iterator[Job]:
    """The other methods that a package has."""
    matrix = find("sklearn.metrics.pairwise_distances")
    peers = {"kmedoids": lambda X: lambda: find("kmedoids.fasterpam")(matrix(X).T, 8, random_state=0)}
    yield Job("KMedoids fit", PAIRS, method("clusterkit.KMedoids", "fit"), peers)
    peers = {"genieclust": lambda X: lambda: find("genieclust.Genie")().fit(X)}  # A model would reuse its tree.
    yield Job("Genie fit", SEARCH, method("clusterkit.Genie", "fit"), peers)
    peers = {"skfuzzy": call("skfuzzy.cmeans", np.transpose, c=8, m=2, error=0, maxiter=10, seed=0)}
    yield Job("FuzzyCMeans fit", LINEAR, method("clusterkit.FuzzyCMeans", "fit", max_iter=10, tol=0), peers)
    peers = {"ckmeans": call("ckmeans.ckmeans", np.ravel, lambda X: 8)}
    cases = ["blobs 100x1 f8", "heavy 10000x1 f8", "repeats 300000x1 f8"]
    yield Job("KMeans1D fit", cases, method("clusterkit.KMeans1D", "fit"), peers)
    peers = {"kmodes": method("kmodes.kmodes.KModes", "fit", n_init=1)}
    yield Job("KModes fit", ["blobs 100x7 i8", "blobs 3000x50 i8"], method("clusterkit.KModes", "fit", n_init=1), peers)


def the_rest(timed: set[str]) -> Iterator[Job]:
    """Beside a search for each row's neighbours if they take a metric or a graph, and else beside a k-means fit."""
    search = {"knn": call("clusterkit.knn", same, same, lambda X: 10)}
    kmeans = {"KMeans": method("clusterkit.KMeans", "fit")}
    for name in ck.__all__:
        if not isinstance(cls := getattr(ck, name), type) or not issubclass(cls, BaseEstimator):
            continue
        tags = get_tags(cls()).input_tags
        cases = [case.replace(" f4", " f8").replace(" f8", " i8") for case in PAIRS[:7]] if tags.categorical else PAIRS
        for each in "fit", "predict", "partial_fit", "transform":
            if f"{name} {each}" in timed or not hasattr(cls(), each):
                continue
            ours = method(f"clusterkit.{name}", each)
            if name == "KMeans1D":
                cases = [case for case in LINEAR if "x1 " in case]
            if name == "BondEnergy":
                ours = functools.partial(lambda inner, X: inner(abs(X)), ours)
            if tags.pairwise:
                ours = functools.partial(lambda inner, X: inner(ck.proximity_graph(X)), ours)
            yardstick = search if tags.pairwise or "metric" in cls().get_params() else kmeans
            yield Job(f"{name} {each}", cases if each == "fit" else cases[::3], ours, yardstick, True)
    for name in "dunn_score", "dbcv_score", "describe", "explain":
        yield Job(name, PAIRS, call(f"clusterkit.{name}", same, labels), search, True)
    for name in "hopkins", "suggest_eps", "proximity_graph", "ClusterIndex", "NeighborIndex":
        yield Job(name, PAIRS, call(f"clusterkit.{name}"), search, True)


def all_jobs() -> list[Job]:
    jobs = [*drop_ins(), *kernels(), *rivals()]
    return jobs + list(the_rest({job.name for job in jobs}))


def in_form(X: Any, case: str) -> Any:
    return pd.DataFrame(X).add_prefix("x") if "as=frame" in case else X
