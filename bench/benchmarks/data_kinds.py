import numpy as np
import sklearn.cluster
from sklearn.metrics import pairwise_distances

import clusterkit

from .common import Labelling, Suite, cases, load, make_data, option


class StringDistances(Suite):
    params = (
        cases(
            *(
                f"names 4000x1 U metric={metric}"
                for metric in ("levenshtein", "jaro_winkler", "prefix", "ngram", "substring")
            ),
            "dna 1000x200 U metric=levenshtein",
        ),
        ["clusterkit", "rapidfuzz"],
    )

    def setup(self, case: str, library: str) -> None:
        A, metric, module = make_data(case), option(case, "metric", str), load(library)
        B = A[::-1]
        if module is clusterkit:
            self.call = lambda: clusterkit.cdist(A, B, metric)
            return
        kinds = module.distance
        scorers = {
            "levenshtein": kinds.Levenshtein.distance,
            "jaro_winkler": kinds.JaroWinkler.distance,
            "prefix": kinds.Prefix.normalized_distance,
        }
        if metric not in scorers:
            raise NotImplementedError
        self.call = lambda: module.process.cdist(A, B, scorer=scorers[metric], workers=-1)


class NearDuplicateNames(Suite):
    """DBSCAN at edit distance 2. The peer only finds the neighbours, a chunk at a time."""

    params, timeout = (cases("names 100000x1 U"), ["clusterkit", "rapidfuzz"]), 300
    repeat, warmup_time = 1, 0

    def setup(self, case: str, library: str) -> None:
        names, module = make_data(case), load(library)

        def find_neighbors() -> None:
            options = {"scorer": module.distance.Levenshtein.distance, "score_cutoff": 2, "dtype": "u1", "workers": -1}
            for first in range(0, len(names), 4000):
                module.process.cdist(names[first : first + 4000], names, **options)

        model = clusterkit.DBSCAN(2, min_samples=2, metric="levenshtein")
        self.call = (lambda: model.fit(names)) if module is clusterkit else find_neighbors


class GeoDBSCAN(Labelling):
    params = (cases("blobs 100000x2 f8"), ["clusterkit", "sklearn"])

    def setup(self, case: str, library: str) -> None:
        places = make_data(case) / 50 + [29.7, -95.4]
        peer = sklearn.cluster.DBSCAN(200 / 6_371_008.8, min_samples=10, metric="haversine", n_jobs=-1)
        self.call = {
            "clusterkit": lambda: clusterkit.DBSCAN(200, min_samples=10, metric="geo").fit_predict(places),
            "sklearn": lambda: peer.fit_predict(np.radians(places)),
        }[library]


class Gower(Suite):
    params = (cases("table 3000x10 O"), ["clusterkit", "gower_exp"])

    def setup(self, case: str, library: str) -> None:
        table, module = make_data(case), load(library)
        nominal = np.array([isinstance(cell, str) for cell in table[0]])
        self.call = {
            "clusterkit": lambda: clusterkit.cdist(table, table, "gower"),
            "gower_exp": lambda: module.gower_matrix(table, cat_features=nominal),
        }[library]


class SparseAndBinaryDistances(Suite):
    params = (
        cases(
            "words 3000x20000 f8 metric=cosine",
            "words 3000x20000 f8 metric=cityblock",
            "uniform 2000x512 f8 metric=jaccard",
        ),
        ["clusterkit", "sklearn"],
    )

    def setup(self, case: str, library: str) -> None:
        A, metric = make_data(case), option(case, "metric", str)
        A = A < 0.3 if metric == "jaccard" else A
        B, function = A.copy(), pairwise_distances if library == "sklearn" else clusterkit.cdist
        self.call = lambda: function(A, B, metric=metric)


class Standardize(Suite):
    params = (cases("blobs 500000x10 f8"), ["clusterkit"])

    def setup(self, case: str, library: str) -> None:
        X = make_data(case)
        self.call = lambda: clusterkit.standardize(X)
