"""The derivative of W1 on a line in each point's position, for many lines at once."""

import numpy as np

from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.types import Floats, Integers


def shadows_to_slopes(shadows: Floats, signed: Floats) -> None:
    """Overwrite each row of float64 positions, given masses that are negative on the second side.

    Each point's number rides in the last bits of its position, since a plain sort is several times
    quicker than an indirect one. Points that this swaps are so close that either order is right.
    """
    mask = (1 << len(signed).bit_length()) - 1
    shadows += 1e-300  # a zero would become subnormal, which some processes flush
    keys = shadows.view(np.int64)
    keys &= ~mask
    keys |= np.arange(len(signed))
    shadows.sort()
    _trade_gaps(keys, mask, signed, shadows)


@compiled()
def _trade_gaps(keys: Integers, mask: int, signed: Floats, slopes: Floats) -> None:
    """Moving a point lengthens the CDF gap before it, and shortens the one after it."""
    for line in range(len(keys)):
        order, gap = keys[line] & mask, 0.0
        for point in order:
            after = gap + signed[point]
            slopes[line, point], gap = abs(gap) - abs(after), after
