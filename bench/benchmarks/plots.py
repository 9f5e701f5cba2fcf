import io
from collections.abc import Callable
from typing import Any

import clusterkit

from .common import Suite, cases, load, make_data, option


def rendered(draw: Callable[[Any], Any]) -> Callable[[], None]:
    """A call that draws on new axes, down to the pixels."""
    figures = load("matplotlib.figure")

    def call() -> None:
        figure = figures.Figure()
        draw(figure.subplots())
        figure.savefig(io.BytesIO(), format="raw")

    return call


class Scatter(Suite):
    params = (cases("blobs 1000000x2 f8 k=10", "blobs 1000000x2 f8 k=500"), ["clusterkit", "matplotlib"])

    def setup(self, case: str, library: str) -> None:
        X, plot = make_data(case), load("clusterkit.plot")
        labels = clusterkit.assign(X, X[: option(case, "k")])[0]
        if library == "clusterkit":
            self.call = rendered(lambda ax: plot.scatter(X, labels, ax=ax))
        else:
            self.call = rendered(lambda ax: ax.scatter(*X.T, c=labels, s=1, linewidths=0))


class Dendrogram(Suite):
    params = (cases("blobs 200000x2 f8 leaves=30", "blobs 2000x2 f8 leaves=2000"), ["clusterkit", "scipy"])

    def setup(self, case: str, library: str) -> None:
        Z, leaves = clusterkit.linkage(make_data(case), "ward"), option(case, "leaves")
        module = load("clusterkit.plot" if library == "clusterkit" else "scipy.cluster.hierarchy")
        if library == "clusterkit":
            self.call = rendered(lambda ax: module.dendrogram(Z, n_clusters=7, max_leaves=leaves, ax=ax))
        else:
            self.call = rendered(lambda ax: module.dendrogram(Z, leaves, "lastp", no_labels=leaves > 60, ax=ax))


class DensityPlots(Suite):
    param_names = ["case", "plot"]
    params = (cases("blobs 200000x2 f8"), ["condensed_tree", "reachability"])

    def setup(self, case: str, name: str) -> None:
        model = clusterkit.HDBSCAN(30, 10) if name == "condensed_tree" else clusterkit.OPTICS(min_samples=10)
        model, draw = model.fit(make_data(case)), getattr(load("clusterkit.plot"), name)
        self.call = rendered(lambda ax: draw(model, ax=ax))
