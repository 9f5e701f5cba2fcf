import numpy as np
import scipy.cluster.hierarchy
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

import clusterkit

from .common import Suite, cases, load, make_data, option


class Knn(Suite):
    """Each row's own neighbours, with the building of the index."""

    params = (
        cases(
            "blobs 500000x3 f8 k=10",
            "photo 273280x3 f8 k=10",
            "blobs 50000x10 f8 k=30",
            "uniform 20000x20 f4 k=10",
            "blobs 20000x256 f4 k=10",
            "blobs 200x2 f8 k=5",
        ),
        ["clusterkit", "scipy", "sklearn", "quitefastmst", "faiss"],
    )

    def setup(self, case: str, library: str) -> None:
        X, k, module = make_data(case), option(case, "k"), load(library)
        n, d = X.shape
        if (library == "faiss" and d < 20) or (library in ("scipy", "quitefastmst") and d >= 20):
            raise NotImplementedError
        self.call = {
            "scipy": lambda: cKDTree(X).query(X, k, workers=-1 if n > 1000 else 1),
            "sklearn": lambda: NearestNeighbors(n_neighbors=k, n_jobs=-1 if n > 1000 else 1).fit(X).kneighbors(X),
            "quitefastmst": lambda: module.knn_euclid(X, k - 1),
        }.get(library, lambda: module.knn(X, X, k))


class IndexQueries(Suite):
    """New queries against a built index."""

    params = (cases(*(f"blobs 400000x3 f8 queries={count}" for count in (100, 1, 200000))), ["clusterkit", "scipy"])

    def setup(self, case: str, library: str) -> None:
        X, queries = np.split(make_data(case), 2)
        queries = queries[: option(case, "queries")]
        if library == "scipy":
            tree = cKDTree(X)
            self.call = lambda: tree.query(queries, 5, workers=-1 if len(queries) > 1000 else 1)
        else:
            index = clusterkit.NeighborIndex(X)
            self.call = lambda: index.knn(queries, 5)


class RadiusNeighbors(Suite):
    params = (cases("blobs 200000x3 f8 r=0.25", "blobs 20000x32 f8 r=4"), ["clusterkit", "sklearn"])

    def setup(self, case: str, library: str) -> None:
        X, radius = make_data(case), option(case, "r", float)
        peer = NearestNeighbors(radius=radius, n_jobs=-1)
        self.call = {
            "clusterkit": lambda: clusterkit.radius_neighbors(X, X, radius),
            "sklearn": lambda: peer.fit(X).radius_neighbors_graph(X, mode="distance"),
        }[library]


class SpanningTree(Suite):
    params = (
        cases("blobs 500000x2 f8", "photo 273280x3 f8", "blobs 100000x6 f8", "blobs 10000x64 f4"),
        ["clusterkit", "quitefastmst"],
    )

    def setup(self, case: str, library: str) -> None:
        X, module = make_data(case), load(library)
        self.call = lambda: module.minimum_spanning_tree(X)[1] if module is clusterkit else module.mst_euclid(X)[0]

    def track_weight(self, *_: object) -> float:
        return float(self.call().sum())


class SpanningAlgorithms(Suite):
    param_names = ["case", "algorithm"]
    params = (cases("blobs 4000x8 f8"), ["boruvka", "prim", "kruskal"])

    def setup(self, case: str, algorithm: str) -> None:
        X = make_data(case)
        self.call = lambda: clusterkit.minimum_spanning_tree(X, algorithm=algorithm)


class Cut(Suite):
    params = (cases("blobs 200000x2 f8"), ["clusterkit", "scipy"])

    def setup(self, case: str, library: str) -> None:
        Z = clusterkit.linkage(make_data(case))
        self.call = {
            "clusterkit": lambda: clusterkit.cut(Z, n_clusters=50),
            "scipy": lambda: scipy.cluster.hierarchy.fcluster(Z, 50, "maxclust"),
        }[library]


class Growth(Suite):
    """From n to 10 n, at a radius that holds as many rows."""

    param_names = ["case", "job"]
    params = (cases("blobs 200000x2 f8", "blobs 2000000x2 f8"), ["knn", "mst", "dbscan", "hdbscan"])

    def setup(self, case: str, job: str) -> None:
        X = make_data(case)
        self.call = {
            "knn": lambda: clusterkit.knn(X, X, 10),
            "mst": lambda: clusterkit.minimum_spanning_tree(X),
            "dbscan": lambda: clusterkit.DBSCAN(30 / len(X) ** 0.5).fit(X),
            "hdbscan": lambda: clusterkit.HDBSCAN(20).fit(X),
        }[job]
