import naive
import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from support import AWKWARD_SIZES, HARD_DATA, THREADS, blobs, finds_blobs, rng

from clusterkit import KMeans, MiniBatchKMeans, assign, cdist

pytestmark = pytest.mark.every_isa
both_models = pytest.mark.parametrize("Model", [KMeans, MiniBatchKMeans])
both_forms = pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])


def steps(X, start, count, weights=None, **options):
    return KMeans(len(start), init=start, max_iter=count, tol=0, **options).fit(X, sample_weight=weights)


def test_textbook_rounds():
    X = np.array([2, 4, 10, 12, 3, 20, 30, 11, 25])[:, None]
    for count, means in enumerate([(2.5, 16), (3, 18), (4.75, 19.6), (7, 25)], 1):
        assert_allclose(steps(X, [[3], [4]], count).cluster_centers_.ravel(), means, rtol=1e-15)
    model = steps(X, [[3], [4]], 300)
    assert (model.inertia_, model.n_iter_) == (150, 5)
    assert sorted(X[model.labels_ == 0, 0]) == [2, 3, 4, 10, 11, 12]


@both_forms
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_awkward_sizes_follow_the_definition(form, metric):
    for seed in range(25):
        random = rng(seed)
        n, k, d = random.choice(AWKWARD_SIZES[:19], 3)
        X = random.normal(size=(n + k, d + (metric == "cosine")))
        X[:, 2:] *= random.random(X[:, 2:].shape) < 0.4
        weights = random.uniform(0.1, 5, len(X)) if seed % 2 else None
        start = random.normal(size=(k, X.shape[1]))  # Not rows, so some clusters start empty.
        model = steps(form(X), start, 50, weights, metric=metric, n_jobs=THREADS[seed % 3])
        centers, labels = naive.lloyd(X, start, 50, weights, metric == "cosine")
        assert_array_equal(model.labels_, labels)
        assert_allclose(model.cluster_centers_, centers, rtol=1e-10, atol=1e-13)
        distances = naive.distances(X, centers, metric).astype(float)
        assert_allclose(model.transform(form(X)), distances, rtol=1e-9, atol=1e-12)
        costs = distances.min(axis=1) ** (1 if metric == "cosine" else 2) * (1 if weights is None else weights)
        assert_allclose([model.inertia_, -model.score(form(X), sample_weight=weights)], costs.sum(), atol=1e-12)


@pytest.mark.parametrize(("d", "k"), [(2, 40), (7, 5), (24, 70)])
@pytest.mark.parametrize("kind", [kind for kind in HARD_DATA if kind != "lattice"])
def test_long_runs_with_pruning_are_exact_lloyd_steps(kind, d, k):
    X = HARD_DATA[kind](rng(d), 6000, d)
    start = X[1 : k + 1]
    centers, labels = naive.lloyd(X, start, 45, nearest=lambda X, centers: cdist(X, centers, "sqeuclidean"))
    model = steps(X, start, 45)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centers, rtol=1e-11, atol=1e-11 * np.median(abs(X), axis=0).max())


@both_forms
@pytest.mark.parametrize("kind", HARD_DATA)
def test_labels_are_the_nearest_centres_after_any_number_of_steps(kind, form):
    X = form(HARD_DATA[kind](rng(), 5000, 14).astype(np.float32))
    for count in 1, 17, 30:
        model = KMeans(30, max_iter=count, tol=0, random_state=0).fit(X)
        assert_array_equal(model.labels_, model.predict(X))
        distances = model.transform(X)
        assert_allclose(distances[np.arange(5000), model.labels_], distances.min(axis=1), rtol=2e-7)


def test_blocks_of_several_tiles_when_the_bounds_are_capped():
    X = rng().random((300_000, 2), np.float32)
    model = steps(X, X[:4000], 14)
    assert_array_equal(model.labels_, assign(X, model.cluster_centers_)[0])


@pytest.mark.parametrize("kind", ["gaussian", "heavy tails", "far groups"])
@pytest.mark.parametrize("d", [3, 40])
def test_seeding_is_greedy_kmeans_plus_plus(kind, d):
    X, weights = HARD_DATA[kind](rng(), 3000, d), rng(1).integers(0, 4, 3000).astype(float)
    start = X[naive.greedy_seeds(X, 25, np.random.RandomState(3), weights)]
    seeded = KMeans(25, max_iter=1, random_state=3).fit(X, sample_weight=weights)
    assert_array_equal(seeded.cluster_centers_, steps(X, start, 1, weights).cluster_centers_)


