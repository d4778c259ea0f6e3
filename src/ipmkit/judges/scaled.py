"""A multiple of a judge."""

from dataclasses import dataclass

from ipmkit.judges.judge import Judge
from ipmkit.runtime.types import Floats


@dataclass(frozen=True, eq=False)
class Scaled(Judge):
    """``factor`` times ``judge``."""

    judge: Judge
    factor: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "space", self.judge.space)

    @property
    def breakpoints(self) -> Floats:
        return self.judge.breakpoints

    def score(self, points: Floats) -> Floats:
        return self.factor * self.judge.score(points)
