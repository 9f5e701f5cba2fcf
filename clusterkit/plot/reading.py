"""Checks of the models and labels that plots are given."""

from numbers import Real
from typing import Any

import numpy as np

from clusterkit.base.labels import read_labels
from clusterkit.kernels.types import Indices


def fitted(model: Any, attribute: str, wanted: str) -> Any:
    """That attribute, or an error that says what is `wanted`."""
    if isinstance(model, type):
        raise TypeError(f"This plot needs {wanted}; got the class {model.__name__} itself.")
    if hasattr(model, attribute):
        return getattr(model, attribute)
    name = type(model).__name__
    if hasattr(model, "fit") and not any(key.endswith("_") for key in vars(model)):
        from sklearn.exceptions import NotFittedError

        raise NotFittedError(f"This plot needs {wanted}, but this {name} is not fitted yet: call fit first.")
    raise TypeError(f"This plot needs {wanted}, but this {name} has no {attribute}.")


def labels_of(labels: Any) -> Any:
    return fitted(labels, "labels_", "labels or a fitted model") if hasattr(labels, "fit") else labels


def read_clusters(labels: Any, n: int) -> tuple[Indices, list[Any], Indices]:
    """As `read_labels`; and the number that colours each name, followed by -1 for noise.

    Whole numbers stand for themselves, so that some of the rows are coloured as they are among all.
    """
    places, names = read_labels(labels_of(labels), n)
    whole = all(isinstance(name, Real) and 0 <= float(name) < 2**62 and name % 1 == 0 for name in names)
    return places, names, np.array([*(names if whole else range(len(names))), -1], np.int64)
