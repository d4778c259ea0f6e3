"""Exact transport between two clouds, with proof.

A coarser problem suggests potentials, and they suggest a few arcs for each point. The simplex
solves on those; a search of all pairs finds the arcs that would lower the cost; and so on until
there are none. Each round gives a plan, whose cost is an upper bound, and a judge of slope 1,
whose gap is a lower bound.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ipmkit.runtime.progress import Progress
from ipmkit.runtime.types import Floats
from ipmkit.transport.cloud import Cloud
from ipmkit.transport.heights import balanced_plan
from ipmkit.transport.metrics import Metric
from ipmkit.transport.network import Network, Plan
from ipmkit.transport.pairs import Pairs
from ipmkit.transport.simplex import ROUNDING

FEW_PAIRS = 2**14
FIRST_ARCS, LATER_ARCS = 10, 6
"""How many arcs each source may add in a round."""
COARSE_RTOL = 1e-3
MOST_ROUNDS = 500


class Solution(NamedTuple):
    """A plan and a judge. Costs and masses are in the unit of the clouds' masses."""

    cap: float
    plan: Plan
    high: Floats
    """The sources' potentials. The judge scores each source at least this."""
    low: Floats
    """The sinks' potentials. The judge is min(ceiling, low + distance) over the sinks."""
    band: tuple[float, float]
    """The floor and ceiling of the potentials, at most the cap apart."""
    earned: float
    """The gap of the judge is at least this."""
    converged: bool
    """Whether only rounding parts the bounds."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Move ``sources`` onto ``sinks``, which weigh the same. More sources than sinks is quicker."""

    sources: Cloud
    sinks: Cloud
    metric: Metric
    diameter: float
    threads: int | None
    cap: float = np.inf
    """No move costs more."""
    scale: float | None = None
    """Where set, the cap is Dudley's best for this scale instead."""

    def solve(self, rtol: float, progress: Progress, *, finish: bool = False) -> Solution:
        """A solution whose bounds are within ``rtol`` of each other, or the nearest to be had.

        With ``finish``, it goes on until no arc can lower the cost.
        """
        (x, supply), (y, demand) = self.sources, self.sinks
        pairs = Pairs(x, y, self.metric, self.diameter, self.threads)
        network = Network(supply, demand, progress)
        cap = self._seed(pairs, network, progress)
        total, longest = float(supply.sum()), 2 * self.diameter
        reach, lowered = min(cap, longest), False
        for _ in range(MOST_ROUNDS):
            if self.scale is None:
                plan = network.solve(reach)
            else:
                cap, plan = balanced_plan(network, total, self.scale, cap, longest)
                reach = min(cap, longest)
            high, low, ground = network.potentials()
            # Shading the potentials makes the proof hold in spite of rounding.
            high_shade, low_shade = 2 * ROUNDING * np.abs(high), 2 * ROUNDING * np.abs(low)
            high, low = high - high_shade, low + low_shade
            arcs, slacks = pairs.tightest(high, low, LATER_ARCS, 0.0)
            high += slacks
            earned = float((supply * high).sum() - (demand * low).sum())
            shade = (supply * high_shade).sum() + (demand * low_shade).sum()
            converged = bool(-(supply * slacks).sum() <= shade / 8)
            band = ground - reach / 2, ground + reach / 2
            solution = Solution(cap, plan, high, low, band, earned, converged)
            lower, upper = self.bounds(solution)
            progress.advance(0)
            if upper - lower <= rtol * lower and (converged or not finish):
                break
            if not converged:
                network.add(arcs)
            elif self.scale is None and not lowered and 256 * upper < reach * total:
                # Far groups that trade no mass cost digits, unless a low cap keeps them apart.
                reach = 16 * upper / total
            elif plan.stranded and reach < min(cap, longest):
                reach, lowered = min(16 * reach, cap, longest), True
            else:
                break
        return solution

    def bounds(self, solution: Solution) -> tuple[float, float]:
        """What the judge earns and the plan costs. Where the cap is sought, Dudley's bounds."""
        plan = solution.plan
        if self.scale is None:
            return solution.earned, plan.cost + plan.stranded * min(self.cap, self.diameter)
        lower = solution.earned / (solution.cap / 2 + self.scale)
        return lower, max(plan.cost / self.scale, 2 * plan.stranded)

    def _seed(self, pairs: Pairs, network: Network, progress: Progress) -> float:
        """Give the network its first arcs, and return the cap to start from."""
        x, y = self.sources.points, self.sinks.points
        if len(x) * len(y) <= FEW_PAIRS or len(y) == 1:
            network.add(pairs.everything())
            return self.cap if self.scale is None else self.scale
        coarse = replace(self, sources=self.sources.coarser(), sinks=self.sinks.coarser())
        guess = coarse.solve(COARSE_RTOL, progress)
        floor, ceiling = guess.band
        setting = self.metric, self.diameter, self.threads
        high = Pairs(x, coarse.sinks.points, *setting).envelope(guess.low, ceiling)
        low = -Pairs(y, coarse.sources.points, *setting).envelope(-guess.high, -floor)
        network.add(pairs.tightest(high, low, FIRST_ARCS, np.inf)[0])
        return guess.cap
