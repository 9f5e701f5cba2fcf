"""The criteria by which `select_k` scores each number of clusters."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import _safe_indexing, get_tags

from clusterkit.base.coordinates import Coordinates
from clusterkit.base.table_model import numeric_keys
from clusterkit.evaluation.labelled import is_scorable
from clusterkit.evaluation.scatter import Scatter
from clusterkit.evaluation.silhouette import silhouette_score
from clusterkit.evaluation.sweep import Fits, Sweep
from clusterkit.kernels.agglomeration import centered
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import Rows, SparseRows, as_rows, is_sparse, read_rows
from clusterkit.kernels.metrics.gower import Gower
from clusterkit.kernels.metrics.names import is_euclidean
from clusterkit.kernels.parameters import ParameterError
from clusterkit.kernels.runtime import running
from clusterkit.kernels.tables import read_table
from clusterkit.kernels.types import Data, Doubles, Indices, MetricLike

_WEAK_SILHOUETTE = 0.25  # Kaufman and Rousseeuw (1990) see no substantial structure up to this.
_NULL_ROWS = 2000


class Verdict(NamedTuple):
    scores: dict[int, float]
    errors: dict[int, float]
    best: int
    has_clusters: bool


class Trial:
    """What one call of `select_k` has to work with."""

    def __init__(
        self,
        sweep: Sweep,
        X: Data,
        ks: list[int],
        metric: MetricLike | None,
        sample_size: int | None,
        n_resamples: int,
        random: np.random.RandomState,
    ) -> None:
        self.sweep, self.X, self.ks, self.random = sweep, X, ks, random
        self.sample_size, self.n_resamples = sample_size, n_resamples
        self.metric, self.params = _own_metric(sweep.estimator, X) if metric is None else (metric, {})
        with running(sweep.n_jobs) as self.run:
            self._seed = random.randint(2**31)

    @cached_property
    def fits(self) -> Fits:
        return Fits(self.sweep, self.X, self.ks[-1])

    def silhouette(self, k: int, sample_size: int | None) -> float:
        """-1 where a fit gave too few clusters to score, or too many."""
        labels = self.fits.labels(k)
        if not is_scorable(labels):
            return -1.0
        options: dict[str, Any] = {
            "sample_size": sample_size,
            "random_state": self._seed,
            "verbose": self.sweep.verbose,
        }
        return silhouette_score(self.X, labels, metric=self.metric, n_jobs=self.sweep.n_jobs, **options, **self.params)

    def beats_chance(self, k: int, silhouette: float) -> bool:
        """Whether a silhouette is clearly above those that k-means gives on uniform rows of the same extent."""
        if is_sparse(self.X) or not is_euclidean(self.metric, self.params):
            return silhouette > _WEAK_SILHOUETTE
        rows, chance = as_rows(self.X, "X", self.run).values, []
        if (size := min(len(rows), max(_NULL_ROWS, 5 * k))) <= k or silhouette <= 0:
            return False
        for uniform in self.uniform_like(rows[self.random.choice(len(rows), size, replace=False)], 5):
            labels = Coordinates(as_rows(uniform, "X", self.run), False, self.run).best_kmeans(k, 1, self.random).labels
            chance.append(silhouette_score(uniform, labels, n_jobs=self.sweep.n_jobs))
        return bool(silhouette > np.mean(chance) + 3 * np.std(chance) + 0.02)

    def uniform_like(self, rows: Any, count: int) -> Iterator[Doubles]:
        """Sets of as many rows, uniform in the box around them along their principal axes."""
        offsets = centered(rows)
        offsets -= offsets.mean(axis=0)
        axes = np.linalg.svd(offsets, full_matrices=False)[2]
        turned = offsets @ axes.T
        for _ in range(count):
            yield self.random.uniform(turned.min(axis=0), turned.max(axis=0), turned.shape) @ axes

    def coordinates(self, criterion: str, read: Callable[..., Rows | SparseRows]) -> Rows | SparseRows:
        if not is_euclidean(self.metric, self.params):
            raise ParameterError(
                f"The criterion {criterion!r} needs Euclidean rows, not the metric {self.metric!r}: use 'silhouette' "
                "or 'stability'."
            )
        return read(self.X, "X", self.run)

    def scatters(self, rows: Rows | SparseRows, fits: Fits, ks: list[int]) -> Iterator[Scatter]:
        for k in ks:
            yield Scatter.of(rows, fits.labels(k) if k > 1 else np.zeros(rows.shape[0], np.int64), self.run)

    def take(self, chosen: Indices) -> Data:
        if self.metric == "precomputed":
            return Corpus.read(self.X, self.metric, {}, self.run).items.take(chosen).matrix  # type: ignore[attr-defined]
        return _safe_indexing(self.X, chosen)


def _own_metric(estimator: Any, X: Data) -> tuple[MetricLike, dict[str, Any]]:
    tags, metric = get_tags(estimator).input_tags, getattr(estimator, "metric", None)
    if tags.pairwise and metric != "precomputed":
        raise ParameterError(
            f"This {type(estimator).__name__} takes a graph, but the criteria need rows or distances. Compare the "
            "modularity of its fits instead."
        )
    if tags.categorical:
        table = read_table(X, "X")
        numeric = numeric_keys(table, estimator.categorical) if hasattr(estimator, "categorical") else []
        return Gower({key: "nominal" for key in table.columns if key not in numeric}), {}
    return metric or "euclidean", dict(getattr(estimator, "metric_params", None) or {})


def by_silhouette(trial: Trial) -> Verdict:
    scores = {k: trial.silhouette(k, trial.sample_size) for k in trial.ks}
    best = max(scores, key=scores.__getitem__)
    return Verdict(scores, {}, best, trial.beats_chance(best, scores[best]))


def by_gap(trial: Trial) -> Verdict:
    rows, ks = trial.coordinates("gap", as_rows), sorted({1, *trial.ks})

    def log_errors(rows: Rows | SparseRows, fits: Fits) -> Doubles:
        errors = np.array([scatter.squares.sum() for scatter in trial.scatters(rows, fits, ks)])
        return np.log(np.maximum(errors, max(errors[0] * 1e-24, 1e-300)))  # A perfect fit has no logarithm.

    own = log_errors(rows, trial.fits)
    chance = [
        log_errors(as_rows(uniform, "X", trial.run), Fits(trial.sweep, uniform, ks[-1]))
        for uniform in trial.uniform_like(rows.values, trial.n_resamples)
    ]
    gaps, spreads = np.mean(chance, axis=0) - own, np.std(chance, axis=0) * math.sqrt(1 + 1 / trial.n_resamples)
    scores, errors = ({k: float(values[ks.index(k)]) for k in trial.ks} for values in (gaps, spreads))
    best = min(_level_with_best(scores, errors))
    return Verdict(scores, errors, best, bool(scores[best] > gaps[0] + 2 * math.hypot(errors[best], spreads[0])))


def by_bic(trial: Trial) -> Verdict:
    ks = sorted({1, *trial.ks})
    if hasattr(trial.sweep.estimator, "bic"):
        values = [float(trial.fits.model(k).bic(trial.X)) for k in ks]
    else:
        scatters = list(trial.scatters(trial.coordinates("bic", read_rows), trial.fits, ks))
        floor = max(scatters[0].squares.mean() * 1e-24, 1e-300)
        values = [_round_bic(scatter, floor) for scatter in scatters]
    scores = {k: values[ks.index(k)] for k in trial.ks}
    best = min(scores, key=scores.__getitem__)
    return Verdict(scores, {}, best, scores[best] < values[0])


def _round_bic(scatter: Scatter, floor: float) -> float:
    """Of Gaussians with one variance for all clusters and columns, each of which takes its own rows alone."""
    n, (k, d), sizes = len(scatter.squares), scatter.means.shape, scatter.sizes
    variance = max(scatter.squares.mean(), floor) / d
    likelihood = sizes @ np.log(sizes / n) - n * d / 2 * (math.log(2 * math.pi * variance) + 1)
    return float(k * (d + 1) * math.log(n) - 2 * likelihood)


def by_stability(trial: Trial) -> Verdict:
    n, ks = len(trial.fits.labels(trial.ks[-1])), trial.ks
    size = max(math.ceil(0.8 * n), ks[-1])
    labels = np.full((len(ks), trial.n_resamples, n), -1, np.int32)
    for draw in range(trial.n_resamples):
        chosen = np.sort(trial.random.choice(n, size, replace=False))
        fits = Fits(trial.sweep, trial.take(chosen), ks[-1])
        labels[:, draw, chosen] = [fits.labels(k) for k in ks]
    scores, errors = {}, {}
    for k, draws in zip(ks, labels, strict=True):
        shared = (
            (a[both], b[both]) for a, b in itertools.pairwise([*draws, draws[0]]) for both in [(a >= 0) & (b >= 0)]
        )
        agreements = list(itertools.starmap(adjusted_rand_score, shared))
        scores[k], errors[k] = float(np.mean(agreements)), float(np.std(agreements) / math.sqrt(len(agreements)))
    best = max(_level_with_best(scores, errors, 0.01))
    # The cuts of a uniform cloud can be stable too.
    return Verdict(scores, errors, best, trial.beats_chance(best, trial.silhouette(best, _NULL_ROWS)))


def _level_with_best(scores: dict[int, float], errors: dict[int, float], slack: float = 0) -> list[int]:
    top = max(scores, key=scores.__getitem__)
    return [k for k, score in scores.items() if score >= scores[top] - errors[top] - slack]


CRITERIA = {"silhouette": by_silhouette, "gap": by_gap, "bic": by_bic, "stability": by_stability}
