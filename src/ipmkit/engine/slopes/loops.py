"""The compiled passes that turn a tile of squared distances into potentials and slopes."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ipmkit.engine import single_math, vector_math
from ipmkit.engine.compiled_loops import REORDER, add_row, inline
from ipmkit.kernels.formula import Formula
from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.types import Floats


@cache
def term_loop(formula: Formula, single: bool) -> Callable[..., Any]:
    """A pass that adds one term to the potentials, or else to ``matrix``, and to ``slopes``.

    Either tile is left out by being empty. Both formulas stand in one loop, so the compiler
    works out their exponential once.
    """
    assert formula.slope is not None
    xp: Any = single_math if single else vector_math
    drop, slope = (single_math.in_single(f) if single else f for f in (formula.drop, formula.slope))
    stamp = inline(drop, slope)

    def loop(
        squared: Floats,
        settings: tuple[Any, Any, Any, float, bool],
        parameters: Any,
        a_masses: Floats,
        b_masses: Floats,
        down: Floats,
        across: Floats,
        matrix: Floats,
        slopes: Floats,
    ) -> int:
        stretch, steepness, share, weight, first = settings
        values = np.empty(squared.shape[1], squared.dtype)
        for i in range(len(squared)):
            row = squared[i]
            if len(slopes):
                out = slopes[i]
                if first:
                    out[:] = 0
                for j in range(len(row)):
                    stretched = stretch * row[j]
                    values[j] = drop(xp, stretched, *parameters)
                    out[j] += steepness * slope(xp, stretched, *parameters)
            else:
                for j in range(len(row)):
                    values[j] = drop(xp, stretch * row[j], *parameters)
            if len(matrix):
                for j in range(len(row)):
                    matrix[i, j] += share * values[j]
            else:
                down[i] += weight * add_row(values, weight * a_masses[i], b_masses, across)
        return stamp

    loop.__qualname__ = f"{formula.name}_with_slope_{32 if single else 64}"
    return compiled(fastmath={"contract"})(loop)


@compiled(fastmath={"contract"})
def blend_slopes(
    slopes: Floats, first: Floats, second: Floats, shares: Floats, down: Floats, across: Floats
) -> Floats:
    """The slopes times a blend of two matrices, less a level for each row and each column."""
    one, other = shares[0], shares[1]
    for i in range(len(slopes)):
        level = down[i]
        for j in range(len(across)):
            slopes[i, j] *= one * first[i, j] + other * second[i, j] - (level + across[j])
    return slopes


@compiled(fastmath=REORDER)
def weigh_slopes(
    slopes: Floats,
    squared: Floats,
    a: tuple[Floats, Floats, Floats, Floats],
    b: tuple[Floats, Floats, Floats, Floats],
    scales: Floats,
    limits: tuple[Any, Any, Any],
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
