"""Capped transport along a smooth CDF gap, by cutting cells until its two bounds meet.

The exact sweep over the cells' means gives the best judge that is straight on every cell: a lower
bound. Its plan, allowed to follow the gap inside the cells, gives an upper one. They differ only
on the few cells where the true judge bends, and those are cut.
"""

from collections.abc import Callable

import numpy as np

from ipmkit.laws.accuracy import checked
from ipmkit.laws.cells import Cells
from ipmkit.runtime.types import Floats
from ipmkit.transport.line_capped import CappedSteps

AIM = 1e-15
CUTS = np.arange(1, 32) / 32
MOST_ROUNDS = 24
MOST_CUT_CELLS = 2**13
BESIDE = 1e-9
"""The best cap lies between two plans, which are found this share to each side of it."""


def resolved(
    cells: Cells, choose_cap: Callable[[CappedSteps], float]
) -> tuple[Cells, CappedSteps, float]:
    """Cells fine enough for the chosen cap, their steps, and the most that those can fall short.

    The gap must be monotone on every cell.
    """
    for _ in range(MOST_ROUNDS):
        steps = CappedSteps.of(cells.steps.spacings, cells.steps.gaps)
        cap = choose_cap(steps)
        plans = [steps.unmoved(cap * (1 + side)) for side in (-BESIDE, BESIDE)]
        losses = np.maximum(*(_losses(cells, plan, cap) for plan in plans))
        total = steps.capped(cap).total(cap)
        worst = np.flatnonzero(losses > AIM * total)
        worst = worst[np.argsort(losses[worst])[-MOST_CUT_CELLS:]]
        points = cells.knots[worst] + CUTS[:, None] * cells.steps.spacings[worst]
        coarse, cells = cells, cells.cut(points.ravel())
        if cells is coarse:
            break
    loss = float(losses.sum())
    checked(total, loss, 0.0, "the Dudley distance")
    return coarse, steps, loss


def _losses(cells: Cells, unmoved: Floats, cap: float) -> Floats:
    """For each cell, at most how much more the plan costs on the true gap than on its mean."""
    starts, ends, means, _ = cells.readings
    padded = np.concatenate(([0.0], unmoved, [0.0]))
    # The plan may pass through any level between two of its steps at no cost.
    junctions = _between(np.append(starts[0], ends), padded[:-1], padded[1:])
    short = np.maximum(
        abs(starts - _between(starts, junctions[:-1], unmoved)),
        abs(ends - _between(ends, junctions[1:], unmoved)),
    )
    widths = cells.steps.spacings
    # Making up a shortfall costs its area, or a detour of the plan if that is cheaper.
    followed = np.minimum(widths, 2 * cap) * short
    held = 2 * widths * np.minimum(abs(starts - unmoved), abs(ends - unmoved))
    crossed = np.sign(starts - unmoved) * np.sign(ends - unmoved) < 0
    losses = np.minimum(followed - widths * abs(means - unmoved), held)
    return np.where(crossed & (short > 4e-16 * abs(means)), np.maximum(losses, 0.0), 0.0)


def _between(values: Floats, one: Floats, other: Floats) -> Floats:
    return np.clip(values, np.minimum(one, other), np.maximum(one, other))
