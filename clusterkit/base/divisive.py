"""Trees that grow by splitting one cluster in two, and stop early."""

import heapq
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.types import Doubles, Indices


class Split(NamedTuple):
    goes_right: NDArray[np.bool_]  # For each row of the cluster.
    rule: Any  # Plain data from which that can be told for new rows.
    height: float
    priorities: tuple[float, float]  # Of the two halves. The leaf of the highest splits next.


class Division(NamedTuple):
    """Node 0 is the root, and the i-th split makes nodes 2i + 1 and 2i + 2."""

    parents: list[int]  # The node that each split.
    rules: list[Any]
    leaves: list[int]  # From left to right, which is how they are labelled.

    def descend(self, n: int, goes_right: Callable[[Any, Indices], NDArray[np.bool_]]) -> Indices:
        """The labels of n new rows, given which way each rule sends some of them."""
        members = {0: np.arange(n)}
        for step, (parent, rule) in enumerate(zip(self.parents, self.rules, strict=True)):
            rows = members.pop(parent)
            right = goes_right(rule, rows) if len(rows) else np.empty(0, bool)
            members[2 * step + 1], members[2 * step + 2] = rows[~right], rows[right]
        return _label(members, self.leaves, n)


def divide(
    n: int, k: int, split: Callable[[Indices, int], Split | None], run: native.Run
) -> tuple[Division, Indices, Doubles]:
    """Split until there are k leaves or none can be. `split` gets a leaf's rows and its node.

    Returns the tree, the rows' labels, and the linkage matrix over those.
    """
    members, waiting, tree, heights = {0: np.arange(n)}, [(0.0, 0)], Division([], [], [0]), list[float]()
    while waiting and len(members) < k:
        node = heapq.heappop(waiting)[1]
        if (made := split(members[node], node)) is None:
            continue
        rows, left = members.pop(node), 2 * len(heights) + 1
        members[left], members[left + 1] = rows[~made.goes_right], rows[made.goes_right]
        for child, priority in enumerate(made.priorities, left):
            heapq.heappush(waiting, (-priority, child))
        place = tree.leaves.index(node)
        tree.leaves[place : place + 1] = left, left + 1
        tree.parents.append(node)
        tree.rules.append(made.rule)
        heights.append(made.height)
        if run.progress:
            run.progress("splitting", len(members), k)
    some_leaf, edges = {node: label for label, node in enumerate(tree.leaves)}, []
    for step in reversed(range(len(heights))):
        edges.append((some_leaf[2 * step + 1], some_leaf[2 * step + 2]))
        some_leaf[tree.parents[step]] = edges[-1][0]
    matrix = native.merge_along(np.array(edges, np.int64), np.array(heights[::-1], float), len(members), run)
    return tree, _label(members, tree.leaves, n), matrix


def _label(members: dict[int, Indices], leaves: list[int], n: int) -> Indices:
    labels = np.empty(n, np.int64)
    for label, node in enumerate(leaves):
        labels[members[node]] = label
    return labels
