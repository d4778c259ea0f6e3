"""Small batches of rows that are clearly new: too many for chance, and well apart from the rest."""

import math

import numpy as np

from ipmkit.runtime.types import Floats, Integers

LARGEST_SHARE = 0.25
"""More than this share of the current rows is no small batch, and is judged by its effect."""
MARGIN = 0.5
"""The clear space around a batch, in the reference's standard deviations."""
FAR = 3
"""Beyond so many margins, fewer rows make a batch."""
NEIGHBOURS = 3
CHANCE = 0.005


def smallest_batch(sizes: tuple[int, int], places: int) -> float:
    """How many rows, in any of so many places, would hardly all be current ones by chance."""
    return max(3.0, math.log(CHANCE / max(places, 1)) / math.log(sizes[1] / sum(sizes)))


def is_small(rows: int, current_rows: int) -> bool:
    return 0 < rows <= LARGEST_SHARE * current_rows


def explains(effect: float, rows: int, current_rows: int) -> bool:
    """Whether a batch of so many new rows could have this effect with nothing else changed."""
    return effect <= 2.2 * math.sqrt(rows / current_rows)


def new_ranges(reference: Floats, current: Floats) -> Floats:
    """Rows of (low, high): runs of current values far from any reference value. Both are sorted.

    The tail of a shifted distribution also runs past the reference's values, but it thins out as
    it goes. So more must lie beyond the margin than within it, to either side of their end.
    """
    if len(reference) == 0 or len(current) == 0:
        return np.empty((0, 2))
    # Clipping keeps a few wild reference values from setting the margin.
    edge = len(reference) // 100
    margin = MARGIN * (
        reference.clip(reference[edge], reference[-1 - edge]).std() or reference.std()
    )
    wide = np.flatnonzero(np.diff(reference) > 2 * margin)
    lower, upper = np.append(wide, len(reference) - 1), np.append(0, wide + 1)
    below, above = np.append(-np.inf, reference[lower]), np.append(reference[upper], np.inf)
    # Where the reference's own values are sparse, as in a heavy tail, the margin is wider.
    after = np.maximum(margin, below[1:] - reference.take(lower - NEIGHBOURS, mode="clip"))
    before = np.maximum(margin, reference.take(upper + NEIGHBOURS, mode="clip") - above[:-1])
    margins = np.array([[-1], [1], [FAR]])
    lows, highs = below + margins * np.append(0, after), above - margins * np.append(before, 0)
    first = current.searchsorted(lows[1], "right")
    near, clear, far = current.searchsorted(highs) - current.searchsorted(lows, "right")
    usual = reference.searchsorted(highs[0]) - reference.searchsorted(lows[0], "right")
    surplus = near - usual * len(current) / len(reference)
    enough = smallest_batch((len(reference), len(current)), len(below))
    found = (clear >= enough) & (2 * clear >= surplus)
    found |= (far >= max(3, 0.6 * enough)) & (3 * far >= 2 * clear)
    if not is_small(clear[found].sum(), len(current)):
        found[:] = False
    return np.column_stack((current[first[found]], current[(first + clear - 1)[found]]))


def rows_within(values: Floats, ranges: Floats) -> Integers:
    inside = np.zeros(len(values), bool)
    for low, high in ranges:
        inside |= (values >= low) & (values <= high)
    return np.flatnonzero(inside)
