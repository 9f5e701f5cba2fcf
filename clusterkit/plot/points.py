"""Plots of the rows themselves."""

from typing import Any

import numpy as np

from clusterkit.base.labels import split_by_label
from clusterkit.kernels.parameters import check_flag
from clusterkit.kernels.spanning import minimum_spanning_tree
from clusterkit.kernels.types import Data, Floats, Indices, MetricLike
from clusterkit.plot.canvas import MIXED, MOST_VECTORS, NOISE, PLAIN, Axes, add_segments, color, get_axes, shade
from clusterkit.plot.projection import project
from clusterkit.plot.reading import read_clusters

_MOST_NAMES = 16
_DOT: dict[str, Any] = {"marker": "o", "linestyle": "none", "markeredgewidth": 0}


def scatter(X: Data, labels: Any = None, *, legend: bool = True, ax: Axes | None = None, **style: Any) -> Axes:
    """Every row as a dot in its cluster's colour, with noise in grey. Smaller clusters lie on top.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n, d)
        Beyond two columns, its first two principal components are drawn. One column gives a strip for each cluster.
    labels : array-like of shape (n,), or a fitted model, optional
        Numbers or names; -1 and gaps are noise.
    legend : bool
        Whether to name the clusters, if there are at most 16.
    ax : matplotlib Axes, optional
    **style
        For `Axes.plot`, such as `markersize` and `alpha`.
    """
    check_flag(legend, "legend")
    picture = _Picture(X, labels)
    return picture.draw(get_axes(ax), legend, style)


def spanning_tree(
    X: Data,
    labels: Any = None,
    *,
    metric: MetricLike = "euclidean",
    min_samples: int = 1,
    n_jobs: int | None = None,
    ax: Axes | None = None,
    **params: Any,
) -> Axes:
    """The minimum spanning tree over a `scatter` of the rows. Edges between clusters are dashed.

    Parameters
    ----------
    X, labels, ax
        As for `scatter`. A fitted `MSTClustering` or `ProximityGraphClustering` brings its own edges.
    metric, min_samples, n_jobs, **params
        Otherwise, as for `minimum_spanning_tree`, which sees all the columns.
    """
    picture, edges = _Picture(X, labels), getattr(labels, "edges_", None)
    if not isinstance(edges, np.ndarray):  # A grid's are a list.
        rows = picture.points[:, :1] if len(picture.titles) == 1 else X
        edges = minimum_spanning_tree(rows, metric, min_samples=min_samples, n_jobs=n_jobs, **params)[0]
    ax, (first, second) = get_axes(ax), picture.places[edges].T
    within = first == second
    add_segments(ax, picture.points[edges[within]], picture.numbers[first[within]], linewidths=0.8)
    add_segments(ax, picture.points[edges[~within]], [MIXED], linewidths=1, linestyles="--")
    return picture.draw(ax, True, {"markersize": 0.7 * picture.dot_size})


class _Picture:
    """Rows with their places on the page and their clusters."""

    def __init__(self, X: Data, labels: Any) -> None:
        self.points, self.titles = project(X)
        n = len(self.points)
        self.places, names, self.numbers = read_clusters(np.zeros(n, np.int64) if labels is None else labels, n)
        self.names = [] if labels is None else names
        self.dot_size = float(np.clip(130 / n**0.5, 1, 6))
        if len(self.titles) == 1:
            self.points = _strips(self.points, self.places)

    def draw(self, ax: Axes, legend: bool, style: dict[str, Any]) -> Axes:
        """One line of markers for each colour, which is drawn many times faster than a collection of dots."""
        from matplotlib.cbook import normalize_kwargs
        from matplotlib.lines import Line2D

        n = len(self.points)
        style = _DOT | {"markersize": self.dot_size, "rasterized": n > MOST_VECTORS} | normalize_kwargs(style, Line2D)
        groups = dict(enumerate(split_by_label(np.arange(n), shade(self.numbers)[self.places] + 1), NOISE))
        for number in sorted(groups, key=lambda number: (number != NOISE, -len(groups[number]))):
            if len(rows := groups[number]):
                ax.plot(*self.points[rows].T, **dict[str, Any](color=tuple(color(number))) | style)
        ax.set_xlabel(self.titles[0], **PLAIN)
        ax.set_ylabel(self.titles[1] if len(self.titles) == 2 else "cluster" * bool(self.names), **PLAIN)
        named = [*range(len(self.names)), *[NOISE] * bool(len(groups[NOISE]))] if len(self.names) <= _MOST_NAMES else []
        texts = ["noise" if place == NOISE else str(self.names[place]) for place in named]
        if len(self.titles) == 1:
            ax.set_yticks(named, texts, **PLAIN)
        elif legend and named:
            handles = [Line2D([], [], color=tuple(color(self.numbers[place])), **_DOT) for place in named]
            _add_legend(ax, handles, texts, n)
        return ax


def _strips(values: Floats, places: Indices) -> Floats:
    return np.c_[values, places + np.random.default_rng(0).uniform(-0.3, 0.3, len(places))]


def _add_legend(ax: Axes, handles: list[Any], texts: list[str], n: int) -> None:
    """Beside the plot if the figure will make room there. The search for a free place inside reads every dot."""
    where: dict[str, Any] = {"loc": "best" if n <= MOST_VECTORS else "upper right"}
    if ax.figure.figure.get_layout_engine() is not None:
        where = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    legend = ax.legend(handles, [""] * len(texts), handletextpad=0, **where)  # It might drop a name that starts with _.
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set(text=text, **PLAIN)
