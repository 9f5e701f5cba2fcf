import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_iris
from support import blobs, finds_blobs, rng, same_partition, squared_error

from clusterkit import ISODATA, ConstrainedKMeans, GeneticClustering, KMeans, KMeans1D
from clusterkit import _clusterkit_native as native
from clusterkit.partitional.genetic import swaps

SEVEN = np.array([[1, 1], [2, 2], [2, 3], [8, 1], [9, 1], [8, 6], [9, 6]], float)
STUCK = [[1, 1], [2, 2.5], [8.5, 3.5]]


def test_isodata_frees_the_textbook_example():
    assert KMeans(3, init=STUCK).fit(SEVEN).inertia_ == 26.5
    options = {"init": STUCK, "split_std": 2, "merge_dist": 2}
    for model in ISODATA(3, rule="threshold", **options), ISODATA(3, min_cluster_size=0, **options):
        assert same_partition(model.fit_predict(SEVEN), [0, 0, 0, 1, 1, 2, 2])
        assert model.inertia_ == pytest.approx(11 / 3)
    assert same_partition(ISODATA(3, **options).fit_predict(SEVEN), [0, 0, 0, 1, 1, 1, 1])


@pytest.mark.parametrize("rule", ["classic", "threshold"])
def test_isodata_without_thresholds_is_lloyds(rule):
    X = rng().random((300, 3))
    model = ISODATA(6, rule=rule, split_std=np.inf, merge_dist=0, init=X[:6]).fit(X)
    assert_array_equal(model.labels_, KMeans(6, init=X[:6], tol=0).fit_predict(X))


def naive_isodata(X, centers, target, min_cluster_size, split_std, merge_dist, rounds):
    def assign(centers):
        centers = centers[np.bincount(cdist(X, centers).argmin(axis=1), minlength=len(centers)) >= min_cluster_size]
        labels = cdist(X, centers).argmin(axis=1)
        return [X[labels == j] for j in range(len(centers))]

    for t in range(1, rounds):
        parts = assign(centers)
        k, means, sizes = len(parts), [part.mean(axis=0) for part in parts], list(map(len, parts))
        spreads = [cdist(part, [mean]).mean() for part, mean in zip(parts, means, strict=True)]
        centers, gone = [], set()
        for j, part in enumerate(parts):
            busy = (
                t % 2
                and k < 2 * target
                and spreads[j] > np.average(spreads, weights=sizes)
                and sizes[j] > 2 * (min_cluster_size + 1)
            )
            if part.std(axis=0).max() > split_std and (k <= target / 2 or busy):
                step = np.eye(X.shape[1])[part.std(axis=0).argmax()] * part.std(axis=0).max() / 2
                centers, gone = [*centers, means[j] - step, means[j] + step], gone | {j}
        pairs = sorted((np.linalg.norm(means[a] - means[b]), a, b) for a, b in itertools.combinations(range(k), 2))
        for gap, a, b in [] if gone else pairs:
            if gap < merge_dist and len(gone) < 4 and not gone & {a, b}:
                centers, gone = [*centers, np.r_[parts[a], parts[b]].mean(axis=0)], gone | {a, b}
        centers = np.array(centers + [mean for j, mean in enumerate(means) if j not in gone])
    return np.array([part.mean(axis=0) for part in assign(centers)])


@pytest.mark.parametrize(
    ("k", "min_cluster_size", "split_std", "merge_dist"),
    [(3, 1, 0.1, 0.2), (12, 15, 0.06, 0.25), (20, 16, 0.1, 0.1), (8, 2, 0.2, 0.6)],
)
def test_isodata_follows_the_classic_rules(k, min_cluster_size, split_std, merge_dist):
    X = rng(k).random((300, 2))
    model = ISODATA(
        k, min_cluster_size=min_cluster_size, split_std=split_std, merge_dist=merge_dist, init=X[:k], max_iter=9
    ).fit(X)
    expected = naive_isodata(X, X[:k], k, min_cluster_size, split_std, merge_dist, model.n_iter_)
    assert cdist(model.cluster_centers_, expected).min(axis=1).max() < 1e-12
    assert model.n_clusters_ == (np.bincount(cdist(X, expected).argmin(axis=1)) >= min_cluster_size).sum()


