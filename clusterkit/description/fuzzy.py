"""Fuzzy rules from memberships."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.description.classifier import Classifier
from clusterkit.description.features import Feature, number_text, read_feature
from clusterkit.kernels.inputs import as_rows, column_names
from clusterkit.kernels.tables import read_table
from clusterkit.kernels.types import Data, Doubles


class FuzzyRules(Classifier):
    """What `explain` found from memberships: for each cluster, a Gaussian on each column.

    Attributes
    ----------
    labels, columns : list
    rules : list of Rule
        A row counts for its strongest rule, and for the cluster of its highest membership.
    means, deviations : ndarray of shape (k, d)
        Times are in microseconds. Both are NaN where a cluster has only gaps, and the deviation is infinite in a
        constant column; such columns count for nothing.
    accuracy : float
    n_noise : int
        The rows without any membership.
    """

    __module__ = "clusterkit"  # Pickles name the public path.

    def __init__(self, X: Data, memberships: Any, m: float, run: native.Run) -> None:
        table = read_table(X, "X")
        shares = _read_memberships(memberships, table.shape[0], run)
        self.labels = column_names(memberships) or list(range(shares.shape[1]))
        self.columns = list(table.columns)
        self._keys, self._named = list(table.columns), table.named
        features = [read_feature(table, key, run) for key in self._keys]
        if words := [feature.key for feature in features if feature.has_levels]:
            raise ValueError(
                f"Fuzzy rules need numbers or times, but column {words[0]!r} holds categories. "
                "Drop it, or explain the labels memberships.argmax(axis=1)."
            )
        self._features = dict(enumerate(map(tuple, features)))
        columns = {j: feature.encode(table, run) for j, feature in enumerate(features)}
        weights = np.ascontiguousarray((shares / shares.max(axis=0)).T) ** m
        self.means, self.deviations = np.stack([_moments(values, weights) for values in columns.values()], axis=2)
        texts = [
            " and ".join(_text(*term) for term in zip(features, *line, strict=True) if term[2] < np.inf) or "always"
            for line in zip(self.means.tolist(), self.deviations.tolist(), strict=True)
        ]
        truth = np.where(shares.any(axis=1), shares.argmax(axis=1), -1)
        self._score(texts, np.arange(len(texts)), self._costs(len(truth), columns).argmin(axis=1), truth)

    def strengths(self, X: Data) -> Doubles:
        """How well each row meets each rule, from 0 to 1: the product of the Gaussians. Gaps are left out."""
        return np.exp(-self._costs(*self._read(X)) / 2)

    def predict(self, X: Data) -> NDArray[Any]:
        """The label of the strongest rule, also where all the strengths round to 0."""
        return self._name(self._costs(*self._read(X)).argmin(axis=1))

    def _costs(self, n: int, columns: dict[int, Doubles]) -> Doubles:
        costs = np.zeros((n, len(self.labels)))
        with np.errstate(over="ignore"):
            for j, values in columns.items():
                costs += np.fmax(((values[:, None] - self.means[:, j]) / self.deviations[:, j]) ** 2, 0)
        return costs


def _read_memberships(memberships: Any, n: int, run: native.Run) -> Doubles:
    shares = as_rows(memberships, "memberships", run).values.astype(float, copy=False)
    if shares.shape[0] != n or shares.shape[1] < 2:
        raise ValueError(
            f"labels must have shape ({n},), or be memberships of shape ({n}, k) with k of at least 2; "
            f"got shape {shares.shape}."
        )
    if (wrong := (shares < 0) | (shares > 1 + 1e-6)).any():
        row, column = np.argwhere(wrong)[0]
        raise ValueError(f"memberships must be from 0 to 1; got {shares[row, column]} at row {row}, column {column}.")
    if not (filled := shares.any(axis=0)).all():
        raise ValueError(f"memberships has only zeros in column {filled.argmin()}, so that cluster has no rule.")
    return shares


def _moments(values: Doubles, weights: Doubles) -> Doubles:
    """The weighted means and deviations. No deviation is below a billionth of the column's range."""
    if not (known := values == values).all():
        values, weights = values[known], weights[:, known]
    if not len(values):
        return np.full((2, len(weights)), np.nan)
    origin, span = np.median(values), np.ptp(values)
    scaled, totals = (values - origin) / (span or 1), weights.sum(axis=1)
    with np.errstate(invalid="ignore"):
        means = np.einsum("ji,i->j", weights, scaled) / totals
        variances = np.einsum("ji,ji->j", weights, (scaled - means[:, None]) ** 2) / totals
    return np.array([origin + means * span, np.sqrt(variances).clip(1e-9) * (span or np.inf)])


def _text(feature: Feature, mean: float, deviation: float) -> str:
    if feature.kind == "interval":
        width = number_text(deviation, deviation)
    else:
        width = feature._replace(kind="duration").text(deviation, deviation)
    return f"{feature.name} is about {feature.text(mean, deviation)} (sd {width})"
