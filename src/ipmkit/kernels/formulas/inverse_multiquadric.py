"""The inverse multiquadric kernel, (1 + r²)^(-1/2)."""

from ipmkit.kernels.formula import Array, Formula, Mixture, Namespace


def drop(xp: Namespace, squared: Array) -> Array:
    capped = xp.where(squared < 1e36, squared, 1e36)
    return -capped / (1 + capped + xp.sqrt(1 + capped))


def slope(xp: Namespace, squared: Array) -> Array:
    return -0.5 / ((1 + squared) * xp.sqrt(1 + squared))


FORMULA = Formula("inverse_multiquadric", drop, slope, mixture=Mixture(0.5))
