"""The sums of a radial kernel and their gradients, from one pass over the tiles on the CPU."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ipmkit.engine.frame import Frame
from ipmkit.engine.slopes.passes import weigh
from ipmkit.engine.slopes.tiles import Block, Multiply, SlopeTiles
from ipmkit.engine.sweep import Task, sweep
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.types import Floats

CELLS = (0, 1), (0, 0), (1, 1)
FEW_TILES_ROWS = 2048
"""Up to this many rows, forces have so few parts that the tiles' precision can add them up."""


class Field(NamedTuple):
    """What one weighted sample does at the points of another."""

    potentials: Any
    """The kernel's mean at each point, less the offset of radial terms."""
    forces: Any
    """The gradient of that mean times the point's own mass; None where it was not asked for."""


Fields: TypeAlias = dict[tuple[int, int], Field]
"""At ``[i, j]``, the field of sample j at the points of sample i."""


def radial_fields(
    terms: Sequence[Radial],
    samples: Sequence[Floats],
    masses: Sequence[Floats],
    moving: Sequence[bool],
    threads: int | None,
    frame: Frame,
    multiply: Multiply | None,
) -> Fields:
    """The fields of ``terms``, which share a metric, with forces on the ``moving`` samples.

    A small job brings its own ``multiply``, and takes each pair of samples as one tile.
    """
    with np.errstate(all="ignore"):
        for single in (frame.single, False):
            tiles = SlopeTiles(terms, frame, single, multiply)
            job = _Job(tiles, masses, moving)
            fields = job.in_three_tiles(samples) if multiply else job.swept(samples, threads)
            if not tiles.overflowed:
                break
    return fields


class _Job:
    def __init__(self, tiles: SlopeTiles, masses: Sequence[Floats], moving: Sequence[bool]) -> None:
        self.tiles, self.moving = tiles, moving
        # The gain keeps weighted slopes near 1, and so clear of what is negligible.
        gain = len(masses[0]) * len(masses[1])
        self.masses, self.gains = masses, [(each * gain).astype(tiles.dtype) for each in masses]
        self.lengths = (tiles.steepness / gain).astype(tiles.dtype)

    def in_three_tiles(self, samples: Sequence[Floats]) -> Fields:
        fields, blocks = {}, list(map(self.tiles.prepare, samples))
        for i, j in CELLS:
            rows, columns = slice(0, len(samples[i])), slice(0, len(samples[j]))
            found = self._tile(i, blocks[i], rows, rows, j, blocks[j], columns, columns)
            fields[j, i], fields[i, j] = found[::-1]
        return fields

    def swept(self, samples: Sequence[Floats], threads: int | None) -> Fields:
        def reduce(task: Task) -> list[tuple[tuple[int, int], slice, Field]]:
            (i, j), rows, parts = CELLS[task.region], task.rows, []
            for inner in task.strip.columns:
                start = task.blocks.columns.start
                columns = slice(start + inner.start, start + inner.stop)
                at_a, at_b = self._tile(i, task.a, task.strip.rows, rows, j, task.b, inner, columns)
                parts.append(((i, j), rows, at_a))
                if i != j or rows != columns:
                    parts.append(((j, i), columns, at_b))
            return parts

        dtype = self.tiles.dtype if max(map(len, samples)) <= FEW_TILES_ROWS else float
        fields = {
            (i, j): Field(np.zeros(len(each)), np.zeros(each.shape, dtype) if moves else None)
            for i, (each, moves) in enumerate(zip(samples, self.moving, strict=True))
            for j in (0, 1)
        }
        regions = [(samples[i], None if i == j else samples[j]) for i, j in CELLS]
        for _, parts in sweep(self.tiles, regions, reduce, threads):
            for cell, where, (potentials, forces) in parts:
                fields[cell].potentials[where] += potentials
                if forces is not None:
                    fields[cell].forces[where] += forces
        return fields

    def _tile(
        self,
        i: int, a: Block, in_a: slice, rows: slice,
        j: int, b: Block, in_b: slice, columns: slice,
    ) -> tuple[Field, Field]:  # fmt: skip
        """Each side is a sample, a block of it, and a run as counted in that and in the sample."""
        wanted = self.moving[i], self.moving[j] and (i != j or rows != columns)
        moves = wanted[0] or wanted[1]
        tile = self.tiles.values(a, in_a, b, in_b, moves)
        masses, gains = (self.masses[i][rows], self.masses[j][columns]), self.gains[j][columns]
        down, across = np.empty(len(masses[0])), np.zeros(len(masses[1]))
        weigh(
            tile.values,
            tile.slopes,
            *masses,
            gains if moves else gains[:0],
            self.tiles.heaviest,
            down,
            across,
        )
        forces = (
            self.tiles.forces(tile, tile.slopes, wanted, self.lengths) if moves else (None, None)
        )
        return Field(down, forces[0]), Field(across, forces[1])
