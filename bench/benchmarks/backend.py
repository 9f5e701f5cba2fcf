import numpy as np
import scipy.cluster.hierarchy
import scipy.cluster.vq
import scipy.spatial

import clusterkit

from .common import Suite, make_data


class TinyCalls(Suite):
    """What a call costs beyond its work: ten rows of three columns."""

    param_names = ["kernel", "library"]
    params = (
        [
            "cdist",
            "pdist",
            "assign",
            "knn",
            "index.knn",
            "index.count",
            "spanning_tree",
            "linkage",
            "cut",
            "grid_count",
        ],
        ["clusterkit", "scipy"],
    )
    number = 1000

    def setup(self, kernel: str, library: str) -> None:
        X = make_data("uniform 10x3 f8")
        some, index, tree, Z = X[:3], clusterkit.NeighborIndex(X), scipy.spatial.KDTree(X), clusterkit.linkage(X)
        distance, hierarchy = scipy.spatial.distance, scipy.cluster.hierarchy
        self.call = {
            "cdist": (lambda: clusterkit.cdist(X, some), lambda: distance.cdist(X, some)),
            "pdist": (lambda: clusterkit.pdist(X), lambda: distance.pdist(X)),
            "assign": (lambda: clusterkit.assign(X, some), lambda: scipy.cluster.vq.vq(X, some)),
            "knn": (lambda: clusterkit.knn(X, some, 2), lambda: scipy.spatial.KDTree(X).query(some, 2)),
            "index.knn": (lambda: index.knn(some, 2), lambda: tree.query(some, 2)),
            "index.count": (
                lambda: index.count(some, 0.3),
                lambda: tree.query_ball_point(some, 0.3, return_length=True),
            ),
            "spanning_tree": (lambda: clusterkit.minimum_spanning_tree(X), lambda: hierarchy.single(X)),
            "linkage": (lambda: clusterkit.linkage(X, "average"), lambda: hierarchy.average(X)),
            "cut": (lambda: clusterkit.cut(Z, n_clusters=2), lambda: hierarchy.fcluster(Z, 2, "maxclust")),
            "grid_count": (lambda: clusterkit.grid_count(X, 4), lambda: np.histogramdd(X, 4)),
        }[kernel][library != "clusterkit"]
