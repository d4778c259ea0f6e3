"""Exact transport between two clouds, with proof.

A coarser problem suggests potentials, and they suggest a few arcs for each point. The simplex
solves on those; a search of all pairs finds the arcs that would lower the cost; and so on until
there are none. Each round gives a plan, whose cost is an upper bound, and a judge of slope 1,
whose gap is a lower bound. The coarsest problem is solved on a table of estimates for all pairs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ipmkit.runtime.progress import Progress
from ipmkit.runtime.types import Floats
from ipmkit.transport.flow.cloud import Cloud
from ipmkit.transport.flow.heights import balance_at_best_cap
from ipmkit.transport.flow.network import Network, Plan
from ipmkit.transport.flow.pairs import Pairs
from ipmkit.transport.flow.screen import Screen
from ipmkit.transport.flow.simplex import ROUNDING

FEW_PAIRS = 2**20
"""Up to here, a table of all pairs is a quicker start than a coarser problem."""
FEW_PRODUCTS = 2**19
"""Up to this many pairs times (dimension + 64), a search for the cap starts with every arc."""
FIRST_ARCS, LATER_ARCS = 14, 6
"""How many arcs each source may add in a round."""
STRANDED_SHARE = 0.002
SETTLED_ARCS = 0.5
"""With this few new arcs a source, a coarse problem may end, and a cap is worth searching for."""
TIGHT = 1e-9
"""From this tolerance down the solver runs to the end, which costs next to nothing more."""
MOST_ROUNDS, MOST_COARSE_ROUNDS = 500, 30
MOST_NOISY_ROUNDS = 40
"""Those whose gains are lost in the rounding of the cap, and so may never end."""


def are_few(pairs: int, *, seeking_cap: bool) -> bool:
    """Each cap that a search tries costs a pass over the table, so it can afford fewer."""
    return pairs * (32 if seeking_cap else 1) <= FEW_PAIRS


class Potentials(NamedTuple):
    """Those of the best flow on some arcs. They lie from ``floor`` to ``ceiling``."""

    cap: float
    high: Floats
    """On the sources."""
    low: Floats
    """On the sinks."""
    floor: float
    ceiling: float


class Round(NamedTuple):
    """A solve on the arcs so far, with potentials lowered until no pair's slack is negative."""

    potentials: Potentials
    plan: Callable[[], Plan]
    settled: bool
    excess: float
    """What the lowering cost."""
    converged: bool


