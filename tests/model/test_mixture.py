import math

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
import sklearn.mixture
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from support import blobs, finds_blobs, rng, same_partition, slanted

from clusterkit import GaussianMixture, KMeans

FORMS = ["full", "tied", "diag", "spherical"]
unconverged = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def overlapping(n, d, k, seed=0):
    random = rng(seed)
    return (random.normal(size=(n, d)) + 2 * random.normal(size=(k, d))[np.arange(n) % k]) @ (
        np.eye(d) + random.normal(size=(d, d)) / (2 * d**0.5)
    )


def variances(model):
    spreads = model.covariances_
    return np.einsum("...ff->...f", spreads) if model.covariance_type in ("full", "tied") else spreads


@pytest.mark.every_isa
@unconverged
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("n", "d", "k"),
    [(23, 1, 2), (193, 2, 3), (400, 3, 1), (900, 5, 4), (700, 8, 5), (999, 14, 2), (1200, 16, 7), (2000, 37, 3)],
)
def test_equals_scikit_learn(form, n, d, k):
    X, options = overlapping(n, d, k), {"covariance_type": form, "reg_covar": 1e-4, "random_state": 1, "max_iter": 15}
    ours, theirs = GaussianMixture(k, **options).fit(X), sklearn.mixture.GaussianMixture(k, **options).fit(X)
    for name in [
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "precisions_cholesky_",
        "lower_bounds_",
        "lower_bound_",
    ]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-9, err_msg=name)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    assert_array_equal(ours.labels_, theirs.predict(X))
    for name in "predict_proba", "score_samples", "score", "bic", "aic":
        assert_allclose(getattr(ours, name)(X * 1.5), getattr(theirs, name)(X * 1.5), rtol=1e-6, atol=1e-200)


@unconverged
@pytest.mark.parametrize("init", ["k-means++", "random", "random_from_data"])
def test_starts_draw_as_scikit_learns_do(init):
    X, options = overlapping(300, 3, 3), {"init_params": init, "reg_covar": 1e-3, "random_state": 2, "n_init": 3}
    assert_allclose(
        GaussianMixture(3, **options).fit(X).means_,
        sklearn.mixture.GaussianMixture(3, **options).fit(X).means_,
        atol=1e-8,
    )


@unconverged
@pytest.mark.parametrize("form", FORMS)
def test_a_weight_is_that_many_copies_and_likelihood_never_falls(form):
    X, weights = overlapping(300, 4, 3), rng().integers(0, 4, 300)
    start = GaussianMixture(3, covariance_type=form, max_iter=1, init_params="random", random_state=0).fit(X)
    options = {
        "covariance_type": form,
        "tol": 0,
        "max_iter": 40,
        "weights_init": start.weights_,
        "means_init": X[:3],
        "precisions_init": start.precisions_,
    }
    weighted = GaussianMixture(3, **options).fit(X, sample_weight=weights * 1.0)
    repeated = GaussianMixture(3, **options).fit(X.repeat(weights, 0))
    assert_allclose(weighted.covariances_, repeated.covariances_, rtol=1e-8, atol=1e-10)
    assert weighted.bic(X, weights) == pytest.approx(repeated.bic(X.repeat(weights, 0)))
    assert np.diff(weighted.lower_bounds_).min() > -1e-9
    assert weighted.lower_bounds_[-1] > weighted.lower_bounds_[0] + 0.1


@unconverged
def test_warm_starts_go_on():
    X, options = overlapping(300, 3, 3), {"tol": 0, "random_state": 0, "reg_covar": 1e-5}
    steps = GaussianMixture(3, max_iter=2, warm_start=True, **options)
    assert_allclose(steps.fit(X).fit(X).fit(X).means_, GaussianMixture(3, max_iter=6, **options).fit(X).means_)
    assert GaussianMixture(3, max_iter=0, means_init=X[:3]).fit(X).means_.tolist() == X[:3].tolist()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("X", [(blobs(8) + 1e5).astype("f4"), blobs(8) + 1.7e9], ids=["f4", "f8"])
def test_far_from_the_origin(form, X):
    model = GaussianMixture(3, covariance_type=form, random_state=0).fit(X)
    assert finds_blobs(model.labels_)
    assert 0.84 < variances(model).min() <= variances(model).max() < 1.175


