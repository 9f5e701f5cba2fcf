"""One vertex's cluster by simulated annealing, after Virtanen (2003)."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from clusterkit.base.estimator import Seed, as_random_state
from clusterkit.graph.reading import check_undirected
from clusterkit.kernels.inputs import as_array, is_networkx, is_sparse
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.sparse import as_csr, read_line
from clusterkit.kernels.types import Data


class LocalCluster(NamedTuple):
    vertices: set[Any]
    fitness: float


def local_cluster(
    graph: Data, vertex: Any, *, n_steps: int = 250, n_init: int = 3, random_state: Seed = None
) -> LocalCluster:
    """The connected set around a vertex with the greatest `graph_density` times `relative_density` that a search finds.

    From the vertex and its neighbours, it adds or drops random vertices, ever less often at a loss, and then makes all
    moves that gain. It reads only the lists of the vertices that it tries, so its time does not grow with the graph.

    Parameters
    ----------
    graph : adjacency matrix, NetworkX graph, or callable
        A callable gives a vertex's neighbours, or a dict of their weights. A sparse matrix that is not CSR or CSC is
        converted first.
    vertex : int or node
    n_steps, n_init : int
        Random moves from one start, and the starts.
    random_state : int, RandomState, Generator or None

    Returns
    -------
    vertices : set
    fitness : float
    """
    steps, starts = check_integer(n_steps, "n_steps", 0), check_integer(n_init, "n_init")
    random, lists = as_random_state(random_state), _Lists(_reader(graph, vertex))
    results = []
    for _ in range(starts):
        state = _State(lists, vertex, lists[vertex])
        best, most = list(state.members), state.fitness()
        for step, (pick, luck) in enumerate(random.random_sample((steps, 2)).tolist() if lists[vertex] else ()):
            state.try_move(
                state.pool[int(pick * len(state.pool))], 0.1 * 0.98 ** (step * 250 / steps) * math.log(1 - luck)
            )
            if state.fitness() > most:
                best, most = list(state.members), state.fitness()
        state = _State(lists, vertex, best)
        while sum(state.try_move(other, 1e-12) for other in list(state.pool)):
            pass
        results.append(LocalCluster(set(state.members), state.fitness()))
    return max(results, key=lambda result: result.fitness)


def _reader(graph: Data, vertex: Any) -> Callable[[Any], Any]:
    if is_networkx(graph):
        check_undirected(graph)
        if vertex not in graph:
            raise ValueError(f"vertex {vertex!r} is not in the graph.")

        def weigh(node: Any) -> dict[Any, float]:
            weights: dict[Any, float] = {}
            for _, other, weight in graph.edges([node], data="weight", default=1):
                weights[other] = weights.get(other, 0) + weight
            return weights

        return weigh
    if callable(graph):
        return graph
    matrix: Any = graph if is_sparse(graph) else as_array(graph, "graph")
    if is_sparse(matrix) and matrix.format not in ("csr", "csc"):  # Those are read, and checked, a line at a time.
        matrix = as_csr(matrix, "graph")
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"graph must be a square adjacency matrix; got shape {matrix.shape}.")
    check_integer(vertex, "vertex", 0, matrix.shape[0] - 1)

    def line(row: int) -> dict[int, float]:
        if not is_sparse(matrix):
            return {int(other): matrix[row, other] for other in np.flatnonzero(matrix[row])}
        weights = dict[int, float]()
        for other, weight in read_line(matrix, row, "graph"):
            weights[other] = weights.get(other, 0) + weight
        return weights

    return line


class _Lists(dict[Hashable, dict[Any, float]]):
    """The weights of each vertex's edges, read and checked when first needed."""

    def __init__(self, read: Callable[[Any], Any]) -> None:
        self.read, self.loops, self.degrees = read, dict[Any, float](), dict[Any, float]()

    def __missing__(self, vertex: Any) -> dict[Any, float]:
        found = self.read(vertex)
        pairs = found.items() if isinstance(found, Mapping) else ((other, 1) for other in found)
        weights = {other: float(weight) for other, weight in pairs if weight != 0}
        for other, weight in weights.items():
            if not 0 < weight < 1e290:  # Their sums must stay finite.
                raise ValueError(
                    "Weights must be finite and not negative, and below 1e290, "
                    f"but the edge {vertex, other} has {weight}."
                )
            if other in self and not math.isclose(self[other].get(vertex, 0), weight, rel_tol=1e-5):
                raise _directed(vertex, other)
        self.loops[vertex] = weights.pop(vertex, 0)
        self[vertex], self.degrees[vertex] = weights, sum(weights.values())
        return weights


