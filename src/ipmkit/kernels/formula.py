"""A radial kernel's formula, as a function of the squared distance over the squared bandwidth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

Namespace: TypeAlias = Any
"""Offers ``exp``, ``expm1``, ``log1p``, ``sqrt`` and ``where``: NumPy, or a stand-in for it."""
Array: TypeAlias = Any


class Mixture(NamedTuple):
    """A kernel as the mean of exp(-g^power r² / 2), over a gamma variable g of mean 1."""

    shape: float | str
    """That of g, or the name of the parameter that gives it. At infinity, g is always 1."""
    power: Literal[1, -1] = 1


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
    mixture: Mixture | None = None
    """Optional. It gives named distributions their closed forms and their series."""
