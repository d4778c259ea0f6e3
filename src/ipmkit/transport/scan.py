"""Compiled loops over pairs of points: exact distances, and the search for pairs with least slack.

The slack of a pair is its distance, less the row's potential, plus the column's.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.types import Floats, Integers
from ipmkit.transport.metrics import Metric
from ipmkit.transport.screen_loops import LANES

MANHATTAN, CHEBYSHEV, ANGULAR = map(int, (Metric.MANHATTAN, Metric.CHEBYSHEV, Metric.ANGULAR))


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
def list_arcs(
    x: Floats,
    y: Floats,
    metric: int,
    of_rows: Integers,
    of_columns: Integers,
    rows: Integers,
    columns: Integers,
    lengths: Floats,
) -> int:
    """Write out and measure the pairs on either side's shortlists, each once. Count them."""
    count = 0
    for i in range(len(of_rows)):
        for place in range(of_rows.shape[1]):
            j = of_rows[i, place]
            if j >= 0:
                rows[count], columns[count], lengths[count] = i, j, distance(x, i, y, j, metric)
                count += 1
        for column in range(i, len(y), len(of_rows)):
            for place in range(len(of_columns)):
                row = of_columns[place, column]
                fresh = row >= 0
                for other in range(of_rows.shape[1] if fresh else 0):
                    fresh &= of_rows[row, other] != column
                if fresh:
                    rows[count], columns[count] = row, column
                    lengths[count] = distance(x, row, y, column, metric)
                    count += 1
    return count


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
    partners: Integers,
    slacks: Floats,
    column_partners: Integers,
    column_slacks: Floats,
    reaches: Floats,
) -> None:
    """Improve each row's shortlist, least slack first, and each column's one best partner.

    ``floors`` holds lower bounds on (zoom × distance)² for a block of rows, and only the pairs
    that they cannot rule out are measured. ``reaches`` is working space.
    """
    columns, last = len(low), slacks.shape[1] - 1
    for j in range(reaches.shape[1]):
        reaches[0, j] = _above(-zoom * low[j]) if j < columns else -np.inf
        reaches[1, j] = _above(zoom * (column_slacks[j] - low[j])) if j < columns else -np.inf
    for row in range(len(floors)):
        i = first_row + row
        own, own_reach = _above(zoom * high[i]), _above(zoom * (high[i] + slacks[i, last]))
        for chunk in range(reaches.shape[1] // LANES):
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
                slack = distance(x, i, y, j, metric) - high[i] + low[j]
                if slack < column_slacks[j]:
                    column_partners[j], column_slacks[j] = i, slack
                    reaches[1, j] = _above(zoom * (slack - low[j]))
                if slack < slacks[i, last]:
                    place = last
                    while place and slacks[i, place - 1] > slack:
                        partners[i, place], slacks[i, place] = (
                            partners[i, place - 1],
                            slacks[i, place - 1],
                        )
                        place -= 1
                    partners[i, place], slacks[i, place] = j, slack
                    own_reach = _above(zoom * (high[i] + slacks[i, last]))