class Solution(NamedTuple):
    """A plan, and the judge that is the least of the ceiling and of low + distance to a sink."""

    plan: Plan
    potentials: Potentials
    earned: float
    """The gap of the judge is at least this, in the unit of the clouds' masses."""
    converged: bool
    """Whether only rounding parts the bounds."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Move ``sources`` onto ``sinks``, which weigh the same and are no more in number."""

    sources: Cloud
    sinks: Cloud
    screen: Screen
    threads: int | None
    progress: Progress
    cap: float = np.inf
    """No move costs more."""
    scale: float | None = None
    """Where set, the cap is Dudley's best for this scale instead."""

    def solve(self, rtol: float) -> Solution:
        """A solution whose bounds are within ``rtol`` of each other, or the nearest to be had."""
        pairs = self._pairs(self.sources, self.sinks)
        if self.scale is not None and pairs.count * (pairs.x.shape[1] + 64) <= FEW_PRODUCTS:
            network, cap = self._network(), self.scale
            network.add(pairs.between(np.arange(len(pairs.x))[None], np.arange(len(pairs.y))[None]))
        elif self._is_small:
            network, (cap, *_) = self._sketch()
            network.measure(pairs)
        else:
            network, cap = self._start()
        solution = self._improve(network, cap, rtol)
        return solution if self.proves(solution, rtol) else self._sharpen(network, solution, rtol)

    def bounds(self, solution: Solution) -> tuple[float, float]:
        """What the judge earns and the plan costs. Where the cap is sought, Dudley's bounds."""
        plan = solution.plan
        if self.scale is None:
            return solution.earned, plan.cost + plan.stranded * min(self.cap, self.screen.diameter)
        lower = solution.earned / (solution.potentials.cap / 2 + self.scale)
        return lower, max(plan.cost / self.scale, 2 * plan.stranded)

    def proves(self, solution: Solution, rtol: float) -> bool:
        lower, upper = self.bounds(solution)
        return abs(upper - lower) <= rtol * lower

    def _pairs(self, sources: Cloud, sinks: Cloud) -> Pairs:
        return Pairs(sources.points, sinks.points, self.screen, self.threads)

    @property
    def _is_small(self) -> bool:
        pairs = len(self.sources.points) * len(self.sinks.points)
        return are_few(pairs, seeking_cap=self.scale is not None)

    def _network(self) -> Network:
        return Network(self.sources.masses, self.sinks.masses, self.progress)

    def _sketch(self) -> tuple[Network, Potentials]:
        """A network solved on estimates of all lengths."""
        network = self._network()
        remoteness = network.sketch(self._pairs(self.sources, self.sinks))
        cap = self.cap if self.scale is None else self.scale
        if self.scale is None and cap >= self.screen.diameter:
            # Else all sources rush to the central sinks first, and must be moved on.
            network.solve(2 * self.screen.diameter, remoteness)
        return network, self._optimise(network, cap, search=True)[0]

    def _start(self) -> tuple[Network, float]:
        """A network with the arcs that a coarser problem suggests, and the cap to start from."""
        sources, sinks = self.sources, self.sinks
        pairs, network = self._pairs(sources, sinks), self._network()
        coarse = replace(self, sources=sources.coarser(), sinks=sinks.coarser())
        (cap, high, low, floor, ceiling), plan = coarse._guess()
        high, low = (
            np.minimum(self._pairs(sources, coarse.sinks).rough_high(low), ceiling),
            np.maximum(self._pairs(coarse.sources, sinks).rough_low(high), floor),
        )
        network.add(pairs.promising(high, low, FIRST_ARCS))
        network.solve(min(cap, 2 * self.screen.diameter))
        if network.plan().stranded > plan.stranded + STRANDED_SHARE * network.total:
            # Where mass travels far, many pairs look alike. The coarse plan knows a way through.
            rows = sources.members(coarse.sources, plan.rows)
            network.add(pairs.between(rows, sinks.members(coarse.sinks, plan.columns)))
        return network, cap

    def _guess(self) -> tuple[Potentials, Plan]:
        if self._is_small:
            network, potentials = self._sketch()
            return potentials, network.plan()
        network, cap = self._start()
        for each in islice(self._rounds(network, cap), MOST_COARSE_ROUNDS):
            if each.settled:
                break
        return each.potentials, each.plan()

    def _optimise(
        self, network: Network, cap: float, search: bool
    ) -> tuple[Potentials, Callable[[], Plan]]:
        """Solve on the arcs so far, at this cap or starting the search from it."""
        longest, plan = 2 * self.screen.diameter, network.plan
        if self.scale is None or not search:
            network.solve(min(cap, longest))
        else:
            cap, plan = balance_at_best_cap(network, self.scale, cap, longest)
        high, low, ground = network.potentials()
        half = min(cap, longest) / 2
        return Potentials(cap, high, low, ground - half, ground + half), plan

    def _rounds(self, network: Network, cap: float) -> Iterator[Round]:
        pairs = self._pairs(self.sources, self.sinks)
        supply, demand = self.sources.masses, self.sinks.masses
        search = self.scale is None or pairs.count <= network.arcs
        while True:
            (cap, high, low, *band), plan = self._optimise(network, cap, search)
            # Shading the potentials makes the proof hold in spite of rounding.
            high_shade, low_shade = 2 * ROUNDING * np.abs(high), 2 * ROUNDING * np.abs(low)
            high, low = high - high_shade, low + low_shade
            arcs, slacks = pairs.violated(high, low, LATER_ARCS)
            excess = -_total(supply, slacks)
            converged = 8 * excess <= _total(supply, high_shade) + _total(demand, low_shade)
            potentials = Potentials(cap, high + slacks, low, *band)
            settled = converged or len(arcs.rows) < SETTLED_ARCS * len(supply)
            yield Round(potentials, plan, settled and search, excess, converged and search)
            search |= settled
            self.progress.advance(0)
            network.add(arcs)

    def _improve(self, network: Network, cap: float, rtol: float) -> Solution:
        """Add arcs until none helps or, under a loose ``rtol``, until the bounds are close."""
        noisy = 0
        for each in islice(self._rounds(network, cap), MOST_ROUNDS):
            _, high, low, floor, ceiling = each.potentials
            noisy += each.excess <= 16 * ROUNDING * (ceiling - floor) * network.total
            finished = each.converged or noisy > MOST_NOISY_ROUNDS
            if finished or rtol > TIGHT:
                earned = _total(self.sources.masses, high) - _total(self.sinks.masses, low)
                solution = Solution(each.plan(), each.potentials, earned, each.converged)
                if finished or self.proves(solution, rtol):
                    return solution
        raise ArithmeticError(f"the transport solver did not converge in {MOST_ROUNDS} rounds")

    def _sharpen(self, network: Network, solution: Solution, rtol: float) -> Solution:
        """Win back the digits that large potentials cost.

        Groups that are far apart but trade no mass need not differ by their distance. Under a cap
        just high enough to strand nothing, they do not.
        """
        network.recentre()
        solution = self._improve(network, solution.potentials.cap, rtol)
        if self.scale is not None:
            return solution
        cap = highest = min(self.cap, 2 * self.screen.diameter)
        while not self.proves(solution, rtol):
            enough = 16 * self.bounds(solution)[1] / network.total
            if not 0 < enough < cap / 16:
                break
            cap = enough
            solution = self._improve(network, cap, rtol)
        while not self.proves(solution, rtol) and solution.plan.stranded and cap < highest:
            cap = min(16 * cap, highest)
            solution = self._improve(network, cap, rtol)
        return solution


def _total(masses: Floats, values: Floats) -> float:
    return float(np.add.reduce(masses * values))  # pairwise, and the same on any number of cores
