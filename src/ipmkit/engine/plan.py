"""How a rectangle or triangle of pairs is cut up. Nothing here touches the data.

A block is as many rows as are prepared at once. A tile is as many pairs as fit in cache. A strip
is a run of tiles along the same rows, and is one thread's task. The cuts depend only on the
shape of the job, so sums come out the same on any number of threads.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.types import Integers

BLOCK_CELLS = 2**23
STRIP_WORK = 2**28
THREADS_FROM_WORK = 2**23
SMALLEST_SQUARE = 80
FORMULA_WORK = 32
"""Evaluating a kernel costs about as much as this many columns of the matrix product."""


@dataclass(frozen=True, eq=False)
class Strip:
    """Tiles along one run of rows, counted from the start of their blocks."""

    rows: slice
    columns: list[slice]
    triangle: bool
    fine: bool
    """Whether a tile on the diagonal is cut further, to spare most of its lower half."""

    @cached_property
    def bounds(self) -> Integers:
        """Each tile's first and last row and column, and whether it stands for its mirror too."""
        tiles: list[tuple[int, ...]] = []
        rows = self.rows
        for part in self.columns:
            if self.triangle and self.fine and part == rows:
                tiles += _upper_half(part.start, part.stop)
            else:
                mirrored = self.triangle and part != rows
                tiles.append((rows.start, rows.stop, part.start, part.stop, mirrored))
        return np.array(tiles, np.int64)


def _upper_half(start: int, stop: int) -> Iterator[tuple[int, ...]]:
    if stop - start <= SMALLEST_SQUARE:
        yield start, stop, start, stop, False
        return
    middle = start + (stop - start + 32) // 64 * 32
    yield from _upper_half(start, middle)
    yield start, middle, middle, stop, True
    yield from _upper_half(middle, stop)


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


@lru_cache(32)
def strips_of(plan: Plan, rows: int, columns: int, triangle: bool, alone: bool) -> list[Strip]:
    """The strips of one pair of blocks. Thin rectangles get long tiles of the usual area.

    Where it is worth two threads, a rectangle is cut at least in two. So is a triangle that is
    ``alone`` in its job.
    """
    side, area = plan.side, plan.side**2
    work = rows * columns * plan.work_per_pair // (1 + triangle)
    halved = work >= THREADS_FROM_WORK if alone else work >= 4 * THREADS_FROM_WORK and not triangle
    height = side if triangle else max(side, area // columns)
    down = cuts(rows, min(height, max(64, rows // 32 * 16 + 16)) if halved else height)
    across = down if triangle else cuts(columns, max(side, area // rows))
    most = min(STRIP_WORK, work // 2) if halved else STRIP_WORK
    run = max(1, most // (down[0].stop * across[0].stop * plan.work_per_pair))
    return [
        Strip(part, across[first : first + run], triangle, fine=plan.width < 192)
        for index, part in enumerate(down)
        for first in range(index if triangle else 0, len(across), run)
    ]
