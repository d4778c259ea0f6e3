"""A smooth kernel less its quadratic term, for a bandwidth so large that this term is all.

The quadratic term sees only the means, and is added back exactly. What is left can then show a
difference in spread that would otherwise be lost in its rounding.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.polynomial import polynomial
from scipy import special

from ipmkit.kernels.formula import Array, Formula, Namespace
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.types import Floats

SERIES_UP_TO = 0.25
_POWERS = np.arange(28)


def _even(coefficients: Floats) -> Floats:
    return np.where(_POWERS % 2, 0.0, coefficients)


def _matern(factor: list[float], rate: float) -> Floats:
    series = polynomial.polymul(factor, (-1.0) ** _POWERS / special.factorial(_POWERS))
    return np.asarray(np.where(abs(series) < 1e-15, 0.0, series)[_POWERS] * rate**_POWERS)


_TAYLOR = {
    "gaussian": _even((-0.5) ** (_POWERS // 2) / special.factorial(_POWERS // 2)),
    "inverse_multiquadric": _even(special.binom(-0.5, _POWERS // 2)),
    "matern32": _matern([1, 1], 3**0.5),
    "matern52": _matern([1, 1, 1 / 3], 5**0.5),
}
"""Each kernel's series in the distance over the bandwidth."""


def split_quadratic(term: Radial) -> tuple[float, Radial] | None:
    """c and a remainder such that the term is its remainder less c r², with r in bandwidths."""
    if term.formula.slope is None or term.name not in _TAYLOR:
        return None
    formula = Formula("remainder", partial(_remainder, term.formula), None, at_zero=0, smooth=False)
    return -term.weight * float(_TAYLOR[term.name][2]), replace(term, formula=formula)


def _remainder(formula: Formula, xp: Namespace, squared: Array) -> Array:
    series, distances = _TAYLOR[formula.name], np.sqrt(squared)
    near = np.minimum(distances, SERIES_UP_TO)
    direct = formula.drop(xp, squared) - series[2] * squared
    return np.where(distances < SERIES_UP_TO, near**3 * np.polyval(series[:2:-1], near), direct)
