"""Weighted quantiles of a long vector, in a few quick passes rather than a sort."""

from types import ModuleType

import numpy as np

from ipmkit.engine import plain_loops
from ipmkit.runtime.types import Floats

SORT_UP_TO = 2048
MARGIN = 0.05
"""About three standard errors of a share among the values that are probed."""


def reaching(
    values: Floats, weights: Floats | None, targets: Floats, loops: ModuleType = plain_loops
) -> Floats:
    """For each rising target, the least value up to which the weights, or ones, add up to it."""
    if len(values) <= SORT_UP_TO:
        order = values.argsort()
        reach = np.arange(1, len(order) + 1) if weights is None else weights[order].cumsum()
        return values[order[reach[:-1].searchsorted(targets)]]
    # Two pivots from a probe most often leave the targets in a thin slice between them.
    probe = slice(None, None, 2 * len(values) // SORT_UP_TO | 1)
    probed = None if weights is None else weights[probe]
    shares = targets[[0, -1]] / _total(values, weights) + (-MARGIN, MARGIN)
    low, high = reaching(values[probe], probed, shares * _total(values[probe], probed))
    masses, *inside = loops.between(values, weights, low, high)
    reach = np.maximum.accumulate([0, *masses])
    places = reach[1:].searchsorted(targets)
    found: Floats = np.where(places <= 1, low, high)
    for place in {0, 2, 4}.intersection(places.tolist()):
        kept, their_weights = inside
        if place != 2:
            rows = values < low if place == 0 else values > high
            kept, their_weights = values[rows], None if weights is None else weights[rows]
        if len(kept):  # rounding can put a target past the last value
            rest = targets[places == place] - reach[place]
            found[places == place] = reaching(kept, their_weights, rest, loops)
    return found


def _total(values: Floats, weights: Floats | None) -> float:
    return len(values) if weights is None else float(weights.sum())
