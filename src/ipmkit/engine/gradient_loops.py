"""The compiled passes that turn a tile of squared distances into potentials and slopes."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ipmkit.engine import vector_math
from ipmkit.engine.compiled_loops import REORDER
from ipmkit.kernels.formula import Array
from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.types import Floats


@compiled(fastmath=REORDER)
def _spread_row(values: Floats, mass: float, masses: Floats, across: Floats) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j] * masses[j]
        across[j] += values[j] * mass
    return total


@cache
def term_loop(drop: Callable[..., Array], slope: Callable[..., Array]) -> Callable[..., Any]:
    """A pass that adds one term to both sides' potentials and, unless it is empty, to ``slopes``.

    Both formulas stand in one loop, so the compiler works out their exponential once.
    """
    vector_math.inlined(drop)
    vector_math.inlined(slope)
    sources = [os.stat(path) for path in (drop.__code__.co_filename, vector_math.__file__)]
    stamp = hash(tuple((source.st_mtime_ns, source.st_size) for source in sources))

    def loop(
        squared: Floats,
        stretch: float,
        weight: float,
        steepness: float,
        parameters: Any,
        a_masses: Floats,
        b_masses: Floats,
        down: Floats,
        across: Floats,
        slopes: Floats,
    ) -> int:
        values = np.empty(squared.shape[1])
        for i in range(len(squared)):
            row = squared[i]
            if len(slopes):
                out = slopes[i]
                for j in range(len(row)):
                    values[j] = weight * drop(vector_math, stretch * row[j], *parameters)
                    out[j] += steepness * slope(vector_math, stretch * row[j], *parameters)
            else:
                for j in range(len(row)):
                    values[j] = weight * drop(vector_math, stretch * row[j], *parameters)
            down[i] += _spread_row(values, a_masses[i], b_masses, across)
        return stamp

    loop.__qualname__ = f"{drop.__module__.rpartition('.')[2]}_with_slope"
    return compiled(fastmath={"contract"})(loop)


@compiled(fastmath=REORDER)
def weigh_slopes(
    slopes: Floats,
    squared: Floats,
    a: tuple[Floats, Floats, Floats, Floats],
    b: tuple[Floats, Floats, Floats, Floats],
    scales: Floats,
    limits: Floats,
    a_forces: Floats,
    b_forces: Floats,
) -> None:
    """Multiply the slopes by both masses, and start the forces with each point's own share.

    Each side is its points, their centred and scaled rows, the norms of those, and masses.
    A product with the other side's rows then completes Σ slope (a - b). Pairs so close that
    this would cancel leave the tile, and are added here from their own differences.
    """
    (a_points, a_rows, a_norms, a_masses), (b_points, b_rows, b_norms, b_masses) = a, b
    close, floor, negligible = limits
    zero = slopes.dtype.type(0)
    column_totals = np.zeros(slopes.shape[1], slopes.dtype)
    for i in range(len(slopes)):
        row, distances, mass, norm = slopes[i], squared[i], a_masses[i], a_norms[i]
        total, any_close = zero, False
        for j in range(len(row)):
            weighted = row[j] * (mass * b_masses[j])
            kept = abs(weighted) > negligible  # subnormals stall BLAS
            row[j] = weighted if kept else zero
            any_close |= kept and max(distances[j], floor) < close * (norm + b_norms[j])
        if any_close:
            for j in range(len(row)):
                if row[j] != zero and max(distances[j], floor) < close * (norm + b_norms[j]):
                    for k in range(len(scales)):
                        force = row[j] * ((a_points[i, k] - b_points[j, k]) * scales[k])
                        a_forces[i, k] += force
                        b_forces[j, k] -= force
                    row[j] = zero
        for j in range(len(row)):
            total += row[j]
            column_totals[j] += row[j]
        for k in range(len(scales)):
            a_forces[i, k] += total * a_rows[i, k]
    for j in range(len(column_totals)):
        for k in range(len(scales)):
            b_forces[j, k] += column_totals[j] * b_rows[j, k]
