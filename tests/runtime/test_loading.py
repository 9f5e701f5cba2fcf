import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import run_python

from clusterkit import _clusterkit_native as native

ROOT = Path(__file__).parents[2]


def test_kernels_load_neither_scipy_nor_scikit_learn():
    code = """
    import sys, clusterkit
    clusterkit.assign([[1, 2]], [[3, 4]]), clusterkit.pdist([[1, 2], [3, 5], [0, 7]], "mahalanobis")
    print(sorted({"scipy", "sklearn", "pandas", "tqdm"} & sys.modules.keys()))
    """
    assert run_python(code) == "[]"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_openmp_runtime_is_loaded():
    libraries = run_python("import clusterkit; print(open('/proc/self/maps').read())")
    assert "_clusterkit_native" in libraries
    assert not any(name in libraries for name in ("libgomp", "libomp", "libiomp"))


def test_an_unbuilt_tree_says_what_to_run(tmp_path):
    shutil.copytree(ROOT / "clusterkit", tmp_path / "clusterkit", ignore=shutil.ignore_patterns("*.so"))
    done = subprocess.run(
        [sys.executable, "-ES", "-c", "import clusterkit"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "not built. In the checkout, run `pip install" in done.stderr


def test_an_unknown_instruction_set_is_refused():
    assert "CLUSTERKIT_ISA is 'mmx'" in run_python("import clusterkit", check=False, CLUSTERKIT_ISA="mmx").stderr


@pytest.mark.parametrize("name", [name for name in native.RUNNABLE_INSTRUCTION_SETS if name != native.INSTRUCTION_SET])
def test_kernels_on_the_other_instruction_sets(name):
    shown = run_python("import clusterkit; clusterkit.show_config()", CLUSTERKIT_ISA=name)
    assert f"instruction set: {name} " in shown
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", "-m", "every_isa"]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"CLUSTERKIT_ISA": name}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]
