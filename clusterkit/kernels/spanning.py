"""Minimum spanning trees."""

from typing import Any

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.parameters import check_choice, check_integer, is_word
from clusterkit.kernels.precision import in_dtype
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.types import Data, Doubles, Floats, Indices, MetricLike


def minimum_spanning_tree(
    X: Data,
    metric: MetricLike = "euclidean",
    *,
    algorithm: str = "auto",
    min_samples: int = 1,
    n_jobs: int | None = None,
    verbose: bool = False,
    **params: Any,
) -> tuple[Indices, Floats]:
    """The lightest tree that joins the rows of `X`; a forest if they are not all connected.

    Distances of 0 are edges. Infinite ones, and those that a sparse graph leaves out, are not.

    Parameters
    ----------
    X : array-like of shape (n, d)
        Under "precomputed": a square matrix, its condensed form, or a sparse graph, which is taken as undirected.
    metric, n_jobs, verbose, **params
        As for `cdist`.
    algorithm : {"auto", "boruvka", "prim", "kruskal"}
        "auto" is Boruvka's on a neighbour index. Prim's runs on one thread, and Kruskal's lists every edge.
    min_samples : int
        Above 1, an edge weighs its mutual reachability: at least the distance from either end to its `min_samples`th
        nearest row, itself included.

    Returns
    -------
    edges : ndarray of shape (n - 1, 2)
        The lower row first. Under plain distances ties go to the lowest pair, so all algorithms give the same tree.
    weights : ndarray of shape (n - 1,)
        Rising.
    """
    if (
        is_word(algorithm, "auto")
        and not params
        and (small := native.small_spanning_tree(X, min_samples, metric, n_jobs, verbose))
    ):
        return small
    with running(n_jobs, verbose) as run:
        check_choice(algorithm, "algorithm", ("auto", "boruvka", "prim", "kruskal"))
        corpus = Corpus.read(X, metric, params, run)
        edges, weights = span(corpus, run, algorithm, check_integer(min_samples, "min_samples", 1, len(corpus)))
        return edges, in_dtype(weights, corpus.metric.plan(corpus.items).result)


def span(corpus: Corpus, run: native.Run, algorithm: str = "auto", min_samples: int = 1) -> tuple[Indices, Doubles]:
    index = corpus.index(run)
    if algorithm == "kruskal":
        check_memory(
            32 * index.pair_count, f"Sorting {index.pair_count:,} edges", "algorithm='auto' needs no list of them."
        )
    chosen = native.MstAlgorithm["BORUVKA" if algorithm == "auto" else algorithm.upper()]
    return native.spanning_tree(index, chosen, min_samples, None, 1, None, run)
