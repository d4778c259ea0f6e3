"""Small batches of rows that are clearly new: too many for chance, and well apart from the rest."""

import math

import numpy as np

from ipmkit.runtime.types import Floats, Integers

LARGEST_SHARE = 0.25
"""More than this share of the current rows is no small batch, and is judged by its effect."""
MARGIN = 0.5
"""The clear space around a batch, in the reference's standard deviations."""
CHANCE = 0.005


def smallest_batch(sizes: tuple[int, int], places: int) -> float:
    """How many rows, in any of so many places, would hardly all be current ones by chance."""
    return max(3.0, math.log(CHANCE / max(places, 1)) / math.log(sizes[1] / sum(sizes)))


def is_small(rows: int, current_rows: int) -> bool:
    return 0 < rows <= LARGEST_SHARE * current_rows


def new_ranges(reference: Floats, current: Floats) -> Floats:
    """Rows of (low, high): runs of current values far from any reference value. Both are sorted.

    The tail of a shifted distribution also runs past the reference's values, but it thins out as
    it goes. So most of a run must lie beyond the margin.
    """
    if len(reference) == 0 or len(current) == 0:
        return np.empty((0, 2))
    # Clipping keeps a few wild reference values from setting the margin.
    edge = len(reference) // 100
    margin = MARGIN * (
        reference.clip(reference[edge], reference[-1 - edge]).std() or reference.std()
    )
    wide = np.flatnonzero(np.diff(reference) > 2 * margin)
    below = np.concatenate(([-np.inf], reference[wide], reference[-1:]))
    above = np.concatenate((reference[:1], reference[wide + 1], [np.inf]))
    inside = current.searchsorted(above) - current.searchsorted(below, "right")
    first = current.searchsorted(below + margin, "right")
    clear = current.searchsorted(above - margin) - first
    enough = smallest_batch((len(reference), len(current)), len(below))
    found = (clear >= enough) & (3 * clear >= 2 * inside)
    if not is_small(inside[found].sum(), len(current)):
        found[:] = False
    return np.column_stack((current[first[found]], current[(first + clear - 1)[found]]))


def rows_within(values: Floats, ranges: Floats) -> Integers:
    inside = np.zeros(len(values), bool)
    for low, high in ranges:
        inside |= (values >= low) & (values <= high)
    return np.flatnonzero(inside)
