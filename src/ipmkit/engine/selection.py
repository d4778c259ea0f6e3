"""Weighted quantiles of a long vector, in a few quick passes rather than a sort."""

import numpy as np

from ipmkit.runtime.types import Booleans, Floats

SORT_UP_TO = 2048
MARGIN = 0.05
"""About three standard errors of a share among the values that are probed."""


def reaching(values: Floats, weights: Floats | None, targets: Floats) -> Floats:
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
    runs = [values < low, values <= low, values < high, values <= high]
    reach = np.maximum.accumulate([0, *(_mass(run, weights) for run in runs)])
    places = reach[1:].searchsorted(targets)
    found: Floats = np.where(places <= 1, low, high)
    for place in {0, 2, 4}.intersection(places.tolist()):
        chosen = runs[0] if place == 0 else ~runs[3] if place == 4 else runs[2] & ~runs[1]
        rows = np.flatnonzero(chosen)
        if len(rows):  # rounding can put a target past the last value
            rest = targets[places == place] - reach[place]
            kept = None if weights is None else weights[rows]
            found[places == place] = reaching(values[rows], kept, rest)
    return found


def _total(values: Floats, weights: Floats | None) -> float:
    return len(values) if weights is None else float(weights.sum())


def _mass(chosen: Booleans, weights: Floats | None) -> float:
    return float(np.count_nonzero(chosen) if weights is None else np.einsum("i,i", weights, chosen))
