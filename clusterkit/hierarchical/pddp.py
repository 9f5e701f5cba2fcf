"""Principal direction divisive partitioning (Boley, 1998)."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.divisive import Division, Split, divide
from clusterkit.base.estimator import check_n_clusters, warn_of_unused_clusters
from clusterkit.base.hierarchy import Hierarchy
from clusterkit.kernels.inputs import is_sparse, read_rows
from clusterkit.kernels.precision import DOUBLE, working_dtype
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Indices


class PDDP(Hierarchy):
    """Split the cluster of most scatter at its mean, across its principal direction. Sparse rows stay sparse.

    Nothing is random, but a split can halve a cluster that lies in the middle.

    Parameters
    ----------
    n_clusters : int
    n_jobs, verbose
        As for `KMeans`.

    Attributes
    ----------
    labels_, leaves_ : ndarray of shape (n_samples,)
        The same.
    linkage_matrix_ : ndarray of shape (n_clusters - 1, 4)
        Over the clusters. A height is the scatter, or sum of squared deviations, of the cluster that was split.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        with self._fitting() as run:
            rows = read_rows(X, "X", run)
            self._check_columns(X, rows.shape, remember=True)
            working_dtype(rows := rows.astype(DOUBLE))
            data, k = Coordinates(rows, False, run), check_n_clusters(self.n_clusters, rows.shape[0])
            moments = [_moments(data)]

            def split(members: Indices, node: int) -> Split | None:
                (mean, scatter), part = moments[node], rows.take(members).data
                if (
                    scatter == 0
                    or (right := _beyond(rule := (mean, _direction(part, mean)), part)).all()
                    or not right.any()
                ):
                    return None
                moments.extend(_moments(data.subset(members[side])) for side in (~right, right))
                return Split(right, rule, scatter, (moments[-2][1], moments[-1][1]))

            tree, self.labels_, self.linkage_matrix_ = divide(data.size, k, split, run)
            self._tree, self.leaves_ = tuple(tree), self.labels_
            warn_of_unused_clusters(len(tree.leaves), k)
        return self

    def predict(self, X: Data) -> Indices:
        """Each row goes down the tree, by its side of each split."""
        self._check_fitted("labels_")
        with running(self.n_jobs) as run:
            rows = read_rows(X, "X", run)
            self._check_columns(X, rows.shape, remember=False)
            return Division(*self._tree).descend(
                rows.shape[0], lambda rule, members: _beyond(rule, rows.take(members).data)
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _moments(data: Coordinates) -> tuple[Doubles, float]:
    """The mean and the scatter."""
    mean = data.as_centers(np.zeros(1, int))
    scatter = native.lloyd(data.points, None, mean, 1, 0, False, data.run.quiet())[1]
    return mean[0], scatter


def _direction(part: Any, mean: Doubles) -> Doubles:
    """The leading one, with its largest entry positive."""
    d = len(mean)
    if not is_sparse(part):
        part, mean = part - mean, np.zeros(d)
        part /= np.abs(part).max()
    if d <= (20 if is_sparse(part) else 256):
        gram = (part.T @ part).toarray() - part.shape[0] * np.outer(mean, mean) if is_sparse(part) else part.T @ part
        vector = eigh(gram, subset_by_index=[d - 1, d - 1])[1][:, 0]
    else:

        def times(vector: Doubles) -> Doubles:
            scores = part @ vector - mean @ vector
            return scores @ part - scores.sum() * mean

        vector = eigsh(
            LinearOperator((d, d), times, dtype=float), 1, v0=np.random.default_rng(0).normal(size=d), tol=1e-10
        )[1][:, 0]
    return vector * np.sign(vector[np.abs(vector).argmax()])


def _beyond(rule: tuple[Doubles, Doubles], part: Any) -> NDArray[np.bool_]:
    """Without BLAS, whose rounding of a row can depend on the rows around it."""
    mean, direction = rule
    return part @ direction > mean @ direction if is_sparse(part) else np.einsum("ij,j->i", part - mean, direction) > 0
