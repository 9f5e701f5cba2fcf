import itertools

import clusterkit

from .common import Labelling, Suite, cases, load, make_data, option


class DBSCAN(Labelling):
    params = (
        cases(
            "blobs 500000x2 f8 eps=0.05",
            "photo 273280x3 f8 eps=2",
            "blobs 200000x5 f8 eps=0.6",
            "blobs 20000x32 f8 eps=4.5",
            "blobs 200x2 f8 eps=1",
        ),
        ["clusterkit", "sklearn", "intelex", "dbscan"],
    )

    def setup(self, case: str, library: str) -> None:
        X, eps, module = make_data(case), option(case, "eps", float), load(library)
        if library != "dbscan":
            self.call = lambda: module.DBSCAN(eps, min_samples=10, n_jobs=-1 if len(X) > 1000 else None).fit_predict(X)
        else:
            self.call = lambda: module.DBSCAN(X, eps, 10)[0]
        if (library == "dbscan" and X.shape[1] > 20) or (library == "intelex" and len(X) > 50_000):
            raise NotImplementedError


class DBSCANMemory(Suite):
    """The peak includes the input's 153 MiB."""

    params = (cases(*(f"uniform 10000000x2 f8 eps={eps}" for eps in (0.0004, 0.5))), ["clusterkit"])

    def setup(self, case: str, library: str) -> None:
        X = make_data(case)
        self.call = lambda: clusterkit.DBSCAN(option(case, "eps", float)).fit(X)


class HDBSCAN(Labelling):
    params = (
        cases("blobs 200000x2 f8", "blobs 30000x10 f8", "blobs 5000x768 f4", "blobs 200x2 f8"),
        ["clusterkit", "hdbscan_rs"],
    )

    def setup(self, case: str, library: str) -> None:
        X, module = make_data(case), load(library)
        X = X if module is clusterkit else X.astype(float)
        self.call = lambda: module.HDBSCAN(30, 10).fit_predict(X)


class OPTICS(Labelling):
    params = (cases("blobs 5000x2 f8", "blobs 3000x32 f8"), ["clusterkit", "sklearn"])

    def setup(self, case: str, library: str) -> None:
        X, model = make_data(case), load(library).OPTICS(min_samples=10)
        self.call = lambda: model.fit_predict(X)


class MeanShift(Labelling):
    params = (cases("blobs 50000x3 f8 bandwidth=3", "blobs 1000x2 f8 bandwidth=0"), ["clusterkit", "sklearn"])

    def setup(self, case: str, library: str) -> None:
        X, bandwidth = make_data(case), option(case, "bandwidth")
        model = load(library).MeanShift(bandwidth=bandwidth or None, bin_seeding=bool(bandwidth), n_jobs=-1)
        self.call = lambda: model.fit_predict(X)


class IncrementalDBSCAN(Suite):
    """A refit, and 100 edits of one row each."""

    param_names = ["case", "job"]
    params = (cases("blobs 1010000x2 f8"), ["refit", "insert", "remove"])

    def setup(self, case: str, job: str) -> None:
        X = make_data(case)
        fitted, spare = X[len(X) // 101 :], itertools.cycle(X[: len(X) // 101, None])
        model, places = clusterkit.IncrementalDBSCAN(0.04, min_samples=10).fit(fitted), itertools.cycle(range(1000))
        self.call = {
            "refit": lambda: clusterkit.DBSCAN(0.04, min_samples=10).fit(fitted),
            "insert": lambda: [model.partial_fit(next(spare)) for _ in range(100)],
            "remove": lambda: [model.remove(next(places)) for _ in range(100)],
        }[job]
