"""The polynomial kernel (scale x·y + shift)^degree, of which the linear kernel is a case."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ipmkit.kernels.formula import Array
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

    def lean(self, points: Floats) -> Floats:
        """scale (x - c)·c for each point."""
        leans: Floats = (points - self.anchor) @ (self.scale * self.pivot)
        return leans

    def rise(self, points: Floats) -> Floats:
        """k(x, c) - k(c, c) for each point."""
        _, linear, *higher = self.coefficients
        lean = self.lean(points)
        rises: Floats = linear * lean + curve(lean, higher)
        return rises

    def base(self, points: Floats) -> Floats:
        return self.coefficients[0] / 2 + self.rise(points)

    def diagonal(self, points: Floats) -> Floats:
        centred, lean = points - self.anchor, self.lean(points)
        products = self.scale * np.einsum("ij,ij->i", centred, centred)
        values: Floats = around_anchor(products, lean, lean, self.coefficients)
        return values


def around_anchor(products: Array, left: Array, right: Array, coefficients: list[float]) -> Array:
    """The anchored kernel, from scale (x - c)·(y - c) and the leans of x and y."""
    _, linear, *higher = coefficients
    if not higher:
        return linear * products
    values = curve(products + left + right, higher)
    values -= curve(left, higher)
    values -= curve(right, higher)
    values += linear * products
    return values


def curve(step: Array, higher: list[float]) -> Array:
    """The terms of second and higher order, by Horner's rule."""
    total = step * (higher[-1] if higher else 0.0)
    for coefficient in reversed(higher[:-1]):
        total = (total + coefficient) * step
    return total * step
