"""The user's rows as a task graph, and lazy arrays that follow them partition by partition."""

# mypy: allow-untyped-calls

import math
import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from clusterkit.distributed.cluster import Graph, Key, current_client, new_name
from clusterkit.kernels.inputs import as_unchecked_rows, check_shape
from clusterkit.kernels.types import Data


def is_lazy(X: Data) -> bool:
    return is_dask_collection(X)


def graph_of(collection: Any) -> tuple[Graph, list[Key]]:
    """And the key of each partition."""
    parts = collection.to_delayed()
    parts = list(parts.flat) if isinstance(parts, np.ndarray) else parts
    return dict(parts[0].__dask_graph__()), [part.key for part in parts]


class Source:
    """Unchecked partitions of whole rows. Nothing is read until `measure` is called.

    `header` has the columns' names, if they have any. A size that is not known is NaN.
    """

    def __init__(self, X: Data) -> None:
        self.header = X._meta if is_lazy(X) else X
        if not is_lazy(X):
            values = as_unchecked_rows(X, "X", may_be_empty=True)
            threads = max(sum(current_client().nthreads().values()), 1)
            length = max(min(-(-len(values) // threads), 2**24 // values.shape[1]), 1)
            X = da.from_array(values, (length, -1), name=False)
        self.sizes: list[Any]
        if isinstance(X, da.Array):
            X = X.copy().compute_chunk_sizes() if math.isnan(sum(X.shape[1:])) else X
            check_shape((0, *X.shape[1:]) if X.ndim == 2 else X.shape, "X", may_be_empty=True)
            self.graph, self.keys = graph_of(X.rechunk({1: -1}) if X.numblocks[1] > 1 else X)
            self.sizes, self.width = list(X.chunks[0]), int(X.shape[1])
            if isinstance(self.header, np.ndarray):
                self.header = np.empty((0, self.width), X.dtype)
        elif hasattr(X, "columns"):
            self.graph, self.keys = graph_of(X)
            self.sizes, self.width = [math.nan] * len(self.keys), len(X.columns)
        else:
            raise TypeError(f"X must be a Dask array or DataFrame, rows by columns; got a {type(X).__name__}.")
        # Of the checked rows.
        self.dtype = as_unchecked_rows(self.header, "X", may_be_empty=True).dtype

    def measure(self, client: Any) -> None:
        """Learn the sizes, by reading the partitions if need be."""
        if math.isnan(sum(self.sizes)):
            graph = self.graph.copy()
            self.sizes = list(client.get(graph, add_tasks(graph, "size", len, self.keys)))

    @property
    def offsets(self) -> list[Any]:
        """Each partition's first row."""
        return list(accumulate(self.sizes[:-1], initial=0))

    def lazy(self, graph: Graph, keys: Sequence[Key], like: NDArray[Any]) -> Any:
        """The array whose chunks are those tasks' results, with a row `like` the given ones for each of ours."""
        name, columns = new_name("rows"), like.shape[1:]
        chunks = {(name, place, *[0] * len(columns)): key for place, key in enumerate(keys)}
        graph = graph | {chunk: Task(chunk, np.asarray, TaskRef(key)) for chunk, key in chunks.items()}
        return da.Array(graph, name, (tuple(self.sizes), *((side,) for side in columns)), meta=like[:0])


def add_tasks(graph: Graph, what: str, function: Callable[..., Any], *inputs: Sequence[Key], each: Any = None) -> Any:
    """A task for each set of corresponding `inputs`, whose last arguments come from `each`. Returns their keys."""
    name, keys = new_name(what), []
    for place, needed in enumerate(zip(*inputs, strict=True)):
        keys.append(key := (name, place))
        graph[key] = Task(key, function, *map(TaskRef, needed), *(() if each is None else each[place]))
    return keys


def renumbered(error: Exception, offset: float, partition: int) -> Exception:
    """An error about a row of one partition, made to name the row among them all if its offset is known."""

    def overall(found: re.Match[str]) -> str:
        return f"{found[0]} of partition {partition}" if math.isnan(offset) else f"{found[1]} {int(found[2]) + offset}"

    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(re.sub(r"\b([Rr]ow) (\d+)", overall, str(error), count=1))
