"""The polynomial kernel (scale x·y + shift)^degree, of which the linear kernel is a case."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ipmkit.kernels.formula import Array
from ipmkit.measures.stream import Stream, per_row
from ipmkit.runtime.cuts import cuts_by_cells
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Floats


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Evaluated around an anchor c amid the data, as k(x, y) - k(x, c) - k(c, y) + k(c, c).

    That kernel has the same MMD, and none of the huge terms that cancel far from the origin.
    """

    name: str
    degree: int
    scale: Any
    """None stands for one over the dimension until the data has been seen."""
    shift: float
    weight: float = 1.0
    anchor: Any = None
    """The anchor in the points' coordinates."""
    pivot: Any = None
    """The anchor in the user's own numbers."""

    def anchored(self, anchor: Floats, pivot: Floats) -> "Polynomial":
        return replace(self, scale=self.scale or 1 / len(anchor), anchor=anchor, pivot=pivot)

    @property
    def coefficients(self) -> list[float]:
        """The term as a polynomial in scale (x·y - c·c), constant first."""
        level = self.scale * (self.pivot @ self.pivot) + self.shift
        return [
            float(self.weight * math.comb(self.degree, power) * level ** (self.degree - power))
            for power in range(self.degree + 1)
        ]

    def lean(self, points: Floats | Stream) -> Floats:
        """scale (x - c)·c for each point."""
        if isinstance(points, Stream):
            return per_row(self.lean, points)
        return self._products(points)[1]

    def rise(self, points: Floats) -> Floats:
        """k(x, c) - k(c, c) for each point."""
        lean, coefficients = self.lean(points), self.coefficients
        rises: Floats = coefficients[1] * lean + curve(lean, coefficients)
        return rises

    def base(self, points: Floats) -> Floats:
        return self.coefficients[0] / 2 + self.rise(points)

    def diagonal(self, points: Floats | Stream) -> Floats:
        if isinstance(points, Stream):
            return per_row(self.diagonal, points)
        products, lean = self._products(points)
        values: Floats = around_anchor(products, lean, lean, self.coefficients)
        return values

    def _products(self, points: Floats) -> tuple[Floats, Floats]:
        """scale (x - c)·(x - c) and the lean, from as many rows at a time as stay in cache."""
        norms, lean = np.empty((2, len(points)))
        direction = self.scale * self.pivot
        with single_threaded_blas():
            for part in cuts_by_cells(points.shape, 2**15):
                rows = points[part].astype(float)  # mixed precisions are far slower
                rows -= self.anchor
                norms[part] = np.vecdot(rows, rows)
                lean[part] = rows @ direction
        return self.scale * norms, lean


def around_anchor(
    products: Array, left: Array, right: Array, coefficients: Sequence[float]
) -> Array:
    """The anchored kernel, from scale (x - c)·(y - c) and the leans of x and y."""
    whole = curve(products + left + right, coefficients)
    bends = whole - curve(left, coefficients) - curve(right, coefficients)
    return bends + coefficients[1] * products


def curve(step: Array, coefficients: Sequence[float]) -> Array:
    """The terms of second and higher order, by Horner's rule."""
    total = 0.0
    for back in range(1, len(coefficients) - 1):
        total = (total + coefficients[len(coefficients) - back]) * step
    return total * step
