"""The mean of judges that each look along one line."""

from dataclasses import dataclass

import numpy as np

from ipmkit.judges.judge import Judge
from ipmkit.measures.space import Space
from ipmkit.runtime.types import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Sliced(Judge):
    """Each of ``judges`` scores a point's coordinate along its direction, from ``centre``."""

    judges: list[Judge]
    directions: Floats
    centre: Floats
    space: Space

    @property
    def breakpoints(self) -> Floats:
        return self.judges[0].breakpoints if self.space.dimension == 1 else np.empty(0)

    def score(self, points: Floats) -> Floats:
        centred, total = points - self.centre, np.zeros(len(points))
        for judge, direction in zip(self.judges, self.directions, strict=True):
            total += judge.score((centred @ direction)[:, None])
        return total / len(self.judges)

    def __repr__(self) -> str:
        return f"Sliced({len(self.judges)} lines)"
