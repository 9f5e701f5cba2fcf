"""The structures behind OPTICS and HDBSCAN."""

from typing import Any

import numpy as np

from clusterkit.kernels.types import Doubles, Indices
from clusterkit.plot.canvas import GUIDE, MOST_BARS, NOISE, Axes, add_boxes, add_segments, cap_infinite, color, get_axes
from clusterkit.plot.reading import fitted


def reachability(model: Any, *, ax: Axes | None = None) -> Axes:
    """The reachability of each row in the order of a fitted `OPTICS`, where clusters are valleys.

    Beyond 2,000 rows, a bar stands for several: it is as high as the highest, in the colour of the middle one.
    """
    order = fitted(model, "ordering_", "a fitted OPTICS")
    ax, n = get_axes(ax), len(order)
    bounds = np.linspace(0, n, min(n, MOST_BARS) + 1).round().astype(np.int64)
    heights = np.maximum.reduceat(cap_infinite(ax, model.reachability_[order]), bounds[:-1])
    labels = model.labels_[order[(bounds[:-1] + bounds[1:]) // 2]]
    add_boxes(ax, bounds[:-1], bounds[1:], 0, heights, facecolors=color(labels))
    if model.cluster_method == "dbscan" and model.eps is not None and np.isfinite(model.eps):
        ax.axhline(model.eps, **GUIDE)
    ax.set(xlim=(-n / 100, n * 1.01), xlabel="place in the ordering", ylabel="reachability")
    ax.set_ylim(bottom=0)
    return ax


def condensed_tree(model: Any, *, ax: Axes | None = None) -> Axes:
    """The clusters of a fitted `HDBSCAN` as icicles, which narrow and split as the density rises.

    An icicle is as wide as the rows it still holds, so its area is its stability. The chosen clusters and their
    descendants have their labels' colours, and the others are grey.
    """
    tree = fitted(model, "condensed_tree_", "a fitted HDBSCAN")
    ax, n = get_axes(ax), len(model.labels_)
    tree = tree[np.lexsort((tree["lambda_val"], tree["parent"]))]
    homes, levels, masses = tree["parent"] - n, tree["lambda_val"], tree["child_size"]
    splits, rows = np.sort(tree[tree["child"] >= n], order="child"), tree["child"] < n
    parents, births = np.r_[0, splits["parent"] - n], np.r_[0, splits["lambda_val"]]
    sizes = np.bincount(homes, masses).astype(np.float64)
    x, labels = _centers(parents, sizes), np.full(len(sizes), NOISE)
    np.maximum.at(labels, homes[rows], model.labels_[tree["child"][rows]])
    _pass_up(labels, parents)

    # A step ends where a cluster ends, or has lost enough to show.
    left = sizes.cumsum()[homes] - masses.cumsum()
    ends = np.flatnonzero(np.r_[(np.diff(homes) != 0) | (np.diff(levels) != 0), True])
    lost = np.floor(masses.cumsum()[ends] * (MOST_BARS / sizes[0]))
    ends = ends[(np.diff(lost, prepend=-1) != 0) | (np.diff(homes[ends], append=-1) != 0)]
    owners, before = homes[ends], np.roll(ends, 1)
    first = np.diff(owners, prepend=-1) != 0
    half, starts = np.where(first, sizes[owners], left[before]) / 2, np.where(first, births[owners], levels[before])
    add_boxes(ax, x[owners] - half, x[owners] + half, starts, levels[ends], facecolors=color(labels[owners]))
    links = np.c_[x[parents], births, x, births][1:].reshape(-1, 2, 2)
    add_segments(ax, links, labels[parents[1:]], linewidths=1)
    ax.set(xticks=[], xlabel=f"{n:,} rows", ylabel="λ = 1 / distance", ylim=(1.03 * levels.max() or 1, 0))
    return ax


def _centers(parents: Indices, sizes: Doubles) -> Doubles:
    """Children share their parent's room in proportion to their sizes. A parent comes before its children."""
    totals, rooms, free = np.bincount(parents[1:], sizes[1:]), 1.2 * sizes, np.zeros(len(sizes))
    centers = rooms / 2
    for child, parent in enumerate(parents[1:].tolist(), 1):
        rooms[child], free[child] = rooms[parent] * sizes[child] / totals[parent], free[parent]
        centers[child] = free[child] + rooms[child] / 2
        free[parent] += rooms[child]
    return centers


def _pass_up(labels: Indices, parents: Indices) -> None:
    """A cluster may lose no labelled row before it splits. It is then chosen if its children all have one label."""
    below: dict[int, set[int]] = {}
    for node in reversed(range(len(labels))):
        if len(found := below.pop(node, set())) == 1:
            labels[node] = max(labels[node], *found)
        below.setdefault(int(parents[node]), set()).add(int(labels[node]))
