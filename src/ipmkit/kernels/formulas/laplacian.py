"""The Laplacian kernel, exp(-r)."""

from ipmkit.kernels.formula import Array, Formula, Mixture, Namespace


def drop(xp: Namespace, squared: Array) -> Array:
    return xp.expm1(-xp.sqrt(squared))


def slope(xp: Namespace, squared: Array) -> Array:
    r = xp.sqrt(xp.where(squared > 0, squared, 1.0))
    return xp.where(squared > 0, -0.5 * xp.exp(-r) / r, 0.0)


FORMULA = Formula("laplacian", drop, slope, smooth=False, mixture=Mixture(0.5, -1))
