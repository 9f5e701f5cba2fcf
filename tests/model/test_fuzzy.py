import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.optimize import least_squares
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from support import blobs, finds_blobs, rng

from clusterkit import FuzzyCMeans, FuzzyCShells, KMeans
from clusterkit.model.fuzzy_model import cover

collapses = pytest.mark.filterwarnings("ignore:.*collapsed")


def memberships(D, m):
    with np.errstate(all="ignore"):
        U = 1 / ((D[:, :, None] / D[:, None]) ** (2 / (m - 1))).sum(axis=2)
    hit = (D == 0).any(axis=1)
    U[hit] = (D[hit] == 0) / (D[hit] == 0).sum(axis=1, keepdims=True)
    return U


def naive_cmeans(X, centers, m, tol, max_iter):
    before = np.inf
    for rounds in range(1, max_iter + 1):  # noqa: B007
        U = memberships(cdist(X, centers), m)
        centers = (U**m).T @ X / (U**m).sum(axis=0)[:, None]
        if np.abs(U - before).max() < tol:
            break
        before = U
    return centers, rounds


@pytest.mark.every_isa
@collapses
@pytest.mark.parametrize("m", [1.1, 1.5, 2, 2.7, 3])
@pytest.mark.parametrize(("n", "d", "k"), [(9, 1, 2), (200, 2, 4), (500, 7, 5), (385, 12, 1), (450, 45, 3)])
def test_cmeans_equals_the_formulas(m, n, d, k):
    X = blobs(d, n) + rng(1).normal(size=(n, d)) * 3
    model = FuzzyCMeans(k, m, X[:k], 60, 1e-4).fit(X)
    centers, rounds = naive_cmeans(X, X[:k], m, 1e-4, 60)
    assert model.n_iter_ == rounds
    assert_allclose(model.cluster_centers_, centers, atol=1e-9)
    U = memberships(D := cdist(X, centers), m)
    assert_allclose(model.membership_, U, atol=1e-9)
    assert_array_equal(model.predict_proba(X), model.membership_)
    assert_array_equal(model.labels_, U.argmax(axis=1))
    assert model.objective_ == pytest.approx((U**m * D**2).sum())


@pytest.mark.parametrize("make", [FuzzyCMeans, FuzzyCShells, lambda *args: FuzzyCShells(*args, adaptive=True)])
def test_the_objective_never_rises_and_a_weight_is_copies(make):
    X, weights = rng().random((150, 2)), rng().integers(0, 4, 150)
    objectives = [make(4, 2, X[:4], rounds, 0).fit(X).objective_ for rounds in range(1, 30)]
    assert np.diff(objectives).max() < 1e-11
    assert objectives[-1] < objectives[0] * 0.9
    weighted, repeated = (
        make(4, 2, X[:4], 14).fit(X, sample_weight=weights),
        make(4, 2, X[:4], 14).fit(X.repeat(weights, 0)),
    )
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-8)
    assert weighted.objective_ == pytest.approx(repeated.objective_)


def test_a_row_between_two_groups_is_in_both():
    X = np.array([[-5.1], [-4.9], [0], [4.9], [5.1]])
    model = FuzzyCMeans(2, init=[[-1], [1]], threshold=0.4).fit(X)
    assert_equal(model.clusters_, [[0, 1, 2], [2, 3, 4]])
    assert_equal(model.set_params(threshold=0.6).clusters_, [[0, 1], [3, 4]])
    assert model.cluster_centers_.sum() == pytest.approx(0, abs=1e-12)
    assert abs(KMeans(2, init=[[-1], [1]]).fit(X).cluster_centers_.sum()) > 1


def test_the_textbook_cover():
    U = np.array([[0.9, 0.8, 0.7, 0.6, 0.55, 0.2, 0.2, 0, 0], [0, 0, 0, 0.1, 0.15, 0.4, 0.35, 1, 0.9]]).T
    for threshold in 0.21, 0.35:
        assert_equal(cover(U, threshold), [[0, 1, 2, 3, 4], [5, 6, 7, 8]])
    assert_equal(cover(U, 0.5), [[0, 1, 2, 3, 4], [7, 8]])


def test_large_memberships_wait_until_they_are_read():
    X = rng().random((2000, 2))
    model, expected = FuzzyCMeans(40, max_iter=3, random_state=0).fit(X), X.copy()
    assert len(pickle.dumps(model)) < 2 * X.nbytes
    X[:] = 0
    assert_array_equal(model.membership_, model.predict_proba(expected))
    assert len(np.unique(np.concatenate(model.clusters_))) == 2000


@pytest.mark.parametrize("X", [blobs(4) * 1e-20, blobs(4) * 1e100, blobs(4) + 1.7e9, (blobs(4) + 1e5).astype("f4")])
def test_units_and_origin_do_not_matter(X):
    assert finds_blobs(FuzzyCMeans(3, random_state=0).fit_predict(X))


