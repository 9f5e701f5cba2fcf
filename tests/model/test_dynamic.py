import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from support import blobs, finds_blobs, rng, same_partition, slanted

from clusterkit import DynamicClustering, KMeans, KMedoids, MahalanobisKMeans

SHAPES = ["centroid", "subspace", "adaptive", "gaussian"]
ALL = [*SHAPES, "medoid", "members"]


def kmeans(X, k):
    return KMeans(k, n_init=10, random_state=0).fit_predict(X)


def naive_costs(X, labels, representation, rank=1):
    """Of every row in every cluster, refitted from the labels."""
    columns = []
    for label in range(labels.max() + 1):
        part = X[labels == label]
        gaps, S = X - part.mean(axis=0), np.cov(part.T, bias=True) + np.diag(1e-6 * X.var(axis=0))
        basis, count = np.linalg.svd(part - part.mean(axis=0))[2][:rank], 1 if representation == "medoid" else 3
        central = part[np.argsort(cdist(part, part).sum(axis=1))[:count]]
        columns.append(
            {
                "centroid": (gaps**2).sum(axis=1),
                "subspace": ((gaps - gaps @ basis.T @ basis) ** 2).sum(axis=1),
                "adaptive": np.linalg.det(S) ** (1 / len(S)) * (gaps @ np.linalg.inv(S) * gaps).sum(axis=1),
                "gaussian": -np.log(len(part) / len(X)) - multivariate_normal(part.mean(axis=0), S).logpdf(X),
            }.get(representation, cdist(X, central).mean(axis=1))
        )
    return np.stack(columns, axis=1)


@pytest.mark.every_isa
@pytest.mark.parametrize("representation", ALL)
@pytest.mark.parametrize(("d", "rank"), [(2, 1), (6, 2), (9, 0)])
def test_the_result_is_a_fixed_point_of_the_definition(representation, d, rank):
    X = blobs(d, 500) / 3 + rng(1).normal(size=(500, d))
    model = DynamicClustering(3, representation, n_dimensions=rank, random_state=0).fit(X)
    costs = naive_costs(X, model.labels_, representation, rank)
    assert_array_equal(costs.argmin(axis=1), model.labels_)
    assert_array_equal(model.predict(X), model.labels_)
    assert model.objective_ == pytest.approx(costs.min(axis=1).sum())


@pytest.mark.parametrize("representation", ALL)
def test_the_objective_never_rises(representation):
    X = rng().random((600, 3))
    init = X[:4] if representation in SHAPES else np.arange(4)
    objectives = [
        DynamicClustering(4, representation, init=init, max_iter=rounds).fit(X).objective_ for rounds in range(1, 15)
    ]
    assert np.diff(objectives).max() < 1e-9
    assert objectives[-1] < objectives[0]


@pytest.mark.parametrize("representation", [*SHAPES, "medoid"])
def test_a_weight_is_that_many_copies(representation):
    X, weights = rng().random((300, 2)), np.r_[1, 1, 1, rng().integers(0, 4, 297)]
    model = DynamicClustering(3, representation, init=X[:3] if representation in SHAPES else np.arange(3))
    objective = model.fit(X, sample_weight=weights).objective_
    assert_array_equal(model.labels_.repeat(weights), model.fit(X.repeat(weights, 0)).labels_)
    assert objective == pytest.approx(model.objective_)


def test_points_are_lloyds_and_medoids_alternate():
    X = rng().random((400, 3))
    lloyd = KMeans(5, init=X[:5], tol=0).fit(X).labels_
    assert_array_equal(DynamicClustering(5, init=X[:5]).fit_predict(X), lloyd)
    assert_array_equal(DynamicClustering(5, "subspace", n_dimensions=0, init=X[:5]).fit_predict(X), lloyd)
    medoids = KMedoids(5, "cityblock", method="alternate", init=np.arange(5)).fit(X).medoid_indices_
    model = DynamicClustering(5, "medoid", metric="cityblock", init=np.arange(5)).fit(X)
    assert_array_equal(np.sort(model.member_indices_.ravel()), medoids)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("representation", ["subspace", "adaptive", "gaussian"])
