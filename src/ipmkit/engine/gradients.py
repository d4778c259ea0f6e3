"""The sums of a radial kernel and their gradients, from one pass over the tiles on the CPU."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ipmkit.engine import compiled_loops
from ipmkit.engine.frame import Frame
from ipmkit.engine.gradient_loops import term_loop, weigh_slopes
from ipmkit.engine.metrics import Distances, Rows
from ipmkit.engine.plan import Plan
from ipmkit.engine.sweep import Task, sweep
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Floats

CLOSE = {np.float32: 2.0**-10, np.float64: 2.0**-24}
"""Below this share of the two norms, a squared distance is too small for a product's gradient."""
NEGLIGIBLE = {np.float32: 1e-32, np.float64: 1e-300}
ONE_TILE_ROWS = 384
CELLS = (0, 0), (0, 1), (1, 1)


class Field(NamedTuple):
    """What one weighted sample does at the points of another."""

    potentials: Any
    """The kernel's mean at each point, less the offset of radial terms."""
    forces: Any
    """The gradient of that mean times the point's own mass; None where it was not asked for."""


Fields: TypeAlias = dict[tuple[int, int], Field]
"""At ``[i, j]``, the field of sample j at the points of sample i."""


@dataclass(frozen=True)
class _Plan(Plan):
    @property
    def side(self) -> int:
        # A tile of slopes shares the cache with the distances.
        return 256 if self.width < 768 else 512


class _Block(NamedTuple):
    rows: Rows
    centred: Floats
    norms: Floats


class _SlopeTiles:
    """Executes tiles of squared distances, for terms whose bandwidths are proportional."""

    def __init__(self, terms: Sequence[Radial], frame: Frame) -> None:
        self.plan = _Plan(3 * len(frame.centre), 2 * len(terms))
        self._centre, scales = frame.centre, np.ones(len(frame.centre)) / terms[0].bandwidth
        smooth = all(term.formula.smooth for term in terms)
        self.metric = Distances(frame, scales, compiled_loops, smooth, frame.single)
        self.dtype = cast = self.metric.dtype
        self._scales = scales.astype(cast)
        self._limits = cast(CLOSE[cast]), self.metric.floor, cast(NEGLIGIBLE[cast])
        # Slopes are kept near 1 in the tiles; this takes their sums back to gradients.
        heaviest = max(term.weight for term in terms)
        self.steepness = 2 * heaviest * scales
        self._passes = []
        for term in terms:
            first = term is terms[0]
            stretch = 1.0 if first else float(np.ravel(terms[0].bandwidth / term.bandwidth)[0]) ** 2
            settings = cast(stretch), cast(stretch * term.weight / heaviest), float(term.weight)
            loop = term_loop(term.formula, cast is np.float32)
            parameters = tuple(map(cast, term.parameters))
            self._passes.append((loop, (*settings, not self._passes), parameters))

    def prepare(self, points: Floats) -> _Block:
        rows = self.metric.prepare(points)
        if len(self._scales) > compiled_loops.NARROW:
            return _Block(rows, rows.factors, rows.norms)
        centred, norms = np.empty(points.shape, self.dtype), np.empty(len(points), self.dtype)
        compiled_loops.centre_rows(rows.points, self._centre, self._scales, centred, norms)
        return _Block(rows, centred, norms)

    def values(self, a: _Block, rows: slice, b: _Block, columns: slice) -> Floats:
        tile = np.empty((rows.stop - rows.start, columns.stop - columns.start), self.dtype)
        self.metric.fill(a.rows, rows, b.rows, columns, tile)
        if a is b and rows == columns:
            tile.ravel()[:: len(tile) + 1] = 0
        return tile

    def fields(self, squared: Floats, a: "_Run", b: "_Run", both: bool) -> tuple[Field, Field]:
        """One tile's share of the field at ``a`` and, if ``both``, of that at ``b``."""
        down, across = np.zeros(len(squared)), np.zeros(squared.shape[1])
        sloped = a.moving or b.moving
        slopes = np.empty(squared.shape if sloped else (0, 0), self.dtype)
        for loop, settings, parameters in self._passes:
            loop(squared, settings, parameters, a.masses, b.masses, down, across, slopes)
        if not sloped:
            return Field(down, None), Field(across, None)
        if not both:  # a point's pull on itself is nothing, but its rounding is not
            slopes.ravel()[:: len(slopes) + 1] = 0
        a_rows, b_rows = a.arrays[1], b.arrays[1]
        a_forces, b_forces = np.zeros(a_rows.shape, self.dtype), np.zeros(b_rows.shape, self.dtype)
        weigh_slopes(
            slopes, squared, a.arrays, b.arrays, self._scales, self._limits, a_forces, b_forces
        )
        if a.moving:
            a_forces -= self.metric.multiply(slopes, b_rows, out=np.empty_like(a_forces))
        if b.moving and both:
            b_forces -= self.metric.multiply(slopes.T, a_rows, out=np.empty_like(b_forces))
        return Field(down, a_forces), Field(across, b_forces)


