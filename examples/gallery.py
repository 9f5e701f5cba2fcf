"""Cluster six awkward sets of points with eight methods, and save the picture.

Usage: python gallery.py OUTPUT.png
"""

import sys

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import make_blobs, make_circles, make_moons

import clusterkit
from clusterkit import plot

N = 1500
random = np.random.default_rng(0)
turns = np.sqrt(random.uniform(0.03, 1, N)) * 3 * np.pi
spirals = (turns * np.where(np.arange(N) % 2, 1, -1))[:, None] * np.c_[np.cos(turns), np.sin(turns)]
moons = make_moons(N, noise=0.05, random_state=0)[0]
SHAPES = {  # The rows, and their number of clusters.
    "rings": (make_circles(N, factor=0.5, noise=0.04, random_state=0)[0], 2),
    "spirals": (spirals + random.normal(0, 0.2, (N, 2)), 2),
    "moons in noise": (np.r_[moons, random.uniform([-1.5, -1], [2.5, 1.5], (N // 10, 2))], 2),
    "slanted": (make_blobs(N, random_state=170)[0] @ [[0.6, -0.6], [-0.4, 0.8]], 3),
    "unequal spread": (make_blobs(N, cluster_std=[1, 2.5, 0.5], random_state=170)[0], 3),
    "no clusters": (random.random((N, 2)), 3),
}


def methods(k: int) -> dict[str, object]:
    """The first five are told the number of clusters. No other setting changes between the shapes."""
    return {
        "KMeans": clusterkit.KMeans(k, n_init=3, random_state=0),
        "GaussianMixture": clusterkit.GaussianMixture(k, n_init=3, random_state=0),
        "Agglomerative (Ward)": clusterkit.AgglomerativeClustering(k),
        "SpectralClustering": clusterkit.SpectralClustering(k, affinity="nearest_neighbors", random_state=0),
        "Genie": clusterkit.Genie(k),
        "DBSCAN": clusterkit.DBSCAN(0.15, min_samples=8),
        "HDBSCAN": clusterkit.HDBSCAN(50, min_samples=10),
        "WaveCluster": clusterkit.WaveCluster(),
    }


figure = Figure(figsize=(14, 10.5), dpi=100, layout="constrained")
for axes, (shape, (X, k)) in zip(figure.subplots(len(SHAPES), len(methods(2))), SHAPES.items(), strict=True):
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    for ax, (name, model) in zip(axes, methods(k).items(), strict=True):
        plot.scatter(X, model.fit_predict(X), legend=False, ax=ax, markersize=2.2)
        ax.set(xticks=[], yticks=[], xlabel="", ylabel="", title=name if shape == "rings" else "")
        ax.title.set_size(11)
        ax.spines[:].set_color("0.85")
    axes[0].set_ylabel(shape, size=11)

output = sys.argv[1] if len(sys.argv) > 1 else "gallery.png"
pixels, size = FigureCanvasAgg(figure).print_to_buffer()
Image.frombytes("RGBA", size, pixels).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
    output, optimize=True
)
print(f"Saved {output}")
