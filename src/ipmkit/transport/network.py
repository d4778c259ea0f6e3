"""Transport on a list of arcs that can grow. Each solve starts from where the last one ended."""

from typing import NamedTuple

import numpy as np

from ipmkit.runtime.progress import Progress
from ipmkit.runtime.threads import checkpoint
from ipmkit.runtime.types import Floats, Integers
from ipmkit.transport.pairs import Arcs
from ipmkit.transport.simplex import Tree, pivot, plant, sweep_dust

MOST_CALLS = 20_000
BLOCK = 150


class Plan(NamedTuple):
    """The mass moved between some pairs, the cost of that, and the mass left where it was."""

    rows: Integers
    columns: Integers
    flows: Floats
    cost: float
    stranded: float


class Network:
    """Sources, sinks, and a ground half the cap away from each, which takes what is not moved."""

    def __init__(self, supply: Floats, demand: Floats, arcs: Arcs, progress: Progress) -> None:
        self.total = float(supply.sum())
        self._masses, self._progress = np.concatenate((supply, demand, [0.0])), progress
        self._sources, self._ground = len(supply), len(supply) + len(demand)
        # The heaviest node, and of equals not the first, which lies on the rim.
        self._centre = self._ground - int(self._masses[::-1].argmax())
        links, floats = np.empty((7, self._ground + 1), np.uint32), np.zeros((2, self._ground + 1))
        self._tree = Tree(
            self._sources,
            links[0],
            links[1],
            links[2],
            links[3],
            links[4],
            self._masses.copy(),
            floats[0],
            floats[1],
        )
        self._tails, self._heads = links[5, :-1], links[6, :-1]
        plant(self._tree, self._tails, self._heads)
        self._lengths = np.empty(self._ground)
        self.add(arcs)

    def add(self, arcs: Arcs) -> None:
        self._cursor = len(self._lengths)
        self._tails = np.concatenate((self._tails, arcs.rows))
        self._heads = np.concatenate((self._heads, arcs.columns + self._sources))
        self._lengths = np.concatenate((self._lengths, arcs.lengths))

    def solve(self, cap: float) -> None:
        """Find the best flow on the arcs so far, where stranded mass costs ``cap``."""
        tree = self._tree
        self._lengths[: self._ground] = tree.length[tree.parent == self._ground] = cap / 2
        arcs = self._tails, self._heads, self._lengths
        for _ in range(MOST_CALLS):
            done, self._cursor = pivot(tree, *arcs, self._centre, self._cursor, BLOCK)
            if done:
                return
            checkpoint()
            self._progress.advance(0)
        raise ArithmeticError("the transport solver did not converge")

    def recentre(self) -> None:
        """From now on, measure potentials from the node that has the median one."""
        order = self._tree.potential[:-1].argsort()
        below = self._masses[order].cumsum()
        self._centre = int(order[below.searchsorted(below[-1] / 2)])

    def potentials(self) -> tuple[Floats, Floats, float]:
        """Those of the sources, the sinks and the ground, from the last solve."""
        potential = self._tree.potential
        return potential[: self._sources], potential[self._sources : -1], float(potential[-1])

    def plan(self) -> Plan:
        """That of the last solve."""
        flows = np.empty(self._ground)
        sweep_dust(self._tree, self._masses.copy(), flows)
        parents = self._tree.parent[:-1]
        grounded = parents == self._ground
        left = flows * grounded
        stranded = max(left[: self._sources].sum(), left[self._sources :].sum())
        nodes = (flows > left).nonzero()[0]
        parents, flows = parents[nodes], flows[nodes]
        rows, columns = np.minimum(nodes, parents), np.maximum(nodes, parents) - self._sources
        cost = (flows * self._tree.length[nodes]).sum()
        return Plan(rows, columns, flows, float(cost), float(stranded))
