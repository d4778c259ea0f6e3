"""The sums of a radial kernel and their gradients, from one pass over the tiles on the CPU."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ipmkit.engine.frame import Frame
from ipmkit.engine.slopes.tiles import Block, Run, SlopeTiles
from ipmkit.engine.sweep import Task, sweep
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Floats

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
        tiles = SlopeTiles(terms, frame)
        tops = [each.max() for each in masses]
        shares = [(each / top).astype(tiles.dtype) for each, top in zip(masses, tops, strict=True)]

        def run(side: int, block: Block, inner: slice, outer: slice) -> Run:
            return Run.of(block, inner, shares[side][outer], masses[side][outer], moving[side])

        if max(map(len, samples)) > ONE_TILE_ROWS:
            fields = _swept(tiles, samples, run, moving, threads)
        else:
            tiles.metric.multiply = multiply or np.matmul
            with nullcontext() if multiply else single_threaded_blas():
                fields = _in_three_tiles(tiles, samples, run)
    if tiles.overflowed:
        return radial_fields(terms, samples, masses, moving, threads, replace(frame, single=False))
    for (i, j), (_, forces) in fields.items():
        if moving[i]:
            forces *= (tiles.steepness * (tops[i] * tops[j])).astype(forces.dtype)
    return fields


def _in_three_tiles(
    tiles: SlopeTiles, samples: Sequence[Floats], run: Callable[..., Run]
) -> Fields:
    """A training batch, where planning a sweep would take as long as the sums."""
    fields = {}
    blocks = [tiles.prepare(points) for points in samples]
    whole = [slice(0, len(points)) for points in samples]
    runs = [run(side, blocks[side], whole[side], whole[side]) for side in (0, 1)]
    for i, j in CELLS:
        squared = tiles.values(blocks[i], whole[i], blocks[j], whole[j])
        fields[j, i], fields[i, j] = _tile_fields(tiles, squared, runs[i], runs[j], i != j)[::-1]
    return fields


def _swept(
    tiles: SlopeTiles,
    samples: Sequence[Floats],
    run: Callable[..., Run],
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
            at_a, at_b = _tile_fields(tiles, squared, a, run(j, task.b, inner, columns), both)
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


def _tile_fields(tiles: SlopeTiles, squared: Floats, a: Run, b: Run, both: bool) -> list[Field]:
    down, across, slopes = tiles.potentials(squared, a, b)
    return list(map(Field, (down, across), tiles.forces(slopes, squared, a, b, both)))
