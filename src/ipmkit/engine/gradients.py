"""The sums of a radial kernel and their gradients, from one pass over the tiles on the CPU."""

from collections.abc import Sequence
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
from ipmkit.runtime.types import Floats

CLOSE = {np.float32: 2.0**-10, np.float64: 2.0**-24}
"""Below this share of the two norms, a squared distance is too small for a product's gradient."""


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
        return 256 if self.width < 256 else 512


class _Block(NamedTuple):
    rows: Rows
    centred: Floats
    norms: Floats


class _SlopeTiles:
    """Executes tiles of squared distances, for terms whose bandwidths are proportional."""

    def __init__(self, terms: Sequence[Radial], frame: Frame) -> None:
        self.plan = _Plan(3 * len(frame.centre), 2 * len(terms))
        self._centre, self.scales = frame.centre, np.ones_like(frame.centre) / terms[0].bandwidth
        smooth = all(term.formula.smooth for term in terms)
        self._metric = Distances(frame, self.scales, compiled_loops, smooth, frame.single)
        self.dtype = dtype = self._metric.dtype
        self.narrow_scales = self.scales.astype(dtype)
        self.limits = np.array(
            [CLOSE[dtype], self._metric.floor, 1e6 * np.finfo(dtype).tiny], dtype
        )
        self.largest = max(term.weight for term in terms)
        self.passes = []
        for term in terms:
            stretch = float(np.ravel(terms[0].bandwidth / term.bandwidth)[0]) ** 2
            settings = stretch, term.weight, stretch * term.weight / self.largest, term.parameters
            self.passes.append((term_loop(term.formula.drop, term.formula.slope), settings))

    def prepare(self, points: Floats) -> _Block:
        rows = self._metric.prepare(points)
        if len(self.scales) > compiled_loops.NARROW:
            return _Block(rows, rows.factors, rows.norms)
        centred, norms = np.empty(points.shape, self.dtype), np.empty(len(points), self.dtype)
        compiled_loops.centre_rows(rows.points, self._centre, self.narrow_scales, centred, norms)
        return _Block(rows, centred, norms)

    def values(self, a: _Block, rows: slice, b: _Block, columns: slice) -> Floats:
        tile = np.empty((rows.stop - rows.start, columns.stop - columns.start), self.dtype)
        self._metric.fill(a.rows, rows, b.rows, columns, tile)
        if a is b and rows == columns:
            tile.ravel()[:: len(tile) + 1] = 0
        return tile


def radial_fields(
    terms: Sequence[Radial],
    samples: Sequence[Floats],
    masses: Sequence[Floats],
    moving: Sequence[bool],
    threads: int | None,
    frame: Frame,
) -> Fields:
    """The fields of ``terms``, which share a metric, with forces on the ``moving`` samples."""
    with np.errstate(all="ignore"):
        tiles = _SlopeTiles(terms, frame)
    sides = range(len(samples))
    cells = [(i, j) for i in sides for j in sides[i:]]
    heaviest = [each.max() for each in masses]
    relative = [
        (each / top).astype(tiles.dtype) for each, top in zip(masses, heaviest, strict=True)
    ]
    fields = {
        (i, j): Field(np.zeros(len(samples[i])), np.zeros(samples[i].shape) if moving[i] else None)
        for i in sides
        for j in sides
    }

    def reduce(task: Task) -> list[tuple[tuple[int, int], slice, Floats, Floats | None]]:
        i, j = cells[task.region]
        rows, parts = task.rows, []
        a = _part(task.a, task.strip.rows, relative[i][rows])
        for part, (columns, mirrored, squared) in zip(
            task.strip.columns, task.tiles(), strict=True
        ):
            down, across = np.zeros(len(squared)), np.zeros(squared.shape[1])
            sloped = moving[i] or moving[j]
            slopes = np.zeros(squared.shape if sloped else (0, 0), tiles.dtype)
            for loop, settings in tiles.passes:
                loop(squared, *settings, masses[i][rows], masses[j][columns], down, across, slopes)
            a_forces = b_forces = None
            both = mirrored or i != j
            if sloped:
                b = _part(task.b, part, relative[j][columns])
                a_forces, b_forces = np.zeros_like(a[1]), np.zeros_like(b[1])
                weigh_slopes(
                    slopes, squared, a, b, tiles.narrow_scales, tiles.limits, a_forces, b_forces
                )
                if moving[i]:
                    a_forces -= slopes @ b[1]
                if moving[j] and both:
                    b_forces -= slopes.T @ a[1]
            parts.append(((i, j), rows, down, a_forces))
            if both:
                parts.append(((j, i), columns, across, b_forces))
        return parts

    regions = [(samples[i], None if i == j else samples[j]) for i, j in cells]
    for _, parts in sweep(tiles, regions, reduce, threads):
        for cell, where, potentials, forces in parts:
            fields[cell].potentials[where] += potentials
            if moving[cell[0]]:
                fields[cell].forces[where] += forces
    for (i, j), (_, forces) in fields.items():
        if moving[i]:
            forces *= 2 * heaviest[i] * heaviest[j] * (tiles.largest * tiles.scales)
            if tiles.dtype == np.float32 and not np.isfinite(forces).all():
                double = replace(frame, single=False)
                return radial_fields(terms, samples, masses, moving, threads, double)
    return fields


def _part(block: _Block, rows: slice, masses: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    return block.rows.points[rows], block.centred[rows], block.norms[rows], masses
