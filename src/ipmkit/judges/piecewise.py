"""Judges on the line that are straight between knots."""

from dataclasses import dataclass

import numpy as np

from ipmkit.judges.judge import Judge
from ipmkit.measures.space import Space
from ipmkit.runtime.sorting import located
from ipmkit.runtime.types import Floats
from ipmkit.transport.line.gap import Profile


@dataclass(frozen=True, eq=False, repr=False)
class PiecewiseLinear(Judge):
    """A profile that can be called on a user's points."""

    profile: Profile
    space: Space

    @property
    def breakpoints(self) -> Floats:
        return self.profile.knots

    def score(self, points: Floats) -> Floats:
        knots, scores, (first_slope, last_slope) = self.profile
        given = points[:, 0].astype(float)
        inside = given.clip(knots[0], knots[-1])
        left = located(knots, inside) - 1
        right = np.minimum(left + 1, len(knots) - 1)
        low, high = knots[left], knots[right]
        slopes = (scores[right] - scores[left]) / np.where(high > low, high - low, 1.0)
        # Starting from the nearer knot keeps the digits that a far one would round away.
        nearer = np.where(inside - low <= high - inside, left, right)
        result: Floats = scores[nearer] + slopes * (inside - knots[nearer])
        if first_slope or last_slope:
            result += np.where(given < inside, first_slope, last_slope) * (given - inside)
        return result

    def __repr__(self) -> str:
        return f"PiecewiseLinear({len(self.profile.knots)} knots)"
