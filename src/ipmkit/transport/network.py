"""Transport on a list of arcs that can grow. Each solve starts from where the last one ended."""

from typing import NamedTuple

import numpy as np

from ipmkit.runtime.progress import Progress
from ipmkit.runtime.threads import checkpoint
from ipmkit.runtime.types import Floats, Integers
from ipmkit.transport.pairs import Arcs
from ipmkit.transport.simplex import Tree, level, pivot, sweep_dust

MOST_CALLS = 20_000
BLOCK = 100


class Plan(NamedTuple):
    """The mass moved between some pairs, the cost of that, and the mass left where it was."""

    rows: Integers
    columns: Integers
    flows: Floats
    cost: float
    stranded: float


class Network:
    """Sources, sinks, and a ground half the cap away from each, which takes what is not moved."""

    def __init__(self, supply: Floats, demand: Floats, progress: Progress) -> None:
        self._masses, self._progress = np.concatenate((supply, demand)), progress
        sources, ground = len(supply), len(self._masses)
        self._sources, self._ground = sources, ground
        self._centre = int(self._masses.argmax())
        ring = np.arange(-1, ground + 2, dtype=np.int32).view(np.uint32)
        ring[0], ring[-1] = ground, 0
        nodes = ring[1:-1]
        self._tree = Tree(
            sources,
            parent=np.full(ground + 1, ground, np.uint32),
            size=np.ones(ground + 1, np.uint32),
            after=ring[2:].copy(),
            before=ring[:-2].copy(),
            last=nodes.copy(),
            flow=np.concatenate((self._masses, [0.0])),
            length=np.zeros(ground + 1),
            potential=np.zeros(ground + 1),
        )
        self._tree.size[ground], self._tree.last[ground] = ground + 1, ground - 1
        self._tails, self._heads = nodes[:-1].copy(), nodes[:-1].copy()
        self._tails[sources:] = self._heads[:sources] = ground
        self._lengths = np.zeros(ground)
        self._cursor = 0

    def add(self, arcs: Arcs) -> None:
        self._cursor = len(self._lengths)
        heads = arcs.columns + self._sources
        self._tails = np.concatenate((self._tails, arcs.rows), dtype=np.uint32, casting="unsafe")
        self._heads = np.concatenate((self._heads, heads), dtype=np.uint32, casting="unsafe")
        self._lengths = np.concatenate((self._lengths, arcs.lengths))

    def solve(self, cap: float) -> Plan:
        """The best plan on the arcs so far, where stranded mass costs ``cap``."""
        tree, arcs = self._tree, (self._tails, self._heads, self._lengths)
        self._lengths[: self._ground] = tree.length[tree.parent == self._ground] = cap / 2
        level(tree, self._centre)
        for _ in range(MOST_CALLS):
            done, self._cursor = pivot(tree, *arcs, self._cursor, BLOCK)
            level(tree, self._centre)
            if done:
                return self._plan()
            checkpoint()
            self._progress.advance(0)
        raise ArithmeticError("the transport solver did not converge")

    def potentials(self) -> tuple[Floats, Floats, float]:
        """Those of the sources, the sinks and the ground, from the last solve."""
        potential = self._tree.potential
        return potential[: self._sources], potential[self._sources : -1], float(potential[-1])

    def _plan(self) -> Plan:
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
