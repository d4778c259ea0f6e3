"""What is left to move once equal points are merged and shared mass is cancelled."""

from dataclasses import dataclass

import numpy as np

from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.types import Floats, Integers
from ipmkit.transport.line.cdf import WEIGHT_ROUNDING


@dataclass(frozen=True, eq=False)
class Balance:
    """The rows of p and then of q, gathered into places, each with a surplus or a shortfall."""

    split: int
    """The number of p's rows."""
    masses: Floats
    """Of every row, in a unit that keeps them whole where all weights are equal."""
    whole: float
    """The mass of each side in that unit."""
    order: Integers
    starts: Integers
    """Where each place begins in ``order``."""
    places: tuple[Integers, Integers]
    """Those where p has more, and those where q has."""
    surpluses: tuple[Floats, Floats]
    shared: Floats
    """The mass that both have at each place."""

    @classmethod
    def of(
        cls, sizes: tuple[int, int], weights: Floats | None, order: Integers, starts: Integers
    ) -> "Balance":
        """``order`` lists equal rows together, and ``weights`` is None where they are equal."""
        n, m = sizes
        masses = np.repeat((float(m), float(n)), sizes) if weights is None else weights
        ordered = masses[order]
        of_p = ordered * (order < n)
        of_p, of_q = np.add.reduceat(of_p, starts), np.add.reduceat(ordered - of_p, starts)
        shared, lead = np.minimum(of_p, of_q), of_p - of_q
        rounding = WEIGHT_ROUNDING * shared
        ahead, behind = (lead > rounding).nonzero()[0], (lead < -rounding).nonzero()[0]
        more, less = lead[ahead], -lead[behind]
        if weights is not None and len(more) and len(less):
            ratio = np.sqrt(less.sum() / more.sum())  # the totals differ by rounding
            more, less = more * ratio, less / ratio
        whole = float(n * m) if weights is None else 1.0
        return cls(n, masses, whole, order, starts, (ahead, behind), (more, less), shared)

    def rows(self) -> tuple[Integers, Integers]:
        """A row of p at each place where p has more, and a row of q at each where q has."""
        firsts, lasts = (
            pick.reduceat(self.order, self.starts) for pick in (np.minimum, np.maximum)
        )
        return firsts[self.places[0]], lasts[self.places[1]] - self.split

    def moves(
        self, origins: Integers, ends: Integers, flows: Floats
    ) -> tuple[Integers, Integers, Floats]:
        """A plan between the two lists of places, as one between the rows of p and of q."""
        staying = self.shared.nonzero()[0]
        origins = np.concatenate((staying, self.places[0][origins]))
        ends = np.concatenate((staying, self.places[1][ends]))
        flows = np.concatenate((self.shared[staying], flows))
        entries, rows, flows = self._among_rows(origins, flows, self.order < self.split)
        entries, columns, flows = self._among_rows(ends[entries], flows, self.order >= self.split)
        return rows[entries], columns - self.split, flows / self.whole

    def _among_rows(
        self, places: Integers, flows: Floats, on_side: np.ndarray
    ) -> tuple[Integers, Integers, Floats]:
        """Split flows among one side's rows at their places: each piece's flow, row and mass."""
        rows = self.order[on_side]
        edges = np.append(0, on_side.cumsum())[np.append(self.starts, len(on_side))]
        size = len(flows) + len(rows)
        entries, slots, pieces = np.empty(size, int), np.empty(size, int), np.empty(size)
        count = _pour(
            places, flows, edges[:-1].copy(), edges[1:], self.masses[rows], entries, slots, pieces
        )
        return entries[:count], rows[slots[:count]], pieces[:count]


@compiled()
def _pour(
    places: Integers,
    flows: Floats,
    cursors: Integers,
    stops: Integers,
    room: Floats,
    entries: Integers,
    slots: Integers,
    pieces: Floats,
) -> int:
    """Fill the slots of each place in turn. Its last slot takes what rounding leaves over."""
    count = 0
    for entry in range(len(flows)):
        place, left = places[entry], flows[entry]
        while left > 0:
            slot = cursors[place]
            piece = left
            if slot + 1 < stops[place] and room[slot] <= left:
                piece = room[slot]
                cursors[place] += 1
            entries[count], slots[count], pieces[count] = entry, slot, piece
            room[slot] -= piece
            left -= piece
            count += 1
    return count
