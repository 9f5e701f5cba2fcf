"""Checked rows on the workers, and passes over them."""

# mypy: allow-untyped-calls

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.optimization import cull
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from clusterkit import _clusterkit_native as native
from clusterkit.distributed.cluster import Graph, Key, current_client, hold, new_name, running_task, total_memory
from clusterkit.distributed.source import Source, add_tasks, graph_of, is_lazy, renumbered
from clusterkit.kernels.inputs import Rows, as_rows, as_weights, check_has_rows
from clusterkit.kernels.types import Data, Doubles, Floats


class Block(NamedTuple):
    """One partition. A fault in it is kept for the client, which raises the first in the order of the rows."""

    rows: Rows
    weights: Doubles | None
    offset: int
    place: int
    fault: Exception | None = None


class Survey(NamedTuple):
    magnitude: float
    smallest: float
    present: int  # The rows that have any weight.
    mass: float
    greatest_weight: float
    heaviest_row: int


class Partitions:
    """A pass is a set of plain tasks, so a lost worker costs only time. Results come in the order of the partitions.

    If asked to `keep` them, rows that take at most a quarter of the workers' memory stay there while this object
    lives. Other rows are read again for each pass, a few partitions at a time.
    """

    def __init__(
        self, source: Source, weights: Any, n_jobs: int | None, *, keep: bool, name: str = "sample_weight"
    ) -> None:
        self.source, self.n_jobs, self.client = source, n_jobs, current_client()
        source.measure(self.client)
        self.shape = self.size, _ = sum(source.sizes), source.width
        self.filled = [place for place, size in enumerate(source.sizes) if size]
        self.weighted = weights is not None and self.size > 0
        self._graph, inputs = source.graph.copy(), [source.keys]
        if self.weighted:
            graph, keys = graph_of(self._aligned(weights, name))
            self._graph |= graph
            inputs.append([keys[max(place, 0)] for place in (np.cumsum(np.array(source.sizes) > 0) - 1).tolist()])
        self._read = partial(_read, source.dtype, name, n_jobs)
        self._inputs = inputs
        self._keys = self._add_blocks(self._graph)
        self._held: list[Any] = []
        if keep and 4 * self.size * (source.width * source.dtype.itemsize + 8) <= total_memory(self.client):
            graph = self._graph.copy()
            self._held = hold(self.client, graph, self._add_blocks(graph))

    def blocks(self) -> tuple[Graph, list[Key]]:
        """A new graph that has a `Block` at each of the keys."""
        if self._held:
            return {future.key: future for future in self._held}, [future.key for future in self._held]
        return self._graph.copy(), self._keys

    def map[Result](
        self, task: Callable[[Block, native.Run], Result], places: Iterable[int] | None = None
    ) -> list[Result]:
        """The results for some partitions; by default those that have rows."""
        places = self.filled if places is None else list(places)
        if not places:
            return []
        graph, keys = self.blocks()
        groups, name = self._groups(places), new_name("pass")
        for number, group in enumerate(groups):
            needed = (TaskRef(keys[place]) for place in group)
            graph[name, number] = Task((name, number), _visit, task, self.n_jobs, *needed)
        # The last pass is released only now: Dask would hold this message back for 10 ms after that one.
        self._last_pass = self.client.get(graph, [(name, number) for number in range(len(groups))], sync=False)
        found = self.client.gather(self._last_pass)
        results = {place: each for pair in zip(groups, found, strict=True) for place, each in zip(*pair, strict=True)}
        for place in places:
            if isinstance(results[place], Exception):
                raise results[place]
        return [results[place] for place in places]

    def fold[Result](self, task: Callable[[Result, Block, native.Run], Result], state: Result) -> Iterator[Any]:
        """Hand a state from each partition to the next. Yields a future of it after each."""
        graph, keys = self.blocks()
        last: Any = state
        for place in self.filled:
            key = new_name("fold")
            step = cull(graph, [keys[place]])[0] | {
                key: Task(key, _step, task, self.n_jobs, last, TaskRef(keys[place]))
            }
            (last,) = hold(self.client, step, [key])
            yield last

    def lazy(self, task: Callable[[Block, native.Run], NDArray[Any]], like: NDArray[Any]) -> Any:
        """The results as one array. It reads the source again, so it holds nothing on the workers."""
        graph = self._graph.copy()
        keys = add_tasks(graph, "answer", partial(_answer, task, self.n_jobs, like[:0]), self._keys)
        return self.source.lazy(graph, keys, like)

    @cached_property
    def survey(self) -> Survey:
        """It finds any fault in the rows."""
        check_has_rows(self.shape, "X")
        magnitudes, smallest, present, masses, greatest, rows = zip(*self.map(_survey), strict=True)
        if not any(present):
            raise ValueError("sample_weight must have a weight above zero; all are zero.")
        return Survey(
            max(magnitudes), min(smallest), sum(present), sum(masses), max(greatest), rows[np.argmax(greatest)]
        )

    def spaced(self, count: int) -> Floats:
        """Up to so many rows, evenly spaced."""
        chosen = np.unique(np.arange(count) * self.size // count)
        return np.concatenate(self.map(partial(_take, chosen), self.holding(chosen)))

    def holding(self, rows: NDArray[np.integer]) -> list[int]:
        """The partitions that hold the given rows."""
        return np.unique(np.searchsorted(np.cumsum(self.source.sizes), rows, "right")).tolist()

    @cached_property
    def outline(self) -> Rows:
        """A stand-in from which `working_dtype` chooses as it would from all the rows."""
        magnitude, smallest = self.survey[:2]
        values = self.spaced(257) if smallest < 1e-12 else np.empty((0, self.shape[1]), self.source.dtype)
        return Rows("X", values, magnitude, smallest)

    def _add_blocks(self, graph: Graph) -> list[Key]:
        each = [(offset, place) for place, offset in enumerate(self.source.offsets)]
        return add_tasks(graph, "block", self._read, *self._inputs, each=each)

    def _aligned(self, weights: Any, name: str) -> Any:
        """With a chunk for each partition that has rows."""
        chunks = (tuple(self.source.sizes[place] for place in self.filled),)
        if np.isscalar(weights):
            return da.full(self.size, as_weights(weights, name, 1, may_be_zero=True)[0], chunks=chunks)
        if not is_lazy(weights):
            return da.from_array(as_weights(weights, name, self.size, may_be_zero=True), chunks, name=False)
        array = weights if isinstance(weights, da.Array) else weights.to_dask_array()
        array = array.copy().compute_chunk_sizes() if math.isnan(array.size) else array
        if array.shape != (self.size,):
            raise ValueError(f"{name} must have one value for each row, shape ({self.size},); got shape {array.shape}.")
        return array.rechunk(chunks)

    def _groups(self, places: list[int]) -> list[list[int]]:
        """The partitions of each task. Kept ones that lie on the same worker share a task."""
        if not self._held:
            return [[place] for place in places]
        holders, groups = self.client.who_has(self._held), defaultdict(list)
        for place in places:
            groups[min(holders.get(self._held[place].key) or [place])].append(place)
        return list(groups.values())


def within(rows: NDArray[np.integer], offset: int, size: int) -> NDArray[np.integer]:
    """Those of some rising rows that a partition has, counted from its first."""
    first, last = np.searchsorted(rows, [offset, offset + size])
    return rows[first:last] - offset


def _read(dtype: np.dtype[Any], name: str, n_jobs: int | None, X: Data, *others: Any) -> Block:
    *given, offset, place = others
    try:
        with running_task(n_jobs) as run:
            rows = as_rows(X, "X", run, may_be_empty=True).astype(dtype)
        size = rows.shape[0]
        return Block(rows, as_weights(given[0][:size], name, size, may_be_zero=True) if given else None, offset, place)
    except (TypeError, ValueError) as error:
        return Block(Rows("X", np.empty((0, 0)), 0, 0), None, offset, place, renumbered(error, offset, place))


def _attempt(task: Callable[[Block, native.Run], Any], block: Block, run: native.Run) -> Any:
    try:
        return block.fault or task(block, run)
    except ValueError as error:
        return renumbered(error, block.offset, block.place)


def _visit(task: Callable[[Block, native.Run], Any], n_jobs: int | None, *blocks: Block) -> list[Any]:
    with running_task(n_jobs) as run:
        return [_attempt(task, block, run) for block in blocks]


def _answer(task: Callable[[Block, native.Run], Any], n_jobs: int | None, empty: Any, block: Block) -> Any:
    (result,) = _visit(task, n_jobs, block) if block.fault or block.rows.shape[0] else (empty,)
    if isinstance(result, Exception):
        raise result
    return result


def _step(task: Callable[[Any, Block, native.Run], Any], n_jobs: int | None, state: Any, block: Block) -> Any:
    return _answer(partial(task, state), n_jobs, state, block)


def _survey(block: Block, run: native.Run) -> Survey:
    (_, values, magnitude, smallest), weights = block.rows, block.weights
    if weights is None:
        return Survey(magnitude, smallest, len(values), len(values), 1, block.offset)
    present, heaviest = int(np.count_nonzero(weights)), int(weights.argmax())
    return Survey(magnitude, smallest, present, weights.sum(), weights[heaviest], block.offset + heaviest)


def _take(chosen: NDArray[np.integer], block: Block, run: native.Run) -> Floats:
    return block.rows.values[within(chosen, block.offset, block.rows.shape[0])]
