"""Weighted points as the solver takes them, and smaller clouds that stand in for them."""

from typing import NamedTuple

import numpy as np

from ipmkit.runtime.types import Floats, Integers

GROUP = 4
SMALLEST_TO_COARSEN = 48
MOST_AXES = 8


class Cloud(NamedTuple):
    points: Floats
    masses: Floats
    """Positive, in any unit. Whole numbers make every flow exact."""

    def coarser(self) -> "Cloud":
        """One point for each few neighbours, with the mass of them all."""
        if len(self.points) < SMALLEST_TO_COARSEN:
            return self
        from scipy.spatial import cKDTree

        points = self.points
        if points.shape[1] > MOST_AXES:
            spreads = np.ptp(points[:64], axis=0)
            points = points[:, spreads.argsort(kind="stable")[-MOST_AXES:]]
        order = cKDTree(points, GROUP // 2).indices
        starts = np.arange(0, len(order), GROUP)
        picks = order[np.minimum(starts + GROUP // 2, len(order) - 1)]
        mixed = scattered(len(starts))
        return Cloud(self.points[picks[mixed]], np.add.reduceat(self.masses[order], starts)[mixed])


def scattered(count: int) -> Integers:
    """A fixed order that spreads neighbours far apart, as searches for a least value like best."""
    return (np.arange(count, dtype=np.uint32) * np.uint32(0x9E3779B9)).argsort()


def middle_of(x: Floats, y: Floats) -> Floats:
    """A point amid two clouds that outliers do not drag: the median of a few of their rows."""
    few = np.concatenate([each[:: -(-len(each) // 16)] for each in (x, y)], dtype=float)
    few.sort(axis=0)
    middle: Floats = few[len(few) // 2].copy()
    return middle
