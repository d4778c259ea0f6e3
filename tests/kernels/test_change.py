import mpmath
import numpy as np
import pytest

from ipmkit.kernels.radial import users_formula

FORMULAS = {
    "gaussian": lambda xp, s: xp.exp(-s / 2),
    "laplacian": lambda xp, s: 3 * xp.exp(-xp.sqrt(s)),
    "stable": lambda xp, s: xp.exp(-(s**0.75)),
    "cauchy": lambda xp, s: 1 / (2 + s),
    "multiquadric": lambda xp, s: 1 / xp.sqrt(4 + s),
    "power": lambda xp, s: (1.5 + s / 3) ** -2.5,
    "base two": lambda xp, s: 2**-s,
    "logarithms": lambda xp, s: 5 - xp.log(3 + s) - xp.log1p(1 + s),
    "product": lambda xp, s: (2 + xp.expm1(-s - 1)) * xp.exp(-s),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_users_formula_keeps_its_digits_near_zero(name):
    function, squared = FORMULAS[name], np.append(0, np.geomspace(1e-40, 9e-4, 12))
    with mpmath.workdps(70):
        at_zero = function(mpmath, mpmath.mpf(0))
        expected = [float(function(mpmath, mpmath.mpf(each)) - at_zero) for each in squared]
    np.testing.assert_allclose(users_formula(function).drop(np, squared), expected, rtol=1e-13)


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, s: xp.where(s < 1, 1 - s, 0),
        lambda xp, s: xp.maximum(1 - s, 0),
        lambda xp, s: 1 - s.clip(0, 1),
        lambda xp, s: 1 - xp.clip(s, 0, 1),
        lambda xp, s: xp.ones_like(s) - xp.minimum(s, 1),
        lambda xp, s: np.array([1 - min(each, 1) for each in s.flat]).reshape(s.shape),
    ],
)
def test_any_other_formula_is_subtracted_as_it_is(function):
    squared = np.array([0, 1e-5, 1e-4])
    np.testing.assert_allclose(users_formula(function).drop(np, squared), -squared, rtol=1e-10)


def test_a_formula_may_change_sign_inside_a_power():
    squared = np.array([0, 1e-5, 1e-4])
    formula = users_formula(lambda xp, s: -((s - 1e-6) ** 2) - 2e-6 * s)
    np.testing.assert_allclose(formula.drop(np, squared), -(squared**2), rtol=1e-10)
