"""Plots of grids."""

from typing import Any

import numpy as np

from clusterkit.kernels.grid import GridCounts
from clusterkit.kernels.parameters import ParameterError, check_integer
from clusterkit.kernels.types import Doubles
from clusterkit.plot.canvas import MIXED, PLAIN, Axes, add_boxes, add_shapes, color, get_axes, whole_ticks
from clusterkit.plot.reading import fitted

_WANTED = "the result of grid_count, or a fitted STING, WaveCluster, HistogramModes, CLIQUE or OptiGrid"


def u_matrix(model: Any, *, ax: Axes | None = None) -> Axes:
    """Each unit of a fitted `SOM`, shaded by its mean distance to its neighbours. Dark ridges part clusters."""
    distances = fitted(model, "u_matrix_", "a fitted SOM")
    ax, (height, width) = get_axes(ax), distances.shape
    sides = 6 if model.topology == "hexagonal" else 4
    angles = (2 * np.arange(sides) + 1) * np.pi / sides
    outline = np.c_[np.cos(angles), np.sin(angles)] / (2 * np.cos(np.pi / sides))
    units = add_shapes(ax, model.positions_[:, None] + outline, array=distances.ravel(), cmap="bone_r")
    ax.figure.colorbar(units, ax=ax, label="mean distance to neighbours")
    rows = range(0, height, -(-height // 10))
    ax.set_yticks(model.positions_[::width, 1][rows], map(str, rows))
    whole_ticks(ax.xaxis)
    ax.margins(0)
    ax.yaxis.set_inverted(True)
    ax.set(aspect="equal", xlabel="column", ylabel="row")
    return ax


def grid_cells(grid: Any, *, columns: Any = None, ax: Axes | None = None) -> Axes:
    """The occupied cells of a grid, by their counts or in the colours of their clusters.

    Parameters
    ----------
    grid : the result of `grid_count`, or a fitted grid model
        `CLIQUE` shows the outlines of the dense units of these columns, and `OptiGrid` the boxes of its clusters. Both
        are meant to lie over a `scatter`.
    columns : one or two places or fitted names, optional
        By default the first two. Cells that differ only in other columns add up, and the heaviest label among them
        shows. One column gives bars.
    ax : matplotlib Axes, optional
    """
    if isinstance(grid, GridCounts):
        d = len(grid.edges)
    else:
        kind = next((name for name in ("boxes_", "subspaces_") if hasattr(grid, name)), "cell_labels_")
        fitted(grid, kind, _WANTED)
        d = grid.n_features_in_
    names = list(getattr(grid, "feature_names_in_", [f"x{column}" for column in range(d)]))
    chosen = _read_columns(columns, names)
    ax = get_axes(ax)
    ax.set_xlabel(names[chosen[0]], **PLAIN)
    ax.set_ylabel(names[chosen[1]] if len(chosen) == 2 else "", **PLAIN)
    if isinstance(grid, GridCounts):
        _draw_cells(ax, grid, None, chosen)
    elif kind == "cell_labels_":
        _draw_cells(ax, GridCounts(grid.cells_, grid.cell_counts_, grid.edges_), grid.cell_labels_, chosen)
    elif kind == "boxes_":
        seen = ax.dataLim.get_points().T
        sides = [_bounded(grid.boxes_[:, column], span).T for column, span in zip(chosen, seen, strict=False)]
        _draw_outlines(ax, sides, color(range(len(grid.boxes_))))
    else:
        units = [[unit[column] for column in chosen] for unit in grid.dense_units_ if unit.keys() == set(chosen)]
        _draw_outlines(ax, _sides(np.array(units, int).reshape(-1, len(chosen)), grid.edges_, chosen), color([MIXED]))
    return ax


def _read_columns(columns: Any, names: list[str]) -> list[int]:
    given = range(min(2, len(names))) if columns is None else [columns] if np.ndim(columns) == 0 else columns
    if unknown := [column for column in given if isinstance(column, str) and column not in names]:
        raise ParameterError(f"columns names {unknown[0]!r}, but the grid has {', '.join(names)}.")
    chosen = [
        names.index(column) if isinstance(column, str) else check_integer(column, "columns", 0, len(names) - 1)
        for column in given
    ]
    if not 1 <= len(set(chosen)) == len(chosen) <= 2:
        raise ParameterError(f"columns must be one column or two different ones; got {columns!r}.")
    return chosen


def _draw_cells(ax: Axes, grid: GridCounts, labels: Any, chosen: list[int]) -> None:
    shape = [len(grid.edges[column]) - 1 for column in chosen]
    keys, places = np.unique(np.ravel_multi_index(tuple(grid.cells[:, chosen].T), shape), return_inverse=True)
    counts = np.bincount(places, grid.counts)
    sides = _sides(np.transpose(np.unravel_index(keys, shape)), grid.edges, chosen)
    colors = color([0] if labels is None else _heaviest(places, labels, grid.counts))
    if len(chosen) == 1:
        add_boxes(ax, sides[0][0], sides[0][1], 0, counts, facecolors=colors)
        ax.set(ylabel="count", ylim=(0, None))
    elif labels is not None:
        add_boxes(ax, *sides[0], *sides[1], facecolors=colors)
    elif len(counts):
        ax.figure.colorbar(add_boxes(ax, *sides[0], *sides[1], array=counts, norm="log"), ax=ax, label="count")


def _draw_outlines(ax: Axes, sides: list[Any], colors: Doubles) -> None:
    (left, right), (bottom, top) = sides if len(sides) == 2 else (sides[0], (0, 1))
    faces = np.c_[colors, np.full(len(colors), 0.12)]
    add_boxes(ax, left, right, bottom, top, facecolors=faces, edgecolors=colors, linewidths=1, antialiased=True)


def _heaviest(places: Any, labels: Any, counts: Any) -> Any:
    """For each place, the label of most weight there; that of a cluster if it has any."""
    width = int(labels.max(initial=0)) + 2
    pairs, inverse = np.unique(places * width + labels + 1, return_inverse=True)
    places, labels = np.divmod(pairs, width)
    order = np.lexsort((-np.bincount(inverse, counts), labels == 0, places))
    return labels[order[np.diff(places, prepend=-1) != 0]] - 1


def _sides(cells: Any, edges: list[Doubles], chosen: list[int]) -> list[Doubles]:
    """For each chosen column, the cells' lower and upper edges."""
    return [_bounded(edges[column])[np.array([bins, bins + 1])] for column, bins in zip(chosen, cells.T, strict=True)]


def _bounded(bounds: Doubles, seen: Any = ()) -> Doubles:
    """Infinite bounds end a little beyond the finite ones, and beyond what is `seen` already."""
    known = np.r_[bounds.ravel(), seen]
    low, high = (known.min(), known.max()) if len(known := known[np.isfinite(known)]) else (0, 0)
    margin = (high - low) / 10 or 1
    return bounds.clip(low - margin, high + margin)
