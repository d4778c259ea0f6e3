"""The engine's sums for rows in Dask. Each task runs the engine on one pair of blocks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ipmkit.engine import sums
from ipmkit.engine.finite import require_finite
from ipmkit.engine.frame import Frame
from ipmkit.engine.linear_sums import linear_pair_sums, linear_row_sums, linear_term
from ipmkit.engine.sweep import Region, count_pairs, frame_of
from ipmkit.kernels.kernel import Kernel
from ipmkit.runtime.offload import Substitutes
from ipmkit.runtime.types import Floats, Integers
from ipmkit.streams.grid import Grid, Side, summed


def shared_frame(frame: Frame | None, regions: Sequence[Region]) -> Frame:
    """The centre and precision that the whole job would have in memory."""
    with np.errstate(all="ignore"):
        frame = frame or frame_of(regions)
    return replace(frame, pairs=max(frame.pairs, count_pairs(regions)))


def pair_sums(
    kernels: Sequence[Kernel],
    samples: Sequence[Floats],
    weights: Sequence[Floats],
    threads: int | None = None,
    frame: Frame | None = None,
) -> Floats:
    (kernel,) = kernels
    if linear := linear_term(kernel):
        return linear_pair_sums(linear, samples, weights)
    grids = _grids(list(map(Side, samples, weights)), kernel)
    cells = list(grids)
    frame = shared_frame(frame, [(samples[i], None if i == j else samples[j]) for i, j in cells])
    jobs = [(grids[i, j], partial(_pair_sum, kernel, frame, 1 + (i == j))) for i, j in cells]
    totals = np.zeros((len(samples), len(samples)), np.longdouble)
    for index, _, total in summed(jobs, threads):
        totals[cells[index]] += total
    return require_finite((totals + np.triu(totals, 1).T).astype(float)[None])


def row_sums(
    kernel: Kernel,
    a: Floats,
    b: Floats | None,
    weights: Floats,
    threads: int | None = None,
    frame: Frame | None = None,
) -> Floats:
    if linear := linear_term(kernel):
        return linear_row_sums(linear, a, a if b is None else b, weights)
    grid = Grid.of(Side(a), Side(a if b is None else b, weights), len(kernel.terms))
    function = partial(_row_sums, kernel, shared_frame(frame, [(a, b)]))
    totals = np.zeros(len(a))
    for _, rows, total in summed([(grid, function)], threads, by_block=True):
        totals[rows] += total
    return require_finite(totals)


def unit_pair_sums(
    kernel: Kernel,
    samples: Sequence[Floats],
    unit: Integers,
    count: int,
    threads: int | None,
    frame: Frame,
) -> Floats:
    """The kernel summed over each pair of units. No row leaves its block to join its unit."""
    sides = list(map(Side, samples, np.split(unit.astype(np.int16), [len(samples[0])])))
    function = partial(_unit_pairs, kernel, replace(frame, pairs=len(unit) ** 2 // 2), count)
    grids = _grids(sides, kernel).values()
    half = sum(total for *_, total in summed([(grid, function) for grid in grids], threads))
    return require_finite(np.add(half, np.transpose(half)))


SUBSTITUTES: Substitutes = {"pair_sums": pair_sums, "row_sums": row_sums}


def _grids(sides: Sequence[Side], kernel: Kernel) -> dict[tuple[int, int], Grid]:
    return {
        (i, j): Grid.of(sides[i], None if i == j else sides[j], len(kernel.terms))
        for i, j in combinations_with_replacement(range(len(sides)), 2)
    }


def _pair_sum(
    kernel: Kernel, frame: Frame, mirrors: int, a: Floats, down: Floats, b: Any, across: Any
) -> Any:
    """The weighted sum over two blocks, which stand for ``mirrors`` such pairs, or within one."""
    if b is None:
        return np.longdouble(sums.pair_sums([kernel], [a], [down], 1, frame).item())
    return mirrors * (down * sums.row_sums(kernel, a, b, across, 1, frame)).sum(dtype=np.longdouble)


def _row_sums(kernel: Kernel, frame: Frame, a: Floats, _: None, b: Floats, across: Floats) -> Any:
    return sums.row_sums(kernel, a, b, across, 1, frame)


def _unit_pairs(
    kernel: Kernel, frame: Frame, count: int, a: Floats, down: Integers, b: Any, across: Any
) -> Floats:
    first, second = _by_unit(a, down), None if b is None else _by_unit(b, across)
    return sums.half_bin_sums(kernel, first, second, count, 1, frame)


def _by_unit(points: Floats, unit: Integers) -> tuple[Floats, Integers]:
    order = np.argsort(unit, kind="stable")
    return points[order], unit[order].astype(int)
