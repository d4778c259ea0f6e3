"""Judges in any dimension whose slope is at most 1 by construction."""

from dataclasses import dataclass

import numpy as np

from ipmkit.judges.judge import Judge
from ipmkit.measures.space import Space
from ipmkit.runtime.types import Floats
from ipmkit.transport.flow.pairs import Pairs
from ipmkit.transport.flow.screen import Screen
from ipmkit.transport.metrics import Metric

ROWS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False, repr=False)
class Cones(Judge):
    """``sign`` times the least of ``ceiling`` and of height + distance over the ``tips``."""

    tips: Floats
    heights: Floats
    ceiling: float
    sign: float
    metric: Metric
    space: Space
    threads: int | None = None

    def score(self, points: Floats) -> Floats:
        if self.metric is Metric.ANGULAR:
            points = self.metric.placed(self.space.decode(points), "points")
        if len(self.tips) == 0:
            return np.zeros(len(points))
        starts = range(0, len(points), ROWS_AT_ONCE)
        return self.sign * np.concatenate(
            [self._lowest(points[i : i + ROWS_AT_ONCE]) for i in starts]
        )

    def _lowest(self, points: Floats) -> Floats:
        points, tips, heights = (
            np.require(a, float, ["C", "W", "E"]) for a in (points, self.tips, self.heights)
        )
        pairs = Pairs(points, tips, Screen(points, tips, self.metric), self.threads)
        return pairs.envelope(heights, self.ceiling)

    def __repr__(self) -> str:
        return f"Cones({len(self.tips)} tips, {self.metric.name.lower()})"
