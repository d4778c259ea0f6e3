"""Compiled loops over pairs of points: exact distances, and the search for pairs with least slack.

The slack of a pair is its distance, less the row's potential, plus the column's.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.types import Floats, Integers
from ipmkit.transport.metrics import Metric

LANES = 32
"""Columns are screened this many at a time, and padded to a multiple of it."""
MANHATTAN, CHEBYSHEV, ANGULAR = map(int, (Metric.MANHATTAN, Metric.CHEBYSHEV, Metric.ANGULAR))


class Shortlists(NamedTuple):
    """For each point, the partners with least slack, least first. -1 marks an empty place."""

    partners: Integers
    slacks: Floats
    lengths: Floats


@compiled()
def _rescaled_norm(x: Floats, i: int, y: Floats, j: int, sign: float) -> float:
    """|x[i] + sign y[j]|, where its square would leave the range of floats."""
    norm = 0.0
    for k in range(x.shape[1]):
        norm = math.hypot(norm, x[i, k] + sign * y[j, k])
    return norm


@compiled(fastmath={"reassoc", "contract", "nsz"})
def _norm(x: Floats, i: int, y: Floats, j: int, sign: float) -> float:
    squared = 0.0
    for k in range(x.shape[1]):
        squared += (x[i, k] + sign * y[j, k]) ** 2
    return math.sqrt(squared) if 1e-280 < squared < 1e280 else _rescaled_norm(x, i, y, j, sign)


@compiled(fastmath={"reassoc", "nsz"})
def distance(x: Floats, i: int, y: Floats, j: int, metric: int) -> float:
    total = 0.0
    if metric == MANHATTAN:
        for k in range(x.shape[1]):
            total += abs(x[i, k] - y[j, k])
    elif metric == CHEBYSHEV:
        for k in range(x.shape[1]):
            total = max(total, abs(x[i, k] - y[j, k]))
    else:
        total = _norm(x, i, y, j, -1.0)
        if metric == ANGULAR:  # unlike the arccosine, this keeps its digits near 0 and π
            total = 2 * math.atan2(total, _norm(x, i, y, j, 1.0))
    return total


@compiled()
def distances(
    x: Floats, rows: Integers, y: Floats, columns: Integers, metric: int, out: Floats
) -> None:
    for pair in range(len(out)):
        out[pair] = distance(x, rows[pair], y, columns[pair], metric)


@compiled(fastmath=True)
def box_floors(rows: Floats, columns: Floats, metric: int, out: Floats) -> None:
    """Squared Manhattan or Chebyshev distances from points to transposed points.

    The last coordinate of each point is its allowance for rounding, which is taken off.
    """
    last = rows.shape[1] - 1
    for start in range(0, out.shape[1], 512):
        for i in range(len(rows)):
            sums = out[i, start : start + 512]
            for j in range(len(sums)):
                sums[j] = 0
            for k in range(last + 1):
                own, others = rows[i, k], columns[k, start : start + 512]
                if k == last:
                    for j in range(len(sums)):
                        floor = sums[j] - (own + others[j])
                        sums[j] = floor * abs(floor)
                elif metric == MANHATTAN:
                    for j in range(len(sums)):
                        sums[j] += abs(own - others[j])
                else:
                    for j in range(len(sums)):
                        sums[j] = max(sums[j], abs(own - others[j]))


@compiled()
def _above(value: float) -> np.float32:
    """A single-precision number far enough above ``value`` to outweigh later rounding."""
    return np.float32(value * (1 + 2.0**-21 if value > 0 else 1 - 2.0**-21))


@compiled()
def scan(
    floors: Floats,
    first_row: int,
    zoom: float,
    x: Floats,
    y: Floats,
    metric: int,
    high: Floats,
    low: Floats,
    by_row: Shortlists,
    by_column: Shortlists,
    reaches: Floats,
) -> int:
    """Improve the shortlists from a block of rows, and count the distances that were worked out.

    ``floors`` holds lower bounds on (zoom × distance)², and only the pairs that they cannot rule
    out are measured. Each column's shortlist has one place. ``reaches`` is working space.
    """
    columns, places, measured = len(y), by_row.slacks.shape[1], 0
    for j in range(reaches.shape[1]):
        reaches[0, j] = _above(-zoom * low[j]) if j < columns else 0
        reaches[1, j] = _above(zoom * (by_column.slacks[j, 0] - low[j])) if j < columns else 0
    for row in range(len(floors)):
        i = first_row + row
        bar = by_row.slacks[i, places - 1]
        own, own_reach = _above(zoom * high[i]), _above(zoom * (high[i] + bar))
        for chunk in range(floors.shape[1] // LANES):
            hits = np.uint32(0)
            for lane in range(LANES):
                at = np.uint64(chunk * LANES + lane)
                reach = max(own_reach + reaches[0, at], own + reaches[1, at])
                hits = np.uint32(hits | ((floors[row, at] <= reach * abs(reach)) << lane))
            while hits:
                j = chunk * LANES + trailing_zeros(hits)
                hits = np.uint32(hits & (hits - 1))
                if j >= columns:
                    break
                measured += 1
                length = distance(x, i, y, j, metric)
                slack = length - high[i] + low[j]
                if slack < by_column.slacks[j, 0]:
                    by_column.partners[j, 0], by_column.lengths[j, 0] = i, length
                    by_column.slacks[j, 0] = slack
                    reaches[1, j] = _above(zoom * (slack - low[j]))
                if slack < bar:
                    place = places - 1
                    while place and by_row.slacks[i, place - 1] > slack:
                        by_row.partners[i, place] = by_row.partners[i, place - 1]
                        by_row.slacks[i, place] = by_row.slacks[i, place - 1]
                        by_row.lengths[i, place] = by_row.lengths[i, place - 1]
                        place -= 1
                    by_row.partners[i, place], by_row.lengths[i, place] = j, length
                    by_row.slacks[i, place] = slack
                    bar = by_row.slacks[i, places - 1]
                    own_reach = _above(zoom * (high[i] + bar))
    return measured