@both_forms
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("KMeans", {}),
        ("KMeans", {"init": "random"}),
        ("KMeans", {"n_init": 3, "tol": 1e-2, "algorithm": "elkan"}),
        (
            "KMeans",
            {"init": lambda X, k, random_state: np.eye(X.shape[0])[random_state.permutation(X.shape[0])[:k]] @ X},
        ),
        ("MiniBatchKMeans", {}),
        ("MiniBatchKMeans", {"init": "random", "batch_size": 100, "reassignment_ratio": 0.3}),
        ("MiniBatchKMeans", {"tol": 1e-3, "max_no_improvement": None, "compute_labels": False}),
    ],
)
def test_a_seed_gives_what_it_gives_in_scikit_learn(name, options, form):
    X = rng().normal(size=(4000, 15)) + rng(1).normal(size=(10, 15))[np.arange(4000) % 10]
    ours = globals()[name](12, random_state=1, **options).fit(form(X))
    theirs = getattr(sklearn.cluster, name)(12, random_state=1, **options).fit(form(X))
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert_allclose(ours.inertia_, theirs.inertia_)
    assert ours.n_iter_ == theirs.n_iter_
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_partial_fit_equals_scikit_learns():
    X, weights = rng().normal(size=(3000, 6)), rng(1).uniform(0.5, 2, 3000)
    ours, theirs = MiniBatchKMeans(9, random_state=0), sklearn.cluster.MiniBatchKMeans(9, random_state=0)
    for rows in np.split(np.arange(3000), 15):
        for model in ours, theirs:
            model.partial_fit(X[rows], sample_weight=weights[rows])
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_steps_ == 15


def test_partial_fit_keeps_the_digits_that_float32_centres_lack():
    X = (rng().normal(size=(40_000, 2)) + np.linspace(1e5, 1e5 + 1, 40_000)[:, None]).astype(np.float32)
    model = MiniBatchKMeans(1)
    for batch in np.split(X, 400):
        model.partial_fit(batch)
    assert_array_equal(model.cluster_centers_[0], X.mean(axis=0, dtype=float).astype(np.float32))


@both_models
@both_forms
@pytest.mark.parametrize(
    "X",
    [(blobs(8) + 1e5).astype("f4"), blobs(8) + 1.7e9, (blobs(4) * 1e20).astype("f4"), (blobs(4) * 1e-25).astype("f4")],
    ids=["float32 offset", "float64 offset", "huge", "tiny"],
)
def test_extreme_offsets_and_scales(Model, form, X):
    model = Model(3, random_state=0).fit(form(X))
    assert finds_blobs(model.labels_)
    assert_array_equal(model.predict(form(X)), model.labels_)
    assert_allclose(model.transform(form(X)), naive.distances(X, model.cluster_centers_).astype(float), rtol=1e-6)


@both_models
@pytest.mark.parametrize(("scale", "cause"), [(1e160, "overflow"), (1e-170, "underflow")])
def test_scales_beyond_float64_are_refused(Model, scale, cause):
    with pytest.raises(ValueError, match=f"{cause} float64. Rescale"):
        Model(3).fit(blobs(4) * scale)


def test_millions_of_float32_rows_are_summed_in_float64():
    X = rng().random((3_000_000, 2), dtype="f4")
    X[::2] += 1000
    model = KMeans(2, random_state=0).fit(X)
    means = np.array([X[1::2].mean(axis=0, dtype=float), X[::2].mean(axis=0, dtype=float)])
    assert_array_equal(np.sort(model.cluster_centers_, axis=0), means.astype("f4"))
    assert model.inertia_ == pytest.approx(4.999e5, rel=1e-4)


@pytest.mark.parametrize(
    ("X", "weights"), [([0.1, 0.2, 0.4, 1e30, 3e30], None), ([0.1, 0.2, 0.4, 9, 30], [1, 1, 1, 1e-9, 1e-30])]
)
def test_a_huge_row_leaves_no_trace_in_a_cluster_it_passes_through(X, weights):
    X = np.array(X)[:, None]
    start = np.array([[0], [X[-1, 0] * 0.7]])
    weights = None if weights is None else np.array(weights)
    assert_allclose(steps(X, start, 9, weights).cluster_centers_, naive.lloyd(X, start, 9, weights)[0], rtol=1e-15)


