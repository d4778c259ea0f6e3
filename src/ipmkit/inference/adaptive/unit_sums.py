"""The second stage: add features of rows into the sums of their units, a block at a time."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ipmkit.engine.plan import cuts
from ipmkit.inference.swaps.design import Swaps
from ipmkit.runtime.threads import checkpoint, in_order
from ipmkit.runtime.types import Booleans, Floats, Integers

Features = Callable[[Floats], list[Floats]]

TILE_CELLS = 2**18
TILE_ROWS = 1024
TILE_UNITS = 32
BLOCK_CELLS = 2**22
BLOCK_ROWS = 2**15
SHORTEST_BLOCK = 2**12


def block_sums(features: Features, points: Floats, unit: Integers, moving: Booleans) -> Floats:
    """Units by features, for any rows in any order. The sums of several blocks add up.

    Rows that never change sides say nothing about a split, and are left out.
    """
    order = np.flatnonzero(moving[unit])
    order = order[np.argsort(unit[order].astype(np.int16), kind="stable")]
    present, rank = _runs(unit[order])
    step = int(np.clip(TILE_CELLS // points.shape[1], 1, TILE_ROWS))
    sums = np.zeros((len(moving), sum(each.shape[1] for each in features(points[:1]))))
    for tile in cuts(len(order), step) if len(order) else ():
        checkpoint()
        parts, ranks = features(points[order[tile]]), rank[tile]
        firsts = np.arange(ranks[0], ranks[-1] + 1, TILE_UNITS)
        edges = np.append(np.searchsorted(ranks, firsts), len(ranks))
        for start, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
            # A product with a small indicator matrix is the fastest segmented sum in NumPy.
            here = np.arange(ranks[start], ranks[stop - 1] + 1)
            member = (here[:, None] == ranks[start:stop]).astype(np.float32)
            sums[present[here]] += np.hstack([member @ part[start:stop] for part in parts])
    return sums


def unit_sums(
    features: Features, samples: Sequence[Floats], swaps: Swaps, threads: int | None
) -> Floats:
    """`block_sums` over both samples, in consecutive blocks so that a memory map streams."""
    units = np.split(swaps.unit, [len(samples[0])])
    blocks = []
    for points, unit in zip(samples, units, strict=True):
        longest = max(1, min(BLOCK_ROWS, BLOCK_CELLS // points.shape[1]))
        step = min(longest, max(SHORTEST_BLOCK, len(points) // 4))
        blocks += [(points[part], unit[part]) for part in cuts(len(points), step)]
    add = partial(block_sums, features, moving=swaps.moving)
    if len(swaps.unit) < SHORTEST_BLOCK and samples[0].shape[1] < 64:
        threads = 1
    parts = in_order(lambda block: add(*block), blocks, threads, label="Reading the rows")
    sums = next(parts)
    for part in parts:
        sums += part
    return sums


def _runs(ordered: Integers) -> tuple[Integers, Integers]:
    """The distinct values, and each entry's place among them."""
    fresh = np.diff(ordered, prepend=-1) != 0
    return ordered[fresh], np.cumsum(fresh) - 1
