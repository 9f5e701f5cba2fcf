"""Sets of items, each a rising line padded with -1."""

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.types import Ids


def places_without(sets: Ids) -> Ids:
    """For each item of some distinct sets, the place of the set that is left without it; -1 if that is not there."""
    n, width = sets.shape
    padded = np.c_[sets, np.full(n, -1, np.int32)]
    shorter = [np.delete(padded, place, axis=1) for place in range(width)]
    groups = native.group_equal_rows(np.concatenate([sets, *shorter], dtype=np.float64), native.Run(1, None))[1]
    found = groups[n:].reshape(width, n).T
    return np.where((found < n) & (sets >= 0), found, -1).astype(np.int32)
