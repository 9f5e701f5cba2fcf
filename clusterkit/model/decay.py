"""What competitive learning and self-organising maps share: schedules that decay."""

from typing import Any

import numpy as np

from clusterkit.kernels.parameters import ParameterError, check_real


def check_decay(value: Any, name: str, most: float) -> tuple[float, float]:
    """The first and the last value of a schedule; one number stands for both."""
    pair = value if np.ndim(value) == 1 else (value, value)
    if len(pair) != 2:
        raise ParameterError(f"{name} must be a number or a pair, its first and last values; got {value!r}.")
    first, last = (check_real(each, name, positive=True, most=most) for each in pair)
    return first, last


def during(decay: tuple[float, float], epoch: int, epochs: int) -> tuple[float, float]:
    """The values at the ends of an epoch, where each changes them by the same factor."""
    first, last = decay
    return (
        (first * (last / first) ** (epoch / epochs), first * (last / first) ** ((epoch + 1) / epochs))
        if first
        else decay
    )
