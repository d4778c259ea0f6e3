"""A handful of values cut off from all the rest by a wide gap, found without regard to sides."""

import numpy as np

from ipmkit.runtime.types import Floats, Integers

FEWEST, MOST = 5, 40
"""Fewer rows can never be significant, and more stand out with no help."""
SHORE = 30
"""The gap must be wider than the span of this many values before it."""


def island_cuts(knots: Floats, running: Integers) -> tuple[int | None, int | None]:
    """For the low and the high end: the knot just before an island's gap, if there is one.

    ``knots`` are the distinct values in order, and ``running`` counts the rows up to each.
    """
    rows = int(running[-1]) if len(running) else 0
    sizes = np.arange(FEWEST, min(MOST, rows // 8) + 1)
    if len(sizes) == 0:
        return None, None
    bulk = np.ptp(knots[running.searchsorted([0.1 * rows, 0.9 * rows])] / 2)

    def cut(ranks: Integers) -> int | None:
        places = running.searchsorted(ranks)
        inward = knots[places] / 2  # halved, so that differences cannot overflow
        gaps = abs(inward[sizes - 1] - inward[sizes])
        shores = abs(inward[sizes] - inward.take(sizes + SHORE, mode="clip"))
        size = sizes[gaps.argmax()]
        apart = gaps.max() > max(shores[gaps.argmax()], bulk / 2)
        return int(places[size - 1 : size + 1].min()) if apart else None

    depths = np.arange(min(MOST + SHORE, rows // 4))
    return cut(1 + depths), cut(rows - depths)
