import numpy as np
from sklearn.tree import DecisionTreeClassifier

import clusterkit

from .common import Suite, cases, make_data, option


def labelled(case: str) -> tuple[object, np.ndarray]:
    """The data, in clusters about their first k items."""
    X, k = make_data(case), option(case, "k")
    metric = {"table": "gower", "names": "levenshtein"}.get(case.split()[0], "euclidean")
    return X, clusterkit.assign(X, X[:k], metric)[0]


class Describe(Suite):
    params = (
        cases(
            "blobs 1000000x2 f8 k=30",
            "blobs 1000000x16 f4 k=30",
            "blobs 200000x8 f8 k=10000",
            "table 200000x8 f8 k=10",
            "names 100000x1 f8 k=30000",
            "words 50000x20000 f8 k=30",
            "blobs 200x2 f8 k=3",
        ),
        ["clusterkit"],
    )

    def setup(self, case: str, library: str) -> None:
        X, labels = labelled(case)
        self.call = lambda: clusterkit.describe(X, labels)


class DescribeEstimates(Suite):
    """How far the estimates fall from the figures of all pairs."""

    params = (cases("blobs 60000x2 f8 k=2", "blobs 60000x32 f4 k=2"), ["clusterkit"])

    def setup(self, case: str, library: str) -> None:
        X, labels = labelled(case)
        self.call = lambda exact=False: clusterkit.describe(X, labels, exact=exact)

    def track_share_of_max_diameter(self, *_: str) -> float:
        return float((self.call().max_diameters / self.call(True).max_diameters).min())

    def track_share_of_true_medoids(self, *_: str) -> float:
        return float((self.call().medoids == self.call(True).medoids).mean())


class Explain(Suite):
    """The peer is the bare tree, without rules."""

    params = (cases("blobs 100000x8 f8 k=8", "blobs 200x2 f8 k=4"), ["clusterkit", "sklearn"])

    def setup(self, case: str, library: str) -> None:
        X, labels = labelled(case)
        if library == "clusterkit":
            self.call = lambda: clusterkit.explain(X, labels, max_rules=16).accuracy
        else:
            self.call = lambda: DecisionTreeClassifier(max_leaf_nodes=16).fit(X, labels).score(X, labels)

    def track_accuracy(self, *_: str) -> float:
        return float(self.call())
