"""A radial kernel's formula, as a function of the squared distance over the squared bandwidth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

Namespace: TypeAlias = Any
"""Offers ``exp``, ``expm1``, ``log1p``, ``sqrt`` and ``where``: NumPy, or a stand-in for it."""
Array: TypeAlias = Any


@dataclass(frozen=True)
class Formula:
    """Plain functions of ``(xp, squared, *parameters)`` that NumPy, Numba and Triton all run.

    ``drop`` is k minus its value at distance zero. That constant cancels from every statistic,
    and leaving it out keeps the digits when the bandwidth is huge and k is close to it.
    """

    name: str
    drop: Callable[..., Array]
    slope: Callable[..., Array] | None
    """The derivative in ``squared``, finite at zero. A formula without one is never compiled."""
    parameters: tuple[tuple[str, float], ...] = ()
    """The names and defaults of further positive arguments."""
    at_zero: float = 1.0
    smooth: bool = True
    """False where the kernel has a corner at distance zero, so that close pairs need care."""
