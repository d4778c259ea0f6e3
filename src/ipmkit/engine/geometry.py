"""Whole matrices of squared distances, for a few rows against landmarks."""

import numpy as np

from ipmkit.engine.sums import kernel_matrix
from ipmkit.kernels.formula import Array, Formula, Namespace
from ipmkit.kernels.kernel import Kernel
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.types import Floats


def identity(xp: Namespace, squared: Array) -> Array:
    return squared


SQUARED = Formula("squared", identity, lambda xp, _: 1.0, at_zero=0.0, smooth=False)


def squared_distances(
    a: Floats, b: Floats, threads: int | None = None, unit: float = 1.0
) -> Floats:
    """|a - b|² / unit² in float64: accurate far from the origin, and exactly 0 for equal rows."""
    if len(a) == 0 or len(b) == 0:
        return np.zeros((len(a), len(b)))
    return kernel_matrix(Kernel.of_terms(Radial(SQUARED, bandwidth=unit)), a, b, threads)
