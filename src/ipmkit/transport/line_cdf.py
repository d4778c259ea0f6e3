"""One sample's CDF, held so that both tails keep their digits, and the gap between two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ipmkit.runtime.types import Floats, Integers

WEIGHT_ROUNDING = 4 * np.finfo(float).eps
"""Sums of weights that agree to this share differ only by how they were normalised."""
TICK = 2.0**-60


def running_sum(weights: Floats) -> Floats:
    """The sums of the first 0, 1, 2, ... weights, with no drift from rounding."""
    ticks = (weights / TICK).astype(np.int64)  # these add up exactly, and leave little over
    sums = np.zeros(len(weights) + 1)
    np.cumsum(weights - ticks * TICK, out=sums[1:])
    sums[1:] += ticks.cumsum(out=ticks) * TICK
    return sums


@dataclass(frozen=True, eq=False)
class Cdf:
    """Points in rising order with their weights, or None where those are equal."""

    points: Floats
    weights: Floats | None

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def median_row(self) -> int:
        """The point at which the CDF passes one half."""
        if self.weights is None:
            return len(self) // 2
        ticks = (self.weights / TICK).astype(np.int64)
        return int(ticks.cumsum(out=ticks).searchsorted(ticks[-1] // 2, "right"))

    @cached_property
    def wrapped(self) -> Floats:
        """The CDF after 0, 1, 2, ... points, less 1 once past the median row."""
        if self.weights is None:
            counts = np.arange(len(self) + 1.0)
            counts[self.median_row + 1 :] -= len(self)
            return counts / len(self)
        head, tail = self.weights[: self.median_row], self.weights[self.median_row + 1 :]
        return np.concatenate((running_sum(head), -running_sum(tail[::-1])[::-1]))

    def mean_distance(self) -> float:
        """E|X - X'|, which is twice the integral of F (1 - F)."""
        tails = np.abs(self.wrapped[1:-1])
        return 2 * float((tails * (1 - tails) * np.diff(self.points)).sum())


def gaps_after(p: Cdf, q: Cdf, p_counts: Integers, q_counts: Integers) -> Floats:
    """F - G after so many points of each: exactly 0 where the two agree."""
    if p.weights is None and q.weights is None:
        return (p_counts * len(q) - q_counts * len(p)) / (len(p) * len(q))
    ours, theirs = p.wrapped.take(p_counts), q.wrapped.take(q_counts)
    gaps = ours - theirs
    gaps += (p_counts > p.median_row).view(np.int8) - (q_counts > q.median_row).view(np.int8)
    gaps[np.abs(gaps) <= WEIGHT_ROUNDING * (np.abs(ours) + np.abs(theirs))] = 0
    return gaps
