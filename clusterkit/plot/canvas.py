"""What the plots draw with. Matplotlib is imported only when something is drawn."""

import colorsys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from clusterkit.kernels.types import Doubles, Indices

if TYPE_CHECKING:
    import matplotlib.axes

type Axes = matplotlib.axes.Axes

NOISE, MIXED = -1, -2  # Beside the labels: rows of no cluster, and things that belong to several.
MOST_BARS = 2000  # More would be narrower than a pixel.
MOST_VECTORS = 20_000  # More marks are stored as pixels, also in PDF and SVG.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # For users' text, in which $ is a dollar.
GUIDE: dict[str, Any] = {"color": "0.25", "linestyle": "--", "linewidth": 1}

# Matplotlib's own cycle less its grey, six more that differ from those, and then hues a golden angle apart.
_FIRST = "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 bcbd22 17becf 1b1f7a ffd21f 98df8a 8b0a50 9ec9f5 ff9896"
_COLORS = 256
_PALETTE = np.array(
    [[byte / 255 for byte in bytes.fromhex(code)] for code in _FIRST.split()]
    + [
        colorsys.hsv_to_rgb(i * 0.381966 % 1, (0.9, 0.5, 0.75, 0.6)[i % 4], (0.6, 0.95, 0.8)[i % 3])
        for i in range(len(_FIRST.split()), _COLORS)
    ]
    + [[0.25] * 3, [0.72] * 3]
)


def shade(labels: ArrayLike) -> Indices:
    """Labels of one shade have one colour."""
    labels = np.asarray(labels, np.int64)
    return np.where(labels < 0, labels, labels % _COLORS)


def color(labels: ArrayLike) -> Doubles:
    """Red, green and blue for each label."""
    return _PALETTE[shade(labels)]


def get_axes(ax: Axes | None) -> Axes:
    try:
        import matplotlib.axes
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib: run `pip install matplotlib`, or install the extra `plot`."
        ) from error
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.subplots(layout="constrained")[1]
    if not isinstance(ax, matplotlib.axes.Axes):
        raise TypeError(f"ax must be one matplotlib Axes, or None; got {type(ax).__name__}.")
    return ax


def add_segments(ax: Axes, ends: Any, labels: ArrayLike, **style: Any) -> None:
    """`ends` has the shape (m, 2, 2)."""
    from matplotlib.collections import LineCollection

    ax.add_collection(LineCollection(ends, colors=color(labels), rasterized=len(ends) > MOST_VECTORS, **style))
    ax.autoscale_view()


def add_shapes(ax: Axes, corners: Any, **style: Any) -> Any:
    """Edges in the faces' colours close the seams, and keep the thinnest shapes visible."""
    from matplotlib.collections import PolyCollection

    usual: dict[str, Any] = {"edgecolors": "face", "linewidths": 0.5, "antialiased": False}
    shapes = ax.add_collection(PolyCollection(corners, rasterized=len(corners) > MOST_VECTORS, **usual | style))
    ax.autoscale_view()
    return shapes


def add_boxes(ax: Axes, left: Any, right: Any, bottom: Any, top: Any, **style: Any) -> Any:
    corners = np.broadcast_arrays(left, bottom, right, bottom, right, top, left, top)
    return add_shapes(ax, np.stack(corners, axis=1).reshape(-1, 4, 2), **style)


def cap_infinite(ax: Axes, heights: Doubles) -> Doubles:
    """Bring infinite heights down to a marked level above all the others."""
    level = 1.15 * heights[np.isfinite(heights)].max(initial=0) or 1.0
    if np.isposinf(heights).any():
        ax.annotate("∞", (1, level), (3, 0), ax.get_yaxis_transform(), "offset points", va="center")
    return np.minimum(heights, level)


def whole_ticks(axis: Any) -> None:
    axis.get_major_locator().set_params(integer=True, min_n_ticks=1)
