"""A formula with a parameter and a logarithm, as a new built-in kernel might be."""

from ipmkit import Kernel
from ipmkit.kernels.formula import Formula
from ipmkit.kernels.radial import Radial


def drop(xp, squared, alpha):
    return xp.expm1(-alpha * xp.log1p(squared / (2 * alpha)))


def slope(xp, squared, alpha):
    return -0.5 * xp.exp(-(alpha + 1) * xp.log1p(squared / (2 * alpha)))


FORMULA = Formula("rational_quadratic", drop, slope, parameters=(("alpha", 1.5),))
RATIONAL_QUADRATIC = Kernel.of_terms(Radial(FORMULA, (1.5,)))
