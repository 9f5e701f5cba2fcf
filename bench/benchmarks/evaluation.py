import functools

import numpy as np
import scipy.cluster.hierarchy
import scipy.spatial.distance

import clusterkit

from .common import Suite, cases, load, make_data, option


def labelled(case: str) -> tuple[np.ndarray, np.ndarray]:
    X = make_data(case)
    return X, clusterkit.assign(X, X[: option(case, "k")])[0].astype(np.int64)


class Score(Suite):
    def track_score(self, *_: object) -> float:
        return float(self.call())


class Silhouette(Score):
    params = (
        cases("blobs 20000x2 f8 k=10", "blobs 10000x300 f4 k=30", "blobs 10000x7 f8 k=3000", "blobs 150x4 f8 k=3"),
        ["clusterkit", "sklearn.metrics"],
    )

    def setup(self, case: str, library: str) -> None:
        (X, labels), module = labelled(case), load(library)
        self.call = lambda: module.silhouette_score(X, labels)


class ScoresOfMeans(Score):
    param_names = ["case", "score", "library"]
    params = (
        cases("blobs 1000000x16 f8 k=20", "blobs 50000x300 f4 k=1000", "blobs 150x4 f8 k=3"),
        ["calinski_harabasz_score", "davies_bouldin_score"],
        ["clusterkit", "sklearn.metrics"],
    )

    def setup(self, case: str, score: str, library: str) -> None:
        (X, labels), function = labelled(case), getattr(load(library), score)
        self.call = lambda: function(X, labels)


class Dunn(Score):
    params = (cases("blobs 20000x3 f8 k=10", "blobs 8000x50 f8 k=10"), ["clusterkit", "genieclust.cluster_validity"])

    def setup(self, case: str, library: str) -> None:
        (X, labels), module = labelled(case), load(library)
        self.call = lambda: (
            module.dunn_score(X, labels) if module is clusterkit else module.generalised_dunn_index(X, labels, 1, 1)
        )


class DBCV(Score):
    params = (cases("blobs 10000x2 f8 k=5", "blobs 5000x50 f8 k=10"), ["clusterkit", "hdbscan.validity"])

    def setup(self, case: str, library: str) -> None:
        (X, labels), module = labelled(case), load(library)
        self.call = lambda: (module.dbcv_score if module is clusterkit else module.validity_index)(X, labels)


class Cophenetic(Score):
    params = (cases("blobs 8000x10 f8"), ["clusterkit", "scipy"])

    def setup(self, case: str, library: str) -> None:
        Z = clusterkit.linkage(X := make_data(case), "ward")
        self.call = {
            "clusterkit": lambda: clusterkit.cophenetic_correlation(Z, X),
            "scipy": lambda: scipy.cluster.hierarchy.cophenet(Z, scipy.spatial.distance.pdist(X))[0],
        }[library]


class Tendency(Score):
    param_names = ["case", "function"]
    params = (cases("blobs 500000x3 f8"), ["hopkins", "suggest_eps"])

    def setup(self, case: str, function: str) -> None:
        X = make_data(case)
        self.call = lambda: getattr(clusterkit, function)(X)


class SelectK(Score):
    param_names = ["case", "criterion"]
    params = (cases("blobs 10000x8 f8"), ["silhouette", "gap", "bic", "stability"])

    def setup(self, case: str, criterion: str) -> None:
        X, options = make_data(case), {"criterion": criterion, "random_state": 0}
        self.call = lambda: clusterkit.select_k(clusterkit.KMeans(), X, range(20, 41, 5), **options).best_k_


class Retrieval(Suite):
    """Ten neighbours among √n clusters. With probes=0 the search is exact."""

    params = (
        cases(
            *(f"blobs 202000x64 f4 probes={probes} batch=2000" for probes in (1, 8, 32, 0)),
            "uniform 202000x64 f4 probes=32 batch=2000",
            "blobs 200200x64 f4 probes=8 batch=1",
        ),
        ["clusterkit", "faiss"],
    )

    def setup(self, case: str, library: str) -> None:
        rows, probes, batch = make_data(case), option(case, "probes"), option(case, "batch")
        self.X, self.queries = np.split(rows, [min(200_000, len(rows) - 100)])
        if library == "faiss":
            faiss, d = load(library), rows.shape[1]
            index = faiss.IndexFlatL2(d)
            if probes:
                index = faiss.IndexIVFFlat(index, d, int(len(self.X) ** 0.5))
                index.train(self.X)
                index.nprobe = probes
            index.add(self.X)
            search = index.search
        else:
            search = functools.partial(clusterkit.ClusterIndex(self.X).knn, n_probe=probes or None)
        self.call = lambda: [search(self.queries[i : i + batch], 10)[1] for i in range(0, len(self.queries), batch)]

    def track_recall(self, *_: object) -> float:
        found, true = np.concatenate(self.call()), clusterkit.knn(self.X, self.queries, 10)[1]
        return float((found[:, :, None] == true[:, None]).any(axis=2).mean())
