"""The base of the outlier detectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from clusterkit.base.estimator import Estimator
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.types import Data, Doubles, Indices


class Detector(OutlierMixin, Estimator):
    """A row is an outlier if its score is above a threshold. As in scikit-learn, the methods give minus the score."""

    threshold_: float
    labels_: Indices

    def _scores(self, X: Data) -> Doubles:
        raise NotImplementedError

    def fit_predict(self, X: Data, y: None = None) -> Indices:
        """Fit, and return -1 for each outlier and 1 for each other row."""
        return self.fit(X).labels_

    def predict(self, X: Data) -> Indices:
        """-1 for each row that scores above the fitted threshold, and 1 for the others."""
        return as_labels(self.decision_function(X) < 0)

    def score_samples(self, X: Data) -> Doubles:
        """Minus each row's score, so that lower is more unusual."""
        self._check_fitted("labels_")
        return -self._scores(X)

    def decision_function(self, X: Data) -> Doubles:
        """The threshold less each row's score: negative for an outlier."""
        return self.score_samples(X) - self.offset_

    @property
    def offset_(self) -> float:
        return -self.threshold_


def as_labels(outlying: NDArray[Any]) -> Indices:
    return np.where(outlying, -1, 1)


def count_or_share(value: Any, name: str, n: int) -> int:
    """A number of rows, given as one or as a share of the n; at least 1."""
    if isinstance(value, float | np.floating):
        return max(1, int(check_real(value, name, positive=True, most=1) * n * (1 + 1e-12)))
    return check_integer(value, name, 1, n)
