import itertools
import random
import warnings
from typing import Any

import numpy as np
import scipy.sparse

import clusterkit

from .common import SMOKE, Fit, Labelling, Suite, cases, load, make_data, option


def make_graph(case: str) -> Any:
    """For "planted 5000 size=25 inner=20 outer=1", with those mean degrees; or the 10-neighbour graph of some rows."""
    if not case.startswith("planted"):
        return clusterkit.proximity_graph(make_data(case))
    draws, size, n = np.random.default_rng(0), option(case, "size"), int(case.split()[1])
    n = min(n, 4 * size) if SMOKE else n
    firsts = draws.integers(0, n, int(n * size * -np.log1p(-option(case, "inner") / size) / 2))
    outer = draws.integers(0, n, (2, int(n * option(case, "outer", float) / 2)))
    ends = np.c_[[firsts, firsts // size * size + draws.integers(0, size, len(firsts))], outer].astype(np.int32)
    ends = ends[:, ends[0] != ends[1]]
    return scipy.sparse.csr_array((np.ones(2 * ends.shape[1]), tuple(np.c_[ends, ends[::-1]])), shape=(n, n)).sign()


def to_igraph(matrix: Any) -> Any:
    random.seed(0)
    return load("igraph").Graph(matrix.shape[0], np.transpose(scipy.sparse.triu(matrix).nonzero()).tolist())


class Leiden(Fit):
    """A million edges; the cost is minus the modularity. Each has its default number of passes."""

    params = (cases("planted 100000 size=100 inner=14 outer=6", "blobs 160000x8 f4"), ["clusterkit", "igraph"])

    def setup(self, case: str, library: str) -> None:
        graph = make_graph(case)
        theirs = to_igraph(graph) if library == "igraph" else None
        self.call = lambda: (
            -(
                theirs.community_leiden("modularity").modularity
                if theirs
                else clusterkit.Leiden(random_state=0).fit(graph).modularity_
            )
        )


class GirvanNewman(Suite):
    params = (cases("planted 300 size=30 inner=6 outer=1.5", "uniform 300x2 f8"), ["clusterkit", "igraph"])

    def setup(self, case: str, library: str) -> None:
        graph = make_graph(case)
        self.call = (
            to_igraph(graph).community_edge_betweenness
            if library == "igraph"
            else lambda: clusterkit.GirvanNewman().fit(graph)
        )


class HCS(Labelling):
    """The loop over networkx's cuts takes hours on the larger graph."""

    params = (
        cases("planted 250 size=25 inner=20 outer=0.3", "planted 5000 size=25 inner=20 outer=0.3"),
        ["clusterkit", "networkx"],
    )
    repeat = 1

    def setup(self, case: str, library: str) -> None:
        graph, nx = make_graph(case), load(library)
        if library == "networkx" and graph.shape[0] > 1000:
            raise NotImplementedError

        def loop() -> list[int]:
            whole = nx.from_scipy_sparse_array(graph)
            stack, found = list(nx.connected_components(whole)), []
            while stack:
                part = whole.subgraph(stack.pop())
                if 2 * min(degree for _, degree in part.degree) > len(part):
                    found.append(len(found))
                elif len(part) > 2:
                    stack += [
                        piece
                        for side in nx.stoer_wagner(part)[1]
                        for piece in nx.connected_components(whole.subgraph(side))
                    ]
            return found

        self.call = loop if library == "networkx" else lambda: clusterkit.HCS().fit_predict(graph)


class SpectralClustering(Labelling):
    params = (
        cases("uniform 50000x2 f8 k=8", "blobs 50000x3 f8 k=8", "blobs 8000x10 f8 k=12", "blobs 3000x2 f8 k=8 rbf"),
        ["clusterkit", "sklearn"],
    )
    repeat, timeout = 1, 600

    def setup(self, case: str, library: str) -> None:
        warnings.simplefilter("ignore")
        X, affinity = (make_data(case), "rbf") if "rbf" in case else (make_graph(case), "precomputed")
        model = load(library).SpectralClustering(option(case, "k"), affinity=affinity, random_state=0)
        self.call = lambda: model.fit_predict(X)


class LocalCluster(Suite):
    params = (cases(*(f"planted {n} size=20 inner=15 outer=1" for n in (1000, 1_000_000))), ["clusterkit"])

    def setup(self, case: str, library: str) -> None:
        graph = make_graph(case)
        self.call = lambda: clusterkit.local_cluster(graph, 0, random_state=0)


class Scores(Suite):
    params = (
        cases("planted 100000 size=100 inner=14 outer=6"),
        ["modularity", "conductance", "graph_density", "relative_density"],
    )

    def setup(self, case: str, score: str) -> None:
        graph = make_graph(case)
        labels = np.arange(graph.shape[0]) // option(case, "size")
        self.call = lambda: getattr(clusterkit, score)(graph, labels)


class ProximityGraphs(Suite):
    params = (
        cases("blobs 100000x2 f8", "blobs 3000x10 f8"),
        ["knn", "gabriel", "relative", "clustering", "neighborhoods"],
    )

    def setup(self, case: str, kind: str) -> None:
        X = make_data(case)
        models = {"clustering": clusterkit.ProximityGraphClustering(), "neighborhoods": clusterkit.NeighborCover()}
        self.call = lambda: models[kind].fit(X) if kind in models else clusterkit.proximity_graph(X, kind)


class CliqueCover(Suite):
    params = (cases("planted 2000 size=40 inner=24 outer=2"), ["clusterkit", "igraph"])

    def setup(self, case: str, library: str) -> None:
        graph = make_graph(case)
        self.call = (
            to_igraph(graph).maximal_cliques if library == "igraph" else lambda: clusterkit.CliqueCover().fit(graph)
        )


class PairsOfValues(Suite):
    """Beside one pass of NumPy that counts all pairs of values."""

    params = (cases("uniform 1000000x10 f8"), ["CACTUS", "STIRR", "counting"])

    def setup(self, case: str, method: str) -> None:
        warnings.simplefilter("ignore")
        X = (50 * make_data(case)).astype(np.int64)
        X[::10], X[1::10] = X[::10] % 5, X[1::10] % 5 + 5

        def count() -> list[Any]:
            return [np.bincount(a * 50 + b) for a, b in itertools.combinations(X.T.astype(np.int16, order="C"), 2)]

        self.call = count if method == "counting" else lambda: getattr(clusterkit, method)().fit(X)


class ROCK(Labelling):
    params = (cases("blobs 8000x22 i8 theta=0.3", "blobs 100000x22 i8 theta=0.3"), ["clusterkit"])

    def setup(self, case: str, library: str) -> None:
        X, model = make_data(case), clusterkit.ROCK(30, option(case, "theta", float), random_state=0)
        self.call = lambda: model.fit_predict(X)


class ARHP(Suite):
    """All of ours, beside the peer's itemsets alone."""

    params = (cases("uniform 100000x100 f4"), ["clusterkit", "apriori", "fpgrowth"])
    repeat, timeout = 1, 600

    def setup(self, case: str, library: str) -> None:
        draws = make_data(case)
        flags = draws < np.where(np.arange(100) // 10 == np.arange(len(draws))[:, None] % 10, 0.8, 0.02)
        frame = load("pandas").DataFrame(flags) if library != "clusterkit" else None
        self.call = lambda: clusterkit.ARHP(10, min_support=0.03).fit(flags)
        if frame is not None:
            mine = getattr(load(library, "mlxtend.frequent_patterns"), library)
            self.call = lambda: mine(frame, 0.03, max_len=4, **{"low_memory": True} if library == "apriori" else {})


class BondEnergy(Suite):
    params = (cases("uniform 10000x500 f4"), ["clusterkit"])

    def setup(self, case: str, library: str) -> None:
        draws = make_data(case)
        usage = draws < np.where(np.arange(500) % 20 == np.arange(len(draws))[:, None] % 20, 0.3, 0.0002)
        self.call = lambda: clusterkit.BondEnergy().fit(usage)
