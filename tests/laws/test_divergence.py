import math
from functools import partial

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import ipmkit
from tests.support.laws import mixture

exactly = partial(pytest.approx, rel=1e-10, abs=0)


def kl_of_betas(a, b, c, d):
    logs = (
        (a - c) * special.psi(a) + (b - d) * special.psi(b) + (c - a + d - b) * special.psi(a + b)
    )
    return special.betaln(c, d) - special.betaln(a, b) + logs


@pytest.mark.parametrize(
    ("p", "q", "value"),
    [
        (stats.beta(0.02, 0.05), stats.beta(0.5, 3), kl_of_betas(0.02, 0.05, 0.5, 3)),
        (stats.beta(0.3, 0.2, 0.1, 0.7), stats.uniform(0.1, 0.7), kl_of_betas(0.3, 0.2, 1, 1)),
        (stats.expon(0, 1e-6), stats.expon(0, 1e6), math.log(1e12) - 1 + 1e-12),
        (stats.norm(0, 1e6), stats.norm(0, 1e-6), 5e23),
        (stats.norm(), stats.norm(1e9), 5e17),
        (stats.uniform(1e9, 0.1), stats.expon(1e9), math.log(10) + 0.05),
        (stats.uniform(0.1, 0.2), stats.uniform(0, 0.3), math.log(1.5)),
        (stats.uniform(), stats.rv_histogram(([1, 0, 3], [0, 1, 2, 3])), math.log(4)),
        (stats.lognorm(1), stats.lognorm(2), math.log(2) - 3 / 8),
        (stats.t(2.05), stats.norm(), 41 / 2 + math.log(2 * math.pi) / 2 - stats.t.entropy(2.05)),
        (stats.t(3), stats.laplace(), math.log(2) + 12**0.5 / math.pi - stats.t.entropy(3)),
        (
            mixture((0.5, 0, 1e-3), (0.5, 1e4, 1)),
            mixture((0.25, 0, 1e-3), (0.75, 1e4, 1)),
            math.log(4 / 3) / 2,
        ),
        (stats.poisson(3), stats.poisson(300), 3 * math.log(0.01) + 297),
        (stats.binom(10, 0.3), stats.binom(10, 0.4), 10 * stats.entropy([3, 7], [4, 6])),
        ([90], stats.poisson(2), -stats.poisson.logpmf(90, 2)),
        (stats.rv_discrete(values=([0, 1], [0.25, 0.75])), [0, 1], stats.entropy([1, 3], [1, 1])),
    ],
)
def test_kl(p, q, value):
    assert ipmkit.kl(p, q).value == exactly(value)


@pytest.mark.parametrize(
    ("p", "q", "value"),
    [
        (stats.norm(20), stats.norm(), math.expm1(400)),
        (stats.norm(0, 1.41), stats.norm(), (1 - (1.41**2 - 1) ** 2) ** -0.5 - 1),
        (stats.beta(0.6, 1), stats.uniform(), 0.8),
        (stats.poisson(20), stats.poisson(1), math.expm1(361)),
    ],
)
def test_chi2_from_far_out_in_a_tail(p, q, value):
    assert ipmkit.chi2(p, q).value == exactly(value)


@pytest.mark.parametrize(
    ("divergence", "p", "q"),
    [
        (ipmkit.kl, stats.cauchy(), stats.norm()),
        (ipmkit.kl, stats.t(2), stats.norm()),
        (ipmkit.kl, stats.expon(), stats.invgamma(2)),
        (ipmkit.kl, stats.norm(), stats.uniform(-100, 200)),
        (ipmkit.kl, stats.poisson(3), stats.binom(1000, 0.003)),
        (ipmkit.kl, stats.poisson(3), stats.expon()),
        (ipmkit.kl, stats.bernoulli(0.5), stats.bernoulli(1)),
        (ipmkit.chi2, stats.norm(0, 1.4143), stats.norm()),
        (ipmkit.chi2, stats.expon(0, 2), stats.expon()),
        (ipmkit.chi2, stats.uniform(), stats.beta(2, 2)),
        (ipmkit.chi2, stats.beta(0.5, 1), stats.uniform()),
        (ipmkit.chi2, stats.geom(0.9), stats.poisson(50)),
    ],
)
def test_infinite(divergence, p, q):
    assert divergence(p, q).value == math.inf


@pytest.mark.parametrize("shift", [1e-8, 1e-14])
def test_normals_that_nearly_agree(shift):
    p, q = stats.norm(), stats.norm(shift)
    found = [each(p, q).value for each in (ipmkit.kl, ipmkit.chi2, ipmkit.jensen_shannon)]
    assert found == exactly([shift**2 / 2, shift**2, shift**2 / 8])
    assert ipmkit.hellinger(p, q).value == exactly(shift / math.sqrt(8))


def test_other_laws_that_nearly_agree():
    ratio = mpmath.mpf(1 + 2.0**-18)
    with mpmath.workdps(40):
        value = float(mpmath.log(ratio) + 1 / ratio - 1)
    assert ipmkit.kl(stats.expon(), stats.expon(0, float(ratio))).value == pytest.approx(
        value, rel=1e-9, abs=0
    )


def test_jensen_shannon_with_an_infinite_density():
    def term(angle):
        p = 2 / (mpmath.pi * mpmath.sin(2 * angle))
        return (p * mpmath.log(2 * p / (p + 1)) + mpmath.log(2 / (p + 1))) * mpmath.sin(2 * angle)

    value = float(mpmath.quad(term, [0, mpmath.pi / 4]))
    assert ipmkit.jensen_shannon(stats.beta(0.5, 0.5), stats.uniform()).value == exactly(value)


def test_any_phi():
    p, q = stats.expon(), stats.uniform(0, 2)
    half = ipmkit.divergence(p, q, lambda t: abs(t - 1) / 2, slope_at_infinity=0.5)
    assert half.value == exactly(0.5 - math.log(2) / 2 + math.exp(-2))
    with pytest.raises(ValueError, match="slope_at_infinity"):
        ipmkit.divergence(p, q, lambda t: abs(t - 1) / 2)


def test_bins_hold_each_laws_exact_mass():
    edges = [-np.inf, 0, 2, 5, np.inf]
    normal, poisson = np.diff(stats.norm(2, 2).cdf(edges)), stats.poisson(3).cdf([-1, -1, 1, 5, 99])
    result = ipmkit.kl(stats.poisson(3), stats.norm(2, 2), bins=edges[1:-1])
    assert result.value == exactly(stats.entropy(np.diff(poisson), normal))
    table = ipmkit.total_variation(stats.expon(), stats.t(3), bins=5).table
    assert table.p + table.q == exactly([0.4] * 5)


def test_underflow_is_not_taken_for_infinity():
    with pytest.raises(ValueError, match="underflows"):
        ipmkit.kl([0.5, 100.5], stats.norm(), bins=[0, 50])
    with pytest.raises(ValueError, match="underflows"):
        ipmkit.kl(stats.t(3), stats.gumbel_r())


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="arrived in SciPy 1.16")
def test_a_new_style_discrete_law():
    value = ipmkit.kl(stats.Binomial(n=10, p=0.3), stats.binom(10, 0.4)).value
    assert value == exactly(10 * stats.entropy([3, 7], [4, 6]))
