"""The best of the ramps in Dudley's panel."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ipmkit.distances.cdf_gap import line_gap
from ipmkit.distances.result import Distance
from ipmkit.judges.judge import Judge
from ipmkit.judges.piecewise import PiecewiseLinear
from ipmkit.judges.ramp import Ramp
from ipmkit.measures.inputs import as_measures
from ipmkit.measures.space import Space
from ipmkit.runtime.arguments import fraction, positive_number
from ipmkit.runtime.types import Distribution
from ipmkit.transport.line.gap import Profile, Window


@dataclass(frozen=True, eq=False, repr=False)
class BestRamp(Distance):
    """The gap of the best ramp, and that ramp's shape."""

    centre: float = field(kw_only=True)
    height: float = field(kw_only=True)
    slope: float = field(kw_only=True)

    def _figures(self) -> dict[str, Any]:
        shape = {"centre": self.centre, "height": self.height, "slope": self.slope}
        return {**super()._figures(), **shape}


def best_ramp(
    p: Distribution,
    q: Distribution,
    height: float | None = None,
    *,
    scale: float = 1.0,
    threads: int | None = None,
) -> BestRamp:
    """The largest gap of a `Ramp` whose height plus slope is 1.

    It never exceeds `dudley`, and equals it where the CDF gap has a single hump.

    Parameters
    ----------
    p, q : sample, Discrete or SciPy distribution
        On the line.
    height : float, optional
        From 0 to 1. By default, the one that earns most.
    scale : float
        The length that counts as 1 when a slope is measured.
    threads : int, optional
        By default, all cores.

    Returns
    -------
    BestRamp
        With the ramp's ``centre``, ``height`` and ``slope``.

    Examples
    --------
    >>> result = best_ramp([0], [2])
    >>> result.value, result.witness
    (1.0, Ramp(centre=1.0, height=0.5, slope=-0.5))
    """
    scale = positive_number(scale, "scale")
    height = None if height is None else fraction(height, "height")
    p, q = as_measures(p, q)
    gap = line_gap(p, q, threads)
    if height is None:
        window = gap.richest_window(2 * scale)
        reach = (window.high - window.low) / 2
        steepness = 1 / (reach + scale)
        height = steepness * reach
    else:
        steepness = (1 - height) / scale
        flat = height == 0 or steepness == 0
        window = Window(0.0, 0.0, 0.0) if flat else gap.best_window(2 * height / steepness)
    ramp = Ramp((window.low + window.high) / 2, height, math.copysign(steepness, -window.area))
    return BestRamp(
        "best_ramp",
        steepness * abs(window.area),
        centre=float(p.space.decode(np.array([ramp.centre]))[0]),
        height=height,
        slope=ramp.slope,
        p=p,
        q=q,
        find_witness=partial(_placed, ramp, p.space),
    )


def _placed(ramp: Ramp, space: Space) -> Judge:
    """The ramp as a judge of users' numbers. Amid huge integers no float could be its centre."""
    if space.origin is None or not (ramp.height and ramp.slope):
        return ramp
    knots = ramp.breakpoints
    return PiecewiseLinear(Profile(knots, ramp.score(knots[:, None])), space)
