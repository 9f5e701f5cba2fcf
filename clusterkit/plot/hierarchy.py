"""Dendrograms."""

from typing import Any

import numpy as np

from clusterkit.kernels.hierarchy import cut
from clusterkit.kernels.inputs import as_array
from clusterkit.kernels.parameters import check_integer
from clusterkit.kernels.types import Doubles, Indices
from clusterkit.plot.canvas import (
    GUIDE,
    MIXED,
    MOST_BARS,
    PLAIN,
    Axes,
    add_segments,
    add_shapes,
    cap_infinite,
    color,
    get_axes,
)
from clusterkit.plot.reading import fitted

_MOST_WHOLE, _USUAL_LEAVES, _MOST_TICKS = 200, 30, 60
_EMPTY = -3  # The label of a branch without rows.


def dendrogram(
    tree: Any,
    *,
    n_clusters: int | None = None,
    height: float | None = None,
    max_leaves: int | None = None,
    names: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A hierarchy in SciPy's order, with each branch in the colour of its cluster.

    A merge that is lower than its parts is drawn so. Infinite heights are dotted, above all others.

    Parameters
    ----------
    tree : a fitted model with `linkage_matrix_`, or a linkage matrix
    n_clusters, height : optional
        The cut to colour by, as for `cut`. By default a model is coloured by its `labels_`.
    max_leaves : int, optional
        Only the last merges are drawn, to leave this many branches; each shows its number of rows in brackets. By
        default 200 leaves are drawn whole, and more as 30 branches, or up to 2,000 if the clusters need them.
        Over 60 unnamed branches are wedges as wide as their rows.
    names : array-like, optional
        One for each row, shown at the branches that hold a single row.
    ax : matplotlib Axes, optional
    """
    is_cut = n_clusters is not None or height is not None
    Z, leaves, labels = _read(tree, n_clusters, height, is_cut)
    if names is not None and (names := np.asarray(names, object)).shape != leaves.shape:
        raise ValueError(f"names must have one value for each row, shape {leaves.shape}; got shape {names.shape}.")
    groups, group_labels = _truncate(Z, leaves, labels, max_leaves)
    nodes, children, tips = _top(Z, m := len(group_labels))
    tips = groups[tips]
    sizes = np.bincount(groups[leaves], minlength=m)[tips]
    crowded = _MOST_TICKS < m <= len(Z) and names is None  # A large cluster would be one hair among many.
    widths = sizes * (m / sizes.sum()) if crowded else np.ones(m)
    x, node_labels = (
        np.r_[widths.cumsum() - (widths + 1) / 2, np.empty(m - 1)],
        np.r_[group_labels[tips], np.empty(m - 1, np.int64)],
    )
    for node, (left, right) in enumerate(children.tolist(), m):
        a, b = node_labels[left], node_labels[right]
        x[node], node_labels[node] = (x[left] + x[right]) / 2, max(a, b) if a == b or _EMPTY in (a, b) else MIXED
    node_labels[node_labels == _EMPTY] = MIXED

    ax, heights = get_axes(ax), np.r_[np.zeros(len(Z) + 1), Z[:, 2]][nodes]
    y = cap_infinite(ax, np.r_[np.zeros(m), heights[m:]])
    below, above = children.ravel(), np.arange(m, 2 * m - 1).repeat(2)
    stems = np.c_[x[below], y[below], x[below], y[above]]
    bars = np.c_[x[children[:, 0]], y[m:], x[children[:, 1]], y[m:]]
    ends, colors = np.r_[stems, bars].reshape(-1, 2, 2), np.r_[node_labels[below], node_labels[m:]]
    width, apart = float(np.clip(150 / m, 0.5, 1.5)), np.r_[np.zeros(len(stems), bool), np.isinf(heights[m:])]
    add_segments(ax, ends[~apart], colors[~apart], linewidths=width, capstyle="projecting")
    if apart.any():
        add_segments(ax, ends[apart], colors[apart], linewidths=width, linestyles=":")
    if crowded:
        peaks, half = np.minimum(heights[:m], y.max()), widths / 2
        wedges = np.c_[x[:m] - half, y[:m], x[:m] + half, y[:m], x[:m], peaks].reshape(-1, 3, 2)
        add_shapes(ax, wedges, facecolors=color(node_labels[:m]))
    if is_cut and np.isfinite(level := _level(heights, y, node_labels == MIXED) if height is None else height):
        ax.axhline(level, **GUIDE)

    if m <= _MOST_TICKS or (names is not None and m <= _MOST_WHOLE):
        texts = _tip_texts(groups[leaves], tips, sizes, names)
        ax.set_xticks(
            range(m), texts, rotation=90, fontsize=np.clip(60 * ax.bbox.width / ax.figure.dpi / m, 3, 9), **PLAIN
        )
    else:
        ax.set_xticks([])
    ax.tick_params(axis="x", length=0)
    unit = "rows" if hasattr(tree, "labels_") else "leaves"
    ax.set(xlim=(-0.5 - m / 100, m - 0.5 + m / 100), xlabel=f"{len(leaves):,} {unit}", ylabel="height")
    ax.collections[-1].sticky_edges.y[:] = [0]
    ax.autoscale_view()
    return ax


def _read(tree: Any, n_clusters: int | None, height: float | None, is_cut: bool) -> tuple[Doubles, Indices, Indices]:
    """The checked matrix, and each row's leaf and label."""
    is_model = hasattr(tree, "fit") or hasattr(tree, "linkage_matrix_")
    Z = fitted(tree, "linkage_matrix_", "a fitted hierarchy or a linkage matrix") if is_model else as_array(tree, "Z")
    n = len(cut(Z, n_clusters=1))
    if hasattr(tree, "labels_"):
        labels = tree.cut(n_clusters=n_clusters, height=height) if is_cut else tree.labels_
    else:
        labels = cut(Z, n_clusters=n_clusters, height=height) if is_cut else np.full(n, MIXED)
    leaves = getattr(tree, "leaves_", np.arange(n))
    if hasattr(tree, "sample_indices_"):  # The other rows need not have the labels of their leaves.
        labels = labels[tree.sample_indices_][leaves]
    return np.asarray(Z, np.float64), leaves, labels.astype(np.int64)


def _truncate(Z: Doubles, leaves: Indices, labels: Indices, max_leaves: int | None) -> tuple[Indices, Indices]:
    """The branch that stands for each leaf, and the label that each branch's rows share."""
    n = len(Z) + 1
    if max_leaves is None:
        most = min(n, MOST_BARS)
        m = n if n <= _MOST_WHOLE else min(max(_USUAL_LEAVES, int(labels.max()) + 1), most)
    else:
        m = most = min(n, check_integer(max_leaves, "max_leaves"))
    while True:
        groups = cut(Z, n_clusters=m)
        by_row, shared = groups[leaves], np.full(m, _EMPTY)
        shared[by_row] = labels
        strays = by_row[shared[by_row] != labels]
        if m == most or not len(strays):
            shared[strays] = MIXED
            return groups, shared
        m = min(m * 3 // 2, most)


def _top(Z: Doubles, m: int) -> tuple[Indices, Indices, Indices]:
    """The tree of the last m - 1 merges, whose tips are numbered from left to right, and its merges from m.

    Returns the number in Z of each node, the children of each merge, and a leaf under each tip.
    """
    n, pairs = len(Z) + 1, Z[:, :2].astype(np.int64)
    first, tips, stack = 2 * n - m, [], [2 * n - 2]
    while stack:
        if (node := stack.pop()) < first:
            tips.append(node)
        else:
            stack += pairs[node - n, ::-1].tolist()
    nodes, leaves = np.r_[tips, first : 2 * n - 1], []
    for node in tips:
        while node >= n:
            node = pairs.item(node - n, 0)
        leaves.append(node)
    order = np.argsort(nodes)
    return nodes, order[np.searchsorted(nodes, pairs[n - m :], sorter=order)], np.array(leaves)


def _level(heights: Doubles, drawn: Doubles, undone: Any) -> float:
    """Midway between the merges that a cut keeps and those it undoes; NaN if no level parts them."""
    low, high = heights[~undone].max(initial=0), drawn[undone].min(initial=np.inf)
    return (low + high) / 2 if low < high else np.nan


def _tip_texts(by_row: Indices, tips: Indices, sizes: Indices, names: Any) -> list[str]:
    rows = np.zeros(len(tips), np.int64)
    rows[by_row] = np.arange(len(by_row))
    names = range(len(by_row)) if names is None else names
    return [str(names[rows[tip]]) if size == 1 else f"({size:,})" for tip, size in zip(tips, sizes, strict=True)]
