"""From labels to the rows that have them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def split_by_label(rows: NDArray[Any], labels: NDArray[Any], count: int = 0) -> list[NDArray[Any]]:
    """The rows of each label from 0, in their given order; of at least `count` labels. There is one label a row."""
    return np.split(rows[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels, minlength=count)))[:-1]
