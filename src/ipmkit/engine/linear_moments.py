"""The moments of two linear kernel matrices, from XᵀY rather than from pairs of rows."""

import math
from functools import partial

import numpy as np

from ipmkit.engine.frame import unit_of
from ipmkit.engine.metrics import SINGLE_RANGE, fixed
from ipmkit.engine.tiles import loops_for
from ipmkit.kernels.polynomial import Polynomial
from ipmkit.measures.probes import probe_rows
from ipmkit.runtime.cuts import cuts, cuts_by_cells
from ipmkit.runtime.threads import in_order
from ipmkit.runtime.types import Floats

PANEL_COLUMNS = 1024
SMALL_CELLS = 2**16
COMPILE_FROM_CELLS = 2**19

Panel = tuple[int, slice]
"""A side, and some of its columns."""


class _Side:
    """Rows less their mean, in a unit near their spread, handed out a few at a time."""

    def __init__(self, term: Polynomial, points: Floats, threads: int | None) -> None:
        self.points, self.unit = points, unit_of([probe_rows(points)])
        single = points.dtype == np.float32 and points.size >= SMALL_CELLS
        self._precisions = (np.float32, np.float64) if single else (np.float64,)
        self._centre_rows = loops_for(points.size >= COMPILE_FROM_CELLS).centre_rows
        self.centre, self._scales = term.anchor, np.full(points.shape[1], 1 / self.unit)
        self.factor = term.weight * term.scale * self.unit * self.unit
        parts = cuts_by_cells(points.shape, 2 * SMALL_CELLS)
        totals = in_order(self._column_sums, parts, threads)
        self.centre = self.centre + sum(totals) / len(points) * self.unit

    def rows(self, part: slice, columns: slice = slice(None)) -> tuple[Floats, Floats]:
        """The rows and their squared norms, in single precision where products cannot overflow."""
        points = fixed(self.points[part, columns])
        for dtype in self._precisions:
            rows, norms = np.empty(points.shape, dtype), np.empty(len(points))
            self._centre_rows(points, self.centre[columns], self._scales[columns], rows, norms)
            if norms.max() < SINGLE_RANGE**2:
                break
        return rows, norms

    def _column_sums(self, part: slice) -> Floats:
        rows, _ = self.rows(part)
        return np.asarray(np.ones(len(rows), rows.dtype).dot(rows), float)


def linear_moments(
    terms: tuple[Polynomial, Polynomial],
    samples: tuple[Floats, Floats],
    cells: list[tuple[int, int]],
    threads: int | None,
) -> tuple[Floats, Floats, Floats]:
    """The fields of `Moments`. The sum of K times L is |XᵀY|², in time linear in the rows."""
    n, width = len(samples[0]), sum(each.shape[1] for each in samples)
    threads = 1 if n * width < SMALL_CELLS else threads
    sides = [_Side(*each, threads) for each in zip(terms, samples, strict=True)]
    panels = [[(i, part) for part in cuts(samples[i].shape[1], PANEL_COLUMNS)] for i in (0, 1)]
    pairs = [
        (left, right)
        for i, j in cells
        for left in panels[i]
        for right in panels[j]
        if i != j or right[1].start >= left[1].start
    ]
    parts = cuts(n, max(2 * SMALL_CELLS // width, min(1024, math.ceil(n / 2))))
    products, diagonals = np.zeros((2, 2)), np.zeros((2, n))
    unmeasured = [*panels[0], *panels[1]]
    # Three products at a time bound the memory, and are all that narrow data has.
    for start in range(0, len(pairs), 3):
        batch = pairs[start : start + 3]
        used = [panel for panel in panels[0] + panels[1] if any(panel in pair for pair in batch)]
        fresh = [unmeasured.pop(unmeasured.index(panel)) for panel in used if panel in unmeasured]
        multiply = partial(_multiply, sides, batch, used, fresh, diagonals)
        totals = [np.zeros((a.stop - a.start, b.stop - b.start)) for (_, a), (_, b) in batch]
        for blocks in in_order(multiply, parts, threads, label="Multiplying"):
            for total, block in zip(totals, blocks, strict=True):
                total += block
        for (left, right), total in zip(batch, totals, strict=True):
            copies = 2 if left[0] == right[0] and left != right else 1
            products[left[0], right[0]] += copies * np.einsum("ij,ij->", total, total)
    factors = np.array([side.factor for side in sides])
    # Around the mean, every row of a linear kernel's matrix sums to zero.
    return products * np.outer(factors, factors), np.zeros((2, n)), factors[:, None] * diagonals


def _multiply(
    sides: list[_Side],
    batch: list[tuple[Panel, Panel]],
    used: list[Panel],
    fresh: list[Panel],
    diagonals: Floats,
    part: slice,
) -> list[Floats]:
    """The batch's products over some rows. Also adds the ``fresh`` panels to the rows' norms."""
    rows, norms = zip(*(sides[side].rows(part, columns) for side, columns in used), strict=True)
    for panel in fresh:
        diagonals[panel[0], part] += norms[used.index(panel)]
    # Unlike @, dot frees the GIL even where the result is small.
    return [rows[used.index(left)].T.dot(rows[used.index(right)]) for left, right in batch]
