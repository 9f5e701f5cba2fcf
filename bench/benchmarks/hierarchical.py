import clusterkit

from .common import Labelling, Suite, cases, load, make_data, option


class Linkage(Suite):
    params = (
        cases("blobs 10000x3 f8 method=single from=rows", "blobs 6000x8 f8 method=single from=distances"),
        ["clusterkit", "fastcluster"],
    )

    def setup(self, case: str, library: str) -> None:
        X, method, module = make_data(case), option(case, "method", str), load(library)
        function = module.linkage
        if option(case, "from", str) == "distances":
            X = clusterkit.pdist(X)
        elif library == "fastcluster":
            function = module.linkage_vector
        self.call = lambda: function(X, method)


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
