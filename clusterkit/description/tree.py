"""A classification tree over columns of any kind. scikit-learn chooses the splits."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit.base.groups import leading
from clusterkit.description.features import Feature
from clusterkit.kernels.inputs import SparseRows
from clusterkit.kernels.runtime import allocate
from clusterkit.kernels.types import Doubles, Indices

_MOST_LEVELS = 64  # Of one column, that a split may single out.
_MOST_CLASSES = 256  # Each costs time at every candidate split.
_MOST_RANKS = 2**24  # That float32 tells apart.


class Condition(NamedTuple):
    """On an encoded column: low < x <= high, but none of `excluded`; or a gap if `gap`. It is kept as a plain tuple."""

    column: int
    gap: bool
    low: float = -math.inf
    high: float = math.inf
    excluded: tuple[int, ...] = ()

    def holds(self, values: Doubles) -> NDArray[np.bool_]:
        within = (values > self.low) & (values <= self.high) & ~np.isin(values, self.excluded)
        return within | np.isnan(values) if self.gap else within

    def both(self, other: Condition) -> Condition:
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.column, self.gap and other.gap, low, high, self.excluded + other.excluded)

    def text(self, feature: Feature, has_gaps: bool) -> str:
        """Gaps are mentioned only for a column that had some."""
        name, low, high = feature.name, self.low, self.high
        if low >= high:
            return f"{name} is missing"
        if feature.kind == "nominal" and high < math.inf:
            text = f"{name} = {feature.text(high)}"
        elif len(self.excluded) == 1 and all(isinstance(level, bool) for level in feature.levels):
            text = f"{name} = {not feature.decode(self.excluded[0])}"
        elif self.excluded:
            levels = ", ".join(map(feature.text, self.excluded))
            text = f"{name} != {levels}" if len(self.excluded) == 1 else f"{name} not in {{{levels}}}"
        elif high == math.inf:
            if low == -math.inf:
                return f"{name} is not missing"
            text = f"{name} > {feature.text(low)}"
        else:
            text = f"{'' if low == -math.inf else f'{feature.text(low)} < '}{name} <= {feature.text(high)}"
        return f"({text} or missing)" if self.gap and has_gaps else text


class Node(NamedTuple):
    """Nodes are listed depth first, so each follows its parent. It is kept as a plain tuple."""

    depth: int
    condition: tuple[Any, ...] | None  # That leads here from the parent.
    label: int  # -1 unless it is a leaf.


class Input(NamedTuple):
    """A column as scikit-learn sees it: ranks with the gaps at one end, or whether it holds a level (NaN: a gap)."""

    column: int
    gaps_first: bool = False
    level: float | None = None

    def split(self, feature: Feature, values: Doubles, left: NDArray[np.bool_]) -> tuple[Condition, Condition]:
        """The conditions that part a node's values in this way."""
        j, gaps = self.column, np.isnan(values)
        if self.level is not None and not math.isnan(self.level):
            level = int(self.level)
            return Condition(j, True, excluded=(level,)), Condition(j, False, level - 1, level)
        gaps_left = bool(left[gaps][0] if gaps.any() else 2 * left.sum() > len(left))
        if gaps[left].all() or gaps[~left].all():
            missing, present = Condition(j, True, math.inf), Condition(j, False)
            return (missing, present) if gaps_left else (present, missing)
        below, above = float(values[left & ~gaps].max()), float(values[~left & ~gaps].min())
        middle = below / 2 + above / 2
        if feature.kind == "interval":
            middle = feature.rounded(middle, (above - below) / 2000)
        else:
            middle = math.floor(middle if feature.has_levels else feature.rounded(middle, (above - below) / 4))
        middle = middle if below <= middle < above else below
        return Condition(j, gaps_left, high=middle), Condition(j, not gaps_left, low=middle)


