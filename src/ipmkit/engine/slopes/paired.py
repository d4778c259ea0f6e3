"""The gradient of a blend of two radial kernel matrices over paired rows, as HSIC and CKA need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ipmkit.engine.frame import Frame
from ipmkit.engine.slopes.loops import blend_slopes
from ipmkit.engine.slopes.tiles import Block, Run, SlopePlan, SlopeTiles
from ipmkit.engine.sweep import Task, sweep
from ipmkit.runtime.types import Floats


class _PairedSlopeTiles:
    """Executes the same tile for both sides, each on its own columns of the joined rows."""

    def __init__(self, sides: list[SlopeTiles], widths: list[int]) -> None:
        self.sides, self.split = sides, widths[:1]
        self.plan: Any = SlopePlan(3 * sum(widths), 4)

    def prepare(self, points: Floats) -> list[Block]:
        parts = np.hsplit(points, self.split)
        return [tiles.prepare(part) for tiles, part in zip(self.sides, parts, strict=True)]

    def values(self, a: list[Block], rows: slice, b: list[Block], columns: slice) -> list[Floats]:
        return [tiles.values(a[k], rows, b[k], columns) for k, tiles in enumerate(self.sides)]


def paired_forces(
    terms: Sequence[Sequence[Any]],
    samples: Sequence[Floats],
    blends: Mapping[int, tuple[Floats, Floats]],
    single: bool,
    threads: int | None,
) -> dict[int, Floats]:
    """For each side in ``blends``, each row's sum over j of M_ij times its kernel's gradient.

    A blend gives M as shares of the two kernel matrices, and a level to take from each row and
    from each column.
    """
    with np.errstate(all="ignore"):
        frames = (replace(Frame.around(points), single=single) for points in samples)
        sides = list(map(SlopeTiles, terms, frames))
    scaled = {}
    for side, (shares, levels) in blends.items():
        shares = shares * [tiles.heaviest for tiles in sides]
        unit, dtype = np.abs(shares).max(), sides[side].dtype
        scaled[side] = unit, (shares / unit).astype(dtype), (levels / unit).astype(dtype)

    def run(side: int, blocks: list[Block], rows: slice) -> Run:
        ones = np.ones(rows.stop - rows.start, sides[side].dtype)
        return Run.of(blocks[side], rows, ones, ones, moving=True)

    def reduce(task: Task) -> list[tuple[int, slice, Floats]]:
        parts = []
        for inner, (columns, both, squared) in zip(task.strip.columns, task.tiles(), strict=True):
            found = [sides[side].matrix(squared[side], side in blends) for side in (0, 1)]
            (first, second), slopes = zip(*found, strict=True)
            for side, (_, shares, levels) in scaled.items():
                blend_slopes(
                    slopes[side], first, second, shares, levels[task.rows], levels[columns]
                )
                a, b = run(side, task.a, task.strip.rows), run(side, task.b, inner)
                at_a, at_b = sides[side].forces(slopes[side], squared[side], a, b, both)
                parts += [(side, task.rows, at_a), (side, columns, at_b)][: 1 + both]
        return parts

    forces = {side: np.zeros(samples[side].shape) for side in blends}
    executor = _PairedSlopeTiles(sides, [points.shape[1] for points in samples])
    for _, parts in sweep(executor, [(np.hstack(samples), None)], reduce, threads):
        for side, where, part in parts:
            forces[side][where] += part
    if any(tiles.overflowed for tiles in sides):
        return paired_forces(terms, samples, blends, False, threads)
    return {side: each * (scaled[side][0] * sides[side].steepness) for side, each in forces.items()}
