import numpy as np
import scipy.sparse

import clusterkit

from .common import Fit, Suite, cases, load, make_data, option


class KMeansSteps(Fit):
    """Twenty Lloyd steps from the same centres."""

    params = (
        cases(
            "photo 273280x3 f4 k=64",
            "blobs 1000000x2 f8 k=100",
            "blobs 500000x20 f8 k=8",
            "uniform 100000x64 f4 k=256",
            "blobs 50000x300 f4 k=500",
            "words 100000x20000 f8 k=50",
        ),
        ["clusterkit", "sklearn", "intelex", "faiss"],
    )

    def setup(self, case: str, library: str) -> None:
        X, k, module = make_data(case), option(case, "k"), load(library)
        start = clusterkit.KMeans(k, init="random", n_init=1, max_iter=1, random_state=0).fit(X).cluster_centers_
        if library != "faiss":
            self.call = lambda: module.KMeans(k, init=start, n_init=1, max_iter=20, tol=0).fit(X).inertia_
            return
        if scipy.sparse.issparse(X) or X.dtype != np.float32:
            raise NotImplementedError

        def fit() -> float:
            model = module.Kmeans(X.shape[1], k, niter=20, max_points_per_centroid=len(X), min_points_per_centroid=1)
            model.train(X, init_centroids=start)
            return model.assign(X)[0].sum()

        self.call = fit


class KMeansDefault(Fit):
    """`KMeans(k).fit(X)`, seeding included."""

    params = (
        cases("photo 273280x3 f4 k=64", "blobs 500x4 f8 k=5", "blobs 100000x32 f8 k=64"),
        ["clusterkit", "sklearn", "intelex"],
    )

    def setup(self, case: str, library: str) -> None:
        X, model = make_data(case), load(library).KMeans(option(case, "k"), random_state=0)
        self.call = lambda: model.fit(X).inertia_


class KMeansPredict(Suite):
    params = (
        cases(
            "blobs 500000x32 f4 k=100 rows=500000",
            "blobs 5000x32 f4 k=100 rows=1",
            "words 50000x20000 f8 k=50 rows=50000",
        ),
        ["clusterkit", "sklearn"],
    )

    def setup(self, case: str, library: str) -> None:
        X = make_data(case)
        model = load(library).KMeans(option(case, "k"), max_iter=3, random_state=0).fit(X[:5000])
        rows = X[: option(case, "rows")]
        self.call = lambda: model.predict(rows)


class KMeansThreads(Fit):
    param_names = ["case", "threads"]
    params = (cases("blobs 200000x32 f4 k=100", "blobs 200000x32 f8 k=100"), [1, 2, 4])

    def setup(self, case: str, threads: int) -> None:
        X, model = make_data(case), clusterkit.KMeans(option(case, "k"), random_state=0, n_jobs=threads)
        self.call = lambda: model.fit(X).inertia_


class MiniBatchKMeans(Fit):
    params = (
        cases("blobs 1000000x32 f8 k=100", "blobs 1000000x32 f4 k=8", "words 50000x20000 f8 k=50"),
        ["clusterkit", "sklearn"],
    )

    def setup(self, case: str, library: str) -> None:
        X, model = make_data(case), load(library).MiniBatchKMeans(option(case, "k"), random_state=0)
        self.call = lambda: model.fit(X).inertia_


class MiniBatchPartialFit(Fit):
    params = (cases("blobs 200000x32 f4 k=100"), ["clusterkit", "sklearn"])

    def setup(self, case: str, library: str) -> None:
        X, estimator = make_data(case), load(library).MiniBatchKMeans

        def fit() -> float:
            model = estimator(option(case, "k"), random_state=0)
            for first in range(0, len(X), 1000):
                model.partial_fit(X[first : first + 1000])
            return model.inertia_

        self.call = fit
