"""What executes a tile of a radial kernel together with its slopes, on the CPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ipmkit.engine import compiled_loops
from ipmkit.engine.frame import Frame
from ipmkit.engine.metrics import Distances, Rows
from ipmkit.engine.plan import Plan
from ipmkit.engine.slopes.loops import term_loop, weigh_slopes
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.types import Floats

CLOSE = {np.float32: 2.0**-10, np.float64: 2.0**-24}
"""Below this share of the two norms, a squared distance is too small for a product's gradient."""
LARGEST_SINGLE_NORM = 1e36
NEGLIGIBLE = {np.float32: 1e-32, np.float64: 1e-300}


@dataclass(frozen=True)
class SlopePlan(Plan):
    @property
    def side(self) -> int:
        # A tile of slopes shares the cache with the distances.
        return 256 if self.width < 768 else 512


class Block(NamedTuple):
    rows: Rows
    centred: Floats
    norms: Floats


class Run(NamedTuple):
    """Some rows of one sample."""

    arrays: tuple[Floats, Floats, Floats, Floats]
    masses: Floats
    moving: bool

    @classmethod
    def of(cls, block: Block, rows: slice, shares: Floats, masses: Floats, moving: bool) -> "Run":
        """``shares`` are the masses over the largest, in the tiles' precision."""
        arrays = block.rows.points[rows], block.centred[rows], block.norms[rows], shares
        return cls(arrays, masses, moving)


class SlopeTiles:
    """Executes tiles of squared distances, for terms whose bandwidths are proportional."""

    overflowed = False
    """Set once a row has been too far out for single precision, so that the job must be redone."""

    def __init__(self, terms: Sequence[Radial], frame: Frame) -> None:
        self.plan = SlopePlan(3 * len(frame.centre), 2 * len(terms))
        self._centre, scales = frame.centre, np.ones(len(frame.centre)) / terms[0].bandwidth
        smooth = all(term.formula.smooth for term in terms)
        self.metric = Distances(frame, scales, compiled_loops, smooth, frame.single)
        self.dtype = cast = self.metric.dtype
        self._scales = scales.astype(cast)
        self._limits = cast(CLOSE[cast]), self.metric.floor, cast(NEGLIGIBLE[cast])
        # Slopes are kept near 1 in the tiles; this takes their sums back to gradients.
        self.heaviest = heaviest = max(term.weight for term in terms)
        self.steepness = 2 * heaviest * scales
        self._no_tile = np.empty((0, 0), cast)
        self._passes: list[tuple[Any, ...]] = []
        for term in terms:
            first = term is terms[0]
            stretch = 1.0 if first else float(np.ravel(terms[0].bandwidth / term.bandwidth)[0]) ** 2
            share = term.weight / heaviest
            settings = cast(stretch), cast(stretch * share), cast(share), float(term.weight)
            loop = term_loop(term.formula, cast is np.float32)
            parameters = tuple(map(cast, term.parameters))
            self._passes.append((loop, (*settings, not self._passes), parameters))

    def prepare(self, points: Floats) -> Block:
        rows = self.metric.prepare(points)
        centred, norms = rows.factors, rows.norms
        if len(self._scales) <= compiled_loops.NARROW:
            centred, norms = np.empty(points.shape, self.dtype), np.empty(len(points), self.dtype)
            compiled_loops.centre_rows(rows.points, self._centre, self._scales, centred, norms)
        if self.dtype is np.float32 and not norms.max() < LARGEST_SINGLE_NORM:
            self.overflowed = True
        return Block(rows, centred, norms)

    def values(self, a: Block, rows: slice, b: Block, columns: slice) -> Floats:
        tile = np.empty((rows.stop - rows.start, columns.stop - columns.start), self.dtype)
        self.metric.fill(a.rows, rows, b.rows, columns, tile)
        return tile

    def potentials(self, squared: Floats, a: Run, b: Run) -> tuple[Floats, Floats, Floats]:
        """The tile's weighted sums by row and by column, and its slopes if either side moves."""
        down, across = np.zeros(len(squared)), np.zeros(squared.shape[1])
        slopes = np.empty_like(squared) if a.moving or b.moving else self._no_tile
        for loop, *settings in self._passes:
            loop(squared, *settings, a.masses, b.masses, down, across, self._no_tile, slopes)
        return down, across, slopes

    def matrix(self, squared: Floats, moving: bool) -> tuple[Floats, Floats]:
        """The tile's values over `heaviest`, and its slopes if ``moving``."""
        matrix, unused = np.zeros_like(squared), [np.empty(0)] * 4
        slopes = np.empty_like(squared) if moving else self._no_tile
        for loop, *settings in self._passes:
            loop(squared, *settings, *unused, matrix, slopes)
        return matrix, slopes

    def forces(self, slopes: Floats, squared: Floats, a: Run, b: Run, both: bool) -> list[Any]:
        """Σ slope (a - b) over `steepness`: at ``a`` and, off the diagonal (``both``), at ``b``."""
        if not len(slopes):
            return [None, None]
        if not both:  # a point's pull on itself is nothing, but its rounding is not
            slopes.ravel()[:: len(slopes) + 1] = 0
        a_rows, b_rows = a.arrays[1], b.arrays[1]
        forces = [np.zeros(a_rows.shape, self.dtype), np.zeros(b_rows.shape, self.dtype)]
        weigh_slopes(slopes, squared, a.arrays, b.arrays, self._scales, self._limits, *forces)
        if a.moving:
            forces[0] -= self.metric.multiply(slopes, b_rows, out=np.empty_like(a_rows))
        if b.moving and both:
            forces[1] -= self.metric.multiply(slopes.T, a_rows, out=np.empty_like(b_rows))
        return forces
