"""The plan that moves mass along the line in order."""

import numpy as np

from ipmkit.runtime.types import Floats, Integers
from ipmkit.transport.line_cdf import WEIGHT_ROUNDING, running_sum
from ipmkit.transport.line_sorting import ascending_with


def monotone_plan(
    x: Floats, x_masses: Floats, y: Floats, y_masses: Floats
) -> tuple[Integers, Integers, Floats]:
    """Rows of x, rows of y and the mass between them. A pair may be listed twice."""
    x_rows, y_rows = (ascending_with(each, np.arange(len(each)))[1] for each in (x, y))
    # Each half is paired from its own end, so that a far tail of tiny mass keeps its digits.
    lower, upper = (
        _first_half(x_rows[::way], x_masses, y_rows[::way], y_masses) for way in (1, -1)
    )
    sources, targets, masses = map(np.concatenate, zip(lower, upper, strict=True))
    return sources, targets, masses


def _first_half(
    x_rows: Integers, x_masses: Floats, y_rows: Integers, y_masses: Floats
) -> tuple[Integers, Integers, Floats]:
    x_sums, y_sums = running_sum(x_masses[x_rows]), running_sum(y_masses[y_rows])
    cuts = np.sort(
        np.concatenate((x_sums[x_sums < 0.5], y_sums[y_sums < 0.5], [0.5])), kind="stable"
    )
    masses = np.diff(cuts)
    real = masses > 2 * WEIGHT_ROUNDING * cuts[1:]
    ends = cuts[1:][real]
    return (
        x_rows[x_sums.searchsorted(ends) - 1],
        y_rows[y_sums.searchsorted(ends) - 1],
        masses[real],
    )
