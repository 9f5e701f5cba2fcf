"""The choice of the number of clusters."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from clusterkit.base.estimator import Seed, as_random_state
from clusterkit.evaluation.criteria import CRITERIA, Trial
from clusterkit.evaluation.sweep import Sweep
from clusterkit.kernels.parameters import ParameterError, check_choice, check_integer
from clusterkit.kernels.types import Data, MetricLike


class SelectionWarning(UserWarning):
    """The best k is at the edge of the range, or the data show no clusters."""

    __module__ = "clusterkit"


@dataclass(repr=False)
class Selection:
    """The result of `select_k`.

    Attributes
    ----------
    best_k_ : int
    best_estimator_ : estimator
        A copy of the one given, fitted with `best_k_` clusters.
    scores_ : dict of k to float
        Higher is better, except for BIC.
    errors_ : dict of k to float
        The scores' standard errors, for "gap" and "stability".
    criterion : str
    at_edge_ : bool
        Whether the best k is the greatest tried, or the least and above 2.
    has_clusters_ : bool
        False if rows without clusters would score as well.
    """

    __module__ = "clusterkit"  # Pickles name the public path.

    best_k_: int
    best_estimator_: Any
    scores_: dict[int, float]
    errors_: dict[int, float]
    criterion: str
    at_edge_: bool
    has_clusters_: bool

    def __repr__(self) -> str:
        lines = [f"{'k':>4}  {self.criterion}"]
        for k, score in self.scores_.items():
            error = f" ± {self.errors_[k]:.2g}" if self.errors_ else ""
            lines.append(f"{k:>4}  {score:.6g}{error}{'  <- best' * (k == self.best_k_)}")
        return "\n".join(lines + self._doubts())

    def _doubts(self) -> list[str]:
        edge = f"The best k, {self.best_k_}, is at the edge of the range: a better one may lie beyond it."
        none = f"The data show no clusters by the criterion {self.criterion!r}: k = {self.best_k_} may mean nothing."
        return [none] * (not self.has_clusters_) + [edge] * self.at_edge_


def select_k(
    estimator: Any,
    X: Data,
    k: Iterable[int] = range(2, 11),
    *,
    criterion: str = "silhouette",
    metric: MetricLike | None = None,
    sample_size: int | None = None,
    n_resamples: int = 10,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Selection:
    """Fit an estimator with each number of clusters, and pick the best.

    A hierarchy is built once, and cut for each k. A `SelectionWarning` tells if the best k is at the edge of the range,
    or if the data show no clusters.

    Parameters
    ----------
    estimator : estimator with `n_clusters` or `n_components`, or a Pipeline that ends in one
        It is not changed. Its copies get a seed if it has none, and 10 starts for `n_init="auto"`, since one poor start
        would decide the choice.
    X : array-like
        Whatever it takes.
    k : iterable of int
        1 is allowed for "gap" and "bic", which always score it for comparison.
    criterion : {"silhouette", "gap", "bic", "stability"}
        - "silhouette": the highest `silhouette_score`. Any metric; O(n²) for each k.
        - "gap" (Tibshirani et al., 2001): how far the logarithm of the squared error falls below that of uniform rows
          in the data's principal box. The least k within a standard error of the highest. Dense rows.
        - "bic": the lowest of the estimator's own `bic`, or else that of round Gaussians of one variance on the rows'
          labels. Dense or sparse rows.
        - "stability": the mean adjusted Rand index between fits on random 80% of the rows. The greatest k within 0.01
          and a standard error of the highest, since coarser splits are stable too; a cluster of one row does not
          count. Any data.
    metric : str, Gower or callable, optional
        For silhouettes. By default the estimator's, Jaccard's for a model of transactions, Gower's for a model of
        tables, or else Euclidean. Under Gower's, rows that have no column in common count as 1 apart.
    sample_size : int, optional
        Estimate silhouettes from this many rows.
    n_resamples : int
        The number of uniform data sets for "gap", or of subsets for "stability".
    random_state : int, RandomState or Generator, optional
    n_jobs : int, optional
        For the scores, and for the estimator unless it has its own.
    verbose : bool
        Show the progress of each fit and score.

    Returns
    -------
    Selection
    """
    check_choice(criterion, "criterion", CRITERIA)
    if not isinstance(k, Iterable) or not (ks := sorted({check_integer(each, "Each k") for each in k})):
        raise ParameterError(f"k must list the numbers of clusters to try, such as range(2, 11); got {k!r}.")
    if ks[0] == 1 and criterion in ("silhouette", "stability"):
        raise ParameterError(f"The criterion {criterion!r} cannot score k = 1. Start at 2, or use 'gap' or 'bic'.")
    model, steps, random = estimator, [], as_random_state(random_state)
    if isinstance(estimator, Pipeline):
        steps, model = clone(estimator).steps, estimator[-1]
        X = (front := Pipeline([*steps[:-1], ("end", "passthrough")])).fit_transform(X)
        steps[:-1] = front.steps[:-1]
    sweep = Sweep(model, random, n_jobs, verbose)
    trial = Trial(sweep, X, ks, metric, sample_size, check_integer(n_resamples, "n_resamples", 2), random)
    scores, errors, best, has_clusters = CRITERIA[criterion](trial)
    model = trial.fits.model(best)
    if steps:
        model = clone(estimator).set_params(steps=[*steps[:-1], (steps[-1][0], model)])
    at_edge = len(ks) > 1 and (best == ks[-1] or best == ks[0] > 2)
    selection = Selection(best, model, scores, errors, criterion, at_edge, has_clusters)
    for doubt in selection._doubts():
        warnings.warn(doubt, SelectionWarning, stacklevel=2)
    return selection
