from sklearn.metrics import pairwise_distances

import clusterkit

from .common import Fit, Suite, cases, load, make_data, option


class KMedoids(Fit):
    """From rows, the peer needs a matrix first."""

    params = (
        cases(
            "blobs 20000x16 f4 k=20 from=rows", "blobs 8000x16 f4 k=20 from=matrix", "blobs 3000x4 f8 k=300 from=matrix"
        ),
        ["clusterkit", "kmedoids"],
    )

    def setup(self, case: str, library: str) -> None:
        X, k, module = make_data(case), option(case, "k"), load(library)
        given = option(case, "from", str) == "matrix"
        X = clusterkit.cdist(X, X) if given else X
        model = clusterkit.KMedoids(k, "precomputed" if given else "euclidean", random_state=0)
        self.call = {
            "clusterkit": lambda: model.fit(X).inertia_,
            "kmedoids": lambda: module.fasterpam((X if given else pairwise_distances(X)).T, k, random_state=0).loss,
        }[library]


class MedoidMethods(Fit):
    params = (
        cases(
            "blobs 5000x8 f8 k=10 method=pam",
            "blobs 20000x8 f8 k=10 method=alternate",
            "blobs 100000x16 f4 k=20 method=fasterpam",
            "blobs 1000000x4 f8 k=10 method=CLARA",
            "blobs 20000x8 f8 k=10 method=CLARANS",
        ),
        ["clusterkit"],
    )
    repeat, warmup_time = 1, 0

    def setup(self, case: str, library: str) -> None:
        X, k, method = make_data(case), option(case, "k"), option(case, "method", str)
        model = getattr(clusterkit, method)(k) if method.isupper() else clusterkit.KMedoids(k, method=method)
        self.call = lambda: model.set_params(random_state=0).fit(X).inertia_


class KModes(Fit):
    params = (cases("blobs 5000x20 i8 k=10"), ["clusterkit", "kmodes"])

    def setup(self, case: str, library: str) -> None:
        X, module = make_data(case), load(library, "kmodes.kmodes" if library == "kmodes" else None)
        model = module.KModes(option(case, "k"), n_init=1, random_state=0)
        self.call = lambda: getattr(model.fit(X), "cost_" if library == "kmodes" else "inertia_")


class KPrototypes(Suite):
    params = (cases("table 3000x10 O k=8"), ["clusterkit", "kmodes"])

    def setup(self, case: str, library: str) -> None:
        X, module = make_data(case), load(library, "kmodes.kprototypes" if library == "kmodes" else None)
        model = module.KPrototypes(option(case, "k"), n_init=1, random_state=0)
        self.call = lambda: model.fit(X, **{"categorical": [5, 6, 7, 8, 9]} if library == "kmodes" else {})
