import io
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.cluster.hierarchy as sch
import scipy.sparse
import sklearn.metrics
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError

import clusterkit
from clusterkit import plot
from clusterkit.plot.canvas import MIXED, NOISE, color

mpl.use("Agg")

RANDOM = np.random.default_rng(0)
TRUTH = np.arange(300) % 3
BLOBS = RANDOM.normal(size=(300, 2)) + np.array([[0, 0], [9, 1], [3, 12]])[TRUTH]
X = np.r_[BLOBS, RANDOM.uniform(-15, 25, (20, 2))]
ODD = r"_$\nonsense{$"  # Not valid mathtext, and hidden from a legend by default.


@pytest.fixture
def ax():
    return Figure().subplots()


def rgb(label):
    return tuple(color(label))


def dots(ax):
    return {to_rgb(line.get_color()): line.get_xydata() for line in ax.lines}


def boxes(collection):
    """Left, bottom, right and top."""
    return np.array([[*path.vertices.min(axis=0), *path.vertices.max(axis=0)] for path in collection.get_paths()])


def faces(collection):
    return collection.get_facecolors()[:, :3]


def texts(artists):
    return [artist.get_text() for artist in artists]


def render(ax):
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)


def unordered(segments):
    return sorted(sorted(map(tuple, segment)) for segment in np.round(segments, 9).tolist())


def tips(ax):
    """The colours of a dendrogram's lowest stems, from left to right."""
    lines = ax.collections[0]
    stems = zip(lines.get_segments(), lines.get_colors(), strict=True)
    return [shade for _, shade in sorted((a[0], tuple(c[:3])) for (a, b), c in stems if a[1] == 0 and a[0] == b[0])]


def test_a_new_figure_is_made_only_for_good_input():
    plt.close("all")
    with pytest.raises(ValueError, match="labels"):
        plot.scatter(X, TRUTH)
    assert not plt.get_fignums()
    ax = plot.scatter(X)
    assert ax is plt.gca()
    plt.close(ax.figure)
    assert_array_equal(dots(ax)[rgb(0)], X)


def test_a_missing_matplotlib_names_the_install_command():
    code = "import sys; sys.modules['matplotlib'] = None; from clusterkit import plot; plot.scatter([[0, 1]])"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()[-1]
    assert error.startswith("ImportError")
    assert "pip install matplotlib" in error


def test_colours_differ_and_only_noise_is_grey():
    colors = color(range(256))
    assert len(np.unique(colors, axis=0)) == 256
    assert np.ptp(colors, axis=1).min() > 0.2
    assert np.ptp(color(NOISE)) == 0


def test_scatter_draws_each_row_in_its_colour_over_the_noise(ax):
    model = clusterkit.DBSCAN(1.2).fit(X)
    assert plot.scatter(X, model, ax=ax, ms=2) is ax
    for label in range(-1, 3):
        assert_array_equal(dots(ax)[rgb(label)], X[model.labels_ == label])
    assert (ax.lines[0].get_color(), ax.lines[0].get_markersize()) == (rgb(NOISE), 2)
    assert texts(ax.get_legend().get_texts()) == ["0", "1", "2", "noise"]


@pytest.mark.parametrize("dtype", [int, float, np.uint8])
def test_a_label_keeps_its_colour_without_the_others(ax, dtype):
    assert list(dots(plot.scatter(X[:5], np.full(5, 7, dtype), ax=ax))) == [rgb(7)]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_names_are_drawn_as_text(ax, frame):
    plot.scatter(frame({ODD: [1, 2, 3], "b": [4, 5, 7]}), [ODD, "z", None], ax=ax)
    render(ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == (ODD, "b")
    assert texts(ax.get_legend().get_texts()) == [ODD, "z", "noise"]
    assert_array_equal(dots(ax)[rgb(NOISE)], [[3, 7]])


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, lambda rows: rows + 1e9])
def test_wide_rows_give_their_principal_components(ax, form):
    rows = np.random.default_rng(1).normal(size=(200, 5)) * [1, 9, 2, 5, 1] + 3
    left, lengths, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    drawn = dots(plot.scatter(form(rows), ax=ax))[rgb(0)]
    assert_allclose(drawn * np.sign(drawn[0] * left[0, :2]), left[:, :2] * lengths[:2], atol=1e-5)
    assert f"{lengths[0] ** 2 / (lengths**2).sum():.0%}" in ax.get_xlabel()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("rows", [np.ones((1, 4)), np.ones((5, 4)), np.zeros((5, 4)), np.eye(2, 4), np.eye(3)])