def test_crossing_lines(representation, seed):
    truth, along = np.arange(400) % 2, rng(seed).uniform(-5, 5, 400)
    X = np.c_[along, along * (truth - 0.5)] + 0.02 * rng().normal(size=(400, 2))
    model = DynamicClustering(2, representation, random_state=seed).fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.93
    assert adjusted_rand_score(truth, kmeans(X, 2)) < 0.1
    if representation == "subspace":
        assert_allclose(np.sort(model.bases_[:, 0, 1] / model.bases_[:, 0, 0]), [-0.5, 0.5], atol=0.01)


@pytest.mark.parametrize("representation", ["medoid", "members"])
def test_members_ignore_an_outlier_that_takes_a_mean(representation):
    X = np.r_[blobs(2), [[250, 250]]]
    assert finds_blobs(DynamicClustering(3, representation, random_state=0).fit_predict(X)[:-1])
    assert not finds_blobs(kmeans(X, 3)[:-1])


@pytest.mark.parametrize("representation", ["subspace", "adaptive", "gaussian"])
def test_an_empty_cluster_starts_again(representation):
    model = DynamicClustering(3, representation, n_dimensions=0, init=[[0, 0], [10, 10], [1e4, 1e4]])
    assert np.bincount(model.fit_predict(blobs(2)), minlength=3).min() > 20


@pytest.mark.parametrize("representation", ALL)
def test_too_few_distinct_rows(representation):
    X = rng().normal(size=(3, 2)).repeat(50, 0)
    with pytest.warns(UserWarning, match="distinct clusters"):
        model = DynamicClustering(5, representation, n_dimensions=0, random_state=0).fit(X)
    assert same_partition(model.labels_, np.arange(150) // 50)


def test_a_new_representation_leaves_nothing_of_the_old():
    model = DynamicClustering(3, "members", random_state=0).fit(blobs(2))
    assert not hasattr(model.set_params(representation="gaussian").fit(blobs(3)), "member_indices_")
    assert finds_blobs(model.predict(blobs(3)))
    with pytest.raises(ValueError, match="metric must be 'euclidean'"):
        model.set_params(metric="cosine").fit(blobs(3))
    with pytest.raises(ValueError, match="n_dimensions must be an integer from 0 to 1"):
        DynamicClustering(2, "subspace", n_dimensions=2).fit(blobs(2))


@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_mahalanobis_on_iris(unit):
    X, species = load_iris(return_X_y=True)
    for labels, errors in (MahalanobisKMeans(3, random_state=0).fit_predict(X * unit), 5), (kmeans(X, 3), 16):
        assert 150 - contingency_matrix(species, labels).max(axis=1).sum() == errors


def test_mahalanobis_follows_the_schedule():
    X = slanted()[0]
    scaled, labels = X / X.var(axis=0).mean() ** 0.5, KMeans(3, init=X[:3]).fit(X).labels_

    def relabel(blend):
        parts = [scaled[labels == j] for j in range(3)]
        metrics = [
            (1 - blend) * np.linalg.inv(np.cov(part.T, bias=True) + 1e-6 * np.eye(2)) + blend * np.eye(2)
            for part in parts
        ]
        gaps = [scaled - part.mean(axis=0) for part in parts]
        return np.argmin([(gap @ M * gap).sum(axis=1) for gap, M in zip(gaps, metrics, strict=True)], axis=0)

    for rounds in range(1, 13):
        labels = relabel(blend := max(1 - rounds / 10, 0.1))
        assert_array_equal(MahalanobisKMeans(3, init=X[:3], max_iter=rounds).fit_predict(X), relabel(blend))


@pytest.mark.parametrize("far", [1e7, 999999999])
@pytest.mark.parametrize("representation", ["adaptive", "gaussian"])
def test_one_far_outlier_leaves_covariances_defined(representation, far):
    model = DynamicClustering(4, representation, random_state=0).fit(np.r_[blobs(2), [[far, far]]])
    assert np.isfinite(model.objective_)


@pytest.mark.parametrize("seed", range(3))
def test_members_find_many_separate_groups(seed):
    truth = np.arange(600) % 15
    X = rng().normal(size=(600, 2)) + 12 * np.c_[truth % 4, truth // 4]
    assert same_partition(DynamicClustering(15, "members", random_state=seed).fit_predict(X), truth)
