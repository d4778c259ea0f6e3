"""Stretches of a series that are far enough apart to be swapped as if independent."""

import math
from itertools import count as counting
from typing import NamedTuple

import numpy as np

from ipmkit.runtime.types import Booleans, Integers

LENGTH, MARGIN = 1.6, 0.65
"""Of a block, and of the part of it that is left out, in multiples of the series' memory."""
MOST_BLOCKS = 64
FEWEST_SHARED_BLOCKS = 16
FEWEST_DATES = 5
SHORTEST_BLOCK = 10
"""A series that cannot fill blocks of twice its memory needs at least blocks this long."""


class Blocks(NamedTuple):
    """Each row's block, and whether it is clear of the margins between blocks."""

    of_row: Integers
    kept: Booleans
    length: float
    too_short: bool = False


def separate_blocks(positions: Integers, n: int, memory: float, alpha: float) -> Blocks:
    """Each side cut into blocks longer than the memory, if that leaves enough splits."""
    sizes = n, len(positions) - n
    few, many = sorted(sizes)

    def needed(splits: float) -> int:
        return next(k for k in counting(1) if math.comb(k + k * many // few, k) >= splits)

    # Every further block multiplies the splits, which the adjustment for many columns needs.
    fewest = max(
        needed(3 / alpha), min(few // SHORTEST_BLOCK, needed(12 / alpha)), min(few // 15, 7)
    )
    # A short memory is often one that was underestimated, so it gets longer blocks in proportion.
    length = max(LENGTH * memory, min(3 * memory, SHORTEST_BLOCK))
    count = min(max(fewest, int(few / length)), MOST_BLOCKS, few)
    x, y = (
        _cut(side, size, count * size // few, memory)
        for side, size in zip(np.split(positions, [n]), sizes, strict=True)
    )
    return Blocks(
        np.concatenate((x.of_row, y.of_row + x.of_row.max() + 1)),
        np.concatenate((x.kept, y.kept)),
        few / count,
        bool(few / count < min(2 * memory, SHORTEST_BLOCK)),
    )


def on_whole_dates(blocks: Blocks, step: Integers, n: int) -> Blocks:
    """Rows of one date share its ups and downs, so no cut may part them, if enough are left."""
    _, date = np.unique(2 * step + (np.arange(len(step)) >= n), return_inverse=True)
    of_row = np.round(np.bincount(date, blocks.of_row) / np.bincount(date)).astype(int)[date]
    counts = [len(np.unique(side)) for side in np.split(of_row, [n])]
    if min(counts) < FEWEST_DATES or (of_row == blocks.of_row).all():
        return blocks
    # Where every date is a block, the margins would only cut into dates.
    kept = blocks.kept | (sum(counts) == date.max() + 1)
    return blocks._replace(of_row=of_row, kept=kept, length=len(step) / sum(counts))


def shared_blocks(step: Integers, steps: int, memory: float) -> Blocks:
    """Stretches of the moments that both sides cover. The memory is counted in moments."""
    fewest = np.clip(steps // 45, FEWEST_SHARED_BLOCKS, 2 * FEWEST_SHARED_BLOCKS)
    count = int(np.clip(steps / (LENGTH * memory), fewest, min(MOST_BLOCKS, steps)))
    return _cut(step, steps, count, memory)


def _cut(positions: Integers, size: int, count: int, memory: float) -> Blocks:
    """Blocks that touch are alike at their ends, which raises false alarms: so leave a margin."""
    block = positions * count // size
    start = -(-block * size // count)
    margin = int(min(MARGIN * memory, size / count / 2))
    inside = positions - start - margin // 2
    return Blocks(block, (inside >= 0) & (inside < -(-size // count) - margin), size / count)
