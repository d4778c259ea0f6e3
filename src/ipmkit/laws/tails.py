"""The area of the CDF gap in tails so heavy that no float reaches their end."""

import math

import numpy as np

from ipmkit.laws.accuracy import inexact
from ipmkit.laws.cdfs import components
from ipmkit.measures.inputs import Measure

LEAST_DECAY = 1 + 1e-9
"""A tail whose mass falls as distance ** -decay has a mean only above this."""


def has_mean(measure: Measure) -> bool:
    return all(tail.decay > LEAST_DECAY for c in components(measure) for tail in c.shape.tails)


def area_beyond(p: Measure, q: Measure, side: int, edge: float) -> float:
    """The integral of F - G below (``side`` 0) or above (1) the last fitted point, ``edge``."""
    ours, theirs = (tail_area(each, side, edge) for each in (p, q))
    if math.isinf(ours) and math.isinf(theirs):
        raise ValueError(
            f"neither {p.name} nor {q.name} has a mean, so the area between their CDFs (W1) is "
            "not defined; dudley, kolmogorov and mmd need no mean"
        )
    return (theirs - ours) if side else (ours - theirs)


def tail_area(measure: Measure, side: int, edge: float) -> float:
    """The integral of the mass that lies farther out, from ``edge`` on."""
    area = 0.0
    for part in components(measure):
        decay = part.shape.tails[side].decay
        if math.isnan(decay):
            raise inexact("the area", f"{measure.name} has a very heavy tail that is no power law")
        if decay <= LEAST_DECAY:
            return math.inf
        mass = abs(part.tail(np.array([edge]), 0.0, np.array(side == 1)).item())
        area += part.weight * mass * abs(edge - part.median) / (decay - 1)
    return area
