"""The median distance between distinct points of a pooled sample."""

from collections.abc import Sequence

import numpy as np

from ipmkit.engine.distinct import distinct_rows, pooled_rows, spaced_picks
from ipmkit.engine.frame import unit_of
from ipmkit.engine.geometry import squared_distances
from ipmkit.runtime.types import Floats, Integers

MEDIAN_ROWS = 1024


def pooled_median(
    samples: Sequence[Floats],
    masses: Floats | None,
    columns: Integers | slice = slice(None),
    threads: int | None = None,
) -> float:
    """Exact up to `MEDIAN_ROWS` distinct rows, and from that many beyond; 1 if all are equal."""
    order, starts = distinct_rows(samples, columns)
    if len(starts) == 1:
        return 1.0
    each = np.ones(len(order)) if masses is None else masses[order]
    picks, weights = spaced_picks(np.add.reduceat(each, starts), MEDIAN_ROWS)
    points = pooled_rows(samples, order[starts[picks]])[:, columns].astype(float, order="C")
    unit = unit_of([points])
    below = np.tri(len(points), k=-1, dtype=bool)
    squared = squared_distances(points, points, threads, unit)[below]
    if weights.min() == weights.max():
        squared.partition(len(squared) // 2)
        high = squared[len(squared) // 2]
        low = high if len(squared) % 2 else squared[: len(squared) // 2].max()
    else:
        ranks = squared.argsort()
        reach = np.cumsum(np.outer(weights, weights)[below][ranks])
        halves = reach[-1] * np.array([0.5 - 1e-13, 0.5 + 1e-13])
        low, high = squared[ranks[np.searchsorted(reach, halves)]]
    return float(unit * (np.sqrt(low) + np.sqrt(high)) / 2) or unit
