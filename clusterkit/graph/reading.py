"""The one place where users' graphs become checked arrays."""

from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Clusterer
from clusterkit.kernels.inputs import as_rows, as_sparse_rows, is_networkx, is_sparse, to_sparse
from clusterkit.kernels.types import Data, Doubles, Ids, Indices


class Graph(NamedTuple):
    matrix: csr_array  # Symmetric, float64, and without zeros or loops.
    loops: Doubles
    nodes: list[Hashable] | None = None  # Of a NetworkX graph.

    @property
    def size(self) -> int:
        return len(self.loops)

    @property
    def arrays(self) -> tuple[Doubles, Ids, Indices]:
        matrix = self.matrix
        return matrix.data, matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64, copy=False)

    @property
    def degrees(self) -> Doubles:
        """A loop counts twice."""
        return self.matrix @ np.ones(self.size) + 2 * self.loops

    @property
    def edges(self) -> tuple[Ids, Ids, Doubles]:
        """Each from both ends."""
        return (
            np.arange(self.size, dtype=np.int32).repeat(np.diff(self.matrix.indptr)),
            self.matrix.indices,
            self.matrix.data,
        )

    def rescaled(self) -> Self:
        """With weights whose sums and products stay in range."""
        largest = max(self.matrix.data.max(initial=0), self.loops.max())
        if largest == 0 or 1e-30 < largest < 1e30:
            return self
        matrix = self.matrix.copy()
        matrix.data /= largest  # SciPy would multiply by the reciprocal, which can overflow.
        matrix.eliminate_zeros()
        return self._replace(matrix=matrix, loops=self.loops / largest)


def check_undirected(graph: Data) -> None:
    if graph.is_directed():
        raise ValueError("The graph is directed, but an undirected one is required: use its to_undirected method.")


def read_graph(X: Data, run: native.Run) -> Graph:
    """From a dense or sparse adjacency matrix, or a NetworkX graph, whose "weight"s are by default 1."""
    nodes = None
    if is_networkx(X):
        nodes, X = list(X), _adjacency(X)
    rows = as_sparse_rows(X, "graph", run) if is_sparse(X) else to_sparse(as_rows(X, "graph", run))
    if rows.shape[0] != rows.shape[1]:
        raise ValueError(
            f"graph must be a square adjacency matrix; got shape {rows.shape}. proximity_graph makes one from rows."
        )
    matrix, names = rows.astype(np.float64).data, nodes or range(rows.shape[0])

    def ends(faulty: Any, place: int) -> tuple[Any, Any]:
        return names[np.searchsorted(faulty.indptr, place, "right") - 1], names[faulty.indices[place]]

    if (least := matrix.data.min(initial=1)) < 0:
        edge = ends(matrix, matrix.data.argmin())
        raise ValueError(f"Weights are strengths and cannot be negative, but the edge {edge} has {least}.")
    if (loops := matrix.diagonal()).any() or least == 0:
        matrix = matrix.copy()
        matrix.data[np.arange(len(loops)).repeat(np.diff(matrix.indptr)) == matrix.indices] = 0
        matrix.eliminate_zeros()
    mirror = matrix.T.tocsr()
    if not all(np.array_equal(getattr(matrix, part), getattr(mirror, part)) for part in ("indptr", "indices", "data")):
        gaps, tolerance = abs(matrix - mirror), 1e-5 if rows.values.itemsize == 4 else 1e-10
        if gaps.data.max() > tolerance * matrix.data.max():
            a, b = ends(gaps, gaps.data.argmax())
            raise ValueError(
                f"The graph is directed: the weight from {a} to {b} is not that from {b} to {a}. "
                "Make it symmetric, as with A + A.T."
            )
        matrix = matrix.maximum(mirror)
    return Graph(matrix, loops, nodes)


def _adjacency(graph: Data) -> csr_array:
    check_undirected(graph)
    places = {node: place for place, node in enumerate(graph)}
    edges = [(places[a], places[b], weight) for a, b, weight in graph.edges(data="weight", default=1)]
    try:
        a, b, weights = np.array(edges, np.float64).reshape(-1, 3).T
    except (TypeError, ValueError) as error:
        raise ValueError(f"The weight of each edge must be a number: {error}") from None
    ends = np.r_[a, b[a != b]].astype(np.int32), np.r_[b, a[a != b]].astype(np.int32)
    return csr_array((np.r_[weights, weights[a != b]], ends), shape=(len(places),) * 2)


class GraphClusterer(Clusterer):
    """Labels the vertices of a graph, in the order of its rows or nodes."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.pairwise = tags.input_tags.positive_only = tags.input_tags.sparse = True
        return tags