@pytest.mark.parametrize(("k", "rule"), [(1, "threshold"), (2, "classic"), (7, "classic"), (9, "threshold")])
def test_isodata_finds_the_number_of_clusters(k, rule):
    assert finds_blobs(ISODATA(k, rule=rule, random_state=0).fit_predict(blobs(2) * 1e-9))


def test_isodata_stops_a_cycle():
    assert (
        ISODATA(2, rule="threshold", split_std=0.1, merge_dist=9, random_state=0).fit(rng().random((90, 1))).n_iter_
        < 50
    )


def test_the_textbook_crossover():
    labels, child, run = np.array([[0, 1, 0, 2, 0, 1, 2, 2]], "i4"), np.empty((1, 8), "i4"), native.Run(1, None)
    points, mating = native.dense_points(np.eye(8), None, 1), np.array([[0, 0, 4]], "i4")
    native.breed(points, None, labels, mating, swaps(0, 2, 3), np.empty((0, 3), "i4"), False, child, run)
    assert ["".join(np.array(list("ABCDEFGH"))[child[0] == j]) for j in range(3)] == ["ACGH", "BF", "DE"]


@pytest.mark.parametrize("crossover", ["matched", "clusters"])
@pytest.mark.parametrize("lloyd_step", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_genetic_search_finds_the_exhaustive_optimum(seed, lloyd_step, crossover):
    X, weights = rng(seed).random((9, 2)), rng(seed).integers(1, 4, 9)
    members = np.array(list(itertools.product(range(3), repeat=9)))[:, None] == np.arange(3)[:, None]
    masses, sums = members @ weights, members @ (X * weights[:, None])
    least = weights @ (X**2).sum(axis=1) - ((sums**2).sum(axis=2) / masses.clip(1)).sum(axis=1).max()
    model = GeneticClustering(
        3,
        lloyd_step=lloyd_step,
        crossover=crossover,
        init=np.tile(X[0], (3, 1)),
        max_no_improvement=60,
        random_state=seed,
    )
    assert model.fit(X, sample_weight=weights).inertia_ == pytest.approx(least)
    assert squared_error(X, model.labels_, weights) == pytest.approx(least)
    assert np.diff(model.history_).max() <= 0


def test_genetic_search_beats_as_many_starts_of_k_means():
    X = rng().random((400, 2))
    model = GeneticClustering(25, random_state=0).fit(X)
    assert model.inertia_ < 0.995 * KMeans(25, n_init=50, random_state=0).fit(X).inertia_
    assert np.diff(model.history_).max() <= 0
    assert model.inertia_ <= model.history_[-1] * (1 + 1e-12)


def least_bounded_cost(D, least, most):
    """Each cluster has `most` seats, of which `least` come with a large reward."""
    seats = (D[:, :, None] - 1e3 * (np.arange(most) < least)).reshape(len(D), -1)
    rows, taken = linear_sum_assignment(seats)
    return D[rows, taken // most].sum()


@pytest.mark.every_isa
@pytest.mark.parametrize("seed", range(24))
def test_sizes_are_met_at_the_least_cost(seed):
    random = rng(seed)
    n, k = random.integers(20, 400), random.integers(2, 12)
    X = random.normal(size=(n, 3)).round(seed % 3 * 4).astype("f4" if seed % 5 == 0 else "f8")
    least, most = [(n // k, -(-n // k)), (1, -(-n // k) + 2), (n // k, n), (max(n // k // 2, 1), 2 * n // k)][seed % 4]
    model = ConstrainedKMeans(k, min_cluster_size=least, max_cluster_size=most, init=X[:k] + 2, max_iter=1).fit(X)
    for centers in X[:k] + 2, None:
        centers = model.set_params(max_iter=300, tol=0).fit(X).cluster_centers_ if centers is None else centers
        sizes, D = np.bincount(model.labels_, minlength=k), cdist(X, centers, "sqeuclidean")
        assert least <= sizes.min() <= sizes.max() <= most
        assert D[range(n), model.labels_].sum() == pytest.approx(least_bounded_cost(D, least, min(most, n)))
    assert model.inertia_ == pytest.approx(squared_error(X.astype(float), model.labels_))


@pytest.mark.parametrize("count", [30, 200, 400, 1500])
@pytest.mark.parametrize("sizes", [{}, {"min_cluster_size": 45, "max_cluster_size": 55}, {"min_cluster_size": 50}])
@pytest.mark.parametrize("together", [True, False])
def test_links_from_true_labels_are_all_met(count, sizes, together):
    X, species = load_iris(return_X_y=True)
    pairs = rng(count).integers(0, 150, (count, 2))
    same = species[pairs[:, 0]] == species[pairs[:, 1]]
    must, cannot = pairs[same & together], pairs[~same]
    labels = ConstrainedKMeans(3, random_state=0, **sizes).fit_predict(X, must_link=must, cannot_link=cannot)
    assert (labels[must[:, 0]] == labels[must[:, 1]]).all()
    assert (labels[cannot[:, 0]] != labels[cannot[:, 1]]).all()
    assert (
        sizes.get("min_cluster_size", 1)
        <= np.bincount(labels).min()
        <= np.bincount(labels).max()
        <= sizes.get("max_cluster_size", 150)
    )
    assert squared_error(X, labels) < 1.25 * squared_error(X, species)
    assert count < 1500 or same_partition(labels, species)


def test_no_constraints_is_lloyds():
    X = rng().random((300, 2))
    assert_array_equal(
        ConstrainedKMeans(5, init=X[:5], tol=0).fit_predict(X), KMeans(5, init=X[:5], tol=0).fit_predict(X)
    )


@pytest.mark.parametrize(
    ("options", "links", "message"),
    [
        ({"min_cluster_size": 7}, {}, "min_cluster_size=7 need 14 rows, but X has 12"),
        ({"max_cluster_size": 5}, {}, "max_cluster_size=5 hold 10 rows"),
        ({"min_cluster_size": 6, "max_cluster_size": 5}, {}, "min_cluster_size=6 is more than max_cluster_size=5"),
        ({}, {"must_link": [(0, 1), (1, 2)], "cannot_link": [(2, 0)]}, r"\(2, 0\), but must_link joins rows 0, 1, 2"),
        ({}, {"cannot_link": [(3, 3)]}, "from itself"),
        ({}, {"cannot_link": [(7, 8), (0, 1), (1, 2), (2, 0)]}, r"pairs (\([012], [012]\)(, )?){3}\.$"),
        ({"max_cluster_size": 6}, {"must_link": [(0, i) for i in range(7)]}, "7 rows, more than max_cluster_size=6"),
        (
            {"max_cluster_size": 7},
            {"must_link": [(i // 4 * 4, i) for i in range(12)]},
            "groups of 4, 4, 4 rows; max_cluster_size=7",
        ),
        ({"min_cluster_size": 3}, {"cannot_link": [(0, i) for i in range(1, 12)]}, "cannot_link.*min_cluster_size=3"),
        ({}, {"must_link": [(0, i) for i in range(12)]}, "only 1 groups"),
        ({}, {"must_link": [(0, 12)]}, "must_link names row 12"),
        ({}, {"cannot_link": [0, 1]}, "cannot_link must be pairs"),
    ],
)
def test_impossible_constraints_are_named(options, links, message):
    with pytest.raises(ValueError, match=message):
        ConstrainedKMeans(2, random_state=0, **options).fit(blobs(2, 12), **links)


def least_error_1d(values, weights, k):
    order = np.argsort(values)
    values, weights, n = values[order], weights[order], len(values)
    costs = np.full((n + 1, n + 1), np.inf)
    for i in range(n):
        gaps, w = values[i:] - values[i], weights[i:]
        costs[i, i + 1 :] = np.cumsum(w * gaps**2) - np.cumsum(w * gaps) ** 2 / np.cumsum(w)
    best = costs[0]
    for _ in range(k - 1):
        best = (best[:, None] + costs).min(axis=0)
    return best[n]


ONE_FEATURE = {
    "normal": lambda random, n: random.normal(size=n),
    "even steps": lambda random, n: np.arange(n * 1.0),
    "repeats": lambda random, n: np.r_[np.arange(min(n, 40)), random.integers(0, 40, n)][:n] * 1.0,
    "heavy tails": lambda random, n: random.lognormal(0, 8, n),
    "far groups": lambda random, n: random.normal(size=n) + 1e12 * (np.arange(n) % 3),
    "timestamps": lambda random, n: random.random(n) + 1.7e9,
    "outlier": lambda random, n: np.r_[random.random(n - 1), 1e100],
}


@pytest.mark.every_isa
@pytest.mark.parametrize("kind", ONE_FEATURE)
@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 2), (9, 8), (30, 1), (30, 19), (200, 2), (200, 37), (1100, 7)])
def test_one_feature_is_solved_exactly(kind, n, k):
    values = rng().permutation(ONE_FEATURE[kind](rng(n + k), n))
    for weights in None, rng().uniform(0.1, 5, n):
        model = KMeans1D(k).fit(values, sample_weight=weights)
        assert model.inertia_ == pytest.approx(
            least_error_1d(values, np.ones(n) if weights is None else weights, k), rel=1e-9
        )
        assert_array_equal(model.labels_, np.abs(values[:, None] - model.cluster_centers_.T).argmin(axis=1))
        assert_allclose(
            model.cluster_centers_[:, 0],
            np.bincount(model.labels_, values * (1 if weights is None else weights))
            / np.bincount(model.labels_, weights),
        )


def test_one_feature_where_k_means_is_stuck():
    values = np.array([2, 4, 10, 12, 3, 20, 30, 11, 25])
    model = KMeans1D(2).fit(values)
    assert (model.inertia_, model.breaks_.tolist(), model.predict([16, 16.1]).tolist()) == (150, [16], [0, 1])
    values = rng().normal(size=(5000, 1))
    assert KMeans1D(30).fit(values).inertia_ < 0.98 * KMeans(30, random_state=0).fit(values).inertia_


def test_one_feature_keeps_the_conventions():
    values = blobs(1).round()
    model = KMeans1D(3).fit(values)
    for X in (
        values[:, 0].tolist(),
        values.astype("f4"),
        pd.Series(values[:, 0]),
        pd.DataFrame(values),
        values.astype(">i2"),
    ):
        assert_array_equal(pickle.loads(pickle.dumps(clone(model).fit(X))).predict(X), model.labels_)
    assert_array_equal(
        KMeans1D(3).fit_predict(np.r_[values, [[1e9]]], sample_weight=np.r_[np.ones(600), 0])[:-1], model.labels_
    )
    with pytest.warns(UserWarning, match="distinct clusters"):
        assert KMeans1D(3).fit([1, 1, 5, 5]).cluster_centers_.tolist() == [[1], [5]]
    for X, message in (
        (blobs(2), "one feature"),
        ([1, np.nan, 2], "NaN .* row 1"),
        ([], "empty"),
        ([1e200, 0, 1], "overflow"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(X)
    assert_array_equal(model.predict(values), model.labels_)


def test_isodata_takes_weights_that_add_up_to_one_as_rows():
    X = load_iris().data
    model = ISODATA(3, random_state=0)
    assert_array_equal(model.fit_predict(X, sample_weight=np.full(150, 1 / 150)), model.fit_predict(X))


@pytest.mark.parametrize("seed", range(3))
def test_a_hard_colouring_is_found(seed):
    truth = np.arange(3000) % 3
    X, pairs = rng().normal(size=(3000, 2)) + 3 * np.eye(3)[truth, :2], rng().integers(0, 3000, (12_000, 2))
    pairs = pairs[truth[pairs[:, 0]] != truth[pairs[:, 1]]]
    labels = ConstrainedKMeans(3, random_state=seed).fit_predict(X, cannot_link=pairs)
    assert (labels[pairs[:, 0]] != labels[pairs[:, 1]]).all()