@unconverged
def test_a_start_far_from_the_rows_costs_no_digits():
    X = blobs(2) + 1e9
    model = GaussianMixture(
        means_init=[[0, 0]], weights_init=[1], precisions_init=np.eye(2)[None], reg_covar=0, max_iter=1
    )
    assert_allclose(model.fit(X).covariances_[0], np.cov(X.T, bias=True), rtol=1e-9)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "X",
    [
        blobs(4) * 1e-5,
        np.c_[blobs(4), blobs(4)[:, 0]] * 1e6,
        blobs(4) * 1e-100,
        blobs(4) * 1e100,
        np.c_[blobs(4), np.full(600, 0.1)],
    ],
)
def test_units_and_redundant_columns_do_not_matter(form, X):
    assert finds_blobs(GaussianMixture(3, covariance_type=form, random_state=0).fit_predict(X))


def test_the_default_ridge_follows_each_column_and_a_given_one_is_absolute():
    X = overlapping(200, 3, 1) * [1e-6, 1, 1e6]
    assert_allclose(variances(GaussianMixture().fit(X))[0], X.var(axis=0) * (1 + 1e-6), rtol=1e-10)
    assert_allclose(variances(GaussianMixture(reg_covar=0.5).fit(X))[0], X.var(axis=0) + 0.5, rtol=1e-10)
    apart = blobs(2) + 1e7 * (np.arange(600) % 3)[:, None]
    assert_allclose(variances(GaussianMixture(3, random_state=0).fit(apart)), 1, rtol=0.2)


def test_finds_slanted_clusters_that_k_means_cuts_and_bic_counts_them():
    X, truth = slanted()
    assert not same_partition(KMeans(2, n_init=10, random_state=0).fit_predict(X), truth)
    models = [GaussianMixture(k, n_init=5, init_params="k-means++", random_state=0).fit(X) for k in (1, 2, 3, 4)]
    assert np.argmin([model.bic(X) for model in models]) == 1
    assert same_partition(models[1].labels_, truth)


@pytest.mark.parametrize("form", FORMS)
def test_samples_follow_the_model(form):
    model = GaussianMixture(2, covariance_type=form, random_state=0).fit(overlapping(300, 2, 2))
    rows, components = model.sample(100_000)
    assert_allclose(np.bincount(components) / 1e5, model.weights_, atol=0.01)
    for j in range(2):
        spread = model.covariances_ if form == "tied" else model.covariances_[j]
        assert_allclose(rows[components == j].mean(axis=0), model.means_[j], atol=0.05)
        assert_allclose(np.cov(rows[components == j].T), spread if spread.ndim == 2 else spread * np.eye(2), atol=0.08)


def test_a_model_can_be_set_by_hand():
    model, covariance = GaussianMixture(), np.array([[2, 1.0], [1, 3]])
    model.weights_, model.means_ = np.ones(1), np.zeros((1, 2))
    model.precisions_cholesky_ = np.linalg.cholesky(np.linalg.inv(covariance))[None]
    model.n_features_in_ = 2
    assert_allclose(model.score_samples(blobs(2)), scipy.stats.multivariate_normal(cov=covariance).logpdf(blobs(2)))


def test_a_component_that_draws_no_row_starts_again():
    model = GaussianMixture(3, means_init=[[0, 0], [10, 10], [1e6, 1e6]], random_state=0).fit(blobs(2))
    assert finds_blobs(model.labels_)


@pytest.mark.parametrize("form", FORMS)
def test_too_few_distinct_rows(form):
    X = rng().normal(size=(3, 2)).repeat(50, 0)
    model = GaussianMixture(5, covariance_type=form, random_state=0).fit(X)
    assert same_partition(model.labels_, np.arange(150) // 50)
    assert math.isfinite(model.score(X))
    assert math.isfinite(GaussianMixture(covariance_type=form).fit(X[:1]).score(X[:1]))


def test_sparse_rows_with_wide_indices():
    X = scipy.sparse.csr_array(blobs(2))
    X.indices, X.indptr = X.indices.astype("i8"), X.indptr.astype("i8")
    assert finds_blobs(GaussianMixture(3, random_state=0).fit_predict(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": 601}, "n_components=601"),
        ({"covariance_type": "round"}, "covariance_type"),
        ({"reg_covar": -1}, "reg_covar"),
        ({"reg_covar": 0}, "ill-defined empirical covariance"),
        ({"weights_init": [0.5]}, "weights_init"),
        ({"means_init": [[0, 0]]}, "means_init"),
        ({"means_init": [[0, 0, np.nan]]}, "means_init"),
        ({"means_init": [[0, 0, 1e200]]}, "overflow"),
        ({"precisions_init": -np.eye(3)[None]}, "positive-definite"),
        ({"precisions_init": np.tri(3)[None]}, "symmetric"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**options).fit(np.c_[blobs(2), np.zeros(600)])


def test_warns_when_it_stops_early():
    with pytest.warns(ConvergenceWarning):
        GaussianMixture(3, max_iter=1).fit(blobs(2))
