"""Timings in a process of their own, so that a slow peer can be stopped and no threads linger."""

import math
import multiprocessing
import resource
import time
from collections.abc import Callable
from typing import Any, NamedTuple

Prepare = Callable[[], Callable[[], Any]]  # Does the untimed work, and returns the call to time.


class Timing(NamedTuple):
    seconds: float  # The least. It is the limit if the call was stopped, and NaN if it failed.
    mebibytes: float = math.nan  # By which the first call raised the peak.
    note: str = ""


def measure(prepare: Prepare, limit: float, clock: Callable[[], float] = time.perf_counter) -> Timing:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def work() -> None:
        try:
            call, times = prepare(), []
            theirs.send(None)
            before = peak()
            while len(times) < 2 or sum(times[1:]) < 0.02:
                start = clock()
                call()
                times.append(clock() - start)
                if len(times) == 1:
                    theirs.send(Timing(times[0], grown := peak() - before))
                if times[0] > 0.5:
                    break
            theirs.send(Timing(min(times), grown))
        except Exception as error:
            theirs.send(Timing(math.nan, note=f"{type(error).__name__}: {error}"[:70]))

    (worker := context.Process(target=work)).start()
    theirs.close()
    timing = Timing(math.nan, note="the set-up was stopped")
    try:
        while ours.poll(limit):
            timing = ours.recv() or Timing(limit, note="stopped")
    except EOFError:
        worker.join()
        timing = timing if worker.exitcode == 0 else Timing(math.nan, note=f"exit code {worker.exitcode}")
    worker.kill(), worker.join()
    return timing


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
