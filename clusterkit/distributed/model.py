"""What the distributed estimators share: reading, lazy answers, and pickles without rows."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from clusterkit import _clusterkit_native as native
from clusterkit.base.estimator import Estimator, check_n_clusters
from clusterkit.base.seeded import SeededClusterer
from clusterkit.distributed.cluster import running_task, task_threads
from clusterkit.distributed.coordinates import SplitCoordinates
from clusterkit.distributed.partitions import Partitions
from clusterkit.distributed.source import Source, add_tasks, is_lazy, renumbered
from clusterkit.kernels.inputs import Rows, as_rows, check_has_rows
from clusterkit.kernels.types import Data


class Distributed(Estimator):
    """It stands before the class of one machine among an estimator's bases."""

    _lazy_attributes: ClassVar[tuple[str, ...]] = ("labels_",)  # Those that refer to the fitted rows.

    def __init_subclass__(cls, **options: Any) -> None:
        ours = cls.__module__.startswith("clusterkit.distributed.")
        super().__init_subclass__(**options)
        if ours:
            cls.__module__ = "clusterkit.distributed"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in self._lazy_attributes}

    def _check_fitted(self, attribute: str) -> None:
        if attribute in self._lazy_attributes and hasattr(self, "n_features_in_") and not hasattr(self, attribute):
            raise NotFittedError("This needs the fitted rows, which a copy or a pickle does not hold: call fit again.")
        super()._check_fitted(attribute)

    def _source(self, X: Data, *, remember: bool) -> Source:
        source = Source(X)
        self._check_columns(source.header, (0, source.width), remember=remember)
        return source

    def _partitions(self, X: Data, sample_weight: Any, *, remember: bool, keep: bool = True) -> Partitions:
        partitions = Partitions(self._source(X, remember=remember), sample_weight, self.n_jobs, keep=keep)
        check_has_rows(partitions.shape, "X")
        return partitions

    def _check_count(self, partitions: Partitions, name: str) -> None:
        """Of the clusters."""
        k = check_n_clusters(getattr(self, name), partitions.size, None, name)
        if partitions.survey.present < k:
            check_n_clusters(k, partitions.size, np.ones(partitions.survey.present), name)

    def _read_against(self, X: Data, sample_weight: Any, attribute: str, run: native.Run) -> SplitCoordinates:
        """New rows to score, in a precision that suits the centres in an attribute."""
        self._check_fitted(attribute)
        centers = as_rows(getattr(self, attribute), attribute, run)
        partitions = self._partitions(X, sample_weight, remember=False, keep=False)
        return SplitCoordinates(partitions, getattr(self, "_spherical", False), run, centers)

    def _local(self) -> Any:
        """The model of one machine that shares this one's fitted state."""
        model: Any = object.__new__(next(base for base in type(self).__mro__ if base.__module__ == "clusterkit"))
        model.__dict__ = {name: value for name, value in vars(self).items() if name not in self._lazy_attributes}
        return model

    def _apply(self, method: str, X: Data) -> Any:
        """What a method of one machine gives for each row: lazily, and by the model as it is now, for Dask input."""
        if not is_lazy(X):
            return getattr(self._local(), method)(X)
        self._check_fitted("n_features_in_")
        source, model = self._source(X, remember=False), copy.deepcopy(self._local())
        for name in "feature_names_in_", "_sklearn_output_config":
            vars(model).pop(name, None)
        like = getattr(model, method)(np.ones((1, source.width), source.dtype))[:0]
        task = partial(read_and_call, partial(_call, model, method, like), source.dtype, self.n_jobs)
        graph, each = source.graph.copy(), [(offset, place) for place, offset in enumerate(source.offsets)]
        return source.lazy(graph, add_tasks(graph, method, task, source.keys, each=each), like)


class DistributedSeeded(Distributed, SeededClusterer):
    def _read_rows(self, X: Data, sample_weight: Any, run: native.Run) -> tuple[SplitCoordinates, None, Rows | None]:
        spherical, partitions = self._spherical, self._partitions(X, sample_weight, remember=True)
        self._check_count(partitions, "n_clusters")
        start = self._given_start(partitions.source.header, partitions.outline, run)
        return SplitCoordinates(partitions, spherical, run, start), None, start


def read_and_call(
    task: Callable[[Rows], Any], dtype: np.dtype[Any], n_jobs: int | None, X: Data, offset: float, place: int
) -> Any:
    """`task` on the checked rows of one partition."""
    try:
        with running_task(n_jobs) as run:
            return task(as_rows(X, "X", run, may_be_empty=True).astype(dtype))
    except (TypeError, ValueError) as error:
        raise renumbered(error, offset, place) from None


def _call(model: Any, method: str, empty: NDArray[Any], rows: Rows) -> NDArray[Any]:
    own = object.__new__(type(model))  # Other tasks may be using the model.
    own.__dict__ = vars(model) | {"n_jobs": task_threads(model.n_jobs)}
    return getattr(own, method)(rows.values) if rows.shape[0] else empty
