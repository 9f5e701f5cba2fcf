"""On a local cluster of two processes with a thread each. It starts in `setup`, after asv has forked."""

import os
from contextlib import ExitStack
from typing import Any

import numpy as np

import clusterkit

from .common import SMOKE, cases, load, make_data, option


class _OnCluster:
    """Times `self.call`. The client's peak memory says nothing of the workers', so it is not taken."""

    param_names = ["case", "library"]
    number, repeat, rounds, warmup_time, timeout = 1, (1, 3, 20), 1, 0, 600
    call: Any

    def start(self, memory_limit: int | str = "auto") -> None:
        distributed = load("distributed")
        self.stack = ExitStack()
        cluster = distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=not SMOKE,  # Each would take seconds to import its libraries.
            memory_limit=None if SMOKE else memory_limit,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        self.client = self.stack.enter_context(distributed.Client(self.stack.enter_context(cluster)))

    def scatter(self, X: Any, parts: int) -> Any:
        array = load("dask.array")
        blocks = np.array_split(X, parts)
        futures = self.client.scatter(blocks, hash=False)
        lazy = [array.from_delayed(future, block.shape, X.dtype) for future, block in zip(futures, blocks, strict=True)]
        rows = array.concatenate(lazy).persist()
        load("distributed").wait(rows)
        return rows

    def teardown(self, *_: Any) -> None:
        if hasattr(self, "stack"):
            self.stack.close()

    def time_call(self, *_: Any) -> None:
        self.call()

    def track_result(self, *_: Any) -> float:
        return float(self.call())


def _module(library: str) -> Any:
    return load(library, {"clusterkit": "clusterkit.distributed", "dask_ml": "dask_ml.cluster"}[library])


class DistributedKMeans(_OnCluster):
    """Twenty steps from the same centres or, with "seeded", a default fit. The result is the squared error."""

    params = (
        cases(
            "blobs 2000000x20 f8 k=50 parts=8",
            "blobs 4000000x3 f4 k=64 parts=8",
            "uniform 500000x64 f4 k=256 parts=8",
            "blobs 1000000x20 f8 k=20 parts=8 seeded",
        ),
        cases("clusterkit", "dask_ml"),
    )

    def setup(self, case: str, library: str) -> None:
        X, k, estimator = make_data(case), option(case, "k"), _module(library).KMeans
        self.start()
        rows = self.scatter(X, option(case, "parts"))
        estimator(2, init=X[:2].copy(), max_iter=1).fit(rows)  # The workers import the library.
        steps = {"init": X[:k].copy(), "max_iter": 2 if SMOKE else 20, "tol": 0}
        self.X, model = X, estimator(k, **({"random_state": 0} if "seeded" in case else steps))
        self.call = lambda: model.fit(rows).cluster_centers_

    def track_result(self, *_: Any) -> float:
        return float(np.square(clusterkit.assign(self.X, self.call())[1], dtype=np.float64).sum())


class KMeansBeyondMemory(_OnCluster):
    """Seeding and three steps on rows that are made as they are read. The result is their size over the workers'
    memory limit, and a worker that has to restart fails the case.
    """

    params = (cases("uniform 32000000x16 f8 k=8 MiB=500"), ["clusterkit"])

    def setup(self, case: str, library: str) -> None:
        n, d = map(int, case.split()[1].split("x"))
        estimator, limit = _module(library).KMeans, option(case, "MiB") * 2**20
        rows = load("dask.array").random.default_rng(0).random((2000 if SMOKE else n, d), chunks=(250_000, d))
        self.start(limit)

        def fit() -> float:
            workers = self.client.run(os.getpid)
            estimator(option(case, "k"), max_iter=3, random_state=0).fit(rows)
            assert self.client.run(os.getpid) == workers
            return rows.nbytes / (2 * limit)

        self.call = fit


class DistributedOthers(_OnCluster):
    """Against one machine with as many threads. The result is a figure on which they should agree."""

    params = (
        cases(
            "blobs 1000000x2 f8 DBSCAN",
            "blobs 1000000x8 f8 GaussianMixture",
            "blobs 1000000x8 f8 FuzzyCMeans",
            "blobs 1000000x2 f8 Birch",
            "blobs 4000000x3 f4 grid_count",
        ),
        cases("clusterkit", "one machine"),
    )

    def setup(self, case: str, library: str) -> None:
        X, name = make_data(case), case.split()[3]
        module, rows = clusterkit, X
        if library == "clusterkit":
            module = _module(library)
            self.start()
            rows = self.scatter(X, 8)
            module.grid_count(rows)  # The workers import the library.
        method = getattr(module, name)
        start = {"means_init": X[:10], "weights_init": np.full(10, 0.1), "precisions_init": np.ones((10, X.shape[1]))}
        self.call = {
            "DBSCAN": lambda: method(0.03, n_jobs=2).fit(rows).labels_.max(),
            "GaussianMixture": lambda: method(10, covariance_type="diag", n_jobs=2, **start).fit(rows).lower_bound_,
            "FuzzyCMeans": lambda: method(10, 1.3, X[:10], 20, n_jobs=2).fit(rows).objective_,
            "Birch": lambda: len(method(n_jobs=2).fit(rows).subcluster_sizes_),
            "grid_count": lambda: len(method(rows, 100, n_jobs=2).counts),
        }[name]
