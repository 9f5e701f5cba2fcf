"""What the methods with overlapping clusters of rows or vertices share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from clusterkit.base.distance_based import DistanceClusterer
from clusterkit.kernels.types import Data, Indices


class Cover(DistanceClusterer):
    """Takes a graph if `metric` is None, and else rows."""

    metric: Any

    @available_if(lambda model: model.metric is not None)  # type: ignore[untyped-decorator]
    def predict(self, X: Data) -> Indices:
        """The label of each row's nearest fitted row."""
        return self._nearest_labels(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.metric is None:
            tags.input_tags.two_d_array, tags.input_tags.pairwise = False, True
        return tags

    def _keep(self, members: NDArray[Any], sizes: NDArray[Any], n: int) -> None:
        """From the rising rows of each cluster, end to end. Larger clusters label their rows first, then lower ones."""
        members, starts = members.astype(np.int64), sizes.cumsum() - sizes
        ranks = np.argsort(np.lexsort((members[starts], -sizes)))
        best = np.full(n, len(sizes))
        np.minimum.at(best, members, ranks.repeat(sizes))
        order = np.lexsort((ranks, np.bincount(best, minlength=len(sizes) + 1)[ranks] == 0))
        used = np.unique(best[best < len(sizes)])
        self.labels_ = np.where(best < len(sizes), np.searchsorted(used, best), -1)
        self.clusters_ = [
            members[first:end]
            for first, end in zip(starts[order].tolist(), (starts + sizes)[order].tolist(), strict=True)
        ]
