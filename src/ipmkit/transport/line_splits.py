"""Distances on the line for many ways to split the same pooled points, after one sort."""

import numpy as np

from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.types import Booleans, Floats, Integers
from ipmkit.transport.line_capped import CappedSteps
from ipmkit.transport.line_sorting import ascending_with


@compiled()
def _read_splits(in_x: Booleans, order: Integers, spacings: Floats, readings: Floats) -> None:
    """The area, squared area and peak of each split's CDF gap. Ties have no spacing."""
    total = len(order)
    for split in range(len(in_x)):
        marks, size = in_x[split], 0
        for row in range(total):
            size += marks[row]
        lead, peak, area, squared = 0, 0, 0.0, 0.0
        for k in range(total - 1):
            lead += total * marks[order[k]] - size
            area += abs(lead) * spacings[k]
            squared += float(lead) ** 2 * spacings[k]
            peak = max(peak, abs(lead) * (spacings[k] > 0))
        unit = float(size * (total - size))
        readings[0, split], readings[1, split] = area / unit, squared / unit**2
        readings[2, split] = peak / unit


class LineSplits:
    """Each method takes (splits, n) marks of the pooled points that go to x.

    A split must leave a point on each side.
    """

    def __init__(self, pooled: Floats) -> None:
        points, order = ascending_with(pooled, np.arange(len(pooled)))
        self._order, self._spacings = order.astype(np.uint32), np.diff(points)

    def _read(self, in_x: Booleans) -> Floats:
        readings = np.empty((3, len(in_x)))
        _read_splits(np.ascontiguousarray(in_x), self._order, self._spacings, readings)
        return readings

    def wasserstein(self, in_x: Booleans) -> Floats:
        return self._read(in_x)[0, :]

    def energy(self, in_x: Booleans) -> Floats:
        """The squared energy distance."""
        return 2 * self._read(in_x)[1, :]

    def kolmogorov(self, in_x: Booleans) -> Floats:
        return self._read(in_x)[2, :]

    def dudley(
        self, in_x: Booleans, norm: str = "sum", scale: float = 1.0, height: float | None = None
    ) -> Floats:
        """The options are those of `ipmkit.dudley`, already checked."""
        steps = np.flatnonzero(self._spacings)
        spacings, values = self._spacings[steps], np.empty(len(in_x))
        for split, marks in enumerate(in_x):
            counts = marks[self._order].cumsum()
            total, size = len(counts), int(counts[-1])
            gaps = (counts[steps] * total - (steps + 1) * size) / (size * (total - size))
            values[split] = CappedSteps.of(spacings, gaps).bounded(norm, scale, height).value
        return values


@compiled()
def total_variation(codes: Integers, in_x: Booleans) -> Floats:
    """Total variation for each split of rows whose cells are ``codes``."""
    pooled = np.zeros(codes.max() + 1, np.int64)
    for code in codes:
        pooled[code] += 1
    values, counts = np.empty(len(in_x)), np.empty(len(pooled), np.int64)
    for split in range(len(in_x)):
        counts[:] = 0
        for row in range(len(codes)):
            counts[codes[row]] += in_x[split, row]
        size, lead = counts.sum(), 0
        for cell in range(len(pooled)):
            lead += max(counts[cell] * len(codes) - pooled[cell] * size, 0)
        values[split] = lead / (size * (len(codes) - size))
    return values
