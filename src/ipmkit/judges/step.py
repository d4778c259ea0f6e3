"""The judges of the Kolmogorov distance."""

from dataclasses import dataclass, field

import numpy as np

from ipmkit.judges.judge import Judge
from ipmkit.measures.space import Space
from ipmkit.runtime.types import Floats


@dataclass(frozen=True, eq=False)
class Step(Judge):
    """1 up to and at ``location`` and 0 after it if ``falling``; otherwise the other way round."""

    location: float
    falling: bool
    space: Space = field(repr=False)

    @property
    def breakpoints(self) -> Floats:
        return np.array([self.location])

    def score(self, points: Floats) -> Floats:
        before = points[:, 0] <= np.float64(self.location)  # never in single precision
        return (before if self.falling else ~before).astype(float)
