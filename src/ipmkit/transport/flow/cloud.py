"""Weighted points in an order whose beginnings are smaller clouds of the same shape."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ipmkit.runtime.types import Floats, Integers

GROUP = 4
SMALLEST_TO_COARSEN = 48
SMALLEST_FOR_TREE = 256
MOST_AXES = 8


class Cloud(NamedTuple):
    """Every ``stride``-th point of a tour that keeps neighbours together."""

    points: Floats
    masses: Floats
    """Positive, in any unit. Whole numbers make every flow exact."""
    stops: Integers
    """Each point's place on the tour."""
    stride: int = 1

    @classmethod
    def of(
        cls, points: Floats, rows: Integers, masses: Floats, *, toured: bool
    ) -> tuple["Cloud", Integers]:
        """The cloud of these rows, which come sorted along a line, and the order it has them in.

        One that will not be coarsened needs no tour, and so seldom a copy.
        """
        stops = _coarsest_first(len(rows))
        order = stops if toured else rows.argsort()
        if toured and len(rows) >= SMALLEST_FOR_TREE:
            from scipy.spatial import cKDTree

            spreads = np.ptp(points[rows[stops[:64]]], axis=0)
            axes = spreads.argsort(kind="stable")[-MOST_AXES:]
            order = cKDTree(points[rows[:, None], axes], 2).indices[stops]
        if toured or len(rows) < len(points):
            points = points.take(rows[order], axis=0)
        owned = np.require(points, float, ["C", "W", "O", "E"])  # a tensor's memory may change
        return cls(owned, masses[order], stops), order

    def coarser(self) -> "Cloud":
        """The first points, each with the mass of the neighbours that it stands for."""
        if len(self.points) < SMALLEST_TO_COARSEN:
            return self
        stride, count = self.stride * GROUP, -(-len(self.points) // GROUP)
        stops = self.stops[:count]
        masses = np.bincount(self.stops // stride, self.masses)[stops // stride]
        return Cloud(self.points[:count], masses.astype(float, copy=False), stops, stride)

    def members(self, coarse: "Cloud", rows: Integers) -> Integers:
        """For each of those rows of a coarser cloud, the rows here that it stands for."""
        firsts = coarse.stops[rows, None] // self.stride
        places = np.minimum(firsts + np.arange(coarse.stride // self.stride), len(self.stops) - 1)
        members: Integers = self.stops.argsort()[places]
        return members


@lru_cache(16)
def _coarsest_first(count: int) -> Integers:
    """Multiples of higher powers of two come first. Within each power, neighbours are scattered."""
    stops = np.arange(count)
    powers = np.where(stops, stops & -stops, count)
    return np.lexsort((np.random.default_rng(0).random(count), -powers))
