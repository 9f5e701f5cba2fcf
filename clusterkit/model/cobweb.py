"""COBWEB (Fisher, 1987), with the numeric columns of CLASSIT (Gennari, Langley and Fisher, 1989)."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from clusterkit import _clusterkit_native as native
from clusterkit.base.labels import read_labels
from clusterkit.base.table_model import Columns, TableClusterer, check_squares, numeric_keys
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.tables import Table, numbering, read_table
from clusterkit.kernels.types import Data, Doubles, Ids, Indices


@dataclass(repr=False)
class Concept:
    """A node of a `COBWEB` tree. Printing it shows the nodes below it too."""

    node: int  # Its place in `parents_`.
    size: int
    probabilities: dict[Any, dict[Any, float]]  # By column and category, as shares of the size, the greatest first.
    moments: dict[Any, tuple[float, float]]  # The mean and the standard deviation of each numeric column.
    children: list[Concept] = field(default_factory=list)

    def __repr__(self) -> str:
        lines, stack = [], [(self, self, 0)]
        while stack:
            concept, parent, depth = stack.pop()
            lines.append(f"{'  ' * depth}{concept.size:,} row{'s' * (concept.size != 1)}: {concept._traits(parent)}")
            stack += [(child, concept, depth + 1) for child in reversed(concept.children)]
        return "\n".join(lines)

    def _traits(self, parent: Concept) -> str:
        """The four columns in which it differs most from its parent."""
        traits = {}
        for key, shares in self.probabilities.items():
            for value, share in list(shares.items())[:1]:
                traits[f"{key} = {value} ({share:.0%})"] = share - parent.probabilities[key][value]
        for key, (mean, deviation) in self.moments.items():
            usual, spread = parent.moments[key]
            traits[f"{key} = {mean:.4g} ± {deviation:.2g}"] = abs(mean - usual) / (2 * spread or 1)
        return ", ".join(sorted(traits, key=lambda trait: -traits[trait])[:4])


class COBWEB(TableClusterer):
    """Sort rows, one at a time, into a tree of concepts that make their values easy to guess.

    At each node a row joins the best child, becomes a new one, merges the best two or splits the best, whichever gives
    the greatest `category_utility`. The tree depends on the order of the rows.

    Parameters
    ----------
    acuity : float, optional
        The least deviation that counts in a numeric column, in its own units. By default each column is measured in
        quarters of its deviation so far, with an acuity of 1, so that units do not matter.
    categorical : list, optional
        Columns of numbers that are categories, by name or place.
    n_jobs, verbose
        As in `KMeans`. Rows are inserted on one thread.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The child of the root that holds each row, of all rows so far.
    category_utility_ : float
        Of those clusters.
    parents_ : ndarray of shape (n_nodes,)
        Breadth first; -1 for the root, which is node 0.
    leaves_ : ndarray of shape (n_samples,)
        The node that holds each row. Rows that cannot be told apart share one.
    """

    def __init__(
        self,
        *,
        acuity: float | None = None,
        categorical: Columns = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.acuity = acuity
        self.categorical = categorical
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Cluster a frame or an array of categories and numbers, which may have gaps."""
        with self._fitting() as run:
            table, self._acuity = self._read_training(X), _check_acuity(self.acuity)
            self._numeric, self._categorical = numeric_keys(table, self.categorical), copy(self.categorical)
            self._vocabulary = _Vocabulary([key for key in self._keys if key not in self._numeric])
            self._live = native.Cobweb(len(self._numeric), self._acuity)
            self._live.insert(*self._encode(table, run, learn=True), run)
        return self

    def partial_fit(self, X: Data, y: None = None) -> Self:
        """Insert more rows. The first fix each column's kind. If it is interrupted, the rows so far stay in."""
        if not hasattr(self, "_live"):
            return self.fit(X)
        with running(self.n_jobs, self.verbose) as run:
            self._check_unchanged("acuity", self._acuity or None)
            self._check_unchanged("categorical", self._categorical)
            self._live.insert(*self._encode(self._read_new(X), run, learn=True), run)
        return self

    def predict(self, X: Data) -> Indices:
        """The child of the root that each row would best join. The tree does not change."""
        with running(self.n_jobs) as run:
            rows = self._encode(self._read_new(X), run)
            return self._live.predict(*rows, run)

    def concepts(self, depth: int = 2) -> Concept:
        """The root, with the nodes down to this depth. Times are in microseconds."""
        check_integer(depth, "depth", 0)
        parents, sizes, starts, counts, moments, _ = self._tree().save(_QUIET)
        counts, moments = counts.reshape(-1, 2), moments.reshape(len(parents), len(self._numeric), 3)
        concepts: list[Concept] = []
        depths: list[int] = []
        for node, parent in enumerate(parents.tolist()):
            depths.append(depths[parent] + 1 if node else 0)
            if depths[-1] > depth:
                break
            size, own = int(sizes[node]), counts[starts[node] : starts[node + 1]]
            shares: dict[Any, dict[Any, float]] = {key: {} for key in self._vocabulary.known}
            for value, count in own[np.argsort(-own[:, 1], kind="stable")].tolist():
                key, level = self._vocabulary.values[value]
                shares[key][level] = count / size
            columns = zip(self._numeric, moments[node].tolist(), strict=True)
            concepts.append(
                Concept(
                    node, size, shares, {key: (mean, (scatter / n) ** 0.5) for key, (n, mean, scatter) in columns if n}
                )
            )
            if node:
                concepts[parent].children.append(concepts[-1])
        return concepts[0]

    @property
    def labels_(self) -> Indices:
        return self._tree().labels(_QUIET)

    @property
    def category_utility_(self) -> float:
        return self._tree().utility(_QUIET)

    @property
    def parents_(self) -> Ids:
        return self._tree().save(_QUIET)[0]

    @property
    def leaves_(self) -> Ids:
        return self._tree().save(_QUIET)[-1]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_live" in state:
            state["_live"], state["_vocabulary"] = (
                self._live.save(_QUIET),
                (list(self._vocabulary.known), self._vocabulary.values),
            )
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_live" in state:
            self._vocabulary = _Vocabulary(*state["_vocabulary"])
            self._live = native.Cobweb(len(self._numeric), self._acuity)
            self._live.restore(*state["_live"])

    def _tree(self) -> native.Cobweb:
        self._check_fitted("_live")
        return self._live

    def _encode(self, table: Table, run: native.Run, learn: bool = False) -> tuple[Ids, Doubles]:
        numbers = _numbers(table, self._numeric, self._times)
        return self._vocabulary.encode(table, run, learn), numbers


