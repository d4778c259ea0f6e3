"""The second stage: add features of rows into the sums of their units, a block at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ipmkit.engine.distinct import pooled_rows
from ipmkit.inference.swaps.design import Swaps
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.offload import Remote
from ipmkit.runtime.threads import checkpoint, in_order, single_threaded_blas
from ipmkit.runtime.types import Booleans, Floats, Integers

Features = Callable[[Floats], list[Floats]]

TILE_CELLS = 2**18
TILE_ROWS = 512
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
    step = max(1, min(TILE_CELLS // points.shape[1], TILE_ROWS))
    sums: Any = None  # the first tile, if only an empty one, tells the number of features
    for tile in cuts(len(order), step) or [slice(0)]:
        checkpoint()
        parts, ranks = features(points[order[tile]]), rank[tile]
        if sums is None:
            sums = np.zeros((len(moving), sum(part.shape[1] for part in parts)))
        if len(present) == len(order):  # no unit has two rows
            sums[present[tile]] = np.concatenate(parts, axis=1)
            continue
        firsts = np.arange(ranks[0], ranks[-1] + 1, TILE_UNITS)
        edges = np.append(np.searchsorted(ranks, firsts), len(ranks))
        for start, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
            # A product with a small indicator matrix is the fastest segmented sum in NumPy.
            here = np.arange(ranks[start], ranks[stop - 1] + 1)
            member = (here[:, None] == ranks[start:stop]).astype(np.float32)
            sums[present[here]] += np.hstack([member @ part[start:stop] for part in parts])
    return np.asarray(sums)


def unit_sums(
    features: Features, samples: Sequence[Floats], swaps: Swaps, threads: int | None
) -> Floats:
    """`block_sums` over both samples, in consecutive blocks, wherever their rows are."""
    if len(swaps.dealt) * max(samples[0].shape[1], 64) < TILE_CELLS:
        pooled = pooled_rows(samples, np.arange(len(swaps.dealt)))
        return _dealt_sums(features, swaps.moving, pooled, swaps.dealt)
    units = swaps.dealt[: len(samples[0])], swaps.dealt[len(samples[0]) :]
    add, blocks, fetched = partial(_dealt_sums, features, swaps.moving), [], []
    for points, unit in zip(samples, units, strict=True):
        longest = max(1, min(BLOCK_ROWS, BLOCK_CELLS // points.shape[1]))
        parts = cuts(len(points), min(longest, max(SHORTEST_BLOCK, len(points) // 4)))
        if isinstance(points, Remote):
            fetched.append(points.total(add, unit, parts))
        else:
            blocks += [(points, unit, part) for part in parts]

    def add_here(block: tuple[Floats, Any, slice]) -> Floats:
        points, unit, part = block
        return add(points[part], unit[part])

    found = chain(
        map(np.array, fetched), in_order(add_here, blocks, threads, label="Reading the rows")
    )
    sums = next(found)
    for more in found:
        sums += more
    return sums


def _dealt_sums(features: Features, moving: Booleans, points: Floats, unit: Any) -> Floats:
    with single_threaded_blas():
        return block_sums(features, points, np.asarray(unit), moving)


def _runs(ordered: Integers) -> tuple[Integers, Integers]:
    """The distinct values, and each entry's place among them."""
    present = np.flatnonzero(np.bincount(ordered))
    return present, present.searchsorted(ordered)
