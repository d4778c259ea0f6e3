"""The windows over which a smooth CDF gap has most area: the best ramps."""

import numpy as np

from ipmkit.laws.accuracy import inexact
from ipmkit.laws.cells import Cells
from ipmkit.laws.pieces import SHARES
from ipmkit.laws.roots import sign_changes
from ipmkit.runtime.types import Floats
from ipmkit.transport.line_gap import Window

MOST_ROUNDS = 60


def best_start(cells: Cells, width: float, middle: float) -> float:
    """Where the best window starts: with the gap equal at its ends, or with an end on a knot."""
    knots = cells.knots
    left, right, _ = cells.panels
    nodes = (left[:, None] + (right - left)[:, None] * SHARES).ravel()
    corners = np.union1d(knots, knots - width)
    pads = 2 * np.spacing(abs(corners) + width)
    grid = np.concatenate([nodes, nodes - width, corners - pads, corners + pads])
    grid = np.setdiff1d(grid, corners)

    def growth(starts: Floats) -> Floats:
        return np.asarray(np.subtract(*np.split(cells.at(np.append(starts + width, starts)), 2)))

    starts = np.append(corners, sign_changes(growth, grid, corners))
    areas = np.subtract(*np.split(cells.integral(middle, np.append(starts + width, starts)), 2))
    # Far out in a heavy tail a difference can be all rounding, so the best few are summed afresh.
    reach = 2 * np.abs(cells.readings[:2]).max()
    rivals = starts[np.argsort(np.where(np.abs(areas) <= width * reach, -np.abs(areas), 0))[:8]]
    steps = cells.cut(np.append(rivals, rivals + width)).steps
    return float(max(rivals, key=lambda start: abs(steps.area(start, start + width))))


def richest(cells: Cells, overhead: float) -> Window:
    """The best window ends where |gap| equals its rate, so cut there until the rate stops rising."""
    rate = 0.0
    for _ in range(MOST_ROUNDS):
        window = cells.steps.richest_window(overhead)
        rate, before = abs(window.area) / (overhead + (window.high - window.low)), rate
        if rate <= before * (1 + 1e-13):
            return window
        cells = cells.cut_at_levels(rate, -rate)
    raise inexact("the best ramp", "the search for its height did not settle")
