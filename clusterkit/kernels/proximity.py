"""Graphs that join the rows which are near each other."""

from contextlib import suppress
from typing import Any

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.agglomeration import centered
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import Rows
from clusterkit.kernels.metrics.names import is_euclidean
from clusterkit.kernels.metrics.precomputed import Distances
from clusterkit.kernels.neighbors import find_others, list_within
from clusterkit.kernels.parameters import ParameterError, check_choice, check_integer, check_real
from clusterkit.kernels.runtime import allocate, running
from clusterkit.kernels.triangulation import TooCloseError, delaunay_edges, without_witnesses
from clusterkit.kernels.types import Data, Doubles, Indices, MetricLike, Sparse

KINDS = ("knn", "mutual_knn", "radius", "delaunay", "gabriel", "relative")


def proximity_graph(
    X: Data,
    kind: str = "knn",
    *,
    weights: str | None = None,
    n_neighbors: int = 10,
    radius: float | None = None,
    metric: MetricLike = "euclidean",
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> Sparse:
    """The symmetric adjacency matrix of a graph on the rows, without loops.

    Parameters
    ----------
    X : rows of any kind
    kind : str
        - "knn", "mutual_knn": either, or each, is among the other's `n_neighbors` nearest.
        - "radius": they are within `radius`.
        - "delaunay": their Voronoi cells touch. For Euclidean rows that span at most 5 dimensions.
        - "gabriel": no third row is in or on the ball that has them as its diameter.
        - "relative": no third row is nearer to both than they are to each other.

        The last three join a repeated row only to its first copy. Gabriel and relative graphs take O(n log n) for up
        to 3 Euclidean columns, and else a matrix of 8 n^2 bytes.
    weights : {None, "gaussian", "inverse", "distance"}
        Ones; exp(-(d / m)^2 / 2) or 1 / (1 + d / m), where m is the median length above 0; or the lengths d, with
        zeros stored. The graph methods take weights as strengths, so lengths suit only `metric="precomputed"`.
    metric, n_jobs, verbose, **params
        As in `knn`.
    """
    with running(n_jobs, verbose) as run:
        if weights is not None:
            check_choice(weights, "weights", ("gaussian", "inverse", "distance"))
        corpus = Corpus.read(X, metric, params, run)
        edges, lengths = near_pairs(corpus, kind, n_neighbors, radius, run)
    ratios = lengths / (np.median(lengths[lengths > 0]) if weights and lengths.any() else 1)
    values = {
        None: np.ones_like,
        "gaussian": lambda _: np.exp(-(ratios.clip(max=37) ** 2) / 2),  # No edge underflows to none.
        "inverse": lambda _: 1 / (1 + ratios),
        "distance": np.asarray,
    }[weights](lengths)  # type: ignore[operator]
    return adjacency(edges, values, len(corpus))


def adjacency(edges: Indices, weights: Doubles, n: int) -> Sparse:
    """The symmetric matrix of edges that are each given once."""
    from scipy.sparse import csr_array

    ends = np.r_[edges, edges[:, ::-1]].T.astype(np.int32)
    return csr_array((np.r_[weights, weights], tuple(ends)), shape=(n, n))


def near_pairs(corpus: Corpus, kind: str, k: int, radius: float | None, run: native.Run) -> tuple[Indices, Doubles]:
    """The edges, each once and with its lower row first, and their lengths."""
    n = len(corpus)
    if check_choice(kind, "kind", KINDS) == "radius":
        lengths, others, starts = list_within(corpus.search(None, run), check_real(radius, "radius", finite=False), run)
        rows = np.arange(n).repeat(np.diff(starts))
        return np.c_[rows, others][rows < others], lengths[rows < others].astype(np.float64)
    if kind in ("knn", "mutual_knn"):
        distances, ids = find_others(corpus, k := min(check_integer(k, "n_neighbors"), n - 1), run)
        lengths, others = distances[:, 1:].ravel(), ids[:, 1:].ravel()
        rows, found = np.arange(n).repeat(k), others >= 0
        keys, firsts, counts = np.unique(
            (np.minimum(rows, others) * n + np.maximum(rows, others))[found], return_index=True, return_counts=True
        )
        kept = counts > (kind == "mutual_knn")
        return np.stack(np.divmod(keys[kept], n), axis=1), lengths[found][firsts[kept]].astype(np.float64)
    if isinstance(items := corpus.items, Rows) and is_euclidean(corpus.choice, corpus.params):
        corpus.metric.plan(items)  # It refuses a range whose squares overflow.
        return _among_coordinates(items.values, kind, run)
    if kind == "delaunay":
        raise ParameterError(f"A Delaunay graph needs dense rows under the metric 'euclidean'; got {corpus.choice!r}.")
    if isinstance(items, Distances) and not items.complete:
        raise ValueError(f"A {kind} graph needs every distance, so a precomputed X cannot be sparse or hold infinity.")
    space = corpus.space(run)
    matrix = allocate((n, n), space.dtype, "distances", "Use kind='knn'.")
    native.cdist(space, space, matrix, False, run)
    firsts, groups = native.group_equal_rows(matrix, run)
    distinct = (matrix if len(firsts) == n else matrix[np.ix_(firsts, firsts)]).astype(np.float64, copy=False)
    edges = _with_copies(_unobstructed(distinct**2 if kind == "gabriel" else distinct, kind, run), firsts, groups)
    return edges, matrix[tuple(edges.T)].astype(np.float64)


def _among_coordinates(values: Any, kind: str, run: native.Run) -> tuple[Indices, Doubles]:
    firsts, groups = native.group_equal_rows(values, run)
    rows, edges = centered(values[firsts]), None
    if kind == "delaunay":
        edges = delaunay_edges(rows, run)
    elif rows.any(axis=0).sum() <= 3:
        with suppress(TooCloseError):
            edges = without_witnesses(rows, delaunay_edges(rows, run), True, run)
            edges = edges if kind == "gabriel" else without_witnesses(rows, edges, False, run)
    if edges is None:
        space = Corpus.read(rows, "sqeuclidean", {}, run).space(run)
        native.cdist(
            space, space, squares := allocate((len(rows),) * 2, np.float64, "distances", "Use kind='knn'."), False, run
        )
        edges = _unobstructed(squares, kind, run)
    edges = _with_copies(edges, firsts, groups)
    return edges, np.linalg.norm(rows[groups[edges[:, 0]]] - rows[groups[edges[:, 1]]], axis=1)


def _unobstructed(matrix: Doubles, kind: str, run: native.Run) -> Indices:
    others, starts = native.unobstructed_pairs(matrix, kind == "gabriel", run)
    return np.c_[np.arange(len(matrix)).repeat(np.diff(starts)), others]


def _with_copies(edges: Indices, firsts: Indices, groups: Indices) -> Indices:
    copies = np.flatnonzero(firsts[groups] != np.arange(len(groups)))
    return np.r_[firsts[edges], np.c_[firsts[groups[copies]], copies]]
