"""Plots that help to judge a clustering, and to choose its parameters."""

from typing import Any

import numpy as np

from clusterkit.base.labels import split_by_label
from clusterkit.evaluation.radius import find_knee, k_distances
from clusterkit.evaluation.silhouette import silhouette_samples
from clusterkit.kernels.types import Data, MetricLike
from clusterkit.plot.canvas import GUIDE, MOST_BARS, PLAIN, Axes, add_boxes, color, get_axes, whole_ticks
from clusterkit.plot.reading import fitted, labels_of, read_clusters

_MOST_TICKS = 25


def silhouette(
    X: Data,
    labels: Any,
    *,
    metric: MetricLike = "euclidean",
    n_jobs: int | None = None,
    ax: Axes | None = None,
    **params: Any,
) -> Axes:
    """Each row's silhouette, falling within each cluster, and their mean. Noise is left out.

    The arguments are those of `silhouette_samples`, but `labels` may be a fitted model. Beyond 2,000 rows, a bar stands
    for several, and is as long as the longest.
    """
    values = silhouette_samples(X, labels_of(labels), metric=metric, noise="drop", n_jobs=n_jobs, **params)
    places, names, numbers = read_clusters(labels, len(values))
    values, places = values[places >= 0], places[places >= 0]
    ax, step, gap = get_axes(ax), -(-len(values) // MOST_BARS), len(values) / 10 / len(names)
    bars, ticks, start = [], list[tuple[float, str]](), 0.0
    for name, group in zip(names, split_by_label(values, places), strict=True):
        falling, firsts = np.sort(group)[::-1], np.arange(0, len(group), step)
        ends = np.r_[firsts[1:], len(group)]
        bars.append(np.c_[falling[ends - 1].clip(max=0), falling[firsts].clip(min=0), start + firsts, start + ends])
        middle = start + len(group) / 2
        if not ticks or middle - ticks[-1][0] > len(values) / _MOST_TICKS:
            ticks.append((middle, str(name)))
        start += len(group) + gap
    add_boxes(ax, *np.concatenate(bars).T, facecolors=color(numbers[:-1].repeat(list(map(len, bars)))))
    ax.axvline(values.mean(), **GUIDE)
    ax.set_yticks(*zip(*ticks, strict=True), **PLAIN)
    ax.set(xlim=(min(values.min(), 0) - 0.05, 1), ylim=(start, -gap))
    ax.set(xlabel=f"silhouette (mean {values.mean():.2f})", ylabel="cluster")
    return ax


def k_distance(
    X: Data,
    min_samples: int = 5,
    metric: MetricLike = "euclidean",
    *,
    n_jobs: int | None = None,
    ax: Axes | None = None,
    **params: Any,
) -> Axes:
    """The rising distances at which rows become cores of `DBSCAN`, and the knee that `suggest_eps` gives.

    The arguments are those of `suggest_eps`. If a few far rows would flatten the curve, the view ends below them.
    """
    distances = k_distances(X, min_samples, metric, params, n_jobs)
    knee, ax = find_knee(distances, min_samples), get_axes(ax)
    ax.plot(distances, color=tuple(color(0)))
    ax.legend(handles=[ax.axhline(knee, label=f"eps = {knee:.4g}", **GUIDE)], loc="upper left")
    ax.set(xlabel="distinct rows, by rising distance", ylabel=f"distance that holds {max(min_samples, 2)} rows")
    ax.set_ylim(0, min(ax.get_ylim()[1], 8 * knee or np.inf))
    return ax


def scores(selection: Any, *, ax: Axes | None = None) -> Axes:
    """The score of each number of clusters that `select_k` tried, with any standard errors. The best is ringed."""
    best = fitted(selection, "best_k_", "the result of select_k")
    ax, tried = get_axes(ax), sorted(selection.scores_)
    errors = [selection.errors_.get(k, np.nan) for k in tried] if selection.errors_ else None
    ax.errorbar(tried, [selection.scores_[k] for k in tried], errors, marker="o", capsize=3, color=tuple(color(0)))
    ring = ax.plot(best, selection.scores_[best], "o", markersize=14, fillstyle="none", color=tuple(color(3)))
    ax.legend(ring, [f"best: {best}"], markerscale=0.7)
    ax.set(xlabel="number of clusters", ylabel="BIC" if selection.criterion == "bic" else selection.criterion)
    whole_ticks(ax.xaxis)
    return ax
