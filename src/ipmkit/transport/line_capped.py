"""Capped transport along a step function of CDF gaps."""

import math

import numpy as np

from ipmkit.runtime.threads import checkpoint
from ipmkit.runtime.types import Floats, Integers
from ipmkit.transport.capped import CappedTransport, PartialPlan
from ipmkit.transport.line_sorting import ranked
from ipmkit.transport.line_sweep import matching_scores, sweep


class CappedSteps(CappedTransport):
    """Steps of these widths, on which the gap is ``levels[ranks]``. One of the levels is 0."""

    def __init__(self, spacings: Floats, levels: Floats, ranks: Integers) -> None:
        self._spacings, self._levels, self._ranks = spacings, levels, ranks
        self._zero = int(levels.searchsorted(0))

    @classmethod
    def of(cls, spacings: Floats, gaps: Floats) -> "CappedSteps":
        levels, ranks = ranked(np.append(gaps, 0.0))
        return cls(spacings, levels, ranks[:-1])

    def unmoved(self, cap: float) -> Floats:
        """The part of each step's gap that the best plan leaves where it is."""
        return self._levels[self._solve(cap)[1]]

    def _solve(self, cap: float) -> tuple[PartialPlan, Integers]:
        checkpoint()
        unmoved, ceilings = np.empty((2, len(self._ranks)), np.int32)
        totals = sweep(
            self._spacings, self._ranks, self._levels, self._zero, cap, unmoved, ceilings
        )
        return PartialPlan(*totals), unmoved

    def capped(self, cap: float) -> PartialPlan:
        return self._solve(cap)[0]

    def first_cap(self, scale: float) -> float:
        """The best cap is about the data's spread, or its geometric mean with a smaller scale."""
        eighth = len(self._spacings) // 8
        spread = float(self._spacings[eighth : len(self._spacings) - eighth].sum())
        return min(spread, math.sqrt(spread) * math.sqrt(scale)) or scale

    def scores(self, cap: float) -> Floats:
        """The best judge's scores at the knots."""
        return matching_scores(self._spacings, self._ranks, self._solve(cap)[1], self._zero, cap)
