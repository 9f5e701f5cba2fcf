from sklearn.neighbors import kneighbors_graph

import clusterkit

from .common import Fit, Labelling, Suite, cases, load, make_data, option


class Linkage(Suite):
    params = (
        cases(
            "blobs 20000x3 f8 method=ward from=rows",
            "blobs 8000x64 f8 method=ward from=rows",
            "blobs 10000x3 f8 method=single from=rows",
            "blobs 10000x8 f8 method=centroid from=rows",
            "blobs 10000x16 f8 method=average from=rows",
            "blobs 10000x2 f8 method=complete from=rows",
            "blobs 300x8 f8 method=average from=rows",
            *(
                f"blobs 8000x8 f8 method={method} from=distances"
                for method in ("single", "average", "ward", "centroid")
            ),
        ),
        ["clusterkit", "fastcluster"],
    )

    def setup(self, case: str, library: str) -> None:
        X, method, module = make_data(case), option(case, "method", str), load(library)
        function = module.linkage
        if option(case, "from", str) == "distances":
            X = clusterkit.pdist(X)
        elif library == "fastcluster" and method in ("single", "ward", "centroid") and X.shape[1] < 20:
            function = module.linkage_vector
        self.call = lambda: function(X, method)


class LargeLinkage(Suite):
    params = (
        cases("blobs 100000x3 f8 method=ward", "blobs 1000000x3 f8 method=ward", "blobs 100000x2 f8 method=average"),
        ["clusterkit"],
    )
    repeat, warmup_time = 1, 0

    def setup(self, case: str, library: str) -> None:
        X = make_data(case)
        self.call = lambda: clusterkit.linkage(X, option(case, "method", str))


class Connectivity(Labelling):
    params = (cases("uniform 20000x3 f8"), ["clusterkit", "sklearn"])

    def setup(self, case: str, library: str) -> None:
        X = make_data(case)
        model = load(library).AgglomerativeClustering(9, connectivity=kneighbors_graph(X, 8))
        self.call = lambda: model.fit_predict(X)


class Birch(Suite):
    params = (cases("blobs 50000x8 f8"), ["clusterkit", "sklearn", "betulars"])

    def setup(self, case: str, library: str) -> None:
        X, module = make_data(case), load(library)
        if library == "betulars":
            self.call = lambda: module.Betula(X, capacity=50, maxleaves=len(X), threshold=4, absorption="radius")
        else:
            self.call = lambda: module.Birch(threshold=2, n_clusters=None, compute_labels=False).fit(X)


class BisectingKMeans(Fit):
    params = (cases("blobs 200000x16 f8"), ["clusterkit", "sklearn"])

    def setup(self, case: str, library: str) -> None:
        X, model = make_data(case), load(library).BisectingKMeans(32, random_state=0)
        self.call = lambda: model.fit(X).inertia_


class OtherHierarchies(Labelling):
    params = (
        cases(
            "blobs 5000x4 f8 method=DIANA",
            "blobs 100000x4 f8 method=CURE",
            "blobs 20000x2 f8 method=Chameleon",
            "blobs 200000x16 f8 method=PDDP",
            "words 50000x20000 f8 method=PDDP",
            "blobs 200000x2 f8 method=HybridClustering",
        ),
        ["clusterkit"],
    )

    def setup(self, case: str, library: str) -> None:
        X, model = make_data(case), getattr(clusterkit, option(case, "method", str))(10)
        self.call = lambda: model.fit_predict(X)


class Genie(Labelling):
    params = (cases("blobs 300000x2 f8", "blobs 10000x64 f4"), ["clusterkit", "genieclust"])

    def setup(self, case: str, library: str) -> None:
        X, model = make_data(case), load(library).Genie(30)
        self.call = lambda: model.fit_predict(X)


class TreeMethods(Labelling):
    param_names = ["case", "estimator"]
    params = (
        cases("blobs 300000x2 f8", "blobs 20000x32 f8"),
        ["MSTClustering", "NearestNeighborClustering", "MutualNeighborClustering"],
    )

    def setup(self, case: str, estimator: str) -> None:
        X, model = make_data(case), getattr(clusterkit, estimator)()
        self.call = lambda: model.fit_predict(X)
