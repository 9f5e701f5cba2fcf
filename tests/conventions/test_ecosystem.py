"""The estimators inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from support import blobs, finds_blobs, rng

import clusterkit as ck

CLASSES = [
    cls
    for cls in (getattr(ck, name) for name in ck.__all__)
    if isinstance(cls, type) and issubclass(cls, BaseEstimator)
]
FRAME, TRUTH = pd.DataFrame(blobs(3, 150), columns=list("abc"), index=np.arange(150) + 1000), np.arange(150) % 3


@pytest.mark.parametrize("cls", [cls for cls in CLASSES if hasattr(cls, "transform") and cls is not ck.BondEnergy])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_transformers_give_frames(cls, library):
    model = cls().set_output(transform=library)
    frame = model.fit_transform(FRAME)
    assert type(frame).__module__.startswith(library)
    assert list(frame.columns) == list(model.get_feature_names_out())
    assert library != "pandas" or frame.index.equals(FRAME.index)
    assert_allclose(frame.to_numpy(), model.set_output(transform="default").transform(FRAME))


@pytest.mark.parametrize(
    "model", [ck.KMeans(3), ck.GaussianMixture(3), ck.HDBSCAN(10), ck.KMedoids(3), ck.Genie(3)], ids=repr
)
def test_a_pipeline_ends_in_a_clusterer(model):
    pipeline = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    assert finds_blobs(pipeline.fit_predict(FRAME))
    assert finds_blobs(pipeline.predict(FRAME))
    assert type(model).__name__ in estimator_html_repr(pipeline)


@pytest.mark.parametrize(
    ("model", "grid", "scoring", "best"),
    [
        (ck.KMeans(random_state=0), {"n_clusters": [2, 3, 6]}, "adjusted_rand_score", 3),
        (ck.GaussianMixture(random_state=0), {"n_components": [1, 3, 20]}, None, 3),
        (ck.DBSCAN(), {"eps": [0.1, 3, 50]}, "adjusted_rand_score", 3),
        (
            make_pipeline(ck.KMeans(random_state=0), LogisticRegression()),
            {"kmeans__n_clusters": [1, 3]},
            "neg_log_loss",
            3,
        ),
    ],
)
def test_a_grid_search_finds_the_right_setting(model, grid, scoring, best):
    search = GridSearchCV(model, grid, scoring=scoring, cv=3, error_score="raise").fit(FRAME, TRUTH)
    assert list(search.best_params_.values()) == [best]


def test_a_grid_search_splits_precomputed_distances_both_ways():
    search = GridSearchCV(ck.KMedoids(metric="precomputed"), {"n_clusters": [2, 3, 5]}, scoring="adjusted_rand_score")
    assert search.fit(ck.cdist(FRAME, FRAME), TRUTH).best_score_ == 1


def test_weights_are_routed():
    weights = rng().random(150)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(ck.KMeans(3, random_state=0).set_fit_request(sample_weight=True))
        routed = pipeline.fit(FRAME, sample_weight=weights)[0]
    assert_array_equal(
        routed.cluster_centers_, ck.KMeans(3, random_state=0).fit(FRAME, sample_weight=weights).cluster_centers_
    )


def test_scikit_learns_birch_takes_one_as_its_last_step():
    assert finds_blobs(sklearn.cluster.Birch(n_clusters=ck.AgglomerativeClustering(3)).fit_predict(FRAME))
