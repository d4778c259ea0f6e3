"""The rational quadratic kernel, (1 + r² / 2α)^(-α)."""

from ipmkit.kernels.formula import Array, Formula, Mixture, Namespace


def drop(xp: Namespace, squared: Array, alpha: float) -> Array:
    return xp.expm1(-alpha * xp.log1p(squared * (0.5 / alpha)))


def slope(xp: Namespace, squared: Array, alpha: float) -> Array:
    return -0.5 * xp.exp(-(alpha + 1) * xp.log1p(squared * (0.5 / alpha)))


FORMULA = Formula(
    "rational_quadratic", drop, slope, parameters=(("alpha", 1.0),), mixture=Mixture("alpha")
)
