"""The kernel -|x - y| on the line, where everything is an area under the CDFs."""

import math
from functools import partial

import numpy as np

from ipmkit.laws.cdfs import wraps
from ipmkit.laws.gap import LawGap
from ipmkit.laws.kernels.term_gap import TermGap
from ipmkit.laws.pieces import NODES, evaluate, gauss
from ipmkit.laws.tails import has_mean, tail_area
from ipmkit.measures.inputs import Measure
from ipmkit.measures.sample import Sample
from ipmkit.runtime.types import Floats


def energy_gap(p: Measure, q: Measure) -> TermGap:
    """The distance is finite for many laws with no mean, although its three means are not."""
    gap = LawGap(p, q)
    squared = 2 * gap.squared_area()
    pp, qq = _mean_distance(gap, 0), _mean_distance(gap, 1)
    return TermGap(squared, (-pp, -qq, -(squared + pp + qq) / 2), partial(_scores, gap))


def _mean_distance(gap: LawGap, side: int) -> float:
    """E|X - X'|, which is twice the integral of F (1 - F)."""
    measure, panels = (gap.p, gap.q)[side], gap.pieces.panels
    if isinstance(measure, Sample):
        assert gap.atoms is not None
        return gap.atoms.mean_distance()
    if not has_mean(measure):
        return math.inf
    shares, weights = gauss(NODES)
    tails, whole = (
        evaluate(gap.pieces.coefficients[side], shares[:, None]),
        wraps(measure, panels.left),
    )
    beyond = tail_area(measure, 0, panels.left[0]) + tail_area(measure, 1, panels.right[-1])
    return 2 * float(weights @ ((whole + tails) * ((1 - whole) - tails)) @ panels.widths + beyond)


def _scores(gap: LawGap, points: Floats) -> Floats:
    """E|t - Y| - E|t - X|, whose slope is -2 (F - G). Without means it is 0 at a median."""
    places = np.append(points[:, 0], [-np.inf, np.inf])
    areas = gap.cells.integral(gap.middle, places)
    level = areas[-2:].sum() if has_mean(gap.p) and has_mean(gap.q) else 0.0
    return np.asarray(level - 2 * areas[:-2])