def _directed(a: Any, b: Any) -> ValueError:
    return ValueError(f"The graph is directed: the weight from {a!r} to {b!r} is not that from {b!r} to {a!r}.")


class _State:
    """A connected set, with the sums that its fitness needs. The pool is the other members and their neighbours."""

    def __init__(self, lists: _Lists, start: Any, others: Iterable[Any]) -> None:
        self.lists, self.start = lists, start
        self.members: dict[Any, None] = {}  # In a fixed order, as a set is not.
        self.touches: dict[Any, int] = {}  # How many members each vertex is beside.
        self.pool: list[Any] = []
        self.places: dict[Any, int] = {}
        self.edges, self.inner, self.leaving = 0, 0.0, 0.0
        for vertex in dict.fromkeys([start, *others]):
            self.toggle(vertex)

    def fitness(self) -> float:
        size = len(self.members)
        return 2 * self.edges / (size * (size - 1)) * self.inner / (self.inner + self.leaving) if self.edges else 0.0

    def try_move(self, vertex: Any, least_gain: float) -> bool:
        """Add or drop a vertex, with those that it cuts off, if that gains enough."""
        if vertex not in self.places:
            return False
        before, moved = self.fitness(), [vertex, *self._cut_off_by(vertex)] if vertex in self.members else [vertex]
        sums = self.edges, self.inner, self.leaving
        for each in moved:
            self.toggle(each)
        if self.fitness() - before >= least_gain:
            return True
        for each in reversed(moved):
            self.toggle(each)
        self.edges, self.inner, self.leaving = sums
        return False

    def toggle(self, vertex: Any) -> None:
        weights, sign = self.lists[vertex], -1 if vertex in self.members else 1
        self.members.pop(vertex) if sign < 0 else self.members.setdefault(vertex)
        inside = [weight for other, weight in weights.items() if other in self.members]
        if len(inside) != self.touches.get(vertex, 0):
            raise _directed(
                next(each for each in self.members if (vertex in self.lists[each]) != (each in weights)), vertex
            )
        self.edges += sign * len(inside)
        self.inner += sign * (sum(inside) + self.lists.loops[vertex])
        self.leaving += sign * (self.lists.degrees[vertex] - 2 * sum(inside))
        for other in weights:
            self.touches[other] = count = self.touches.get(other, 0) + sign
            if other != self.start and count == (sign > 0):
                self._enter(other) if sign > 0 else self._leave(other)

    def _enter(self, vertex: Any) -> None:
        self.places[vertex] = len(self.pool)
        self.pool.append(vertex)

    def _leave(self, vertex: Any) -> None:
        place, last = self.places.pop(vertex), self.pool.pop()
        if last != vertex:
            self.pool[place], self.places[last] = last, place

    def _cut_off_by(self, vertex: Any) -> list[Any]:
        near = self.lists[self.start]
        if all(other in near or other == self.start for other in self.lists[vertex] if other in self.members):
            return []
        unreached, stack = self.members.keys() - {vertex, self.start}, [self.start]
        while stack and unreached:
            found = [other for other in self.lists[stack.pop()] if other in unreached]
            unreached.difference_update(found)
            stack += found
        return [member for member in self.members if member in unreached] if unreached else []
