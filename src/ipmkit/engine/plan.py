"""How a rectangle or triangle of pairs is cut up. Nothing here touches the data.

A block is as many rows as are prepared at once. A tile is as many pairs as fit in cache. A strip
is a run of tiles along the same rows, and is one thread's task. The cuts depend only on the
shape of the job, so sums come out the same on any number of threads.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ipmkit.runtime.cuts import cuts

BLOCK_CELLS = 2**23
STRIP_WORK = 2**28
FORMULA_WORK = 32
"""Evaluating a kernel costs about as much as this many columns of the matrix product."""


class Strip(NamedTuple):
    """Tiles along one run of rows, counted from the start of their blocks."""

    rows: slice
    columns: list[slice]


@dataclass(frozen=True)
class BlockPair:
    rows: slice
    columns: slice
    triangle: bool
    """The block meets itself, so only the tiles on and above the diagonal are visited."""


@dataclass(frozen=True)
class Plan:
    """The cuts for points with ``width`` columns and kernels with ``terms`` terms in all."""

    width: int
    terms: int = 1

    @property
    def side(self) -> int:
        # Wide rows need large tiles to repay the packing that the matrix product does.
        return 256 if self.width <= 32 or self.width > 2**15 else 384 if self.width < 256 else 768

    @property
    def work_per_pair(self) -> int:
        return self.width + FORMULA_WORK * self.terms

    def block_pairs(self, rows: int, columns: int | None) -> list[BlockPair]:
        """The blocks of a rectangle, or with no ``columns`` of the upper triangle."""
        most = min(2**16, max(self.side, BLOCK_CELLS // self.width))
        return [
            BlockPair(down, across, columns is None and down == across)
            for down in cuts(rows, most)
            for across in cuts(rows if columns is None else columns, most)
            if columns is not None or across.start >= down.start
        ]

    def strips(self, rows: int, columns: int, triangle: bool) -> list[Strip]:
        """The strips of one pair of blocks. Thin rectangles get long tiles of the usual area."""
        area = self.side**2
        down = cuts(rows, self.side if triangle else max(self.side, area // columns))
        across = down if triangle else cuts(columns, max(self.side, area // rows))
        run = max(1, STRIP_WORK // (area * self.work_per_pair))
        return [
            Strip(part, across[first : first + run])
            for index, part in enumerate(down)
            for first in range(index if triangle else 0, len(across), run)
        ]