def test_a_collapse_is_reported():
    truth = np.arange(600) % 10
    X = rng().normal(size=(600, 200)) + 0.7 * rng(1).normal(size=(10, 200))[truth]
    with pytest.warns(ConvergenceWarning, match="10 of the 10 centres have collapsed.*Lower m"):
        FuzzyCMeans(10, random_state=0).fit(X)
    assert adjusted_rand_score(truth, FuzzyCMeans(10, m=1.1, n_init=10, random_state=0).fit_predict(X)) == 1


@pytest.mark.parametrize("cls", [FuzzyCMeans, FuzzyCShells])
@pytest.mark.parametrize(
    "options", [{"m": 1}, {"m": 0.5}, {"m": 1000}, {"n_clusters": 0}, {"threshold": 2}, {"tol": -1}]
)
def test_bad_parameters(cls, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        cls(**options).fit(blobs(2))


def shells(*specs, seed=0):
    random = rng(seed)
    units = [random.normal(size=(200, len(center))) for center, _ in specs]
    parts = [
        u / np.linalg.norm(u, axis=1, keepdims=True) * axes + center
        for u, (center, axes) in zip(units, specs, strict=True)
    ]
    return np.concatenate(parts) + 0.02 * random.normal(size=(200 * len(specs), len(specs[0][0])))


@pytest.mark.every_isa
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "specs",
    [
        [((0, 0), 2), ((2.5, 0), 1.5)],
        [((0, 0), 3), ((0, 0), 2), ((0, 0), 1)],
        [((0, 0, 0), 2), ((1, 1, 1), 1.5)],
        [((0, 0, 0, 0, 0), 2), ((1, 1, 1, 0, 0), 1.5)],
    ],
)
def test_crossing_and_concentric_spheres(specs, seed):
    X, truth = shells(*specs, seed=seed), np.arange(200 * len(specs)) // 200
    model = FuzzyCShells(len(specs), random_state=seed).fit(X)
    order = np.argsort(-model.radii_)
    assert_allclose(model.cluster_centers_[order], [center for center, _ in specs], atol=0.02)
    assert_allclose(model.radii_[order], [radius for _, radius in specs], atol=0.02)
    assert adjusted_rand_score(truth, model.labels_) > 0.85
    assert adjusted_rand_score(truth, KMeans(len(specs), n_init=5, random_state=0).fit_predict(X)) < 0.7
    assert_allclose(
        model.membership_, memberships(np.abs(cdist(X, model.cluster_centers_) - model.radii_), 2), atol=1e-9
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("turn", [np.eye(2), np.array([[0.8, 0.6], [-0.6, 0.8]])])
def test_crossing_ellipses(seed, turn):
    X = shells(((0, 0), (3, 1.5)), ((3.5, 0), (1, 2)), seed=seed) @ turn
    model = FuzzyCShells(2, adaptive=True, random_state=seed).fit(X * 1e3 + 1e9)
    order = np.argsort(-model.radii_)
    assert_allclose((model.cluster_centers_[order] - 1e9) / 1e3, [[0, 0], [3.5, 0]] @ turn, atol=0.025)
    axes = model.radii_[:, None] / np.linalg.eigvalsh(model.shapes_) ** 0.5
    assert_allclose(axes[order] / 1e3, [[3, 1.5], [2, 1]], atol=0.025)
    assert_allclose(np.linalg.det(model.shapes_), 1)


def test_one_shell_is_the_geometric_circle_fit_also_of_an_arc():
    X = shells(((1, 2), 3))
    X = X[X[:, 0] > 2]
    fit = least_squares(lambda p: np.linalg.norm(X - p[:2], axis=1) - p[2], [1, 2, 3], xtol=1e-14).x
    model = FuzzyCShells(1).fit(X)
    assert_allclose([*model.cluster_centers_[0], *model.radii_], fit, atol=1e-3)


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize("X", [np.c_[np.arange(50.0), np.arange(50.0)], np.ones((9, 2)), np.arange(9.0)[:, None]])
def test_lines_and_points_give_finite_shells(X, adaptive):
    model = FuzzyCShells(2, adaptive=adaptive, random_state=0).fit(X)
    assert np.isfinite(model.membership_).all()
    assert model.objective_ <= 0.2 * X.var(axis=0).sum() * len(X)
    assert model.radii_.max() <= 100 * max(X.var(axis=0).sum() ** 0.5, 1)


def test_adaptive_shells_state_their_limit():
    with pytest.raises(ValueError, match="at most 32 columns"):
        FuzzyCShells(adaptive=True).fit(blobs(33))
