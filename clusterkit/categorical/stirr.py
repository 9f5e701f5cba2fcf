"""STIRR, after Gibson, Kleinberg and Raghavan (1998)."""

import warnings
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from clusterkit import _clusterkit_native as native
from clusterkit.base.alternation import counted
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.estimator import Seed, as_random_state, check_n_clusters, warn_of_unused_clusters
from clusterkit.categorical.item_model import ValueModel
from clusterkit.kernels.inputs import as_rows
from clusterkit.kernels.parameters import check_choice, check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Ids


class STIRR(ValueModel):
    """Let categories pass weights to those that they share rows with, until the weights settle into *basins*.

    In each basin but the first, strongly positive and strongly negative values are opposed groups. Rows are clustered
    by k-means on the sums of their values' weights in those basins.

    Parameters
    ----------
    n_clusters : int
    n_basins : int, optional
        By default `n_clusters`, and at least 2.
    combiner : {"sum", "product", "norm", "max"}
        Of the weights of a row's other values. "norm" is of order `p`; it and "max" keep the sign. Sums need one pass
        over the rows in all, and the others one a round. Those can cycle, which gives a warning.
    p : float
    normalize : {"column", "all"}
        Scale each column's weights to unit length in each round, or only whole basins. Sums then give the leading
        eigenvectors of the co-occurrence counts.
    max_iter : int, optional
        By default 300. Sums cannot cycle, but groups of like size settle slowly: small tables get up to 30,000.
    tol : float
        Stop when no basin changes by as much, up to its sign.
    random_state, n_jobs, verbose
        As in `KMeans`.

    Attributes
    ----------
    values_ : list of (column, category)
    basins_ : ndarray of shape (n_basins, n_values)
        Orthonormal.
    labels_ : ndarray of shape (n_samples,)
    n_iter_ : int
    converged_ : bool
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        n_basins: int | None = None,
        combiner: str = "sum",
        p: float = 3,
        normalize: str = "column",
        max_iter: int | None = None,
        tol: float = 1e-8,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_basins = n_basins
        self.combiner = combiner
        self.p = p
        self.normalize = normalize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster a frame or an array of categories, which may have gaps."""
        with self._fitting() as run:
            random, codes = as_random_state(self.random_state), self._read_values(X, run, learn=True)
            k, self.values_ = check_n_clusters(self.n_clusters, codes.shape[1]), self._values
            count = max(k, 2) if self.n_basins is None else check_integer(self.n_basins, "n_basins", 2)
            basins = random.normal(size=(min(count, len(self.values_)), len(self.values_)))
            basins[:1] = 1
            self.basins_ = self._settle(codes, basins, run)
            best = self._locate(codes, run).best_kmeans(k, 10 if codes.shape[1] <= 100_000 else 2, random)
            self._centers, self.labels_ = best.centers, best.labels
            warn_of_unused_clusters(best.used, k)
            if not self.converged_:
                warnings.warn(
                    "The basins did not settle, and may cycle. Raise max_iter or tol.", ConvergenceWarning, stacklevel=2
                )
        return self

    def predict(self, X: Data) -> Ids:
        """The nearest centre to each row's summed weights. An unseen category weighs nothing."""
        with running(self.n_jobs) as run:
            return self._locate(self._read_values(X, run), run).labels(self._centers)

    def _settle(self, codes: Ids, basins: Doubles, run: native.Run) -> Doubles:
        combiner = getattr(
            native.Combiner, check_choice(self.combiner, "combiner", ("sum", "product", "norm", "max")).upper()
        )
        by_column = check_choice(self.normalize, "normalize", ("column", "all")) == "column"
        power, tol, starts = check_real(self.p, "p", positive=True, most=20), check_real(self.tol, "tol"), self._starts
        columns, sums = np.arange(len(codes)).repeat(np.diff(starts)), combiner == native.Combiner.SUM
        pairs = (
            native.count_pairs(codes, starts, run) if sums and starts[-1] ** 2 <= min(8 * codes.size, 2**24) else None
        )
        # Adding this multiple of the old weights keeps the sums' negative eigenvalues from leading.
        damping = sums * max(np.bincount(line + 1)[1:].max(initial=0) for line in codes)
        work = len(basins) * (codes.size if pairs is None else pairs.size) + 1
        rounds = min(max(sums * 2**30 // work, 300), 30_000) if self.max_iter is None else self.max_iter
        basins, self.converged_ = _orthonormal(basins), False
        for step in counted("iterating", check_integer(rounds, "max_iter"), run):
            drawn = native.propagate(codes, starts, combiner, power, basins, run) if pairs is None else basins @ pairs
            if not np.isfinite(drawn).all():
                raise ValueError(f"Norms of order p={power:g} overflow float64. Raise p.")
            drawn += damping * basins
            for basin in drawn if by_column else ():
                basin /= np.abs(basin).max() or 1
                lengths = np.sqrt(np.bincount(columns, basin**2))
                basin /= np.where(lengths > 0, lengths, 1)[columns]
            before, basins, self.n_iter_ = basins, _orthonormal(drawn), step + 1
            if np.minimum(*(np.linalg.norm(basins + sign * before, axis=1) for sign in (1, -1))).max(initial=0) < tol:
                self.converged_ = True
                break
        return basins

    def _locate(self, codes: Ids, run: native.Run) -> Coordinates:
        places, starts = np.zeros((codes.shape[1], max(len(self.basins_) - 1, 1))), self._starts
        for line, first, end in zip(codes, starts, starts[1:], strict=False) if len(self.basins_) > 1 else ():
            places += np.pad(self.basins_[1:, first:end].T, ((0, 2), (0, 0))).take(line, axis=0)
        return Coordinates(as_rows(places, "X", run), False, run)


def _orthonormal(basins: Doubles) -> Doubles:
    """By Gram and Schmidt's order, each with its largest weight positive."""
    if not basins.size:
        return basins
    result = np.linalg.qr(basins.T)[0].T
    return np.ascontiguousarray(result * np.sign(np.take_along_axis(result, np.abs(result).argmax(axis=1)[:, None], 1)))
