import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

import clusterkit

ROOT = Path(__file__).parents[2]
SNIPPET = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if SNIPPET.search(path.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page):
    exec("\n".join(SNIPPET.findall(page.read_text())), {})


def test_the_demo_saves_a_picture_of_64_colours(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["photo_colors.py", str(tmp_path / "demo.png")])
    runpy.run_path(str(ROOT / "examples/photo_colors.py"))
    with Image.open(tmp_path / "demo.png") as picture:
        original, reduced = np.hsplit(np.asarray(picture, float), 2)
    assert len(np.unique(reduced.reshape(-1, 3), axis=0)) == 64
    assert np.abs(original - reduced).mean() < 6


def test_the_strings_example(capsys):
    runpy.run_path(str(ROOT / "examples/strings.py"))
    lines = capsys.readouterr().out.splitlines()
    assert [line.count("|") for line in lines[:3]] == [3, 2, 0]
    assert {"Lakeside Learning Center x 4", "North Avenue Day Nursery x 3", "new: North Avenue Day Nursery"} < set(
        lines
    )
    assert lines[-2:] == ["talo <- talot talossa talosta taloon", "hous <- house housing houses"]


def test_the_segments_example(capsys):
    found = runpy.run_path(str(ROOT / "examples/segments.py"))
    labels, kind = found["model"].labels_, found["kind"]
    assert adjusted_rand_score(labels, kind) > 0.9
    assert list(found["segments"]) == [np.bincount(labels[kind == each]).argmax() for each in (0, 1)]
    assert "plan = family" in capsys.readouterr().out


def test_the_hot_spots_example():
    found = runpy.run_path(str(ROOT / "examples/hot_spots.py"))
    assert 100 < found["eps"] < 500
    assert found["model"].labels_.max() == 3
    assert found["found"][0] >= 0 > found["found"][1]


def test_the_hierarchy_example(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["hierarchy.py", str(tmp_path / "tree.png")])
    runpy.run_path(str(ROOT / "examples/hierarchy.py"))
    assert "k = 3: silhouette 0.2" in capsys.readouterr().out
    assert (tmp_path / "tree.png").stat().st_size > 5000


def test_the_api_reference_is_current_and_whole():
    page = (ROOT / "docs/api.md").read_text()
    assert page == runpy.run_path(str(ROOT / "docs/make_api.py"))["page"](), "Run `python docs/make_api.py`."
    assert all(f"### {name}\n" in page for name in clusterkit.__all__)
