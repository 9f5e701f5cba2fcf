"""The loop of the methods that assign rows and then refit the clusters, with its restarts and its rule for empties."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.types import Ids


@dataclass
class Assignment[State]:
    """What a pass over the rows found under some clusters."""

    state: State
    cost: Any  # Anything that can be ordered; less is better.
    settled: bool  # Another round would gain too little.
    masses: NDArray[Any]  # The weight that each cluster drew.
    labels: Ids | None = None
    evidence: Any = None  # Whatever else the refit needs.


class Kind[State]:
    """A kind of cluster. The state describes all k of them, and no step changes one that it is given."""

    least_mass = 0.0  # A cluster that draws no more than this is empty.

    def assign(self, state: State, last: Assignment[State] | None) -> Assignment[State]:
        raise NotImplementedError

    def refit(self, found: Assignment[State]) -> State:
        raise NotImplementedError

    def worst_row(self, state: State) -> int | None:
        """The row that the clusters serve worst; None if no row could start a cluster."""
        return None

    def restart(self, state: State, cluster: int, row: int, donor: int) -> State:
        """Put a cluster at a row, with the shape of the `donor`."""
        raise NotImplementedError


class Outcome[State](NamedTuple):
    kind: Kind[State]
    state: State  # After the last refit.
    last: Assignment[State]  # Before it.
    costs: list[Any]  # One a round.
    converged: bool


def counted(stage: str, total: int, run: native.Run) -> Iterator[int]:
    """`range(total)`, with a progress bar."""
    for step in range(total):
        if run.progress:
            run.progress(stage, step, total)
        yield step


def alternate[State](kind: Kind[State], state: State, max_iter: int, run: native.Run) -> Outcome[State]:
    """Rounds of assigning and refitting, until one settles. There is at least one.

    An empty cluster starts again at the worst-served row. That can raise the cost, and some data cannot feed k
    clusters, so it is done at most 2 k times.
    """
    last, costs, restarts = None, [], 0
    for _ in counted("iterating", max_iter, run):
        last = kind.assign(state, last)
        state, settled = kind.refit(last), last.settled
        costs.append(last.cost)
        for cluster in np.flatnonzero(last.masses <= kind.least_mass)[: 2 * len(last.masses) - restarts]:
            if (row := kind.worst_row(state)) is None:
                break
            state = kind.restart(state, int(cluster), row, int(last.masses.argmax()))
            settled, restarts = False, restarts + 1
        if settled:
            break
    assert last is not None
    return Outcome(kind, state, last, costs, settled)


def best_of[State](outcomes: Iterable[Outcome[State]]) -> Outcome[State]:
    """The first with the least cost. Rounding alone does not make a later start better."""
    best = None
    for outcome in outcomes:
        bar = best and best.costs[-1]
        if best is None or outcome.costs[-1] < (bar - 1e-12 * abs(bar) if isinstance(bar, float) else bar):
            best = outcome
    assert best is not None
    return best


def same_labels(labels: Ids, last: Assignment[Any] | None) -> bool:
    return last is not None and last.labels is not None and np.array_equal(labels, last.labels)
