"""Scores of groups of vertices.

In each, `graph` is an adjacency matrix or a NetworkX graph. `groups` is one set of vertices (a set, a boolean mask, or
a list that is not as long as there are vertices), which gives one number; or a labelling (a label for each vertex, or a
dict of them), or a list of sets, which give one for each cluster in order of label. Noise is in no cluster.
"""

from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from clusterkit.base.labels import read_labels
from clusterkit.graph.reading import Graph, read_graph
from clusterkit.kernels.parameters import check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Indices


def graph_density(graph: Data, groups: Any = None) -> float | Doubles:
    """The share of a group's pairs of vertices that have an edge, whatever its weight; 0 for a single vertex.

    `groups` is a set of vertices, a labelling, or a list of sets; by default the whole graph.
    """
    read, members, single = _read(graph, groups)
    sizes, edges = members.sum(axis=1), _inner(read.matrix.sign(), members)
    return _ratio(edges, sizes * (sizes - 1.0), single)


def relative_density(graph: Data, groups: Any) -> float | Doubles:
    """The weight of the edges within a group, over that of all that touch it; 0 if none does.

    `groups` is a set of vertices, a labelling, or a list of sets. A labelling gives a value for each cluster.
    """
    read, members, single = _read(graph, groups)
    inner, volumes = _inner(read.matrix, members) / 2 + members @ read.loops, members @ read.degrees
    return _ratio(inner, volumes - inner, single)


def conductance(graph: Data, groups: Any) -> float | Doubles:
    """The weight of the edges that leave a group, over the lesser of its and the rest's degree sums; 0 if that is 0.

    `groups` is a set of vertices, a labelling, or a list of sets. A labelling gives a value for each cluster.
    """
    read, members, single = _read(graph, groups)
    reached, volumes = members @ read.matrix, members @ read.degrees
    leaving = (reached - reached * members).sum(axis=1)
    return _ratio(leaving, np.maximum(np.minimum(volumes, read.degrees.sum() - volumes), leaving), single)


def modularity(graph: Data, groups: Any, resolution: float = 1.0) -> float:
    """The share of the weight that lies within clusters, less `resolution` times what chance would put there.

    `groups` is a labelling, a list of disjoint sets, or one set, which stands against the rest. A vertex in no
    cluster is one by itself. A graph without edges scores 0.
    """
    read, members, single = _read(graph, groups)
    if (counts := members.sum(axis=0)).max() > 1:
        raise ValueError(f"Modularity needs disjoint groups, but the vertex at place {counts.argmax()} is in several.")
    labels = np.zeros(read.size, np.int64) if single else np.arange(read.size)
    labels[members.indices] = read.size + np.arange(members.shape[0]).repeat(np.diff(members.indptr))
    return modularity_of(read, labels, check_real(resolution, "resolution"))


def modularity_of(graph: Graph, labels: Any, resolution: float = 1.0) -> float:
    volumes, matrix = np.bincount(labels, graph.degrees), graph.matrix
    if not (total := volumes.sum()):
        return 0.0
    inner = (
        matrix.data * (labels.repeat(np.diff(matrix.indptr)) == labels.take(matrix.indices))
    ).sum() + 2 * graph.loops.sum()
    return float(inner / total - resolution * ((volumes / total) ** 2).sum())


class _Groups(NamedTuple):
    graph: Graph
    members: csr_array  # Of ones, by group and vertex.
    single: bool


def _read(X: Data, groups: Any) -> _Groups:
    with running(None) as run:
        graph = read_graph(X, run).rescaled()
    n, places = graph.size, {node: place for place, node in enumerate(graph.nodes or ())}

    def locate(vertices: Any) -> Indices:
        if unknown := [
            vertex
            for vertex in vertices
            if not (vertex in places if places else isinstance(vertex, int | np.integer) and 0 <= vertex < n)
        ]:
            raise ValueError(
                f"groups has {unknown[0]!r}, which is no vertex. A labelling must have a label for each of the {n}."
            )
        return np.unique(np.array([places.get(vertex, vertex) for vertex in vertices], np.int64))

    if isinstance(groups, Mapping):
        locate(groups)
        groups = [groups.get(node) for node in graph.nodes or range(n)]
    if groups is not None and not hasattr(groups, "__len__"):
        raise TypeError(f"groups must be a set of vertices, a labelling or a list of sets; got {groups!r}.")
    first = None if groups is None or isinstance(groups, Set) else next(iter(groups), None)
    if groups is None or (len(groups) == n and isinstance(first, bool | np.bool_)):
        sets, single = [np.arange(n) if groups is None else np.flatnonzero(groups)], True
    elif isinstance(first, Set | list | range | np.ndarray) or (
        isinstance(first, tuple) and first not in places and len(groups) != n
    ):
        sets, single = list(map(locate, groups)), False
    elif not isinstance(groups, Set) and len(groups) == n:
        labels, names = read_labels(groups, n)
        kept = np.flatnonzero(labels >= 0)
        return _Groups(graph, csr_array((np.ones(len(kept)), (labels[kept], kept)), shape=(len(names), n)), False)
    elif len(vertices := locate(groups)) < len(groups):
        raise ValueError(
            f"groups repeats a vertex. If it is a labelling, it has {len(groups)} labels for {n} vertices."
        )
    else:
        sets, single = [vertices], True
    starts = np.cumsum([0, *map(len, sets)])
    return _Groups(graph, csr_array((np.ones(starts[-1]), np.concatenate(sets), starts), shape=(len(sets), n)), single)


def _inner(matrix: csr_array, members: csr_array) -> Doubles:
    """Twice the weight within each group."""
    return ((members @ matrix) * members).sum(axis=1)


def _ratio(above: Doubles, below: Doubles, single: bool) -> float | Doubles:
    ratios = np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
    return float(ratios[0]) if single else ratios
