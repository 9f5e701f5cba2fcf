"""Conditions on columns, as text."""

from typing import Any


def interval_text(name: Any, low: Any, high: Any) -> str:
    """For low <= x < high, where either may be None."""
    low, high = (bound if bound is None else str(bound).removesuffix(".0") for bound in (low, high))
    return f"{name} < {high}" if low is None else f"{name} >= {low}" if high is None else f"{low} <= {name} < {high}"
