"""The constraints of `ConstrainedKMeans`, checked, with must-links drawn together into groups."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.inputs import as_array
from clusterkit.kernels.types import Ids, Indices


class UnmetConstraintsError(Exception):
    """A search failed. That does not prove that none can succeed."""


class Constraints:
    """Raises an error that names any constraints that plainly cannot all hold. Rows in no link are `free`."""

    def __init__(
        self, n: int, k: int, least: int, most: int, must_link: Any, cannot_link: Any, run: native.Run
    ) -> None:
        self.k, self.least, self.most = k, least, min(most, n)
        if least > most:
            raise ValueError(f"min_cluster_size={least} is more than max_cluster_size={most}.")
        if k * least > n:
            raise ValueError(f"{k} clusters of min_cluster_size={least} need {k * least:,} rows, but X has {n:,}.")
        if k * most < n:
            raise ValueError(f"{k} clusters of max_cluster_size={most} hold {k * most:,} rows, but X has {n:,}.")
        together, self.apart = _pairs(must_link, "must_link", n), _pairs(cannot_link, "cannot_link", n)
        linked = np.zeros(n, bool)
        linked[together], linked[self.apart] = True, True
        self.rows: Ids = np.flatnonzero(linked).astype(np.int32)
        self.free: Ids = np.flatnonzero(~linked).astype(np.int32)
        places = np.searchsorted(self.rows, together)
        self.groups = native.components(places, len(self.rows), run) if len(self.rows) else places.ravel()
        self.sizes = np.bincount(self.groups)
        self.rival_groups = self.groups[np.searchsorted(self.rows, self.apart)]
        self._check_groups(n)
        ends, count = np.r_[self.rival_groups, self.rival_groups[:, ::-1]], len(self.sizes)
        graph = coo_array((np.ones(len(ends)), tuple(ends.T)), (count, count)).tocsr()
        self.rivals, self.starts = graph.indices.astype(np.int32), graph.indptr.astype(np.int64)

    def _check_groups(self, n: int) -> None:
        if (inside := self.rival_groups[:, 0] == self.rival_groups[:, 1]).any():
            a, b = self.apart[inside.argmax()]
            reason = (
                "a row cannot be kept from itself"
                if a == b
                else f"must_link joins rows {self._members(self.rival_groups[inside.argmax(), 0])}"
            )
            raise ValueError(f"cannot_link has the pair ({a}, {b}), but {reason}.")
        if (count := len(self.sizes) + len(self.free)) < self.k:
            raise ValueError(f"must_link leaves only {count} groups of rows, for n_clusters={self.k}.")
        if (size := self.sizes.max(initial=0)) > min(self.most, n - (self.k - 1) * self.least):
            limit = (
                f"max_cluster_size={self.most}"
                if size > self.most
                else f"min_cluster_size={self.least} leaves for one cluster"
            )
            raise ValueError(
                f"must_link joins {size:,} rows, more than {limit}: rows {self._members(self.sizes.argmax())}."
            )

    def _members(self, group: Any) -> str:
        return _listed(self.rows[self.groups == group].tolist())

    def failure(self, strain: np.ndarray) -> UnmetConstraintsError:
        """For a search that found no placement; `strain` tells how often each group had a rival beside it."""
        named = []
        if (stubborn := strain[self.rival_groups].min(axis=1)).any():
            order = np.argsort(-stubborn, kind="stable")[: np.count_nonzero(stubborn >= stubborn.max() / 4)]
            named.append(f"the cannot_link pairs {_listed(list(map(tuple, self.apart[order].tolist())))}")
        if self.sizes.max() > 1:
            named.append(f"must_link groups of {_listed(np.sort(self.sizes[self.sizes > 1])[::-1].tolist())} rows")
        named += [f"min_cluster_size={self.least}"] * (self.least > 1) + [f"max_cluster_size={self.most}"] * (
            self.most < len(self.rows) + len(self.free)
        )
        return UnmetConstraintsError(
            f"Found no {self.k} clusters that meet the constraints. It could not reconcile {'; '.join(named)}."
        )


def _pairs(pairs: Any, name: str, n: int) -> Indices:
    array = as_array([] if pairs is None else sorted(pairs) if isinstance(pairs, set | frozenset) else pairs, name)
    if array.size == 0:
        return np.empty((0, 2), np.int64)
    if array.ndim != 2 or array.shape[1] != 2 or array.dtype.kind not in "iu":
        raise ValueError(f"{name} must be pairs of row numbers; got shape {array.shape} and dtype {array.dtype}.")
    if (outside := (array < 0) | (array >= n)).any():
        raise ValueError(f"{name} names row {array[outside][0]}, but X has rows 0 to {n - 1}.")
    return array.astype(np.int64, order="C")


def _listed(items: list[Any]) -> str:
    return ", ".join(map(str, items[:12])) + (f" and {len(items) - 12:,} more" if len(items) > 12 else "")
