"""The squared distances among a few rows."""

import math

import numpy as np

from ipmkit.engine.frame import Frame
from ipmkit.engine.sweep import Task, count_pairs, sweep
from ipmkit.engine.tiles import Tiles
from ipmkit.kernels.formula import Array, Formula, Namespace
from ipmkit.kernels.kernel import Kernel
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.types import Floats


def identity(xp: Namespace, squared: Array) -> Array:
    return squared


SQUARED = Formula("squared", identity, lambda xp, _: 1.0, at_zero=0.0, smooth=False)


def pair_distances(
    points: Floats, weights: Floats | None, unit: float, threads: int | None = None
) -> tuple[Floats, Floats | None]:
    """|a - b|² / unit² for each pair of rows, once, and the product of the pair's weights.

    They are accurate far from the origin, and exactly 0 for equal rows.
    """

    def reduce(task: Task) -> list[list[Floats]]:
        found = []
        for columns, mirrored, (tile,) in task.tiles():
            both = [tile]
            if weights is not None:
                both.append(np.outer(weights[task.rows], weights[columns]))
            below = None if mirrored else np.tri(len(tile), k=-1, dtype=bool)
            found.append([each.flatten() if mirrored else each[below] for each in both])
        return found

    regions, kernel = [(points, None)], Kernel.of_terms(Radial(SQUARED, bandwidth=unit))
    with np.errstate(all="ignore"):
        tiles = Tiles([kernel], Frame.around(points), count_pairs(regions))
    pairs, filled = np.empty((1 if weights is None else 2, math.comb(len(points), 2))), 0
    for _, found in sweep(tiles, regions, reduce, threads):
        for part in found:
            np.stack(part, out=pairs[:, filled : (filled := filled + len(part[0]))])
    return pairs[0], None if weights is None else pairs[1]
