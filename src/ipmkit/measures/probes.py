"""A few evenly spaced rows, which show where a sample lies without a pass over it."""

from collections.abc import Sequence

import numpy as np

from ipmkit.runtime.types import Floats

PROBE_ROWS = 31


def probe_rows(points: Floats, count: int = PROBE_ROWS) -> Floats:
    return points[:: -(-len(points) // count) or 1]


def centred_probe(samples: Sequence[Floats], count: int = PROBE_ROWS) -> tuple[Floats, Floats]:
    """A centre that outliers cannot drag, and the few rows of which it is the median."""
    probe = np.concatenate([probe_rows(points, count) for points in samples], dtype=float)
    return np.sort(probe, axis=0)[len(probe) // 2], probe


def middle_of(x: Floats, y: Floats) -> Floats:
    """A point amid two clouds."""
    return centred_probe((x, y), 8)[0].copy()