@both_forms
@pytest.mark.parametrize("init", ["k-means++", "random", np.arange(10).reshape(5, 2)])
def test_fewer_distinct_rows_than_clusters(init, form):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        model = KMeans(5, init=init, random_state=0).fit(form(np.repeat(rng().normal(size=(3, 2)), 50, axis=0)))
    assert (model.inertia_, model.cluster_centers_.shape) == (0, (5, 2))
    assert model.n_iter_ <= 3


def test_minibatch_warns_of_fewer_distinct_rows_than_clusters():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        model = MiniBatchKMeans(5, random_state=0).fit(np.repeat(rng().normal(size=(3, 2)), 50, axis=0))
    assert model.inertia_ == 0


def test_twenty_far_rows_among_many_are_found():
    X = np.r_[rng().normal(size=(100_000, 2)), rng(1).normal(size=(20, 2)) + 1000].astype("f4")
    for seed in range(10):
        assert KMeans(2, random_state=seed).fit(X).inertia_ == pytest.approx(2e5, rel=0.01)


@both_models
@pytest.mark.parametrize("given", [False, True])
def test_a_weight_is_so_many_copies(Model, given):
    X, weights = rng().random((200, 2)), rng(1).integers(0, 4, 200)
    for seed in range(10):
        init = rng(seed).normal(size=(5, 2)) if given else "k-means++"
        weighted = Model(5, init=init, random_state=seed).fit(X, sample_weight=weights)
        repeated = Model(5, init=init, random_state=seed).fit(np.repeat(X, weights, axis=0))
        assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
        assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@both_models
@both_forms
@pytest.mark.parametrize(("shape", "k"), [((30_000, 8), 30), ((4000, 300), 150)])
def test_the_same_bits_on_any_number_of_threads(Model, form, shape, k):
    X = form(rng().random(shape).astype("f4" if k == 30 else "f8"))
    first, *others = (Model(k, max_iter=25, random_state=0, n_jobs=threads).fit(X) for threads in THREADS)
    for other in others:
        assert_array_equal(first.cluster_centers_, other.cluster_centers_)
        assert_array_equal(first.labels_, other.labels_)
        assert first.inertia_ == other.inertia_


@both_models
@both_forms
def test_cosine_ignores_lengths_and_names_a_zero_row(Model, form):
    X = (rng().normal(size=(600, 3)) + 20 * np.eye(3)[np.arange(600) % 3]) * rng(1).lognormal(0, 9, (600, 1))
    model = Model(3, metric="cosine", random_state=0).fit(form(X))
    assert finds_blobs(model.labels_)
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    with pytest.raises(ValueError, match="row 600 is all zeros"):
        model.fit(form(np.r_[X, np.zeros((1, 3))]))


@both_models
def test_untidy_sparse_matrices(Model):
    X = scipy.sparse.csr_array(blobs(2))
    wide = X.copy()
    wide.indices, wide.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    halves = scipy.sparse.csr_array((np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), X.shape)
    expected = Model(3, random_state=0).fit(X).cluster_centers_
    for matrix in wide, halves, X.tocoo(), X.tocsc(), scipy.sparse.lil_matrix(X):
        assert_array_equal(Model(3, random_state=0).fit(matrix).cluster_centers_, expected)
    assert halves.nnz == 2 * X.nnz
    wide.indices[5] = 2
    with pytest.raises(ValueError, match="malformed"):
        Model(3).fit(wide)


@both_models
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 2.5}, "n_clusters"),
        ({"n_clusters": 601}, "n_samples=600 should be >= n_clusters=601"),
        ({"init": "best"}, "init"),
        ({"init": np.zeros((3, 2))}, "number of clusters 8"),
        ({"init": np.zeros((8, 3))}, "number of features"),
        ({"init": np.full((8, 2), np.nan)}, "init contains NaN"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"metric": "cityblock"}, "'cityblock'"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_parameters_are_named(Model, options, message):
    with pytest.raises(ValueError, match=message):
        Model(**options).fit(blobs(2))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_mini_batches_warn_of_too_few_distinct_rows_when_some_are_rare(metric):
    X = np.repeat(rng().normal(size=(4, 3)), [20_000, 20_000, 1, 1], 0)
    with pytest.warns(ConvergenceWarning, match="distinct"):
        MiniBatchKMeans(6, metric=metric, random_state=0).fit(X)
