"""Inner products of two centred kernel matrices over paired rows, without holding either."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipmkit.engine.frame import Frame
from ipmkit.engine.plan import Plan, cuts
from ipmkit.engine.sums import linear_term, require_finite
from ipmkit.engine.sweep import Task, sweep
from ipmkit.engine.tiles import Tiles
from ipmkit.kernels.kernel import Kernel
from ipmkit.kernels.polynomial import Polynomial
from ipmkit.runtime.threads import checkpoint, in_order, single_threaded_blas
from ipmkit.runtime.types import Floats

PANEL_COLUMNS = 1024
PANEL_ROWS = 4096
SINGLE_FROM_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class Moments:
    """What HSIC needs of the matrices K (index 0) and L (index 1)."""

    products: Floats
    """The sum over all entries of one matrix times the other, for each pair of indices."""
    row_sums: Floats
    diagonals: Floats

    def hsic(self, i: int, j: int, unbiased: bool) -> Any:
        """tr(KHLH) / n², or the U-statistic that leaves the diagonals out."""
        n, total, rows = len(self.row_sums[0]), self.products[i][j], self.row_sums
        first, second = rows[i], rows[j]
        if not unbiased:
            return (
                total - 2 * (first * second).sum() / n + first.sum() * second.sum() / n**2
            ) / n**2
        total = total - (self.diagonals[i] * self.diagonals[j]).sum()
        first, second = first - self.diagonals[i], second - self.diagonals[j]
        grand = first.sum() * second.sum() / ((n - 1) * (n - 2))
        return (total - 2 * (first * second).sum() / (n - 2) + grand) / (n * (n - 3))


class PairedTiles:
    """Executes the same tile under two kernels, each on its own columns of the joined rows."""

    def __init__(self, kernels: tuple[Kernel, Kernel], x: Floats, y: Floats) -> None:
        self.sides = [
            Tiles([kernel], Frame.around(points), len(points) ** 2)
            for kernel, points in zip(kernels, (x, y), strict=True)
        ]
        self.split = x.shape[1]
        self.plan = Plan(x.shape[1] + y.shape[1], sum(len(kernel.terms) for kernel in kernels))

    def prepare(self, points: Floats) -> list[Any]:
        parts = np.hsplit(points, [self.split])
        return [tiles.prepare(part) for tiles, part in zip(self.sides, parts, strict=True)]

    def values(self, a: list[Any], rows: slice, b: list[Any], columns: slice) -> list[Floats]:
        return [next(tiles.values(a[k], rows, b[k], columns)) for k, tiles in enumerate(self.sides)]


def moments(
    kernels: tuple[Kernel, Kernel], x: Floats, y: Floats, norms: bool, threads: int | None
) -> Moments:
    """The moments of the two kernel matrices. Without ``norms``, only their cross product."""
    cells = [(0, 1), (0, 0), (1, 1)] if norms else [(0, 1)]
    first, second = map(linear_term, kernels)
    with np.errstate(all="ignore"):
        if first and second and x.shape[1] + y.shape[1] <= 2 * len(x):
            found = _from_features([_features(first, x), _features(second, y)], cells, threads)
        else:
            found = _from_tiles(kernels, x, y, cells, threads)
    require_finite(found.products)
    return found


def _from_tiles(
    kernels: tuple[Kernel, Kernel],
    x: Floats,
    y: Floats,
    cells: list[tuple[int, int]],
    threads: int | None,
) -> Moments:
    ones = np.ones(len(x))

    def reduce(task: Task) -> tuple[Floats, list[tuple[slice, list[Floats]]]]:
        products, parts = np.zeros((2, 2)), []
        for columns, mirrored, tiles in task.tiles():
            for i, j in cells:
                products[i, j] += (1 + mirrored) * tiles[i].ravel().dot(tiles[j].ravel())
            parts.append((task.rows, [tile.dot(ones[columns]) for tile in tiles]))
            if mirrored:
                parts.append((columns, [ones[task.rows].dot(tile) for tile in tiles]))
        return products, parts

    products, row_sums = np.zeros((2, 2), np.longdouble), np.zeros((2, len(x)))
    region = np.hstack([x, y]), None
    for _, (part, sums) in sweep(PairedTiles(kernels, x, y), [region], reduce, threads):
        products += part
        for where, values in sums:
            row_sums[:, where] += values
    diagonals = np.array([kernels[0].diagonal(x), kernels[1].diagonal(y)])
    return Moments(products.astype(float), row_sums, diagonals)


def _features(term: Polynomial, points: Floats) -> tuple[Floats, float]:
    """Centred rows no larger than 1, and what their dot products are to be multiplied by."""
    single = points.dtype == np.float32 and points.size >= SINGLE_FROM_CELLS
    rows = points - term.anchor.astype(np.float32 if single else np.float64)
    rows -= rows.mean(axis=0, dtype=float).astype(rows.dtype)
    unit = 2.0 ** math.frexp(max(rows.max(), -rows.min()))[1]
    rows /= unit
    return rows, term.weight * term.scale * unit * unit


def _from_features(
    sides: list[tuple[Floats, float]], cells: list[tuple[int, int]], threads: int | None
) -> Moments:
    """For linear kernels the sum of K times L is |XᵀY|², in time linear in the rows."""
    features, factors = [rows for rows, _ in sides], np.array([factor for _, factor in sides])
    panels = [cuts(rows.shape[1], PANEL_COLUMNS) for rows in features]
    tasks = [
        (i, j, left, right)
        for i, j in cells
        for left in panels[i]
        for right in panels[j]
        if i != j or right.start >= left.start
    ]

    def squared_norm(task: tuple[int, int, slice, slice]) -> float:
        i, j, left, right = task
        total = np.zeros((left.stop - left.start, right.stop - right.start))
        for rows in cuts(len(features[0]), PANEL_ROWS):
            checkpoint()
            total += features[i][rows, left].T @ features[j][rows, right]
        return (1 + (i == j and left != right)) * float(np.vdot(total, total))

    small = sum(rows.size for rows in features) < SINGLE_FROM_CELLS
    products = np.zeros((2, 2))
    norms = in_order(squared_norm, tasks, 1 if small else threads, label="Multiplying")
    for (i, j, _, _), value in zip(tasks, norms, strict=True):
        products[i, j] += value * factors[i] * factors[j]
    with single_threaded_blas():
        row_sums = [rows @ rows.sum(axis=0, dtype=float).astype(rows.dtype) for rows in features]
    diagonals = [np.einsum("ij,ij->i", rows, rows) for rows in features]
    return Moments(products, factors[:, None] * row_sums, factors[:, None] * diagonals)
