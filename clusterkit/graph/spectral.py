"""Spectral clustering (Shi and Malik, 2000), and its sweep by relative density, after Mihail and others (2002)."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.estimator import (
    Clusterer,
    Seed,
    as_random_state,
    check_n_clusters,
    count_used,
    warn_of_unused_clusters,
)
from clusterkit.graph.embedding import embed
from clusterkit.graph.reading import read_graph
from clusterkit.graph.rounding import by_pivots, by_rotation, by_sweeps
from clusterkit.kernels.distances import cdist
from clusterkit.kernels.inputs import as_rows, is_networkx, is_sparse, read_rows
from clusterkit.kernels.neighbors import NeighborIndex, knn
from clusterkit.kernels.parameters import check_choice, check_integer, check_real, is_word
from clusterkit.kernels.runtime import check_memory, running
from clusterkit.kernels.types import Data, Doubles, Ids

_FROM_GRAPHS = ("precomputed", "precomputed_nearest_neighbors")


class SpectralClustering(Clusterer):
    """Cluster the leading eigenvectors of a graph of affinities; a drop-in for scikit-learn's class.

    Parameters
    ----------
    n_clusters : int or None
        None, for "sweep" only, splits while a cut scores `min_density`.
    eigen_solver
        Accepted as in scikit-learn, and without effect: the solver follows from the graph.
    n_components : int, optional
        Eigenvectors; by default `n_clusters`.
    n_init : int
        Starts of k-means.
    affinity : str or callable
        "rbf" is exp(-gamma d^2), in a matrix of 8 n^2 bytes, as are scikit-learn's other kernels, which take `degree`,
        `coef0` and `kernel_params`. "nearest_neighbors" is a graph of `n_neighbors`, counting the row itself.
        "precomputed" takes an adjacency matrix or a NetworkX graph, and "precomputed_nearest_neighbors" distances.
    eigen_tol : float or "auto"
        The relative error of the eigenvectors; "auto" is 1e-7.
    assign_labels : {"kmeans", "discretize", "cluster_qr", "sweep"}
        "sweep" splits one part after another, where along its second eigenvector the two sides have the greatest
        lesser `relative_density`, and moves strays across if that raises it. It makes noise of isolated vertices.
    min_density : float
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    affinity_matrix_ : array or sparse matrix of shape (n_samples, n_samples)
    labels_ : ndarray of shape (n_samples,)
    """

    def __init__(
        self,
        n_clusters: int | None = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: Seed = None,
        n_init: int = 10,
        gamma: float = 1.0,
        affinity: str | Callable[..., float] = "rbf",
        n_neighbors: int = 10,
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: Mapping[str, Any] | None = None,
        min_density: float = 0.6,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.min_density = min_density
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster dense or sparse rows, or what `affinity` names."""
        with self._fitting() as run:
            self._forget_fit()
            how = check_choice(self.assign_labels, "assign_labels", ("kmeans", "discretize", "cluster_qr", "sweep"))
            if self.eigen_solver is not None:
                check_choice(self.eigen_solver, "eigen_solver", ("arpack", "lobpcg", "amg"))
            tol = 1e-7 if is_word(self.eigen_tol, "auto") else max(check_real(self.eigen_tol, "eigen_tol"), 1e-11)
            random, matrix = as_random_state(self.random_state), self._affinities(X, run)
            n = matrix.shape[0]
            k = None if how == "sweep" and self.n_clusters is None else check_n_clusters(self.n_clusters, n)
            if how == "sweep" or k is None:
                labels = by_sweeps(csr_array(matrix), k, check_real(self.min_density, "min_density", most=1), tol, run)
            else:
                vectors = embed(
                    matrix,
                    k if self.n_components is None else check_integer(self.n_components, "n_components", 1, n),
                    tol,
                    run,
                )
                random.uniform(size=n)  # scikit-learn's solver draws these, so that a seed starts k-means alike.
                labels = (
                    self._kmeans(vectors, k, random, run)
                    if how == "kmeans"
                    else by_pivots(vectors)
                    if how == "cluster_qr"
                    else by_rotation(vectors, random)
                )
            self.labels_ = labels.astype(np.int32)
            warn_of_unused_clusters(count_used(labels[labels >= 0]), k or 0)
        return self

    def predict(self, X: Data) -> Ids:
        """The label of the nearest fitted row. Given affinities to those, the cluster that has most; -1 if none has."""
        self._check_fitted("labels_")
        with running(self.n_jobs) as run:
            if self._affinity == "precomputed_nearest_neighbors":
                return self.labels_[self._index.knn(X, 1)[1][:, 0]]
            X = read_graph(X, run).matrix if self._affinity == "precomputed" and is_networkx(X) else X
            rows = read_rows(X, "X", run)
        self._check_columns(X, rows.shape, remember=False)
        if self._affinity != "precomputed":
            return self.labels_[self._index.knn(rows.data, 1)[1][:, 0]]
        sums = rows.data @ (self.labels_[:, None] == np.arange(self.labels_.max() + 2)).astype(np.float64)
        return np.where(sums.max(axis=1) > 0, sums.argmax(axis=1), -1).astype(np.int32)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, self.affinity in _FROM_GRAPHS
        return tags

    def _affinities(self, X: Data, run: native.Run) -> Any:
        """Set `affinity_matrix_`, and return it in float64 without its diagonal."""
        self._affinity = (
            None
            if callable(self.affinity)
            else check_choice(self.affinity, "affinity", ("nearest_neighbors", *_FROM_GRAPHS, *kernel_metrics()))
        )
        self._index: Any = None
        if self._affinity == "precomputed":
            graph = read_graph(X, run)
            self._check_columns(graph.matrix if is_networkx(X) else X, graph.matrix.shape, remember=True)
            self.affinity_matrix_ = graph.matrix if is_networkx(X) else X.copy() if is_sparse(X) else np.array(X)
            return _densest_form(graph.rescaled().matrix)
        given = self._affinity == "precomputed_nearest_neighbors"
        rows = read_rows(X, "X", run)
        self._check_columns(X, rows.shape, remember=True)
        n, data = rows.shape[0], rows.data
        self._index = NeighborIndex(data, "precomputed" if given else "euclidean", n_jobs=self.n_jobs)
        if given or self._affinity == "nearest_neighbors":
            k = check_integer(self.n_neighbors, "n_neighbors", 1, n)
            ids = (knn(data, None, k, "precomputed", n_jobs=self.n_jobs) if given else self._index.knn(None, k))[1]
            halves = csr_matrix(
                (np.full((ids >= 0).sum(), 0.5), (np.nonzero(ids >= 0)[0], ids[ids >= 0])), shape=(n, n)
            )
            self.affinity_matrix_ = halves + halves.T
            return read_graph(self.affinity_matrix_, run).matrix
        check_memory(24 * n * n, f"The affinities of {n:,} rows", "Use affinity='nearest_neighbors'.")
        if self._affinity == "rbf":
            squares = cdist(data, data, "sqeuclidean", n_jobs=self.n_jobs).astype(np.float64, copy=False)
            squares *= -check_real(self.gamma, "gamma")
            self.affinity_matrix_ = np.exp(squares, out=squares)
            np.fill_diagonal(matrix := np.where(squares > 1e-290, squares, 0), 0)
            if n > 1 and not matrix.any():
                raise ValueError(
                    f"At gamma={self.gamma} all affinities are 0. Lower it, or use affinity='nearest_neighbors'."
                )
            return matrix
        options = dict(self.kernel_params or {}) | (
            {} if self._affinity is None else {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        )
        self.affinity_matrix_ = pairwise_kernels(data, metric=self.affinity, filter_params=True, **options)
        return _densest_form(read_graph(self.affinity_matrix_, run).rescaled().matrix)

    def _kmeans(self, vectors: Doubles, k: int, random: np.random.RandomState, run: native.Run) -> Any:
        data = Coordinates(as_rows(vectors / (np.abs(vectors).max() or 1), "X", run), False, run)
        return data.best_kmeans(k, check_integer(self.n_init, "n_init"), random).labels


def _densest_form(matrix: csr_array) -> Any:
    return matrix.toarray() if matrix.nnz > matrix.shape[0] ** 2 / 4 else matrix
