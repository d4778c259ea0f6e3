"""The squared distances among a few rows."""

import math
from functools import lru_cache
from itertools import accumulate

import numpy as np

from ipmkit.engine.frame import Frame
from ipmkit.engine.metrics import Distances
from ipmkit.engine.plan import Plan, strips_of
from ipmkit.engine.sweep import threads_for
from ipmkit.engine.tiles import COMPILE_FROM_WORK, loops_for
from ipmkit.runtime.threads import in_order
from ipmkit.runtime.types import Booleans, Floats


def pair_distances(
    points: Floats, weights: Floats | None, unit: float, threads: int | None = None
) -> tuple[Floats, Floats | None]:
    """|a - b|² / unit² for each pair of rows, once, and the product of the pair's weights.

    They are accurate far from the origin, and exactly 0 for equal rows.
    """
    count, plan = math.comb(len(points), 2), Plan(points.shape[1], terms=0)
    work = count * Plan(points.shape[1]).work_per_pair
    large, scales = work >= COMPILE_FROM_WORK, np.full(points.shape[1], 1 / unit)
    with np.errstate(all="ignore"):
        frame = Frame.around(points)
        metric = Distances(frame, scales, loops_for(large), False, frame.single and large)
        rows = metric.prepare(points)
    squared, products = np.empty(count, metric.dtype), None if weights is None else np.empty(count)
    strips = strips_of(plan, len(points), len(points), True, True)
    tiles = [(strip.rows, columns) for strip in strips for columns in strip.columns]
    shapes = [(a.stop - a.start, b.stop - b.start) for a, b in tiles]
    sizes = (
        math.comb(n, 2) if a == b else n * m for (a, b), (n, m) in zip(tiles, shapes, strict=True)
    )
    ends = list(accumulate(sizes, initial=0))

    def fill(index: int) -> None:
        (a, b), shape, part = tiles[index], shapes[index], slice(ends[index], ends[index + 1])
        tile = np.empty(shape, metric.dtype) if a == b else squared[part].reshape(shape)
        with np.errstate(all="ignore"):
            metric.fill(rows, a, rows, b, tile)
        if a == b:
            squared[part] = tile[_below_diagonal(len(tile))]
        if weights is not None and products is not None:
            both = np.einsum("i,j", weights[a], weights[b])
            products[part] = both[_below_diagonal(len(tile))] if a == b else both.ravel()

    for _ in in_order(fill, range(len(tiles)), threads_for(work, threads)):
        pass
    return squared, products


@lru_cache(4)
def _below_diagonal(side: int) -> Booleans:
    return np.tri(side, k=-1, dtype=bool)
