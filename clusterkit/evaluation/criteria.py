"""The criteria by which `select_k` scores each number of clusters."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import _safe_indexing, get_tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import Coordinates
from clusterkit.base.gaps import bridge_gaps
from clusterkit.base.table_model import numeric_keys
from clusterkit.categorical.item_model import ItemModel
from clusterkit.evaluation.labelled import check_complete, is_scorable
from clusterkit.evaluation.scatter import Scatter
from clusterkit.evaluation.silhouette import mean_silhouette, silhouette_score
from clusterkit.evaluation.sweep import Fits, Sweep
from clusterkit.kernels.agglomeration import centered
from clusterkit.kernels.corpus import Corpus
from clusterkit.kernels.inputs import Rows, SparseRows, as_array, as_rows, is_sparse, read_rows
from clusterkit.kernels.metrics.gower import Gower
from clusterkit.kernels.metrics.names import is_euclidean
from clusterkit.kernels.parameters import ParameterError
from clusterkit.kernels.runtime import running
from clusterkit.kernels.sparse import as_csr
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
    """What one call of `select_k` has to work with. The estimator gets `X`, and the scores get it as `rows`."""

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
        with running(sweep.n_jobs) as self.run:
            self._seed = random.randint(2**31)
            self.rows, self.metric, self.params = (
                _own_view(sweep.estimator, X, self.run) if metric is None else (X, metric, {})
            )
        if is_euclidean(self.metric, self.params) and _is_flat(X):
            self.rows = as_array(X, "X")[:, None]

    @cached_property
    def corpus(self) -> Corpus:
        corpus = check_complete(Corpus.read(self.rows, self.metric, self.params, self.run))
        return bridge_gaps(corpus, self.run) or corpus

    @cached_property
    def fits(self) -> Fits:
        return Fits(self.sweep, self.X, self.ks[-1])

    def silhouette(self, k: int, sample_size: int | None) -> float:
        """-1 where a fit gave too few clusters to score, or too many."""
        labels = self.fits.labels(k)
        if not is_scorable(labels):
            return -1.0
        with running(self.sweep.n_jobs, self.sweep.verbose) as run:
            return mean_silhouette(self.corpus, labels, "drop", sample_size, self._seed, run)

    def found(self, k: int) -> int:
        """The number of clusters that a fit for k found, if that was tried too and gave the same ones; or else k."""
        labels = self.fits.labels(k)
        count = len(np.unique(labels[labels >= 0]))
        same = count != k and count in self.ks and adjusted_rand_score(labels, self.fits.labels(count)) == 1
        return count if same else k

    def beats_chance(self, k: int, silhouette: float) -> bool:
        """Whether a silhouette is clearly above those that k-means gives on uniform rows of the same extent."""
        if is_sparse(self.rows) or not is_euclidean(self.metric, self.params):
            return silhouette > _WEAK_SILHOUETTE
        rows, chance = as_rows(self.rows, "X", self.run).values, []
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
            name = "gower" if isinstance(self.metric, Gower) else self.metric
            raise ParameterError(
                f"The criterion {criterion!r} needs Euclidean rows, not the metric {name!r}: use 'silhouette' or "
                "'stability'."
            )
        return read(self.rows, "X", self.run)

    def scatters(self, rows: Rows | SparseRows, fits: Fits, ks: list[int]) -> Iterator[Scatter]:
        for k in ks:
            yield Scatter.of(rows, fits.labels(k) if k > 1 else np.zeros(rows.shape[0], np.int64), self.run)

    def take(self, chosen: Indices) -> Data:
        if self.metric == "precomputed":
            return self.corpus.items.take(chosen).matrix  # type: ignore[attr-defined]
        return _safe_indexing(as_csr(self.X, "X") if is_sparse(self.X) else self.X, chosen)


def _is_flat(X: Data) -> bool:
    return not is_sparse(X) and not hasattr(X, "columns") and as_array(X, "X").ndim == 1


def _own_view(estimator: Any, X: Data, run: native.Run) -> tuple[Data, MetricLike, dict[str, Any]]:
    """The rows as the estimator compares them, the metric, and its parameters."""
    tags, metric = get_tags(estimator).input_tags, getattr(estimator, "metric", None)
    if tags.pairwise and metric != "precomputed":
        raise ParameterError(
            f"This {type(estimator).__name__} takes a graph, but the criteria need rows or distances. Compare the "
            "modularity of its fits instead."
        )
    if isinstance(estimator, ItemModel):
        return clone(estimator)._read_items(X, run, learn=True), "jaccard", {}
    if tags.categorical:
        table = read_table(X, "X")
        numeric = numeric_keys(table, estimator.categorical) if hasattr(estimator, "categorical") else []
        return X, Gower({key: "nominal" for key in table.columns if key not in numeric}), {}
    return X, metric or "euclidean", dict(getattr(estimator, "metric_params", None) or {})


def by_silhouette(trial: Trial) -> Verdict:
    scores = {k: trial.silhouette(k, trial.sample_size) for k in trial.ks}
    best = trial.found(max(scores, key=scores.__getitem__))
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
    best = trial.found(min(_level_with_best(scores, errors)))
    return Verdict(scores, errors, best, bool(scores[best] > gaps[0] + 2 * math.hypot(errors[best], spreads[0])))


def by_bic(trial: Trial) -> Verdict:
    ks = sorted({1, *trial.ks})
    if has_own := hasattr(trial.sweep.estimator, "bic"):
        values = [float(trial.fits.model(k).bic(trial.X)) for k in ks]
    else:
        scatters = list(trial.scatters(trial.coordinates("bic", read_rows), trial.fits, ks))
        floor = max(float(scatters[0].squares.mean()) * 1e-24, 1e-300)
        values = [_round_bic(scatter, floor) for scatter in scatters]
    scores = {k: values[ks.index(k)] for k in trial.ks}
    best = min(scores, key=scores.__getitem__)
    return Verdict(scores, {}, best if has_own else trial.found(best), scores[best] < values[0])


def _round_bic(scatter: Scatter, floor: float) -> float:
    """Of Gaussians with one variance for all clusters and columns, each of which takes its own rows alone."""
    n, (k, d), sizes = len(scatter.squares), scatter.means.shape, scatter.sizes
    if k == n > 1:  # No row is left to tell the variance.
        return math.inf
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
        # Fits that find no clusters agree on nothing.
        agreements = [adjusted_rand_score(a, b) if is_scorable(a) and is_scorable(b) else 0 for a, b in shared]
        scores[k], errors[k] = float(np.mean(agreements)), float(np.std(agreements) / math.sqrt(len(agreements)))
    # Setting one more lone row apart costs no agreement, so it must not count as a finer split.
    level = _level_with_best(scores, errors, 0.01)
    best = trial.found(max(level, key=lambda k: np.count_nonzero(np.bincount(trial.fits.labels(k) + 1)[1:] > 1)))
    # The cuts of a uniform cloud can be stable too.
    return Verdict(scores, errors, best, trial.beats_chance(best, trial.silhouette(best, _NULL_ROWS)))


def _level_with_best(scores: dict[int, float], errors: dict[int, float], slack: float = 0) -> list[int]:
    top = max(scores, key=scores.__getitem__)
    return [k for k, score in scores.items() if score >= scores[top] - errors[top] - slack]


CRITERIA = {"silhouette": by_silhouette, "gap": by_gap, "bic": by_bic, "stability": by_stability}
