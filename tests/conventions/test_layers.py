"""Each layer uses only those above it, and families never use each other."""

import ast
import re
from pathlib import Path

import pytest

import clusterkit

ROOT = Path(__file__).parents[2]
FAMILIES = "partitional hierarchical density grid model categorical graph outliers"
CXX_LAYERS = [
    "core",
    "simd",
    "space",
    "neighbors",
    "assign mst hierarchy cells networks",
    FAMILIES,
    "evaluation capi",
    "bindings",
]
PYTHON_LAYERS = ["kernels", "base", FAMILIES, "evaluation description distributed", "plot"]


def violations(layers, uses):
    """Those of the (user, used) folders in which the used is not above the user."""
    rank = {folder: level for level, folders in enumerate(layers) for folder in folders.split()}
    return {(user, used) for user, used in uses if user != used and rank[used] >= rank[user]}


def cxx_files():
    return [(path.parent.name, path.read_text()) for path in ROOT.glob("csrc/*/*.?pp")]


def test_includes():
    uses = {(folder, used) for folder, text in cxx_files() for used in re.findall(r'#include "(\w+)/', text)}
    assert ("space", "simd") in uses
    assert not violations(CXX_LAYERS, uses)


def test_imports():
    uses = set()
    for path in ROOT.glob("clusterkit/*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                for alias in node.names:
                    parts = ".".join(filter(None, [getattr(node, "module", None), alias.name])).split(".")
                    if parts[0] == "clusterkit" and len(parts) > 1 and not parts[1].startswith("_"):
                        uses.add((path.relative_to(ROOT).parts[1], parts[1]))
    assert ("partitional", "kernels") in uses
    assert not violations(PYTHON_LAYERS, uses)


@pytest.mark.parametrize(("pattern", "home"), [(r"pybind11|Python\.h", "bindings"), (r"_mm\d*_|immintrin", "simd")])
def test_python_and_intrinsics_stay_in_their_folders(pattern, home):
    assert {folder for folder, text in cxx_files() if re.search(pattern, text)} == {home}


def test_type_checkers_and_dir_see_every_public_name():
    tree = ast.parse((ROOT / "clusterkit/__init__.py").read_text())
    imported = {alias.name for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) for alias in node.names}
    assert set(clusterkit.__all__) <= imported & set(dir(clusterkit))
