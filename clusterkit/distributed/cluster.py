"""Where tasks run, and with how many threads."""

# mypy: allow-untyped-calls

import math
from contextlib import AbstractContextManager
from typing import Any
from uuid import uuid4

from distributed import Client, get_client, get_worker, wait

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.runtime import running

type Key = Any
type Graph = dict[Key, Any]

_started: list[Client] = []  # Dask holds its default client only weakly.


def current_client() -> Any:
    """If there is none, one starts with a worker in this process: the kernels release the GIL."""
    try:
        return get_client()
    except ValueError:
        _started[:] = [
            Client(
                n_workers=1,
                threads_per_worker=native.thread_count(0),
                processes=False,
                protocol="tcp://",
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",  # Where the health routes listen.
                scheduler_kwargs={"dashboard": False},
            )
        ]
        return _started[0]


def total_memory(client: Any) -> float:
    return sum(worker["memory_limit"] or math.inf for worker in client.scheduler_info(-1)["workers"].values())


def task_threads(n_jobs: int | None) -> int:
    """The worker's threads, shared among the tasks that it is running; at most a positive `n_jobs`."""
    try:
        state = get_worker().state
    except ValueError:  # One of Dask's local schedulers, which run a task on each core.
        return 1
    share = max(state.nthreads // max(state.executing_count, 1), 1)
    return min(share, n_jobs) if n_jobs and n_jobs > 0 else share


def running_task(n_jobs: int | None) -> AbstractContextManager[native.Run]:
    return running(task_threads(n_jobs))


def new_name(what: str) -> str:
    return f"{what}-{uuid4().hex}"


def hold(client: Any, graph: Graph, keys: list[Key]) -> list[Any]:
    """Futures for the finished results. They stay on the workers, and are worked out again if those are lost."""
    futures = client.get(graph, keys, sync=False)
    wait(futures)
    for future in futures:
        if future.status == "error":
            future.result()
    return futures
