"""The base of every estimator."""

import math
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

import clusterkit
from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import as_weights, column_names
from clusterkit.kernels.parameters import ParameterError, check_integer
from clusterkit.kernels.pickling import check_version
from clusterkit.kernels.runtime import running
from clusterkit.kernels.types import Data, Doubles, Floats

type Seed = int | np.random.RandomState | np.random.Generator | None

_TOO_HEAVY = "The sum of sample_weight times the rows' costs overflows float64. Rescale the weights or X."


class Estimator(BaseEstimator):
    """Gives fits that succeed or change nothing, checks of columns, and pickles that outlast a version."""

    n_jobs: int | None
    verbose: int
    n_features_in_: int

    # Raise it in a class whose pickled state changes, and extend that class's `_renamed` or `_migrate`.
    _state_version: ClassVar[int] = 1
    _renamed: ClassVar[Mapping[str, str]] = {}  # Attributes' names in earlier pickles, and their names now.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("clusterkit.") and cls.__name__ in clusterkit.__all__:
            cls.__module__ = "clusterkit"  # Pickles name the public path, so files are free to move.

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_pickled_version": self._state_version}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_pickled_version")
        check_version(self, version, self._state_version)
        super().__setstate__(self._migrate(state, version))

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Bring the state of the given version up to `_state_version`."""
        return {cls._renamed.get(name, name): value for name, value in state.items()}

    @contextmanager
    def _fitting(self) -> Iterator[native.Run]:
        """Put every attribute back if the block fails. The block must replace arrays, not write into them."""
        before = self.__dict__.copy()
        try:
            with running(self.n_jobs, self.verbose) as run:
                yield run
        except BaseException:
            self.__dict__ = before
            raise

    def _forget_fit(self) -> None:
        """For a model whose fitted attributes depend on its parameters."""
        for name in [name for name in vars(self) if name.endswith("_") or name in ("_corpus", "_components")]:
            delattr(self, name)

    def _check_unchanged(self, name: str, fitted: Any) -> None:
        """For fits that go on from earlier ones."""
        if not np.array_equal(getattr(self, name), fitted):
            raise ValueError(f"{name} has changed since the first rows came: call fit to start again.")

    def _copy_with(self, params: Mapping[str, Any], allowed: Collection[str]) -> Self:
        """A model that shares this one's fitted state, with other values for some `allowed` parameters."""
        self._check_fitted("n_features_in_" if hasattr(self, "n_features_in_") else "labels_")
        if fixed := sorted(params.keys() - allowed):
            raise ParameterError(f"Only {', '.join(allowed)} can change without a new fit; not {fixed[0]}.")
        model = object.__new__(type(self))
        model.__dict__ = self.__dict__ | dict(params)
        return model

    def _check_fitted(self, attribute: str) -> None:
        if not hasattr(self, attribute):
            check_is_fitted(self, attribute)

    def _check_columns(self, X: Data, shape: tuple[int, ...], *, remember: bool) -> None:
        """Record the number and names of the columns of checked data, or compare them with those recorded."""
        if len(shape) == 1:  # Items without columns.
            for name in ("n_features_in_", "feature_names_in_") if remember else ():
                self.__dict__.pop(name, None)
            return
        # scikit-learn's check takes longer than a small fit, so it is left the cases that need a message.
        names, known = column_names(X), getattr(self, "feature_names_in_", None)
        if isinstance(X, np.ndarray) or (names and set(map(type, names)) == {str} and len(set(names)) == len(names)):
            if remember:
                self.n_features_in_ = shape[1]
                self.__dict__.pop("feature_names_in_", None)
                if names:
                    self.feature_names_in_ = np.array(names, object)
                return
            if shape[1] == getattr(self, "n_features_in_", None) and names == (None if known is None else list(known)):
                return
        validate_data(
            self, X if hasattr(X, "shape") else np.broadcast_to(0, shape), reset=remember, skip_check_array=True
        )


class Clusterer(ClusterMixin, Estimator):
    """An estimator whose `labels_` are clusters."""


class WeightedClusterer(Clusterer):
    """For an estimator whose `fit` takes `sample_weight`."""

    def fit_predict(self, X: Data, y: None = None, sample_weight: ArrayLike | None = None) -> NDArray[np.integer]:
        """Fit, and return the rows' labels."""
        return self.fit(X, sample_weight=sample_weight).labels_


def as_sample_weight(sample_weight: Any, size: int) -> Doubles | None:
    return None if sample_weight is None else as_weights(sample_weight, "sample_weight", size)


def scaled_weights(weights: Doubles | None) -> tuple[Doubles | None, float]:
    """The weights over a power of two, which changes no digit and keeps weighted sums in range; and that power."""
    scale = 1.0 if weights is None else math.ldexp(1, math.frexp(weights.max())[1])
    return None if weights is None else weights / scale, scale


def weighted_total(costs: Floats, weights: Doubles | None) -> float:
    with np.errstate(over="ignore"):
        total = float((costs if weights is None else costs * weights).sum(dtype=np.float64))
    if weights is not None and total == math.inf:
        raise ValueError(_TOO_HEAVY)
    return total


def check_weighted_squares(weights: Doubles | None, magnitude: float, dimension: int) -> None:
    """For a method that sums weighted squared distances among rows of that `magnitude`."""
    if weights is not None and float(weights.sum()) * 4 * dimension * magnitude * magnitude == math.inf:
        raise ValueError(_TOO_HEAVY)


def row_weight(weights: Doubles | None) -> float:
    """The weight that counts as one row: 1, or the mean above 0 if that is less, as when weights add up to 1."""
    return 1.0 if weights is None else min(float(weights.sum() / np.count_nonzero(weights)), 1)


def check_n_clusters(n_clusters: Any, n: int, weights: Doubles | None = None, name: str = "n_clusters") -> int:
    if (k := check_integer(n_clusters, name)) > n:
        raise ValueError(f"n_samples={n} should be >= {name}={k}.")
    if weights is not None and k > (present := np.count_nonzero(weights)):
        raise ValueError(f"{name}={k} is more than the {present} rows whose sample_weight is above zero.")
    return k


def warn_of_unused_clusters(used: int, n_clusters: int) -> None:
    if used < n_clusters:
        warnings.warn(
            f"Number of distinct clusters ({used}) found smaller than n_clusters ({n_clusters}). "
            "X may have too few distinct rows.",
            ConvergenceWarning,
            stacklevel=3,
        )


def count_used(labels: NDArray[np.integer], weights: Doubles | None = None) -> int:
    return int(np.count_nonzero(np.bincount(labels, weights)))


def as_random_state(seed: Seed) -> np.random.RandomState:
    """NumPy's legacy generator, so that a seed draws what it draws in scikit-learn."""
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    if seed is not None and not isinstance(seed, np.random.RandomState):
        check_integer(seed, "random_state", 0, 2**32 - 1)
    return check_random_state(seed)
