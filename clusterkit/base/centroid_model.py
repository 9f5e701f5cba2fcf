"""All that a fitted model does if its clusters are the rows nearest to each centre."""

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from clusterkit import _clusterkit_native as native
from clusterkit.base.coordinates import Coordinates, read_against
from clusterkit.base.estimator import as_sample_weight
from clusterkit.base.seeded import SeededClusterer
from clusterkit.kernels.parameters import ParameterError
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Floats, Ids


class CentroidModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SeededClusterer):
    metric: str = "euclidean"
    cluster_centers_: Floats
    labels_: Ids
    inertia_: float
    n_iter_: int

    def predict(self, X: Data) -> Ids:
        """The nearest centre to each row; the lowest on a tie."""
        with running(self.n_jobs) as run:
            data, centers = self._read_new(X, run)
            return data.labels(centers)

    def transform(self, X: Data) -> Floats:
        """The distance from each row to each centre, under `metric`."""
        with running(self.n_jobs) as run:
            data, centers = self._read_new(X, run)
            return data.distances(centers, self.n_jobs)

    def score(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the fitted centres."""
        with running(self.n_jobs) as run:
            data, centers = self._read_new(X, run)
            return -self._inertia(data.labels_and_error(centers, as_sample_weight(sample_weight, data.size))[1])

    def fit_predict(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Ids:
        """Fit, and return the rows' labels."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> Floats:
        """Fit, and return the rows' distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _spherical(self) -> bool:
        if not isinstance(self.metric, str) or self.metric not in ("euclidean", "cosine"):
            raise ParameterError(
                f"{type(self).__name__} takes means, so metric must be 'euclidean' or 'cosine'; got {self.metric!r}."
            )
        return self.metric == "cosine"

    def _inertia(self, squared_error: float) -> float:
        return squared_error / 2 if self._spherical else squared_error

    def _read_new(self, X: Data, run: native.Run) -> tuple[Coordinates, Floats]:
        return read_against(self, X, "cluster_centers_", run, self._spherical)
