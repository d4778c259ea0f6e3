"""The kernel -|x - y|, whose MMD is the energy distance."""

from ipmkit.kernels.formula import Array, Formula, Namespace
from ipmkit.kernels.kernel import Kernel
from ipmkit.kernels.radial import Radial


def drop(xp: Namespace, squared: Array) -> Array:
    return -xp.sqrt(squared)


def slope(xp: Namespace, squared: Array) -> Array:
    return xp.where(squared > 0, -0.5 / xp.sqrt(xp.where(squared > 0, squared, 1.0)), 0.0)


FORMULA = Formula("negative_distance", drop, slope, at_zero=0.0, smooth=False)


def negative_distance(unit: float) -> Kernel:
    """The same kernel for any ``unit``; one near the data's spread keeps squares in range."""
    return Kernel.of_terms(Radial(FORMULA, bandwidth=unit, weight=unit))


NEGATIVE_DISTANCE = negative_distance(1.0)
