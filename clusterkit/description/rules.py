"""A labelling as a small tree, and as that tree's rules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.base.labels import read_labels
from clusterkit.description.classifier import Classifier
from clusterkit.description.features import Feature, column_text, is_strings, read_feature
from clusterkit.description.fuzzy import FuzzyRules
from clusterkit.description.report import printable
from clusterkit.description.tree import Condition, Node, dense_inputs, fitted_rows, grow, sparse_inputs
from clusterkit.kernels.inputs import as_sparse_rows, is_sparse
from clusterkit.kernels.parameters import check_integer, check_real
from clusterkit.kernels.runtime import running
from clusterkit.kernels.tables import Table, read_table
from clusterkit.kernels.types import Data, Doubles, Indices


class Explanation(Classifier):
    """What `explain` found from labels. Every row, old or new, meets exactly one rule.

    Attributes
    ----------
    labels : list
    rules : list of Rule
        One for each leaf; by cluster, and then by falling size.
    accuracy : float
        The share of the clusters' rows that get their own label.
    n_noise : int
    """

    __module__ = "clusterkit"  # Pickles name the public path.

    def __init__(self, X: Data, labels: Any, max_rules: int | None, max_depth: int | None, run: native.Run) -> None:
        data = as_sparse_rows(X, "X", run) if is_sparse(X) else read_table(X, "X")
        truth, self.labels = read_labels(labels, data.shape[0])
        if not self.labels:
            raise ValueError("labels has only noise (-1 or gaps), so there is no cluster to explain.")
        max_rules = max_rules or min(max(2 * len(self.labels), 8), 64)
        rows = fitted_rows(truth, max_rules)
        used: dict[int, tuple[Feature, Doubles]] = {}
        if isinstance(data, Table):
            self._keys, self._named = list(data.columns), data.named
            features = [read_feature(data, key, run) for key in self._keys]
            encoded = [feature.encode(data, run) for feature in features]
            inputs, matrix = dense_inputs(features, [values[rows] for values in encoded], truth[rows])
        else:
            self._keys, self._named = range(data.shape[1]), False
            inputs, matrix = sparse_inputs(data.take(rows))

        def column(j: int) -> tuple[Feature, Doubles]:
            if isinstance(data, Table):
                used[j] = features[j], encoded[j]
            elif j not in used:
                used[j] = Feature(j, column_text(j), "interval"), data.data[:, [j]].toarray()[:, 0].astype(float)
            return used[j][0], used[j][1][rows]

        nodes = grow(inputs, matrix, truth[rows], column, max_rules, max_depth)
        self._nodes: list[tuple[Any, ...]] = list(map(tuple, nodes))
        self._features = {j: tuple(feature) for j, (feature, _) in used.items()}
        self._gappy = [j for j, (_, values) in used.items() if np.isnan(values).any()]
        reached = self._descend(len(truth), {j: values for j, (_, values) in used.items()})
        sizes, boxes = np.bincount(reached, minlength=len(self._nodes)), self._boxes()
        self._leaves = sorted(boxes, key=lambda i: (self._verdicts[i], -sizes[i]))
        texts = [" and ".join(map(self._text, boxes[i])) or "always" for i in self._leaves]
        places = np.zeros(len(self._nodes), np.int64)
        places[self._leaves] = np.arange(len(texts))
        self._score(texts, self._verdicts[self._leaves], places[reached], truth)

    @property
    def tree(self) -> str:
        """The tree as text: a line for each branch, indented by its depth."""
        lines = []
        for depth, condition, label in self._nodes:
            if depth or label >= 0:
                test = self._text(Condition(*condition)) if depth else "always"
                lines.append("|   " * (depth - 1) + test + (f" -> {self.labels[label]}" if label >= 0 else ""))
        return "\n".join(map(printable, lines))

    def predict(self, X: Data) -> NDArray[Any]:
        """The tree's label for each row. A frame's columns are found by name."""
        return self._name(self._verdicts[self._descend(*self._read(X))])

    def matches(self, X: Data) -> NDArray[np.bool_]:
        """Whether each row meets each of the `rules`."""
        (n, columns), boxes = self._read(X), self._boxes()
        met = np.ones((len(self._leaves), n), bool)
        for line, leaf in zip(met, self._leaves, strict=True):
            for condition in boxes[leaf]:
                line &= condition.holds(columns[condition.column])
        return met.T

    @property
    def _verdicts(self) -> Indices:
        return np.array([Node(*node).label for node in self._nodes])

    def _descend(self, n: int, columns: dict[int, Doubles]) -> Indices:
        """Each row's leaf."""
        reached, path = np.zeros(n, np.int64), [np.arange(n)]
        for i, (depth, fields, _) in enumerate(self._nodes[1:], 1):
            condition, rows = Condition(*fields), path[depth - 1]
            path[depth:] = [rows[condition.holds(columns[condition.column][rows])]]
            reached[path[depth]] = i
        return reached

    def _boxes(self) -> dict[int, list[Condition]]:
        """By leaf, the conditions on the way to it, merged into one for each column."""
        boxes: dict[int, list[Condition]] = {}
        path: list[dict[int, Condition]] = [{}]
        for i, (depth, fields, label) in enumerate(self._nodes):
            if depth:
                new, box = Condition(*fields), path[depth - 1]
                path[depth:] = [box | {new.column: box[new.column].both(new) if new.column in box else new}]
            if label >= 0:
                boxes[i] = list(path[depth].values())
        return boxes

    def _text(self, condition: Condition) -> str:
        return condition.text(Feature(*self._features[condition.column]), condition.column in self._gappy)


def explain(
    X: Data, labels: Any, *, max_rules: int | None = None, max_depth: int | None = None, m: float = 2.0
) -> Explanation | FuzzyRules:
    """Rules on the columns that tell the clusters apart, such as "age > 40 and plan = basic".

    Parameters
    ----------
    X : array-like, frame or sparse matrix of shape (n, d)
        It may hold categories, times and gaps.
    labels : array-like of shape (n,) or (n, k)
        Labels of any kind, of which -1 and gaps are noise, give a tree and its rules. Memberships give fuzzy rules.
    max_rules : int, optional
        The most leaves of the tree. By default twice the number of clusters, but from 8 to 64.
    max_depth : int, optional
        The most splits on the way to a leaf.
    m : float
        The power of the memberships that weighs rows in fuzzy rules.
    """
    max_rules = None if max_rules is None else check_integer(max_rules, "max_rules", 2)
    max_depth = None if max_depth is None else check_integer(max_depth, "max_depth", 1, 2**31 - 1)
    m = check_real(m, "m", positive=True)
    if is_strings(X):
        raise ValueError("explain needs columns, but X holds single strings. describe takes those.")
    with running(None) as run:
        if np.ndim(np.asarray(labels, object) if isinstance(labels, list | tuple) else labels) == 2:
            return FuzzyRules(X, labels, m, run)
        return Explanation(X, labels, max_rules, max_depth, run)
