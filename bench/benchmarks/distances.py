import numpy as np
from scipy.cluster.vq import vq
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin_min

import clusterkit

from .common import Suite, cases, load, make_data, option


class Cdist(Suite):
    params = (
        cases(
            "blobs 4000x32 f4 metric=euclidean",
            "blobs 100x8 f8 metric=euclidean",
            "blobs 4000x128 f8 metric=euclidean",
            "blobs 3000x384 f4 metric=cosine",
            *(
                f"blobs 2000x64 f8 metric={metric}"
                for metric in [
                    "cityblock",
                    "chebyshev",
                    "correlation",
                    "seuclidean",
                    "canberra",
                    "braycurtis",
                    "hamming",
                ]
            ),
            "blobs 1000x16 f8 metric=mahalanobis",
        ),
        ["clusterkit", "scipy", "sklearn"],
    )

    def setup(self, case: str, library: str) -> None:
        A, metric = make_data(case), option(case, "metric", str)
        B = A[::-1].copy()
        given = {"seuclidean": {"V": A.var(0)}, "mahalanobis": {"VI": np.eye(A.shape[1])}}.get(metric, {})
        function = pairwise_distances if library == "sklearn" else load(library).cdist
        self.call = lambda: function(A, B, metric=metric, **given)

    def track_distance_to_itself(self, case: str, library: str) -> float:
        return float(np.fliplr(self.call()).diagonal().max())


class Pdist(Suite):
    params = (cases("blobs 8000x16 f8", "blobs 200x4 f8", "blobs 4000x256 f4"), ["clusterkit", "scipy"])

    def setup(self, case: str, library: str) -> None:
        X, pdist = make_data(case), load(library).pdist
        self.call = lambda: pdist(X)


class Minkowski(Suite):
    params = (cases("blobs 1000x32 f8 p=3", "blobs 1000x32 f8 p=1.5"), ["clusterkit", "scipy"])

    def setup(self, case: str, library: str) -> None:
        X, cdist = make_data(case), load(library).cdist
        self.call = lambda: cdist(X, X, "minkowski", p=option(case, "p", float))


class Assign(Suite):
    params = (
        cases("blobs 1000000x3 f4 k=64", "blobs 200000x32 f8 k=8", "blobs 50000x256 f4 k=1000", "blobs 100x8 f8 k=5"),
        ["clusterkit", "scipy", "sklearn", "faiss"],
    )

    def setup(self, case: str, library: str) -> None:
        X = make_data(case)
        centers = X[: option(case, "k")].copy()
        if library == "faiss":
            if X.dtype != np.float32:
                raise NotImplementedError
            knn = load(library).knn
            self.call = lambda: knn(X, centers, 1)
        else:
            function = {"clusterkit": clusterkit.assign, "scipy": vq, "sklearn": pairwise_distances_argmin_min}[library]
            self.call = lambda: function(X, centers)


class Threads(Suite):
    param_names = ["case", "threads"]
    params = (cases("blobs 4000x128 f4"), [1, 2, 4])

    def setup(self, case: str, threads: int) -> None:
        X = make_data(case)
        self.call = lambda: clusterkit.cdist(X, X, n_jobs=threads)
