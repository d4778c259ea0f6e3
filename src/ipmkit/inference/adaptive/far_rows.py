"""A view of the few rows that lie far from all the others, which averages hardly notice."""

from dataclasses import dataclass

import numpy as np

from ipmkit.inference.adaptive.family import Family, Total, View
from ipmkit.inference.adaptive.priors import PRIORS
from ipmkit.inference.adaptive.rows import Rows
from ipmkit.measures.tensors import kth_least
from ipmkit.runtime.types import Floats

NEIGHBOUR = 4
"""Not the nearest landmark: a few of them may be among the far rows."""
LADDER = np.geomspace(1.5, 1500, 32)
FEWEST_ROWS = 6
"""Fewer than this on one side is what chance gives."""


@dataclass(eq=False)
class FarRows(Family):
    """Whether a row's distance to the landmarks passes each rung of a ladder."""

    rungs: Floats

    @property
    def width(self) -> int:
        return len(self.rungs)

    def features(self, rows: Rows) -> Floats:
        return rows.as_features(_remoteness(rows)[:, None] > self.rungs)

    def views(self, totals: Floats) -> list[View]:
        """Rows beyond a stretch of empty rungs are a set apart, and worth a closer look."""
        counts = np.append(totals, [totals[-1]] * 2)
        enough = totals >= FEWEST_ROWS
        apart = enough & (counts[2:] >= 0.85 * totals)
        if not enough.any():
            return []
        prior = PRIORS["far rows"] + PRIORS["rows apart"] * min(apart.sum(), 4)
        return [View("far rows", prior, 1e-9 + enough + 20.0 * apart, peak=True)]

    def blame(self, coefficients: Floats, total: Total) -> Floats:
        def offsets(rows: Rows) -> Floats:
            return np.asarray(np.abs((self.features(rows) @ coefficients)[:, None] * rows.scaled))

        return total(offsets)


def far_families(pilot: Rows) -> list[Family]:
    if len(pilot.chart.landmarks) < 2 * NEIGHBOUR:
        return []
    remoteness = np.sort(_remoteness(pilot))
    usual, high = remoteness[len(remoteness) // 2], remoteness[len(remoteness) * 9 // 10]
    return [FarRows(np.asarray(usual + max(high - usual, 1e-3) * LADDER, np.float32))]


def _remoteness(rows: Rows) -> Floats:
    return rows.as_features(kth_least(rows.to_landmarks, NEIGHBOUR))
