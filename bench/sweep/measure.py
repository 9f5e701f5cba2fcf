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
            call, times, grown = prepare(), [], 0.0
            theirs.send(None)
            before = peak()
            # The first few calls touch fresh memory, which can take longer than the work.
            while len(times) < 2 or sum(times) < (0.3 if len(times) < 6 else 0.02 * (len(times) < 50)):
                start = clock()
                call()
                times.append(clock() - start)
                grown = peak() - before if len(times) == 1 else grown
                theirs.send(Timing(min(times), grown))
                if times[0] > 0.5:
                    break
        except Exception as error:
            theirs.send(Timing(math.nan, note=f"{type(error).__name__}: {error}"[:70]))

    (worker := context.Process(target=work)).start()
    theirs.close()
    timing, patience = Timing(math.nan, note="the set-up was stopped"), 5 * limit
    try:
        while ours.poll(patience):
            timing, patience = ours.recv() or Timing(limit, note="stopped"), limit
    except EOFError:
        worker.join()
        timing = timing if worker.exitcode == 0 else Timing(math.nan, note=f"exit code {worker.exitcode}")
    worker.kill(), worker.join()
    return timing


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
