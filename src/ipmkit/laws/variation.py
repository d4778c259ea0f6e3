"""Total variation where an input is a continuous law on the line."""

import numpy as np

from ipmkit.laws.gap import LawGap
from ipmkit.measures.inputs import Measure
from ipmkit.measures.law import tabulated
from ipmkit.measures.sample import Sample
from ipmkit.runtime.types import Floats


def best_intervals(p: Measure, q: Measure) -> tuple[float, Floats]:
    """The distance, and the closed intervals (low, high), one a row, on which p has more mass."""
    p, q = tabulated(p), tabulated(q)
    if isinstance(p, Sample):
        return 1.0, np.repeat(np.unique(p.points).astype(float)[:, None], 2, axis=1)
    if isinstance(q, Sample):
        atoms = np.unique(q.points).astype(float)
        lows, highs = np.nextafter(atoms, np.inf), np.nextafter(atoms, -np.inf)
        return 1.0, np.column_stack([np.append(-np.inf, lows), np.append(highs, np.inf)])
    gap = LawGap(p, q)
    rises = np.diff(gap.at_turns(), prepend=0.0, append=0.0)
    edges = np.concatenate(([-np.inf], gap.turns, [np.inf]))
    bounds = edges[np.diff(rises > 0, prepend=False, append=False)]
    return min(float(abs(rises).sum()) / 2, 1.0), bounds.reshape(-1, 2)