def category_utility(X: Data, labels: ArrayLike, *, acuity: float | None = None, categorical: Columns = None) -> float:
    """How many more of a row's values can be guessed from its cluster, over the number of clusters; more is better.

    It is the mean over the clusters of P(cluster) (Q(cluster) - Q(all rows)), where Q sums P(value)^2 over all columns
    and categories (Gluck and Corter, 1985). A numeric column adds 1 / (2 sqrt(pi) max(deviation, acuity)), and a gap
    is a value that cannot be guessed. Noise is left out. The parameters are those of `COBWEB`.
    """
    table = read_table(X, "X")
    numeric, (codes, names) = numeric_keys(table, categorical), read_labels(labels, table.shape[0])
    if not len(names):
        raise ValueError("Every row is noise, so there are no clusters to score.")
    values = _Vocabulary([key for key in table.columns if key not in numeric]).encode(table, _QUIET, learn=True)
    numbers = _numbers(table, numeric, [key for key in numeric if table.columns[key].kind == "date"])
    return native.category_utility(values, numbers, codes, len(names), _check_acuity(acuity), _QUIET)


_QUIET = native.Run(1, None)


class _Vocabulary:
    """Numbers the categories of all columns in one series, in order of arrival."""

    def __init__(self, keys: list[Any], values: list[tuple[Any, Any]] | None = None) -> None:
        self.known: dict[Any, dict[Any, int]] = {key: {None: -1} for key in keys}
        self.values: list[tuple[Any, Any]] = []  # Columns and categories.
        for key, level in values or ():
            self._add(key, level)

    def _add(self, key: Any, level: Any) -> None:
        for spelling in numbering([level]):
            self.known[key].setdefault(spelling, len(self.values))
        self.values.append((key, level))

    def encode(self, table: Table, run: native.Run, learn: bool) -> Ids:
        columns = [table.factorize(key, run) for key in self.known]  # Nothing is learned from a bad table.
        codes = np.empty((table.shape[0], len(columns)), np.int32)
        for out, (key, known), (found, places) in zip(codes.T, self.known.items(), columns, strict=True):
            for level in found:
                if learn and level not in known:
                    self._add(key, level)
            out[:] = np.array([known.get(level, len(self.values)) for level in found], np.int32)[places]
        return codes


def _numbers(table: Table, keys: list[Any], times: list[Any]) -> Doubles:
    numbers = np.empty((table.shape[0], len(keys)))
    for out, key in zip(numbers.T, keys, strict=True):
        out[:] = check_squares(table.numbers(key, key in times), key, table)
    return numbers


def _check_acuity(acuity: Any) -> float:
    return 0 if acuity is None else check_real(acuity, "acuity", positive=True)
