"""Checks of scalar parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

MOST_IDS = 2**31 - 1  # Rows, columns and clusters are numbered in 32 bits.


class ParameterError(ValueError, TypeError):
    """A parameter of the wrong type or value. It is both kinds of error, as in scikit-learn."""


def check_integer(value: Any, name: str, least: int = 1, most: int = 2**62) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == 2**62 else f"from {least} to {most}"
        raise ParameterError(f"{name} must be an integer {bounds}; got {value!r}.")
    return int(value)


def check_real(value: Any, name: str, *, positive: bool = False, most: float = math.inf, finite: bool = True) -> float:
    """A number from 0, or above 0 if `positive`, to `most`."""
    try:
        number = float(value) if isinstance(value, float | Real) and not isinstance(value, bool) else math.nan
    except OverflowError:
        number = math.nan
    if not 0 <= number <= most or (positive and number == 0) or (finite and number == math.inf):
        bounds = ("above 0" if positive else "of at least 0") + (f" and at most {most:g}" if most < math.inf else "")
        raise ParameterError(f"{name} must be a {'finite ' * finite}number {bounds}; got {value!r}.")
    return number


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ParameterError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def is_word(value: Any, *words: str) -> bool:
    """For a parameter that is not checked yet. An array would answer `==` with an array."""
    return isinstance(value, str) and value in words


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ParameterError(f"{name} must be True or False; got {value!r}.")
    return bool(value)
