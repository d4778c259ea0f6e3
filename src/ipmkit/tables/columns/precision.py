"""One value stored at two precisions, which on ranks would look like a change."""

import numpy as np

from ipmkit.runtime.types import Floats

PROBED = 256
LARGEST = 1e6
"""Beyond this, the last digits may be all that varies."""


def without_rounding_noise(pooled: Floats, cut: int) -> Floats:
    """Make twins such as 0.3 and 0.1 + 0.2 equal. A column without them is left as it is."""
    sides = [side[:: len(side) // PROBED + 1] for side in (pooled[:cut], pooled[cut:])]
    sides = [side[~np.isnan(side)] for side in sides]
    probe = np.unique(np.concatenate(sides))
    if len(probe) < 2 or abs(probe).max() > LARGEST:
        return pooled
    gaps = np.diff(probe) / np.maximum(abs(probe[1:]), abs(probe[:-1]))
    single = any((side % 1).any() and (side == side.astype(np.float32)).all() for side in sides)
    tolerance = 1e-7 if single else 1e-14  # spreadsheets keep 15 digits
    twins = gaps <= tolerance
    if not twins.any() or (gaps[~twins] < 100 * tolerance).any():
        return pooled
    distinct, codes = np.unique(pooled, return_inverse=True)
    starts = np.append(True, ~(np.diff(distinct) <= tolerance * abs(distinct[1:])))
    return np.asarray(distinct[starts][starts.cumsum() - 1][codes])
