"""Sorting and merging on the line: NumPy for short vectors, compiled code for long ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipmkit.runtime.types import Floats, Integers

LONG = 2**13
"""From this many points on, compiled code is worth loading."""


def ascending(values: Floats) -> Floats:
    """A sorted copy in double precision."""
    if len(values) < LONG:
        ordered = values.astype(float)
        ordered.sort()
        return ordered
    return ascending_with(values, np.empty(0))[0]


def ascending_with(values: Floats, cargo: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
    """The same, with 8-byte ``cargo`` in the same order."""
    if len(values) < LONG:
        order = values.argsort()
        return values[order].astype(float, copy=False), cargo[order]
    from ipmkit.runtime.radix import radix_sort

    result, carried = np.empty(len(values)), np.empty(len(cargo), cargo.dtype)
    # Read-only arrays would be compiled for a second time.
    given = np.require(values, float, ["C", "W", "E"]), np.require(cargo, None, ["C", "W", "E"])
    radix_sort(*(each.view(np.int64) for each in (*given, result, carried)))
    return result, carried


def merged(x: Floats, y: Floats, *, long: bool) -> tuple[Floats, Integers]:
    """Sorted vectors as one, and how many points of x are at or before each place in it."""
    if not long:
        pooled = np.concatenate((x, y))
        order = pooled.argsort(kind="stable")
        return pooled[order], (order < len(x)).cumsum()
    from ipmkit.runtime.radix import merge

    knots, x_counts = np.empty(len(x) + len(y)), np.empty(len(x) + len(y), np.int64)
    merge(x, y, knots, x_counts)
    return knots, x_counts


def ranked(values: Floats) -> tuple[Floats, Integers]:
    """The distinct values in order, and the place of each given value among them."""
    ordered, rows = ascending_with(values, np.arange(len(values)))
    fresh = np.append(True, ordered[1:] != ordered[:-1])
    ranks = np.empty(len(values), np.int32)
    ranks[rows] = fresh.cumsum(dtype=np.int32) - 1
    return ordered[fresh], ranks


def located(knots: Floats, values: Floats) -> Integers:
    """How many of the sorted ``knots`` are at or before each value."""
    if min(len(knots), len(values)) < LONG:
        return knots.searchsorted(values, "right")
    # Searching in order spares a cache miss at almost every step.
    ordered, rows = ascending_with(values, np.arange(len(values)))
    counts = np.empty_like(rows)
    counts[rows] = knots.searchsorted(ordered, "right")
    return counts
