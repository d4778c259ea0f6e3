"""One value stored at two precisions, which on ranks would look like a change."""

import numpy as np

from ipmkit.runtime.types import Floats

PROBED = 256
SAVED = 2e-6
LARGEST = 1e5
"""Beyond this, the last digits may be all that varies."""


@np.errstate(over="ignore", invalid="ignore")
def merge_twins(columns: Floats, cut: int) -> None:
    """Make twins such as 0.3 and 0.1 + 0.2 equal, in each row of ``columns`` that has them."""
    sides = [
        side[:, :: side.shape[1] // PROBED + 1] for side in (columns[:, :cut], columns[:, cut:])
    ]
    gaps = _gaps(np.sort(np.concatenate(sides, axis=1)))
    for j in np.flatnonzero(((gaps > 0) & (gaps <= SAVED)).any(axis=1)):
        if tolerance := _tolerance([np.unique(side[j][np.isfinite(side[j])]) for side in sides]):
            distinct, codes = np.unique(columns[j], return_inverse=True)
            starts = np.append(True, ~(np.diff(distinct) <= tolerance * abs(distinct[1:])))
            columns[j] = distinct[starts][starts.cumsum() - 1][codes]


def _tolerance(sides: list[Floats]) -> float | None:
    """The relative gap between twins, where it stands well apart from all other gaps."""
    probe = np.unique(np.concatenate(sides))
    # Twins within one table come from arithmetic. Between two, one may be saved with few digits.
    tolerance = 1e-14 if any((_gaps(side) <= SAVED).any() for side in sides) else SAVED
    gaps = _gaps(probe)
    twins = gaps <= tolerance
    clear = twins.any() and not (gaps[~twins] < 100 * tolerance).any()
    return tolerance if clear and abs(probe).max() <= LARGEST else None


def _gaps(ordered: Floats) -> Floats:
    low, high = ordered[..., :-1], ordered[..., 1:]
    return np.asarray((high - low) / np.maximum(high, -low))
