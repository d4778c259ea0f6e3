"""Sums of a kernel over pairs of points, in float64 and in a fixed order.

Every sum is of k(x, y) - base(x) - base(y); see `Kernel.base`. No statistic depends on the base.
"""

from collections.abc import Sequence

import numpy as np

from ipmkit.engine.finite import require_finite
from ipmkit.engine.frame import Frame
from ipmkit.engine.lattice_sums import lattice_pair_sums
from ipmkit.engine.linear_sums import linear_pair_sums, linear_row_sums, linear_term
from ipmkit.engine.sweep import Region, Task, count_pairs, frame_of, sweep
from ipmkit.engine.tiles import Tiles
from ipmkit.engine.weighing import weigher
from ipmkit.kernels.kernel import Kernel
from ipmkit.runtime.offload import replaceable
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Floats, Integers

ONE_TILE_ROWS = 160
"""Up to this many rows, one pooled tile costs less than planning three."""


@replaceable
def pair_sums(
    kernels: Sequence[Kernel],
    samples: Sequence[Floats],
    weights: Sequence[Floats],
    threads: int | None = None,
    frame: Frame | None = None,
) -> Floats:
    """For each kernel, the matrix of weighted sums over all pairs from two of the samples."""
    if len(kernels) == 1 and (linear := linear_term(kernels[0])):
        return linear_pair_sums(linear, samples, weights)
    if sum(map(len, samples)) <= ONE_TILE_ROWS:
        return require_finite(_one_tile_sums(kernels, samples, weights, frame))
    # The parts of a float32 job must all round the bandwidth alike, or their difference shows it.
    rough_part = frame is not None and frame.single and frame.pairs > 0
    if not rough_part and (by_lag := lattice_pair_sums(kernels, samples, weights)) is not None:
        return by_lag
    # In this order each region shares a prepared sample with the one before it.
    cells = [(i, j) for i in range(len(samples)) for j in range(i, len(samples))]
    regions = [(samples[i], None if i == j else samples[j]) for i, j in cells]

    tiles = _tiles(kernels, regions, frame)
    weigh = weigher(tiles)

    def reduce(task: Task) -> Floats:
        a_masses, b_masses = (weights[side] for side in cells[task.region])
        down, across = weigh(task, a_masses, b_masses)
        totals: Floats = down.dot(a_masses[task.rows]) + across.dot(b_masses[task.columns])
        return totals

    # Extended precision, where there is any, keeps millions of strips from adding up rounding.
    totals = np.zeros((len(cells), len(kernels)), np.longdouble)
    for task, part in sweep(tiles, regions, reduce, threads):
        totals[task.region] += part
    sums = np.empty((len(kernels), len(samples), len(samples)))
    for (i, j), total in zip(cells, totals, strict=True):
        sums[:, i, j] = sums[:, j, i] = total
    return require_finite(sums)


def _one_tile_sums(
    kernels: Sequence[Kernel],
    samples: Sequence[Floats],
    weights: Sequence[Floats],
    frame: Frame | None,
) -> Floats:
    pooled = np.concatenate(samples)
    sides, start = np.zeros((len(samples), len(pooled))), 0
    for side, masses in zip(sides, weights, strict=True):
        side[start : start + len(masses)] = masses
        start += len(masses)
    with single_threaded_blas(), np.errstate(all="ignore"):
        tiles = Tiles(kernels, frame or Frame.around(*samples), pairs=len(pooled) ** 2)
        rows, whole = tiles.prepare(pooled), slice(0, len(pooled))
        return np.array([sides @ tile @ sides.T for tile in tiles.values(rows, whole, rows, whole)])


@replaceable
def row_sums(
    kernel: Kernel,
    a: Floats,
    b: Floats | None,
    weights: Floats,
    threads: int | None = None,
    frame: Frame | None = None,
) -> Floats:
    """K(a, b) @ weights. With no ``b``, K(a, a) at half the cost."""
    if linear := linear_term(kernel):
        return linear_row_sums(linear, a, a if b is None else b, weights)
    masses = weights if b is None else np.zeros(len(a))
    down, across = _margins(kernel, (a, b), (masses, weights), False, threads, frame)
    return require_finite(down + across if b is None else down)


@replaceable
def margins(
    kernel: Kernel, a: Floats, b: Floats, threads: int | None = None, frame: Frame | None = None
) -> tuple[Floats, Floats]:
    """The sums of the rows and of the columns of K(a, b), from one pass."""
    ones = np.ones(len(a)), np.ones(len(b))
    down, across = _margins(kernel, (a, b), ones, True, threads, frame)
    return require_finite(down), across


def _margins(
    kernel: Kernel,
    region: Region,
    masses: tuple[Floats, Floats],
    by_column: bool,
    threads: int | None,
    frame: Frame | None,
) -> tuple[Floats, Floats]:
    tiles = _tiles([kernel], [region], frame)
    weigh = weigher(tiles, by_column)
    down, across = (np.zeros(len(each)) for each in masses)
    for task, parts in sweep(tiles, [region], lambda task: weigh(task, *masses), threads):
        down[task.rows] += parts[0][0]
        across[task.columns] += parts[1][0]
    return down, across


@replaceable
def bin_sums(
    kernel: Kernel,
    points: Floats,
    edges: Integers,
    threads: int | None = None,
    frame: Frame | None = None,
) -> Floats:
    """The sum over each pair of bins, where bin i is rows ``edges[i]`` to ``edges[i + 1]``."""
    count = len(edges) - 1
    bins = np.repeat(np.arange(count), np.diff(edges))
    half = half_bin_sums(kernel, (points, bins), None, count, threads, frame)
    return require_finite(half + half.T)


def half_bin_sums(
    kernel: Kernel,
    first: tuple[Floats, Integers],
    second: tuple[Floats, Integers] | None,
    count: int,
    threads: int | None,
    frame: Frame | None,
) -> Floats:
    """Sums by bin between two sets of points, or within one, that still lack their transpose.

    Each set comes with its rows' bins, which rise.
    """
    regions = [(first[0], second[0] if second else None)]
    row_bins, bins = first[1], (second or first)[1]
    tiles = _tiles([kernel], regions, frame)

    def reduce(task: Task) -> tuple[slice, slice, Floats]:
        down, across = row_bins[task.rows], bins[task.columns]
        sums = np.zeros((down[-1] - down[0] + 1, across[-1] - across[0] + 1))
        for columns, mirrored, (tile,) in task.tiles():
            if task.triangle and not mirrored:
                tile *= 0.5  # the transpose brings the other half
            tiles.loops.add_to_bins(tile, down - down[0], bins[columns] - across[0], sums)
        return slice(down[0], down[-1] + 1), slice(across[0], across[-1] + 1), sums

    half = np.zeros((count, count))
    for _, (rows, columns, sums) in sweep(tiles, regions, reduce, threads):
        half[rows, columns] += sums
    return half


@replaceable
def kernel_matrix(kernel: Kernel, a: Floats, b: Floats, threads: int | None = None) -> Floats:
    """The whole of K(a, b)."""
    matrix = np.empty((len(a), len(b)))

    def reduce(task: Task) -> None:
        for columns, _, (tile,) in task.tiles():
            matrix[task.rows, columns] = tile

    for _ in sweep(_tiles([kernel], [(a, b)], None), [(a, b)], reduce, threads):
        pass
    return matrix


def _tiles(kernels: Sequence[Kernel], regions: Sequence[Region], frame: Frame | None) -> Tiles:
    with np.errstate(all="ignore"):
        return Tiles(kernels, frame or frame_of(regions), count_pairs(regions))
