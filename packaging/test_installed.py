"""What an installed clusterkit must do with no checkout on the path, and with none of its extras."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import clusterkit

ROOT = Path(__file__).parents[1]


def test_the_quick_start_runs_on_the_installed_package():
    assert "site-packages" in Path(clusterkit.__file__).parts
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1], found := {})
    assert np.array_equal(found["labels"], found["model"].labels_)


def test_a_missing_extra_says_what_to_install():
    with pytest.raises(ImportError, match="pip install"):
        clusterkit.plot.scatter([[0, 1]])
    with pytest.raises(ImportError, match="pip install"):
        clusterkit.distributed.KMeans()


def test_a_cython_package_builds_on_it_and_runs(tmp_path, monkeypatch):
    source = shutil.copytree(ROOT / "examples/cython_package", tmp_path / "source")
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-build-isolation",
        "--no-deps",
        "--target",
        tmp_path / "built",
    ]
    subprocess.run([*install, source], check=True)
    monkeypatch.syspath_prepend(tmp_path / "built")
    import kcenter

    groups = np.arange(900) % 3
    X = np.r_[np.random.default_rng(0).normal(size=(900, 2)) + 20 * groups[:, None], [[1e3, 0]]]
    centers, labels = kcenter.k_center(X, 3, radius=1)
    assert np.array_equal(labels, ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1))
    assert np.array_equal(labels[:900], np.array([0, 2, 1])[groups])
    with pytest.raises(ValueError, match="NaN"):
        kcenter.k_center(X * np.nan, 3, radius=1)
