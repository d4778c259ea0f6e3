"""W1 on many lines together with its derivative in each point's position, from one sort."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.threads import checkpoint, in_order
from ipmkit.runtime.types import Booleans, Floats, Integers

LINES_HELD = 128
SLOPES_HELD = 2**24
THREADS_FROM_SHADOWS = 2**15
MOVES_PER_POINT = 8


class Slopes(NamedTuple):
    """W1 on each line, and the gradients of its sum over the lines."""

    costs: Floats
    by_point: Floats
    by_line: Floats


def slice_slopes(
    points: Floats,
    signed: Floats,
    lines: Floats,
    moving: slice,
    turning: bool,
    dtype: np.dtype[np.floating],
    threads: int | None,
) -> Slopes:
    """``signed`` masses are negative on the second side. Gradients are for the ``moving`` rows."""
    n, width = points.shape
    found = Slopes(np.empty(len(lines)), np.zeros(points.shape, dtype), np.zeros(lines.shape))
    at_once = min(len(lines), LINES_HELD, max(16, 2 * width, SLOPES_HELD // n))
    slopes = np.empty((at_once, n), dtype)
    threads = threads if slopes.size >= THREADS_FROM_SHADOWS else 1

    def along(held: slice, part: slice) -> None:
        shadows = lines[held][part].dot(points.T)
        for at in cuts(len(shadows), max(1, 2**16 // n)):
            checkpoint()
            outputs = found.costs[held][part][at], slopes[part][at]
            _trade_gaps(shadows[at], line_orders(shadows[at]), signed, *outputs)
        if turning:
            found.by_line[held][part] = slopes[part].dot(points)

    def back(directions: Floats, rows: slice) -> None:
        found.by_point[rows] += slopes[: len(directions), rows].T @ directions

    for held in cuts(len(lines), at_once):
        count = held.stop - held.start
        step = -(-count // (2 if count * n < 2**18 else 4 if n < 2**16 else 16))
        parts = [slice(at, min(at + step, count)) for at in range(0, count, step)]
        list(in_order(partial(along, held), parts, threads, label="Slicing"))
        runs = cuts(moving.stop, max(128, 2**17 // width), moving.start)
        list(in_order(partial(back, lines[held].astype(dtype)), runs, threads))
    return found


def line_orders(shadows: Floats) -> Integers:
    """As ``shadows.argsort()``, and several times quicker unless the values are very uneven."""
    orders, digit = (
        np.empty(shadows.shape, np.int64),
        min(14, shadows.shape[1].bit_length() // 2 + 4),
    )
    for line in np.flatnonzero(_order_by_cells(shadows, digit, orders)):
        orders[line] = shadows[line].argsort()
    return orders


@compiled()
def _order_by_cells(shadows: Floats, digit: int, orders: Integers) -> Booleans:
    """Order by a fine grid's cells, in two digits, then by insertion. True where that gave up."""
    n, mask = shadows.shape[1], np.uint64(2**digit - 1)
    low_at, high_at = np.uint64(32), np.uint64(32 + digit)
    keys, spare = np.empty(n, np.uint64), np.empty(n, np.uint64)
    low, high = np.empty(2**digit, np.uint32), np.empty(2**digit, np.uint32)
    ordered, gave_up = np.empty(n), np.empty(len(shadows), np.bool_)
    for line in range(len(shadows)):
        values, order = shadows[line], orders[line]
        least = most = values[0]
        for i in range(n):
            least, most = min(least, values[i]), max(most, values[i])
        scale = (4**digit - 1) / max(most - least, 1e-290)
        for i in range(n):
            keys[i] = np.uint64(np.int64((values[i] - least) * scale) << 32 | i)
        low[:], high[:] = 0, 0
        for key in keys:
            low[key >> low_at & mask] += 1
            high[key >> high_at] += 1
        below = above = 0
        for cell in range(len(low)):
            low[cell], below = below, below + low[cell]
            high[cell], above = above, above + high[cell]
        for key in keys:
            spare[low[key >> low_at & mask]] = key
            low[key >> low_at & mask] += 1
        for key in spare:
            keys[high[key >> high_at]] = key
            high[key >> high_at] += 1
        moves = MOVES_PER_POINT * n
        for i in range(n):
            point, place = np.uint32(keys[i]), i
            while place > 0 and values[point] < ordered[place - 1]:
                ordered[place], order[place] = ordered[place - 1], order[place - 1]
                place -= 1
            ordered[place], order[place] = values[point], point
            moves -= i - place
            if moves < 0:
                break
        gave_up[line] = moves < 0
    return gave_up


@compiled()
def _trade_gaps(
    shadows: Floats, orders: Integers, signed: Floats, costs: Floats, slopes: Floats
) -> None:
    """Moving a point lengthens the CDF gap before it, and shortens the one after it."""
    for line in range(len(shadows)):
        values, out = shadows[line], slopes[line]
        cost = gap = before = 0.0
        for each in orders[line]:
            point = np.uint64(each)
            after = gap + signed[point]
            cost += abs(gap) * (values[point] - before)
            out[point], gap, before = abs(gap) - abs(after), after, values[point]
        costs[line] = cost
        if cost == 0:  # the samples coincide: a corner, where 0 is a subgradient
            out[:] = 0
