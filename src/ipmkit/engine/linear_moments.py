"""Two linear kernel matrices over paired rows, from products along the longer side of the data.

For tall data that is XᵀX, XᵀY and YᵀY, and for wide data XXᵀ and YYᵀ. Either way, the products
hold about as many numbers as the rows do, at most. They are taken around the mean, so every row
of a kernel matrix sums to zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipmkit.engine.grams import (
    ALL,
    CACHE_CELLS,
    NEAR,
    Cell,
    Features,
    blocks_of,
    grams,
    on_threads,
    parts_of,
)
from ipmkit.engine.moments import Blend, Moments
from ipmkit.kernels.polynomial import Polynomial
from ipmkit.measures.probes import probe_rows, typical_square
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Floats

SINGLE_FROM_CELLS = 2**14
LEAST_SINGLE_PRODUCT = 1e-25
"""A smaller sum of squares may have lost terms to underflow."""


@dataclass(frozen=True, eq=False)
class WideMoments(Moments):
    sides: list[Features]
    grams: dict[Cell, Floats]

    def forces(
        self, samples: Sequence[Floats], side: int, blend: Blend, threads: int | None
    ) -> Floats:
        """Each row's sum of the blend times its kernel's gradient."""
        points, own = samples[side], self.sides[side]
        steepness = own.steepness
        first, second = (steepness * blend.shares * [each.factor for each in self.sides]).tolist()
        matrix = first * self.grams[0, 0] + second * self.grams[1, 1]
        if blend.diagonal is not None:
            matrix -= steepness * (blend.levels[:, None] + blend.levels)
            np.fill_diagonal(matrix, 0)
        matrix = matrix.astype(own.dtype, copy=False)
        forces = np.empty(points.shape, own.dtype)

        def multiply(part: slice) -> None:
            np.matmul(matrix, own.rows(points, ALL, part), out=forces[:, part])

        list(on_threads(multiply, parts_of(points.shape[1], 2 * len(points)), samples, threads))
        return forces


@dataclass(frozen=True, eq=False)
class TallMoments(Moments):
    sides: list[Features]
    grams: dict[Cell, Floats]
    means: list[Floats]
    """Of the features. The products are taken around them."""

    def force_maps(self, side: int, blend: Blend) -> dict[int, Floats]:
        """For each side that counts, the matrix that takes its centred features to forces."""
        return {
            k: float(self.sides[side].steepness * share * self.sides[k].factor)
            * (self.grams[k, side] if k <= side else self.grams[side, k].T)
            for k, share in enumerate(blend.shares)
            if share or k != side
        }

    def forces(
        self, samples: Sequence[Floats], side: int, blend: Blend, threads: int | None
    ) -> Floats:
        """As for wide data."""
        own, maps = self.sides[side], self.force_maps(side, blend)
        steepness = own.steepness
        level = np.sum([np.einsum("i,ij", self.means[k], each) for k, each in maps.items()], axis=0)
        maps = {k: each.astype(own.dtype, copy=False) for k, each in maps.items()}
        forces = np.empty(samples[side].shape, own.dtype)
        breadth, mean = sum(map(len, self.means)), self.means[side].astype(own.dtype)

        def multiply(whole: slice) -> Any:
            drift = 0.0
            for part in blocks_of(whole, breadth):
                out = forces[part]
                np.matmul(self.sides[1 - side].rows(samples[1 - side], part), maps[1 - side], out)
                rows = own.rows(samples[side], part)
                if side in maps:
                    out += rows @ maps[side]
                out -= level.astype(own.dtype)
                if blend.diagonal is not None:
                    rows = rows - mean
                    drift += (steepness * blend.levels[part]).astype(own.dtype).dot(rows)
                    rows *= (steepness * blend.diagonal[part, None]).astype(own.dtype)
                    out -= rows
            return drift

        drift = sum(on_threads(multiply, parts_of(len(forces), breadth), samples, threads))
        return forces if blend.diagonal is None else np.subtract(forces, drift, out=forces)

    def covariances(self, s: Floats, t: Floats) -> Floats:
        """The covariance, over the rows, of k(s, x) and l(t, y)."""
        first, second = (
            (points - side.term.anchor + side.term.pivot) * side.steepness
            for points, side in zip((s, t), self.sides, strict=True)
        )
        with single_threaded_blas():
            sums: Floats = np.vecdot(first @ self.grams[0, 1], second)
        return sums / self.count


def is_tall(x: Floats, y: Floats) -> bool:
    return bool(x.shape[1] + y.shape[1] <= 1.25 * len(x))


def linear_moments(
    terms: Sequence[Polynomial],
    samples: Sequence[Floats],
    cells: list[Cell],
    unbiased: bool,
    threads: int | None,
) -> Moments:
    single = all(each.dtype == np.float32 for each in samples)
    single &= sum(each.size for each in samples) >= SINGLE_FROM_CELLS
    for dtype in (np.float32, np.float64) if single else (np.float64,):
        sides = [Features.of(*each, dtype) for each in zip(terms, samples, strict=True)]
        found = (
            _tall(sides, samples, cells, unbiased, threads)
            if is_tall(*samples)
            else _wide(sides, samples, cells, threads)
        )
        if dtype is np.float32 and _keeps_digits(found, samples, cells, unbiased):
            break
    factors = np.array([[side.factor] for side in sides])
    found.products[:] *= factors * factors.T
    found.diagonals[:] *= factors
    return found


def _wide(
    sides: list[Features], samples: Sequence[Floats], cells: list[Cell], threads: int | None
) -> WideMoments:
    matrices, _ = grams(sides, samples, [(0, 0), (1, 1)], False, threads)
    n, products = len(samples[0]), np.zeros((2, 2))
    diagonals = np.empty((2, n))
    for matrix, diagonal in zip(matrices.values(), diagonals, strict=True):
        levels = np.einsum("ij->i", matrix) / n
        levels -= levels.mean() / 2
        matrix -= levels[:, None]
        matrix -= levels
        diagonal[:] = matrix.diagonal()
        np.fill_diagonal(matrix, 0)  # it would swamp the rest in single precision
    for i, j in cells:
        products[i, j] = _inner(matrices[i, i], matrices[j, j]) + np.sum(
            diagonals[i] * diagonals[j]
        )
    for matrix, diagonal in zip(matrices.values(), diagonals, strict=True):
        np.fill_diagonal(matrix, diagonal)
    return WideMoments(n, products, np.zeros((2, 1)), diagonals, sides, matrices)


def _inner(first: Floats, second: Floats) -> float:
    return float(np.einsum("ij,ij->i", first, second).sum(dtype=float))


def _tall(
    sides: list[Features],
    samples: Sequence[Floats],
    cells: list[Cell],
    unbiased: bool,
    threads: int | None,
) -> TallMoments:
    matrices, sums = grams(sides, samples, cells, True, threads)
    n, products = len(samples[0]), np.zeros((2, 2))
    means: list[Floats] = [each / n for each in sums]
    for (i, j), gram in matrices.items():
        gram -= sums[i].astype(gram.dtype)[:, None] * means[j].astype(gram.dtype)
        products[i, j] = _inner(gram, gram)
    diagonals, breadth = np.zeros((2, n if unbiased else 1)), sum(map(len, means))

    def measure(whole: slice) -> None:
        for side, points, mean, norms in zip(sides, samples, means, diagonals, strict=True):
            ones, twice = np.ones(len(mean), side.dtype), (2 * mean).astype(side.dtype)
            for part in cuts(whole.stop, max(16, CACHE_CELLS // len(mean)), whole.start):
                rows = side.rows(points, part)
                norms[part] = np.square(rows).dot(ones) - rows.dot(twice)
            norms[whole] += np.square(mean).sum()

    if unbiased:
        list(on_threads(measure, parts_of(n, breadth), samples, threads))
    return TallMoments(n, products, np.zeros((2, 1)), diagonals, sides, matrices, means)


def _keeps_digits(
    found: WideMoments | TallMoments, samples: Sequence[Floats], cells: list[Cell], unbiased: bool
) -> bool:
    """Whether single precision was enough."""
    for k, (side, points, norms) in enumerate(
        zip(found.sides, samples, found.diagonals, strict=True)
    ):
        # Taking out the diagonal cancels the rest where a few rows dwarf the others.
        if (
            unbiased
            and np.square(norms).sum() * min(points.shape[1], len(points) / 4) > norms.sum() ** 2
        ):
            return False
        if isinstance(found, TallMoments):  # the rows that gave the anchor may be unlike the rest
            offsets = side.rows(probe_rows(points[1:], 10), ALL) - found.means[k]
            typical = typical_square(offsets)
            if np.square(found.means[k]).sum() > 16 * NEAR[np.float32] * typical:
                return False
    return all(LEAST_SINGLE_PRODUCT < found.products[cell] < np.inf for cell in cells)
