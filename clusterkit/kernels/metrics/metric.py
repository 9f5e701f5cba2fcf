"""What every metric and every kind of data provides."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from clusterkit import _clusterkit_native as native
from clusterkit.kernels.types import Data, Indices


class Items(Protocol):
    """Checked data of one kind."""

    @property
    def name(self) -> str: ...

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns, or only the rows where items have no columns."""

    @property
    def data(self) -> Data:
        """The items in plain containers, as users see them."""

    def take(self, chosen: Indices) -> Self: ...

    def joined(self, *others: Self) -> Self:
        """These and the others after them, in memory of their own."""


class Plan(NamedTuple):
    """How some sets of items meet. Spaces made under one plan can be used in one native call."""

    working: np.dtype[Any]
    result: np.dtype[Any]  # In which users get the distances.
    sparse: bool = False


class Metric[Kind: Items](ABC):
    learned: ClassVar[tuple[str, ...]] = ()  # The attributes that `fit` sets. They are pickled, so they are plain.
    matches_columns: ClassVar[bool] = False  # Whether it finds a frame's columns by name, in any order.

    @abstractmethod
    def read(self, X: Data, name: str, run: native.Run) -> Kind:
        """Check the data and put them in the form that the other methods take."""

    def read_queries(self, X: Data, name: str, fitted: Kind, run: native.Run) -> Kind:
        """The same for items that are to be compared with `fitted`."""
        return self.read(X, name, run)

    def dump(self, items: Kind) -> Any:
        """Plain data for a pickle."""
        return items.data

    def restore(self, data: Any, run: native.Run) -> Kind:
        return self.read(data, "X", run)

    def fit(self, *inputs: Kind, run: native.Run) -> None:  # noqa: B027  Most learn nothing.
        """Learn from the data whatever parameters were not given."""

    @abstractmethod
    def plan(self, *inputs: Kind) -> Plan:
        """Refuses items that cannot be compared."""

    @abstractmethod
    def space(self, items: Kind, plan: Plan, run: native.Run) -> native.Space: ...


def check_widths(first: Items, last: Items) -> None:
    if len(first.shape) == len(last.shape) == 2 and first.shape[1] != last.shape[1]:
        raise ValueError(f"{first.name} has {first.shape[1]} columns, but {last.name} has {last.shape[1]}.")
