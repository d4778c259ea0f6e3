"""A tree's flows, cleared of the mass that only rounding left over."""

from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.types import Floats
from ipmkit.transport.flow.simplex import Tree

DUST = 2.0**-47
"""The share of a mass that may be rounding error."""


@compiled()
def sweep_dust(tree: Tree, masses: Floats, flows: Floats) -> None:
    """Copy out the flows. A branch that balances but for rounding shares that among its nodes.

    ``masses`` is overwritten.
    """
    ground = len(tree.size) - 1
    for node in range(tree.sources):
        flows[node] = tree.flow[node]
        if tree.size[node] == 1:
            masses[tree.parent[node]] += masses[node]
    node = tree.before[ground]
    while node != ground:
        masses[tree.parent[node]] += masses[node]
        node = tree.before[node]
    node, excess = tree.after[ground], 0.0
    while node != ground:
        sign, flow = 1.0 if node < tree.sources else -1.0, tree.flow[node]
        if tree.parent[node] == ground:
            excess = sign * flow / masses[node] if flow <= DUST * masses[node] else 0.0
            flows[node] = 0.0 if excess else flow
        else:
            flows[node] = max(flow - sign * excess * masses[node], 0.0) if flow else 0.0
        node = tree.after[node]
