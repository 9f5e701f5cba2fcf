import re
import subprocess
from pathlib import Path

import numpy as np

import clusterkit

from .common import Labelling, Suite, cases, load, make_data, option

ELKI = Path("/usr/share/java/elki.jar")


class GridCount(Suite):
    params = (
        cases(
            "blobs 10000000x2 f8 bins=128",
            "uniform 3000000x4 f4 bins=20",
            "blobs 20000000x1 f4 bins=1000",
            "photo 273280x3 f8 bins=51",
            "blobs 1000x2 f8 bins=10",
            "blobs 1000000x50 f4 bins=10",
        ),
        ["clusterkit", "numpy", "fast_histogram", "boost_histogram"],
    )

    def setup(self, case: str, library: str) -> None:
        X, bins, module = make_data(case), option(case, "bins"), load(library)
        span = list(zip(X.min(axis=0).tolist(), X.max(axis=0).tolist(), strict=True))
        if X.shape[1] > 8 and library != "clusterkit":
            raise NotImplementedError
        self.call = {
            "clusterkit": lambda: module.grid_count(X, bins, span),
            "boost_histogram": lambda: module.numpy.histogramdd(X, [bins] * X.shape[1], span, threads=0),
        }.get(library, lambda: module.histogramdd(X, bins, span))


class CellMethods(Labelling):
    """With no arguments, beside `grid_count` with none but its bins."""

    params = (cases("blobs 10000000x2 f8"), ["STING", "WaveCluster", "HistogramModes", "grid_count"])

    def setup(self, case: str, method: str) -> None:
        X, make = make_data(case), getattr(clusterkit, method)
        self.call = (lambda: make(X, 128).cells[:1]) if method == "grid_count" else lambda: make().fit_predict(X)


class OtherGridMethods(Labelling):
    params = (cases("blobs 200000x50 f4 by=OptiGrid", "blobs 200000x2 f8 by=DBCLASD"), ["clusterkit"])

    def setup(self, case: str, library: str) -> None:
        X, make = make_data(case), getattr(clusterkit, option(case, "by", str))
        self.call = lambda: make().fit_predict(X)


class CLIQUE(Suite):
    """Two clusters, planted in 3 and 4 columns. The peer is Debian's elki; a second of its time is start and
    parsing.
    """

    params = (cases("uniform 100000x20 f8"), ["clusterkit", "elki"])
    repeat, timeout = 1, 600

    def setup(self, case: str, library: str) -> None:
        X = make_data(case).round(6)
        X[::10, 2:5], X[1::10, 9:13] = 0.31 + 0.08 * X[::10, 2:5], 0.61 + X[1::10, 9:13] * [0.18, 0.07, 0.07, 0.07]
        self.call = self.ours = lambda: {
            tuple(unit.items()) for unit in clusterkit.CLIQUE(10, 0.03).fit(X).dense_units_
        }
        if library == "elki":
            if not ELKI.exists():
                raise NotImplementedError
            text = "\n".join(" ".join(f"{value:.9f}" for value in row) for row in X.tolist())
            self.call = lambda: elki_units(text)

    def track_differing_units(self, *_: str) -> int:
        return len(self.call() ^ self.ours())


def elki_units(text: str) -> set[tuple[tuple[int, int], ...]]:
    command = f"java -cp {ELKI} de.lmu.ifi.dbs.elki.application.KDDCLIApplication -dbc.in /dev/stdin -verbose"
    command += " -algorithm clustering.subspace.CLIQUE -clique.xsi 10 -clique.tau 0.03"
    command += " -enableDebug de.lmu.ifi.dbs.elki.algorithm.clustering.subspace.CLIQUE=FINE"
    command += " -resulthandler DiscardResultHandler -evaluator NoAutomaticEvaluation"
    done = subprocess.run(command.split(), input=text, capture_output=True, text=True, check=True)
    lines = (re.findall(r"d(\d+)-\[([\d.]+);", line) for line in (done.stdout + done.stderr).splitlines())
    return {tuple((int(axis) - 1, round(10 * float(low))) for axis, low in line) for line in lines if line}


class Outliers(Suite):
    """The top 100 by the 10th neighbour, beside the full search; and the other detectors."""

    params = (
        cases("blobs 1000000x3 f8", "blobs 30000x64 f4", "uniform 200000x8 f8"),
        ["top", "knn", "radius", "zscore", "grubbs", "mahalanobis", "deviation"],
    )

    def setup(self, case: str, method: str) -> None:
        X = make_data(case)
        radius = float(np.quantile(clusterkit.knn(X, X[:500], 11)[0][:, -1], 0.99))
        self.call = {
            "top": lambda: clusterkit.DistanceOutliers(100, n_neighbors=10).fit(X),
            "knn": lambda: clusterkit.knn(X, None, 11),
            "radius": lambda: clusterkit.DistanceOutliers(radius=radius, fraction=1 - 10 / len(X)).fit(X),
            "deviation": lambda: clusterkit.DeviationOutliers().fit(X),
        }.get(method, lambda: clusterkit.StatisticalOutliers(method).fit(X))


class LocalOutlierFactor(Suite):
    params = (cases("blobs 300000x2 f8", "blobs 20000x50 f4", "blobs 500x5 f8"), ["clusterkit", "sklearn", "sklearnex"])

    def setup(self, case: str, library: str) -> None:
        X, module = make_data(case), load(library, None if library == "clusterkit" else f"{library}.neighbors")
        self.call = lambda: module.LocalOutlierFactor(n_jobs=-1 if len(X) > 1000 else None).fit(X)
