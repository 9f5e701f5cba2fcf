import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from support import blobs, finds_blobs, rng

from clusterkit import SOM, CompetitiveLearning, KMeans


def schedule(first, last, steps):
    return first * (last / first) ** (np.arange(steps) / steps)


@pytest.mark.every_isa
@pytest.mark.parametrize("conscience", [False, True])
@pytest.mark.parametrize(("d", "k"), [(1, 2), (3, 9), (17, 77)])
def test_competitive_learning_equals_the_rule(d, k, conscience):
    X = rng().random((150, d))
    units, wins = X[:k].copy(), np.zeros(k)
    for row, rate in zip(np.tile(X, (3, 1)), schedule(0.5, 0.01, 450), strict=True):
        winner = (((units - row) ** 2).sum(axis=1) * (1 + conscience * wins)).argmin()
        units[winner] += rate * (row - units[winner])
        wins[winner] += 1
    model = CompetitiveLearning(k, max_iter=3, init=X[:k], shuffle=False, conscience=conscience).fit(X)
    assert_allclose(model.cluster_centers_, units, atol=1e-12)
    assert_array_equal(model.wins_, wins)


def test_at_the_rate_of_one_over_wins_a_unit_is_the_mean_of_its_rows():
    X, weights = blobs(3), rng().integers(0, 4, 600)
    model = CompetitiveLearning(3, learning_rate="mean", init=X[:3])
    for rows in np.split(np.arange(600), 6):
        model.partial_fit(X[rows], sample_weight=weights[rows])
    assert_allclose(model.cluster_centers_, [np.average(X[j::3], 0, weights[j::3]) for j in range(3)])


def test_units_follow_a_drift_that_k_means_averages():
    X = np.linspace(0, 10, 1000)[:, None]
    assert CompetitiveLearning(1, learning_rate=0.2).partial_fit(X).cluster_centers_[0, 0] > 9.9
    assert KMeans(1).fit(X).cluster_centers_[0, 0] == pytest.approx(5)


def test_a_conscience_revives_idle_units():
    model = CompetitiveLearning(3, init=[[0, 0], [-30, -30], [-40, -40]], random_state=0)
    with pytest.warns(UserWarning, match="distinct clusters"):
        model.fit(blobs(2))
    assert finds_blobs(model.set_params(conscience=True).fit_predict(blobs(2)))


@pytest.mark.parametrize("make", [lambda X: CompetitiveLearning(4, init=X[:4]), lambda X: SOM((2, 3)).fit(X)])
def test_a_weight_is_copies_in_a_row(make):
    X, weights = rng().random((80, 2)), rng().integers(0, 4, 80)
    weighted, repeated = make(X).partial_fit(X, sample_weight=weights), make(X).partial_fit(X.repeat(weights, 0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


def grid(shape, topology):
    places = [(c + r % 2 / 2, r * 3**0.5 / 2) if topology == "hexagonal" else (c, r) for r, c in np.ndindex(shape)]
    return cdist(places, places)


@pytest.mark.every_isa
@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (5, 1), (2, 2), (7, 9)])
def test_maps_equal_the_rules(shape, topology):
    X, G = rng().random((200, 3)), grid(shape, topology)
    options = {"topology": topology, "max_iter": 4, "sigma": (3, 0.4), "init": X[: len(G)]}
    units, random = X[: len(G)].copy(), np.random.RandomState(0)
    order = np.concatenate([random.permutation(200) for _ in range(4)])
    for row, rate, sigma in zip(X[order], schedule(0.5, 0.01, 800), schedule(3, 0.4, 800), strict=True):
        units += rate * np.exp(-(G[cdist([row], units).argmin()] ** 2) / (2 * sigma**2))[:, None] * (row - units)
    assert_allclose(
        SOM(shape, algorithm="online", random_state=0, **options).fit(X).cluster_centers_, units, atol=1e-10
    )

    units, weights = X[: len(G)], rng().integers(0, 4, 200)
    for sigma in np.geomspace(3, 0.4, 4):
        H = np.exp(-(G[:, cdist(X, units).argmin(axis=1)] ** 2) / (2 * sigma**2)) * weights
        units = H @ X / H.sum(axis=1, keepdims=True)
    model, D = SOM(shape, **options).fit(X, sample_weight=weights), cdist(X, units)
    assert_allclose(model.cluster_centers_, units, atol=1e-10)
    assert_array_equal(model.labels_, D.argmin(axis=1))
    assert model.quantization_error(X) == pytest.approx(D.min(axis=1).mean())
    assert model.quantization_error_ == pytest.approx(np.average(D.min(axis=1), weights=weights))
    best = D.argsort(axis=1)[:, :2]
    assert model.topographic_error(X) == (G[best[:, 0], best[:, -1]] > 1.5).mean()
    beside = np.isclose(G, 1)
    assert_allclose(model.u_matrix_.ravel(), (cdist(units, units) * beside).sum(axis=1) / beside.sum(axis=1).clip(1))


def test_a_batch_map_without_a_neighbourhood_is_lloyds():
    X = rng().random((300, 2)) + 1e6
    units = SOM((2, 3), sigma=1e-9, max_iter=5, init=X[:6]).fit(X).cluster_centers_
    assert_allclose(units, KMeans(6, init=X[:6], max_iter=5, tol=0).fit(X).cluster_centers_, atol=1e-8, rtol=0)


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_a_chain_puts_its_units_in_order_where_k_means_does_not(algorithm):
    angles = rng().uniform(0, 4, 1000)
    X = np.c_[np.cos(angles), np.sin(angles)]
    model = SOM((1, 12), algorithm=algorithm, random_state=0).fit(X)
    assert model.topographic_error(X) == 0
    assert abs(np.corrcoef(model.labels_, angles)[0, 1]) > 0.99
    assert abs(np.corrcoef(KMeans(12, random_state=0).fit_predict(X), angles)[0, 1]) < 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"shape": 5},
        {"shape": (0, 2)},
        {"topology": "round"},
        {"sigma": (1, 2, 3)},
        {"sigma": 0},
        {"learning_rate": 2},
        {"init": [[0, 0]]},
    ],
)
def test_bad_maps(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        SOM(**options).fit(blobs(2))


@pytest.mark.parametrize("model", [CompetitiveLearning(3, init=blobs(2)[:3]), SOM((3, 3), algorithm="online")])
def test_weights_that_add_up_to_one_still_teach(model):
    expected = model.set_params(random_state=0).fit(blobs(2)).cluster_centers_
    assert_allclose(model.fit(blobs(2), sample_weight=np.full(600, 1 / 600)).cluster_centers_, expected)


def test_a_map_of_very_many_columns():
    assert finds_blobs(SOM((1, 3)).fit_predict(blobs(50_000, 30)))


def test_a_stream_refuses_a_new_size():
    for model, change in (SOM((2, 2)), {"shape": (3, 3)}), (CompetitiveLearning(3), {"n_clusters": 4}):
        with pytest.raises(ValueError, match="has changed"):
            model.partial_fit(blobs(2)).set_params(**change).partial_fit(blobs(2))
