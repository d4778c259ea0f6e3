"""The simplest bounded judge with a bounded slope."""

import math
from dataclasses import dataclass

import numpy as np

from ipmkit.judges.judge import Judge
from ipmkit.measures.space import Space
from ipmkit.runtime.arguments import finite_number
from ipmkit.runtime.types import Floats


@dataclass(frozen=True)
class Ramp(Judge):
    """The judge ``clip(slope * (x - centre), -height, height)``.

    Its gap is its slope times the area between the two CDFs over its `window`.

    Parameters
    ----------
    centre : float
        Where it crosses zero.
    height : float
        The size of its largest score.
    slope : float
        Negative for a ramp that falls.

    Examples
    --------
    >>> ramp = Ramp(centre=1, height=0.5, slope=0.25)
    >>> ramp([-5, 0, 1, 9])
    array([-0.5 , -0.25,  0.  ,  0.5 ])
    >>> ramp.window
    (-1.0, 3.0)
    """

    centre: float
    height: float
    slope: float
    space = Space(1)

    def __post_init__(self) -> None:
        for name in ("centre", "height", "slope"):
            object.__setattr__(self, name, finite_number(getattr(self, name), name))
        if self.height < 0:
            raise ValueError(f"height must not be negative, but is {self.height}")

    @property
    def window(self) -> tuple[float, float]:
        """The ends of the sloping part."""
        reach = self.height / abs(self.slope) if self.slope else math.inf
        return self.centre - reach, self.centre + reach

    @property
    def breakpoints(self) -> Floats:
        return np.array(self.window if self.slope else ())

    def score(self, points: Floats) -> Floats:
        line: Floats = self.slope * (points[:, 0].astype(float) - self.centre)
        return line.clip(-self.height, self.height)
