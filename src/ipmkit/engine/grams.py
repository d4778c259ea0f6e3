"""Products of two samples along their longer side, on threads and without a copy of either."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ipmkit.engine.frame import unit_of
from ipmkit.kernels.polynomial import Polynomial
from ipmkit.measures.probes import probe_rows, typical_square
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.threads import in_order, thread_count
from ipmkit.runtime.types import Floats

PANEL = 1024
PASS_WORK = 128
"""Reading a cell costs about as much as this many of its multiplications."""
NARROW = 40
CACHE_CELLS = 3 * 2**14
SMALL = 2**14
THREADS_FROM_CELLS = 2**17
TASK_WORK = 2**33
ORDINARY = 1e6
NEAR = {np.float32: 0.5, np.float64: 256.0}
"""Rows whose squared offset is within this many variances are multiplied as they lie."""
ALL = slice(None)

Cell = tuple[int, int]
Block = tuple[Cell, slice, slice]


def unit_for(term: Polynomial, points: Floats) -> tuple[float, float]:
    """A unit in which fourth powers stay in range, and an ordinary row's squared distance."""
    offsets = probe_rows(points, 7) - term.anchor
    with np.errstate(all="ignore"):
        typical = typical_square(offsets)
    if ORDINARY**-2 < typical < ORDINARY**2:
        return 1.0, typical
    probe = probe_rows(points, 256)
    return unit_of([probe if (probe != probe[0]).any() else points]), typical


@dataclass(frozen=True, eq=False)
class Features:
    """Takes rows to z near the origin, where the term is ``factor`` z·z' but for a base."""

    term: Polynomial
    dtype: Any
    unit: float
    shift: Floats | None
    """The anchor, as one row or many; None where the rows are near enough as they lie."""

    @classmethod
    def of(cls, term: Polynomial, points: Floats, dtype: Any) -> "Features":
        unit, typical = unit_for(term, points)
        if unit == 1 and np.square(term.anchor).sum() <= NEAR[dtype] * typical:
            return cls(term, dtype, unit, None)
        # NumPy subtracts a whole block several times faster than it broadcasts a short row.
        short = (
            points.shape[1] <= NARROW
            and points.size > 4 * CACHE_CELLS
            and points.flags.c_contiguous
        )
        copies = CACHE_CELLS // points.shape[1] if short else 1
        return cls(term, dtype, unit, np.tile(term.anchor.astype(dtype), (copies, 1)))

    @property
    def factor(self) -> float:
        return float(self.term.weight * self.term.scale * self.unit * self.unit)

    @property
    def steepness(self) -> float:
        """Takes z' to the term's gradient in the other row."""
        return self.factor / self.unit

    def rows(self, points: Floats, part: slice, columns: slice = ALL) -> Floats:
        rows = points[part, columns]
        if self.shift is None:
            usable = rows.itemsize in rows.strides and min(rows.strides) > 0  # by BLAS
            return rows.astype(self.dtype, copy=not usable)
        rows = rows - self.shift[: len(rows) if len(self.shift) >= len(rows) else 1, columns]
        return rows if self.unit == 1 else np.divide(rows, self.unit, out=rows)


def grams(
    sides: Sequence[Features],
    samples: Sequence[Floats],
    cells: list[Cell],
    tall: bool,
    threads: int | None,
) -> tuple[dict[Cell, Floats], list[Floats]]:
    """For each cell ZᵀZ', and each side's column sums; or unless ``tall``, only ZZᵀ."""
    shapes = [each.shape if tall else each.shape[::-1] for each in samples]
    panels = [cuts(short, PANEL) for _, short in shapes]
    blocks = [
        ((i, j), a, b)
        for i, j in cells
        for a, b in product(panels[i], panels[j])
        if i != j or a.start <= b.start
    ]
    breadth = panels[0][0].stop + panels[1][0].stop
    # Products that share a task find their rows in the cache.
    batches = [blocks] if tall and len(blocks) == len(cells) else [[each] for each in blocks]
    tasks, summed = [], set[tuple[int, int]]()
    for batch in batches:
        used = {(k, p.start): p for cell, *ab in batch for k, p in zip(cell, ab, strict=True)}
        fresh = sorted(used.keys() - summed) if tall else []
        summed.update(fresh)
        long = shapes[batch[0][0][0]][0]
        tasks += [(batch, used, fresh, part) for part in parts_of(long, breadth, len(batches))]

    def multiply(task: tuple[list[Block], dict[Cell, slice], list[Cell], slice]) -> list[Floats]:
        (batch, used, fresh, whole), totals = task, list[Floats]()
        for part in blocks_of(whole, breadth):
            rows = {
                (k, start): sides[k].rows(samples[k], part, panel)
                if tall
                else sides[k].rows(samples[k], panel, part).T
                for (k, start), panel in used.items()
            }
            ones = np.ones(part.stop - part.start, sides[0].dtype)
            found = [_product(ones, rows[key]) for key in fresh]
            found += [_product(rows[i, a.start], rows[j, b.start]) for (i, j), a, b in batch]
            if not totals:  # small products come from many blocks, and are added in double
                totals = [each.astype(float) if each.size <= SMALL else each for each in found]
                continue
            for total, more in zip(totals, found, strict=True):
                total += more
        return totals

    matrices: dict[Cell, Floats] = {}
    sums: list[Floats] = [np.zeros(short) for _, short in shapes]
    for (batch, used, fresh, _), totals in zip(
        tasks, on_threads(multiply, tasks, samples, threads), strict=True
    ):
        for key, total in zip(fresh, totals, strict=False):
            sums[key[0]][used[key]] += total
        for ((i, j), a, b), total in zip(batch, totals[len(fresh) :], strict=True):
            if (i, j) in matrices:
                matrices[i, j][a, b] += total
            else:
                rest = (0, shapes[i][1] - a.stop), (0, shapes[j][1] - b.stop)
                matrices[i, j] = np.pad(total, rest) if rest[0][1] or rest[1][1] else total
    for (i, j), a, b in blocks:
        if i == j and a != b:
            matrices[i, j][b, a] = matrices[i, j][a, b].T
    return matrices, sums


def _product(a: Floats, b: Floats) -> Floats:
    """aᵀb. For a small result only dot frees the GIL, but only @ reads a panel where it lies."""
    if a is b and a.shape[1] <= NARROW:  # the symmetric product is the slower one there
        b = a.copy("K")
    return a.T @ b if a.shape[-1] * b.shape[1] > 2**16 else a.T.dot(b)


def parts_of(length: int, breadth: int, batches: int = 1) -> list[slice]:
    """Tasks along the longer side, in a number that threads share evenly."""
    count = max(
        length * breadth * (breadth + PASS_WORK) // TASK_WORK + 1,
        min(max(2, length // _block_length(breadth)), 8) // batches,
    )
    return cuts(length, max(16, -(-length // 2 ** (count - 1).bit_length())))


def blocks_of(part: slice, breadth: int) -> list[slice]:
    return cuts(part.stop, _block_length(breadth), part.start)


def _block_length(breadth: int) -> int:
    """What stays in the cache, or else what repays the adding up of the products."""
    return max(CACHE_CELLS // breadth, 4 * breadth)


def on_threads(
    work: Callable[[Any], Any], tasks: list[Any], samples: Sequence[Floats], threads: int | None
) -> Iterator[Any]:
    allowed, large = thread_count(threads), sum(each.size for each in samples) >= THREADS_FROM_CELLS
    return in_order(work, tasks, allowed if large else 1, label="Multiplying")
