"""Distances for many ways to split the same pooled rows, after one sort."""

import numpy as np

from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.sorting import ascending, ranked
from ipmkit.runtime.types import Booleans, Floats, Integers
from ipmkit.transport.line.capped import CappedSteps

AREA, SQUARED_AREA, PEAK, CELLS = range(4)


@compiled()
def _walk(units: Integers, counts: Floats, spacings: Floats, leads: Floats, reading: int) -> Floats:
    """Read every split's gap at once, where a row of a unit moves the gaps by its ``leads``."""
    gaps, totals = np.zeros(leads.shape[1]), np.zeros(leads.shape[1])
    for k in range(len(units)):
        lead, count, spacing = leads[units[k]], counts[k], spacings[k]
        for split in range(len(gaps)):
            gap = gaps[split] + count * lead[split]
            gaps[split] = 0.0 if reading == CELLS and spacing > 0 else gap
            if reading == PEAK:
                totals[split] = max(totals[split], abs(gap) * (spacing > 0))
            else:
                totals[split] += (gap * gap if reading == SQUARED_AREA else abs(gap)) * spacing
    return totals


class LineSplits:
    """Pooled values on the line, or codes of labels, whose rows change sides by whole units.

    Each method takes ``on_x``, of shape (units, splits), which marks the units that go to x. It
    returns one distance for each split. Every split must leave a row on each side.
    """

    def __init__(self, pooled: Floats | Integers, unit: Integers) -> None:
        values, ranks = ranked(pooled.astype(float))
        self._sizes, self._spacings = np.bincount(unit), np.diff(values)
        # The rows of one unit that share a value count as one entry.
        keys = ascending(ranks * float(len(self._sizes)) + unit).astype(np.int64)
        ends = np.flatnonzero(np.diff(keys, append=-1))
        ranks, self._units = np.divmod(keys[ends], len(self._sizes))
        self._counts = np.diff(ends, prepend=-1).astype(float)
        self._last_of_value = np.flatnonzero(np.diff(ranks, append=-1))

    def _leads(self, on_x: Booleans) -> tuple[Floats, Floats]:
        """What a row of each unit adds to the gap, in whole numbers, and the number that is 1."""
        total, in_x = float(self._sizes.sum()), np.einsum("u,us->s", self._sizes, on_x)
        return np.subtract(on_x * total, in_x, order="C"), in_x * (total - in_x)

    def _read(self, on_x: Booleans, reading: int) -> Floats:
        spacings = np.zeros(len(self._units))
        spacings[self._last_of_value] = 1 if reading == CELLS else np.append(self._spacings, 0)
        leads, one = self._leads(on_x)
        totals = _walk(self._units, self._counts, spacings, leads, reading)
        return totals / (one * one if reading == SQUARED_AREA else one)

    def wasserstein(self, on_x: Booleans) -> Floats:
        return self._read(on_x, AREA)

    def energy(self, on_x: Booleans) -> Floats:
        """The squared energy distance."""
        return 2 * self._read(on_x, SQUARED_AREA)

    def kolmogorov(self, on_x: Booleans) -> Floats:
        return self._read(on_x, PEAK)

    def total_variation(self, on_x: Booleans) -> Floats:
        return self._read(on_x, CELLS) / 2

    def dudley(
        self, on_x: Booleans, norm: str = "sum", scale: float = 1.0, height: float | None = None
    ) -> Floats:
        """The options are those of `ipmkit.dudley`, already checked."""
        leads, ones = self._leads(on_x)
        values = np.empty(len(ones))
        for split, one in enumerate(ones):
            gaps = (leads[self._units, split] * self._counts).cumsum()[self._last_of_value[:-1]]
            steps = CappedSteps.of(self._spacings, gaps / one)
            values[split] = steps.bounded(norm, scale, height).value
        return values
