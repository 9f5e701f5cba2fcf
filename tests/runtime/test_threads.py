import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal
from support import rng, run_python

import clusterkit
from clusterkit import _clusterkit_native as native

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

COUNT_THREADS = """
import os, numpy as np, clusterkit, threadpoolctl
X = np.ones((3000, 8))
before = len(os.listdir("/proc/self/task"))
{setting}
clusterkit.cdist(X, X, n_jobs={n_jobs})
print(1 + len(os.listdir("/proc/self/task")) - before)
"""


@linux_only
@pytest.mark.parametrize(
    ("setting", "n_jobs", "environment", "expected"),
    [
        ("", 5, {"CLUSTERKIT_NUM_THREADS": "3"}, 5),
        ("", None, {"CLUSTERKIT_NUM_THREADS": "3", "OMP_NUM_THREADS": "1"}, 3),
        ("", -1, {"OMP_NUM_THREADS": "4"}, 4),
        ("", -2, {"OMP_NUM_THREADS": "4"}, 3),
        ("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", None, {}, 1),
        ("threadpoolctl.threadpool_limits(1)", None, {"CLUSTERKIT_NUM_THREADS": "3"}, 1),
    ],
)
def test_the_threads_that_really_start(setting, n_jobs, environment, expected):
    assert int(run_python(COUNT_THREADS.format(setting=setting, n_jobs=n_jobs), **environment)) == expected


def test_threadpoolctl_limits_and_restores(capsys):
    def shown():
        clusterkit.show_config()
        return capsys.readouterr().out

    before = shown()
    with threadpoolctl.threadpool_limits(7, user_api="clusterkit"):
        assert "threads: 7\n" in shown()
    assert shown() == before
    assert f"instruction set: {native.INSTRUCTION_SET} " in before


@pytest.mark.parametrize(
    ("files", "cores", "memory"),
    [
        ({"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/cpu.max": "max 100000"}, np.inf, 9216),
        (
            {
                "proc/self/cgroup": "0::/a/b\n",
                "sys/fs/cgroup/a/b/cpu.max": "400000 100000",
                "sys/fs/cgroup/a/cpu.max": "150000 100000",
                "sys/fs/cgroup/memory.max": "5000",
                "sys/fs/cgroup/memory.stat": "file 7\nanon 1000\n",
            },
            1.5,
            4000,
        ),
        (
            {
                "proc/self/cgroup": "4:memory:/x\n3:cpuset:/\n2:cpu,cpuacct:/docker/unseen\n",
                "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000",
                "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
                "sys/fs/cgroup/memory/x/memory.limit_in_bytes": "2048",
            },
            3,
            2048,
        ),
        ({"proc/self/cgroup": "1:cpu:/\n", "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1"}, np.inf, 9216),
    ],
)
def test_control_group_limits(tmp_path, files, cores, memory):
    for name, text in (files | {"proc/meminfo": "MemFree: 1 kB\nMemAvailable: 9 kB\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (native.cpu_quota(str(tmp_path)), native.available_memory(str(tmp_path))) == (cores, memory)


@linux_only
def test_a_forked_child_has_its_own_pool_even_while_the_parents_is_busy():
    code = """
    import os, signal, threading, numpy as np, clusterkit
    X = np.random.default_rng(0).random((8000, 4))
    fit = lambda: clusterkit.KMeans(8, random_state=0, n_jobs=2).fit(X).inertia_
    expected = fit()
    busy = threading.Thread(target=clusterkit.pdist, args=(X, "minkowski"), kwargs={"p": 1.5, "n_jobs": 2})
    busy.start()
    for _ in range(3):
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(0 if fit() == expected and len(os.listdir("/proc/self/task")) == 2 else 1)
        print(os.waitpid(child, 0)[1])
    """
    assert run_python(code).split() == ["0"] * 3


def test_calls_from_many_threads_at_once():
    X = rng().random((20_000, 13))

    def fit(seed):
        return clusterkit.KMeans(20, max_iter=10, random_state=seed, n_jobs=3).fit(X).cluster_centers_

    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(list(pool.map(fit, range(12))), [fit(seed) for seed in range(12)])


def test_the_interpreter_exits_cleanly_while_a_daemon_thread_is_in_a_call():
    code = """
    import threading, time, numpy as np, clusterkit
    X = np.random.default_rng(0).random((300, 8))
    def spin():
        while True:
            clusterkit.pdist(X)
    threading.Thread(target=spin, daemon=True).start()
    time.sleep(0.1)
    print("done")
    """
    assert run_python(code) == "done"


@linux_only
@pytest.mark.memory
def test_no_method_needs_the_matrix_or_the_neighbour_lists():
    # Here either would take over 9 GiB.
    code = """
    import resource, numpy as np, clusterkit as ck
    X, models = np.random.default_rng(0).random((70_000, 2)), [ck.DBSCAN(0.5), ck.HDBSCAN(metric="cosine"), ck.OPTICS()]
    ck.linkage(X[:9000])
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
    print(len(ck.linkage(X)), *(len(model.fit_predict(X)) for model in models))
    """
    assert run_python(code, CLUSTERKIT_NUM_THREADS="2") == "69999 70000 70000 70000"


@linux_only
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_of_multiprocessing_agree_and_share_the_cores(method, tmp_path):
    (tmp_path / "job.py").write_text("""
import multiprocessing, os, time, numpy as np, clusterkit
X = np.random.default_rng(0).random((8000, 4))

def work(arrived, place, expected, results):
    before = len(os.listdir("/proc/self/task"))
    arrived[place] = 1
    while not all(arrived): pass
    same = np.array_equal(clusterkit.knn(X, X, 5)[1], expected)
    results.put((same, 1 + len(os.listdir("/proc/self/task")) - before))
    arrived[place] = 2
    while min(arrived) < 2: pass

def run(method):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    context, expected = multiprocessing.get_context(method), clusterkit.knn(X, X, 5)[1]
    for count in 1, 2:
        arrived, results = context.RawArray("i", count), context.SimpleQueue()
        workers = [context.Process(target=work, args=(arrived, i, expected, results)) for i in range(count)]
        [worker.start() for worker in workers], [worker.join() for worker in workers]
        print([results.get() for _ in workers])
""")
    alone, together = run_python(f"import job; job.run({method!r})", cwd=tmp_path).splitlines()
    assert alone == f"[(True, {min(native.thread_count(0), 2)})]"
    assert together == "[(True, 1), (True, 1)]"


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_workers_of_joblib_agree(backend):
    code = f"""
    import joblib, numpy as np, clusterkit
    X = np.random.default_rng(0).random((8000, 4))
    expected = clusterkit.knn(X, X, 5)[1]
    found = joblib.Parallel(2, backend={backend!r})(joblib.delayed(clusterkit.knn)(X, X, 5) for _ in range(4))
    print(all(np.array_equal(rows, expected) for _, rows in found))
    """
    assert run_python(code) == "True"
