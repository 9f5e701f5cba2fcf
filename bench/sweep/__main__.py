"""Usage, in bench/: python -m sweep [pattern] [options]. It prints each case, and then the worst."""

import argparse
import functools
import math
import re
import statistics
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import threadpoolctl
from benchmarks.common import make_data

from .jobs import LARGE, Contender, Job, all_jobs, find, in_form
from .measure import Timing, measure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pattern", nargs="?", default="", help="of the jobs and cases, such as 'KMeans.*x300'")
parser.add_argument("--against", choices=["peers", "yardsticks", "size", "threads"], default="peers")
parser.add_argument("--data", type=Path, nargs="+", help=".npz files with an array X, in place of the made-up cases")
parser.add_argument(
    "--limit", type=float, default=2, help="seconds after which a peer is stopped; we get 5 times as many"
)
parser.add_argument("--one-core", action="store_true", help="compare processor time on one thread, which noise spares")
options = parser.parse_args()


@functools.cache
def load(case: str) -> Any:
    return np.load(case)["X"].astype(float) if case.endswith(".npz") else in_form(make_data(case), case)


def run(contender: Contender, case: str, limit: float = 5 * options.limit, threads: int | None = None) -> Timing:
    def prepare() -> Any:
        call = contender(X)
        if threads or options.one_core:
            threadpoolctl.threadpool_limits(threads or 1)
        return call

    X = load(case)
    return measure(prepare, limit, time.process_time if options.one_core else time.perf_counter)


def compare(job: Job, case: str) -> tuple[float, str]:
    """A ratio that is better the greater it is, and a line about it."""
    ours = run(job.ours, case)
    if options.against == "size":
        larger = run(job.ours, re.sub(r"(\d+)x", r"\g<1>0x", case, count=1))
        growth = larger.seconds / ours.seconds
        return (
            10 / growth,
            f"{growth:.1f} times the time; {ours.mebibytes:.0f} to {larger.mebibytes:.0f} MiB {larger.note}",
        )
    others = {"one thread": run(job.ours, case, threads=1)} if options.against == "threads" else {}
    limit = max(options.limit, 3 * ours.seconds)
    for name, peer in job.peers.items() if options.against != "threads" and ours.seconds == ours.seconds else ():
        if not math.isnan((timing := run(peer, case, limit)).seconds):
            others[name], limit = timing, min(limit, 2 * timing.seconds + 0.5)
    name = min(others, key=lambda name: others[name].seconds, default=None)
    if name is None:
        return math.nan, f"{ours.seconds * 1e3:.3g} ms {ours.note}"
    best = others[name]
    return (
        best.seconds / ours.seconds,
        f"{ours.seconds * 1e3:.3g} ms {ours.note}; {name} {best.seconds * 1e3:.3g} {best.note}",
    )


def chosen() -> Iterator[tuple[Job, str]]:
    for job in all_jobs():
        cases = list(map(str, options.data or job.cases))
        if options.against == "size":
            cases = ["blobs 3000x3 f8".replace("f8", job.cases[0].split()[2])] * (
                "fit" in job.name.split() or " " not in job.name
            )
        elif job.is_yardstick != (options.against == "yardsticks"):
            continue
        elif options.against == "threads" and not options.data:
            cases = [large for usual, large in LARGE.items() if usual in cases][:1]
        for case in cases:
            if re.search(options.pattern, f"{job.name} {case}"):
                yield job, case


warnings.simplefilter("ignore")
for path in "sklearnex.cluster.KMeans", "sklearn.mixture.GaussianMixture", "faiss.knn", "genieclust.Genie":
    find(path)  # Once, and not in each process.
results = []
for job, case in chosen():
    ratio, words = compare(job, case)
    print(line := f"{ratio:8.3g}x  {job.name:34} {Path(case).name:28} {words}", flush=True)
    results += [(ratio, line)] * (not math.isnan(ratio))
print("\nThe worst:", *(line for _, line in sorted(results)[:40]), sep="\n")
ratios = [ratio for ratio, _ in results]
print(f"\n{len(ratios)} cases: median {statistics.median(ratios):.3g}x, {sum(ratio < 1 for ratio in ratios)} below 1x")
