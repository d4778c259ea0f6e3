"""The Gaussian kernel, exp(-r²/2)."""

import math

from ipmkit.kernels.formula import Array, Formula, Mixture, Namespace


def drop(xp: Namespace, squared: Array) -> Array:
    return xp.expm1(-0.5 * squared)


def slope(xp: Namespace, squared: Array) -> Array:
    return -0.5 * xp.exp(-0.5 * squared)


FORMULA = Formula("gaussian", drop, slope, mixture=Mixture(math.inf))