def test_few_or_equal_rows_keep_their_distances(ax, form, rows):
    drawn = dots(plot.scatter(form(rows), ax=ax))[rgb(0)]
    assert_allclose(cdist(drawn, drawn), cdist(rows, rows), atol=1e-9)


@pytest.mark.parametrize("column", [BLOBS[:, 0], BLOBS[:, :1], pd.Series(BLOBS[:, 0])])
def test_one_column_gives_strips(ax, column):
    plot.scatter(column, np.array([ODD, "b", "c"])[TRUTH], ax=ax)
    render(ax)
    for label in range(3):
        values, strip = dots(ax)[rgb(label)].T
        assert_array_equal(values, BLOBS[label::3, 0])
        assert_allclose(strip, label, atol=0.3)
    assert texts(ax.get_yticklabels()) == [ODD, "b", "c"]


def test_many_rows_and_clusters_take_few_artists(ax):
    plot.scatter(np.random.default_rng(0).random((30_000, 2)), np.arange(30_000) % 5000, ax=ax)
    assert len(ax.lines) == 256
    assert sum(len(line.get_xdata()) for line in ax.lines) == 30_000
    assert ax.lines[0].get_rasterized()
    assert ax.get_legend() is None


def test_spanning_tree_is_scipys_with_the_cut_edges_apart(ax):
    edges = np.transpose(scipy.sparse.csgraph.minimum_spanning_tree(cdist(BLOBS, BLOBS, "cityblock")).nonzero())
    within, between = plot.spanning_tree(BLOBS, TRUTH, metric="cityblock", ax=ax).collections
    crossing = TRUTH[edges[:, 0]] != TRUTH[edges[:, 1]]
    assert unordered(within.get_segments()) == unordered(BLOBS[edges[~crossing]])
    assert unordered(between.get_segments()) == unordered(BLOBS[edges[crossing]])


def test_spanning_tree_takes_a_models_own_edges(ax):
    model = clusterkit.MSTClustering(1, metric="cosine").fit(X)
    assert unordered(plot.spanning_tree(X, model, ax=ax).collections[0].get_segments()) == unordered(X[model.edges_])


@pytest.mark.parametrize("method", ["single", "ward", "centroid"])
@pytest.mark.parametrize("max_leaves", [None, 12])
def test_dendrogram_has_scipys_coordinates(ax, method, max_leaves):
    Z = sch.linkage(X[:50], method)
    assert sch.is_monotonic(Z) == (method != "centroid")
    theirs = sch.dendrogram(Z, max_leaves or 50, "lastp", no_plot=True)
    links = np.dstack([(np.array(theirs["icoord"]) - 5) / 10, theirs["dcoord"]])
    plot.dendrogram(Z, max_leaves=max_leaves, ax=ax)
    assert unordered(ax.collections[0].get_segments()) == unordered(np.r_[links[:, :2], links[:, 1:3], links[:, 2:]])
    assert texts(ax.get_xticklabels()) == theirs["ivl"]


@pytest.mark.parametrize("where", [{"n_clusters": 7}, {"height": 3.0}, {"n_clusters": 50}])
def test_dendrogram_is_coloured_by_the_cut(ax, where):
    model = clusterkit.AgglomerativeClustering().fit(X[:50])
    Z, labels = model.linkage_matrix_, model.cut(**where)
    plot.dendrogram(model, names=[f"{ODD}{row}" for row in range(50)], ax=ax, **where)
    render(ax)
    assert tips(ax) == [rgb(label) for label in labels[sch.leaves_list(Z)]]
    assert texts(ax.get_xticklabels()) == [f"{ODD}{row}" for row in sch.leaves_list(Z)]
    assert sch.fcluster(Z, ax.lines[0].get_ydata()[0], "distance").max() == labels.max() + 1


