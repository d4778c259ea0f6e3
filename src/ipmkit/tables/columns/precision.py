"""One value stored at two precisions, which on ranks would look like a change."""

import numpy as np

from ipmkit.runtime.types import Floats

PROBED = 256
SAVED = 2e-6
LARGEST = 1e5
"""Beyond this, the last digits may be all that varies."""


def without_rounding_noise(pooled: Floats, cut: int) -> Floats:
    """Make twins such as 0.3 and 0.1 + 0.2 equal. A column without them is left as it is."""
    sides = [side[:: len(side) // PROBED + 1] for side in (pooled[:cut], pooled[cut:])]
    sides = [np.unique(side[~np.isnan(side)]) for side in sides]
    probe = np.unique(np.concatenate(sides))
    if len(probe) < 2 or abs(probe).max() > LARGEST:
        return pooled
    # Twins within one table come from arithmetic. Between two, one may be saved with few digits.
    tolerance = 1e-14 if any((_gaps(side) <= SAVED).any() for side in sides) else SAVED
    gaps = _gaps(probe)
    twins = gaps <= tolerance
    if not twins.any() or (gaps[~twins] < 100 * tolerance).any():
        return pooled
    distinct, codes = np.unique(pooled, return_inverse=True)
    starts = np.append(True, ~(np.diff(distinct) <= tolerance * abs(distinct[1:])))
    return np.asarray(distinct[starts][starts.cumsum() - 1][codes])


def _gaps(distinct: Floats) -> Floats:
    return np.asarray(np.diff(distinct) / np.maximum(abs(distinct[1:]), abs(distinct[:-1])))
