"""Two worker processes on loopback, which the tests of this folder share and no others see."""

import os
from contextlib import ExitStack
from functools import cache
from unittest.mock import patch

import pytest
from distributed import Client, LocalCluster

STACK = ExitStack()


@cache
def shared_client():
    STACK.enter_context(patch.dict(os.environ))  # Dask sets OMP_NUM_THREADS for its workers to inherit.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    cluster = STACK.enter_context(LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="1GiB", **options))
    return STACK.enter_context(Client(cluster))


@pytest.fixture(autouse=True)
def client():
    return shared_client()


def pytest_runtest_teardown(item, nextitem):
    # A fixture of package scope would need an __init__.py, and this folder would then hide Dask's `distributed`.
    if nextitem is None or nextitem.path.parent != item.path.parent:
        STACK.close()
        shared_client.cache_clear()