def dense_inputs(features: list[Feature], columns: list[Doubles], labels: Indices) -> tuple[list[Input], Any]:
    """Ranks stand for the values, because scikit-learn would round those to float32."""
    inputs = []
    for j, (feature, values) in enumerate(zip(features, columns, strict=True)):
        gaps = np.isnan(values)
        if feature.kind == "nominal":
            levels = _telling_levels(values[~gaps].astype(np.int64), labels[~gaps])
            levels = levels[:1] if len(levels) == 2 and not gaps.any() else levels  # The other would split alike.
            inputs += [Input(j, level=level) for level in levels + [math.nan] * bool(gaps.any())]
        else:
            inputs += [Input(j)] + [Input(j, True)] * bool(gaps.any())
    matrix = allocate((len(inputs), len(labels)), np.float32, "inputs of the tree", "Pass fewer rows or columns.")
    for line, (j, gaps_first, level) in zip(matrix, inputs, strict=True):
        if level is None:
            line[:] = _ranks(np.nan_to_num(columns[j], nan=-np.inf if gaps_first else np.inf))
        else:
            line[:] = np.isnan(columns[j]) if math.isnan(level) else columns[j] == level
    return inputs, matrix.T


def sparse_inputs(rows: SparseRows) -> tuple[list[Input], Any]:
    """The same for the columns that have entries. Zeros stay zeros."""
    from scipy.sparse import csr_array

    used, columns = np.unique(np.r_[np.int32(0), rows.indices], return_inverse=True)
    ranks = _ranks(np.r_[0, rows.values])
    entries = ((ranks[1:] - ranks[0]).astype(np.float32), columns[1:].astype(np.int32), rows.starts.astype(np.int32))
    return list(map(Input, used.tolist())), csr_array(entries, shape=(rows.shape[0], len(used)))


def _ranks(values: Doubles) -> Indices:
    distinct, ranks = np.unique(values, return_inverse=True)
    return ranks // -(-len(distinct) // _MOST_RANKS)


def _telling_levels(codes: Indices, labels: Indices) -> list[float]:
    """The levels that occur or, of too many, those whose rows are purest beyond chance."""
    totals, shares = np.bincount(codes), np.bincount(labels) / max(len(labels), 1)
    levels = np.flatnonzero(totals)
    if len(levels) > _MOST_LEVELS:
        keys, counts = np.unique(codes * len(shares) + labels, return_counts=True)
        owners, classes = np.divmod(keys, len(shares))
        gains = np.bincount(owners, counts * (counts / totals[owners] - 2 * shares[classes])) + totals * (
            shares @ shares
        )
        levels = levels[leading(np.zeros_like(levels), gains[levels], _MOST_LEVELS)]
    return list(map(float, levels))


def fitted_rows(labels: Indices, max_rules: int) -> Indices:
    """Those of the clusters; of only the largest, if there are far more than can get a rule."""
    largest = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")[: max(_MOST_CLASSES, max_rules)]
    return np.flatnonzero(np.isin(labels, largest))


def grow(
    inputs: list[Input],
    matrix: Any,
    labels: Indices,
    column: Callable[[int], tuple[Feature, Doubles]],
    max_rules: int,
    max_depth: int | None,
) -> list[Node]:
    """Gini CART, best split first. A subtree that gives one label throughout becomes a leaf."""
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(
        max_depth=max_depth, max_leaf_nodes=max(min(max_rules, len(labels)), 2), random_state=0
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        tree = model.fit(matrix, labels).tree_
    lefts, rights = tree.children_left, tree.children_right
    verdicts = model.classes_[tree.value[:, 0].argmax(axis=1)]
    for i in np.flatnonzero(lefts >= 0)[::-1].tolist():
        verdicts[i] = verdicts[lefts[i]] if verdicts[lefts[i]] == verdicts[rights[i]] else -1
    nodes: list[Node] = []
    stack: list[tuple[int, int, Any, Indices]] = [(0, 0, None, np.arange(len(labels)))]
    while stack:
        i, depth, condition, rows = stack.pop()
        nodes.append(Node(depth, condition, int(verdicts[i])))
        if verdicts[i] < 0:
            chosen, seen = inputs[tree.feature[i]], matrix[:, [tree.feature[i]]]
            left = (seen if isinstance(seen, np.ndarray) else seen.toarray())[rows, 0] <= tree.threshold[i]
            feature, values = column(chosen.column)
            first, second = map(tuple, chosen.split(feature, values[rows], left))
            stack += [(rights[i], depth + 1, second, rows[~left]), (lefts[i], depth + 1, first, rows[left])]
    return nodes