@pytest.mark.parametrize(
    "model",
    [
        clusterkit.AgglomerativeClustering(40),
        clusterkit.Birch(n_clusters=4),
        clusterkit.BisectingKMeans(6, random_state=0),
        clusterkit.CURE(4, random_state=0),
        clusterkit.Genie(6),
        clusterkit.HybridClustering(4, random_state=0),
        clusterkit.ROCK(3, sample_size=50, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("n_clusters", [None, 2])
def test_dendrogram_counts_the_rows_of_each_cluster(ax, model, n_clusters):
    model.fit(np.c_[X > 5, X <= 5] if isinstance(model, clusterkit.ROCK) else X)
    labels = model.labels_ if n_clusters is None else model.cut(n_clusters)
    plot.dendrogram(model, n_clusters=n_clusters, max_leaves=50, ax=ax)
    sizes = [int(text[1:-1]) if "(" in text else 1 for text in texts(ax.get_xticklabels())]
    assert sum(sizes) == len(X)
    if not isinstance(model, clusterkit.ROCK):  # Its rows outside the sample need not follow their leaves.
        assert sorted(map(tuple, np.repeat(tips(ax), sizes, axis=0))) == sorted(map(rgb, labels))


def test_dendrogram_opens_until_clusters_are_apart_from_noise(ax):
    model = clusterkit.HDBSCAN(10).fit(np.r_[X, np.random.default_rng(0).uniform(-90, 90, (100, 2))])
    wedges = plot.dendrogram(model, ax=ax).collections[-1]
    widths = np.diff(boxes(wedges)[:, ::2]).ravel()
    for label in np.unique(model.labels_):
        share = widths[(faces(wedges) == rgb(label)).all(axis=1)].sum() / widths.sum()
        assert share == pytest.approx((model.labels_ == label).mean())


@pytest.mark.parametrize(("max_leaves", "drawn"), [(None, 30), (3000, 3000), (1, 1)])
def test_a_deep_chain_needs_no_recursion(ax, max_leaves, drawn):
    plot.dendrogram(clusterkit.linkage(np.arange(3000.0)[:, None] ** 2), max_leaves=max_leaves, ax=ax)
    assert len(ax.collections[0].get_segments()) == 3 * (drawn - 1)


def test_infinite_heights_lie_above_the_rest(ax):
    plot.dendrogram([[0, 1, 1, 2], [2, 3, 2, 2], [4, 5, np.inf, 4]], n_clusters=2, ax=ax)
    (((_, level), _),) = ax.collections[1].get_segments()
    assert 2 < ax.lines[0].get_ydata()[0] < level < ax.get_ylim()[1]
    assert texts(ax.texts) == ["∞"]
    assert tips(ax) == [rgb(0), rgb(0), rgb(1), rgb(1)]


def test_a_tree_of_one_leaf_or_of_no_height(ax):
    assert texts(plot.dendrogram(np.empty((0, 4)), ax=ax).get_xticklabels()) == ["0"]
    assert len(plot.dendrogram(clusterkit.linkage(np.ones((4, 2))), ax=ax).get_xticklabels()) == 4


def test_reachability_has_a_bar_a_row(ax):
    model = clusterkit.OPTICS(max_eps=4, eps=1, cluster_method="dbscan").fit(X)
    (bars,) = plot.reachability(model, ax=ax).collections
    expected, heights = model.reachability_[model.ordering_], boxes(bars)[:, 3]
    finite = np.isfinite(expected)
    assert_array_equal(heights[finite], expected[finite])
    assert heights[~finite].min() > heights[finite].max()
    assert_array_equal(faces(bars), color(model.labels_[model.ordering_]))
    assert ax.lines[0].get_ydata()[0] == 1


def test_reachability_keeps_the_peaks_of_many_rows(ax):
    model = clusterkit.OPTICS().fit(np.random.default_rng(0).random((6000, 2)))
    heights = boxes(plot.reachability(model, ax=ax).collections[0])[:, 3]
    assert_array_equal(heights[1:], model.reachability_[model.ordering_].reshape(-1, 3).max(axis=1)[1:])


@pytest.mark.parametrize("options", [{}, {"cluster_selection_method": "leaf"}, {"cluster_selection_epsilon": 2.0}])
@pytest.mark.parametrize("weights", [None, 1 + np.arange(len(X)) % 2])
def test_icicles_have_the_area_of_their_stability(ax, options, weights):
    model = clusterkit.HDBSCAN(6, **options).fit(X, sample_weight=weights)
    tree, shapes = model.condensed_tree_, plot.condensed_tree(model, ax=ax).collections[0]
    left, top, right, bottom = boxes(shapes).T
    births = {len(X): 0} | dict(zip(tree["child"], tree["lambda_val"], strict=True))
    stability = sum((level - births[parent]) * size for parent, _, level, size in tree)
    assert ((right - left) * (bottom - top)).sum() == pytest.approx(stability)
    for label in range(model.labels_.max() + 1):
        widest = (right - left)[(faces(shapes) == rgb(label)).all(axis=1)].max()
        assert widest == pytest.approx(np.bincount(model.labels_ + 1, weights)[label + 1])
    overlaps = (left[:, None] < right) & (left < right[:, None]) & (top[:, None] < bottom) & (top < bottom[:, None])
    assert not np.triu(overlaps, 1).any()


@pytest.mark.parametrize(("topology", "sides", "area"), [("rectangular", 4, 1), ("hexagonal", 6, 0.75**0.5)])
def test_u_matrix_tiles_the_map(ax, topology, sides, area):
    model = clusterkit.SOM((4, 6), topology=topology).fit(X)
    (units,) = plot.u_matrix(model, ax=ax).collections
    corners = np.array([path.vertices[:sides] for path in units.get_paths()])
    assert_allclose(corners.mean(axis=1), model.positions_, atol=1e-12)
    assert scipy.spatial.ConvexHull(corners[0]).volume == pytest.approx(area)
    assert_array_equal(units.get_array(), model.u_matrix_.ravel())


def test_grid_cells_add_up_as_numpys_histogram(ax):
    rows = np.c_[X, X.sum(axis=1)]
    (cells,) = plot.grid_cells(clusterkit.grid_count(rows, [5, 6, 7]), columns=(2, 0), ax=ax).collections
    counts, across, up = np.histogram2d(rows[:, 2], rows[:, 0], [7, 5])
    i, j = counts.nonzero()
    assert_allclose(boxes(cells), np.c_[across[i], up[j], across[i + 1], up[j + 1]])
    assert_array_equal(cells.get_array(), counts[i, j])


def test_one_column_of_cells_gives_bars_also_between_infinite_edges(ax):
    edges = [-np.inf, 0, 5, np.inf]
    bars = boxes(plot.grid_cells(clusterkit.grid_count(X[:, 0], [edges]), ax=ax).collections[0])
    assert_array_equal(bars[:, 3], np.histogram(X[:, 0], edges)[0])
    assert np.isfinite(bars).all()


def test_an_empty_grid_has_no_cells(ax):
    assert not plot.grid_cells(clusterkit.grid_count(X, 3, [(90, 99)] * 2), ax=ax).collections


@pytest.mark.parametrize("name", ["STING", "WaveCluster", "HistogramModes", "OptiGrid"])
def test_a_cell_has_the_colour_that_is_predicted_in_it(ax, name):
    model = getattr(clusterkit, name)().fit(pd.DataFrame(X, columns=[ODD, "b"]))
    (cells,) = plot.grid_cells(model, columns=["b", ODD], ax=ax).collections
    render(ax)
    middles = (boxes(cells)[:, :2] + boxes(cells)[:, 2:]) / 2
    assert_array_equal(faces(cells), color(model.predict(pd.DataFrame(middles[:, ::-1], columns=[ODD, "b"]))))
    assert ax.get_ylabel() == ODD


def test_cells_behind_each_other_show_the_heaviest_cluster(ax):
    rows = np.repeat([[0.5, 0.5], [0.5, 2.5], [0.5, 4.5], [2.5, 2.5], [4.5, 0.5]], [30, 20, 2, 25, 2], axis=0)
    model = clusterkit.HistogramModes(5, range=[(0, 5)] * 2, min_cluster_size=5).fit(rows)
    (bars,) = plot.grid_cells(model, columns=1, ax=ax).collections
    assert_array_equal(boxes(bars)[:, 3], [32, 45, 2])
    assert_array_equal(faces(bars), color([0, 1, NOISE]))


def test_clique_shows_its_dense_units(ax):
    (units,) = plot.grid_cells(clusterkit.CLIQUE(6, 0.05).fit(BLOBS), ax=ax).collections
    counts, across, up = np.histogram2d(*BLOBS.T, 6)
    assert_allclose(sorted(boxes(units)[:, :2].tolist()), [[across[i], up[j]] for i, j in np.argwhere(counts > 15)])
    assert_array_equal(faces(units), color([MIXED]))


def test_silhouette_has_scikit_learns_values_without_the_noise(ax):
    labels = np.r_[2 * TRUTH[:290], [0] * 10, [-1] * 20]
    values = sklearn.metrics.silhouette_samples(BLOBS, labels[:300], metric="cityblock")
    (bars,) = plot.silhouette(X, labels, metric="cityblock", ax=ax).collections
    order = np.lexsort((-values, labels[:300]))
    assert values.min() < 0
    assert_allclose(boxes(bars)[:, ::2].sum(axis=1), values[order])
    assert_array_equal(faces(bars), color(labels[order]))
    assert ax.lines[0].get_xdata()[0] == pytest.approx(values.mean())
    assert texts(ax.get_yticklabels()) == ["0", "2", "4"]


def test_silhouette_takes_strings_and_named_clusters(ax):
    plot.silhouette(["ab", "abc", "xyz", "xy"], [ODD, ODD, "z", "z"], metric="levenshtein", ax=ax)
    render(ax)
    assert texts(ax.get_yticklabels()) == [ODD, "z"]


def test_k_distance_marks_the_suggested_eps(ax):
    curve, knee = plot.k_distance(X, 7, "minkowski", p=3, ax=ax).lines
    assert_allclose(curve.get_ydata(), np.sort(np.sort(cdist(X, X, "minkowski", p=3))[:, 6]))
    assert knee.get_ydata()[0] == clusterkit.suggest_eps(X, 7, "minkowski", p=3)


def test_scores_ring_the_best(ax):
    selection = clusterkit.select_k(clusterkit.KMeans(random_state=0), BLOBS, range(2, 6))
    curve, ring = plot.scores(selection, ax=ax).lines
    assert dict(curve.get_xydata().tolist()) == selection.scores_
    assert ring.get_xydata().tolist() == [[3, selection.scores_[3]]]


def test_scores_show_their_errors(ax):
    selection = SimpleNamespace(best_k_=2, scores_={4: 1.0, 2: 3.0}, errors_={2: 0.5, 4: 0.25}, criterion="gap")
    (bars,) = plot.scores(selection, ax=ax).collections
    assert_array_equal(bars.get_segments(), [[[2, 2.5], [2, 3.5]], [[4, 0.75], [4, 1.25]]])


@pytest.mark.parametrize("name", ["dendrogram", "reachability", "condensed_tree", "u_matrix", "grid_cells", "scores"])
def test_a_wrong_or_unfitted_model_is_named(name):
    with pytest.raises(TypeError, match="this KMeans has no"):
        getattr(plot, name)(clusterkit.KMeans(2).fit(X))
    with pytest.raises(NotFittedError, match="this HDBSCAN is not fitted"):
        getattr(plot, name)(clusterkit.HDBSCAN())
    with pytest.raises(TypeError, match="the class HDBSCAN itself"):
        getattr(plot, name)(clusterkit.HDBSCAN)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.scatter(X, clusterkit.KMeans()), "not fitted"),
        (lambda: plot.scatter([[0, np.nan]]), "NaN .* row 0, column 1"),
        (lambda: plot.scatter(X, ax=[None]), "ax must be one matplotlib Axes"),
        (lambda: plot.silhouette(X, TRUTH), r"labels .*\(320,\)"),
        (lambda: plot.spanning_tree(X, TRUTH), r"labels .*\(320,\)"),
        (lambda: plot.dendrogram(X), "linkage matrix"),
        (lambda: plot.dendrogram([[0, 0, 1, 2]]), "Row 0"),
        (lambda: plot.dendrogram([[0, 1, 1, 2]], n_clusters=1, height=1), "one of n_clusters and height"),
        (lambda: plot.dendrogram([[0, 1, 1, 2]], names=["a"]), "names must have one value for each row"),
        (lambda: plot.dendrogram([[0, 1, 1, 2]], max_leaves=0), "max_leaves"),
        (lambda: plot.grid_cells(clusterkit.grid_count(X), columns=(0, 2)), "columns must be an integer from 0 to 1"),
        (lambda: plot.grid_cells(clusterkit.grid_count(X), columns=(0, 0)), "two different"),
        (lambda: plot.grid_cells(clusterkit.grid_count(X), columns="age"), "columns names 'age'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_the_gallery_script_makes_the_picture_of_the_docs(tmp_path, monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.setattr(sys, "argv", ["gallery.py", str(tmp_path / "gallery.png")])
    runpy.run_path(str(root / "examples/gallery.py"))
    with Image.open(tmp_path / "gallery.png") as made, Image.open(root / "docs/gallery.png") as kept:
        assert made.size == kept.size
        assert (np.ptp(np.asarray(made.convert("RGB")), axis=2) > 50).mean() > 0.1
