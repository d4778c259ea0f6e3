"""Judges made from another one."""

from dataclasses import dataclass

from ipmkit.judges.judge import Judge
from ipmkit.runtime.types import Floats


@dataclass(frozen=True, eq=False)
class Derived(Judge):
    """Takes the same points as ``judge``, and bends where that does."""

    judge: Judge

    def __post_init__(self) -> None:
        object.__setattr__(self, "space", self.judge.space)

    @property
    def breakpoints(self) -> Floats:
        return self.judge.breakpoints

    @property
    def holds_stream(self) -> bool:
        return self.judge.holds_stream


@dataclass(frozen=True, eq=False)
class Scaled(Derived):
    """``factor`` times ``judge``."""

    factor: float

    def score(self, points: Floats) -> Floats:
        return self.factor * self.judge.score(points)