class _Run(NamedTuple):
    """Some rows of one sample."""

    arrays: tuple[Floats, Floats, Floats, Floats]
    masses: Floats
    moving: bool


def radial_fields(
    terms: Sequence[Radial],
    samples: Sequence[Floats],
    masses: Sequence[Floats],
    moving: Sequence[bool],
    threads: int | None,
    frame: Frame,
    multiply: Callable[..., Floats] | None = None,
) -> Fields:
    """The fields of ``terms``, which share a metric, with forces on the ``moving`` samples.

    A job too small for threads of its own has ``multiply``, if given, do its matrix products.
    """
    with np.errstate(all="ignore"):
        tiles = _SlopeTiles(terms, frame)
        tops = [each.max() for each in masses]
        shares = [(each / top).astype(tiles.dtype) for each, top in zip(masses, tops, strict=True)]

        def run(side: int, block: _Block, inner: slice, outer: slice) -> _Run:
            arrays = block.rows.points[inner], block.centred[inner], block.norms[inner]
            return _Run((*arrays, shares[side][outer]), masses[side][outer], moving[side])

        if max(map(len, samples)) > ONE_TILE_ROWS:
            fields = _swept(tiles, samples, run, moving, threads)
        else:
            tiles.metric.multiply = multiply or np.matmul
            with nullcontext() if multiply else single_threaded_blas():
                fields = _in_three_tiles(tiles, samples, run)
        for (i, j), (_, forces) in fields.items():
            if moving[i]:
                forces *= (tiles.steepness * (tops[i] * tops[j])).astype(forces.dtype)
                if tiles.dtype is np.float32 and not math.isfinite(forces.ravel().sum()):
                    double = replace(frame, single=False)
                    return radial_fields(terms, samples, masses, moving, threads, double, multiply)
    return fields


def _in_three_tiles(
    tiles: _SlopeTiles, samples: Sequence[Floats], run: Callable[..., _Run]
) -> Fields:
    """A training batch, where planning a sweep would take as long as the sums."""
    fields = {}
    blocks = [tiles.prepare(points) for points in samples]
    whole = [slice(0, len(points)) for points in samples]
    runs = [run(side, blocks[side], whole[side], whole[side]) for side in (0, 1)]
    for i, j in CELLS:
        squared = tiles.values(blocks[i], whole[i], blocks[j], whole[j])
        fields[j, i], fields[i, j] = tiles.fields(squared, runs[i], runs[j], i != j)[::-1]
    return fields


def _swept(
    tiles: _SlopeTiles,
    samples: Sequence[Floats],
    run: Callable[..., _Run],
    moving: Sequence[bool],
    threads: int | None,
) -> Fields:
    def reduce(task: Task) -> list[tuple[tuple[int, int], slice, Field]]:
        i, j = CELLS[task.region]
        a, parts = run(i, task.a, task.strip.rows, task.rows), []
        for inner, (columns, mirrored, squared) in zip(
            task.strip.columns, task.tiles(), strict=True
        ):
            both = mirrored or i != j
            at_a, at_b = tiles.fields(squared, a, run(j, task.b, inner, columns), both)
            parts += [((i, j), task.rows, at_a), ((j, i), columns, at_b)][: 1 + both]
        return parts

    fields = {
        (i, j): Field(np.zeros(len(points)), np.zeros(points.shape) if moving[i] else None)
        for i, points in enumerate(samples)
        for j in (0, 1)
    }
    regions = [(samples[i], None if i == j else samples[j]) for i, j in CELLS]
    for _, parts in sweep(tiles, regions, reduce, threads):
        for cell, where, (potentials, forces) in parts:
            fields[cell].potentials[where] += potentials
            if moving[cell[0]]:
                fields[cell].forces[where] += forces
    return fields
