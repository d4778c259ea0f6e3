"""Distances that are read from the CDF gap."""

import math
from functools import partial

import mpmath
import numpy as np
import pytest
from scipy import optimize, sparse, stats

import ipmkit
from ipmkit.judges.gap import signed_gap
from tests.support.laws import PAIRS, mixture

exactly = partial(pytest.approx, rel=1e-10, abs=0)
DISTANCES = {
    "total_variation": ipmkit.total_variation,
    "kolmogorov": ipmkit.kolmogorov,
    "wasserstein": ipmkit.wasserstein,
    "dudley": ipmkit.dudley,
    "dudley max": partial(ipmkit.dudley, norm="max"),
    "best_ramp": ipmkit.best_ramp,
    "ramp at a height": partial(ipmkit.best_ramp, height=0.3),
    "energy": ipmkit.energy,
    "mmd": ipmkit.mmd,
}
SAMPLE = np.random.default_rng(0).normal(size=60).round(1)
OTHERS = {
    "point": (stats.beta(0.5, 0.5), ipmkit.Discrete([0.25])),
    "weights": (ipmkit.Discrete(SAMPLE, np.arange(60)), stats.t(4)),
    "histogram": (stats.triang(0.3), stats.rv_histogram(([1, 0, 3], [0, 1, 2, 3]), density=False)),
}


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("pair", PAIRS | OTHERS)
def test_symmetric_and_earned_by_the_witness(pair, distance):
    p, q = (PAIRS | OTHERS)[pair]
    result = DISTANCES[distance](p, q)
    assert DISTANCES[distance](q, p).value == exactly(result.value)
    assert signed_gap(result.witness, p, q) == pytest.approx(result.value, rel=1e-9, abs=0)


@pytest.mark.parametrize("distance", DISTANCES)
def test_zero_between_two_spellings_of_one_law(distance):
    assert DISTANCES[distance](stats.uniform(1, 2), stats.Uniform(a=1, b=3)).value == 0


@pytest.mark.parametrize(
    ("p", "q", "value"),
    [
        (stats.expon(0, 1e-6), stats.expon(0, 3e-6), 2e-6),
        (stats.uniform(0, 1e6), stats.uniform(0, 2e6), 5e5),
        (stats.lognorm(3), [0], math.exp(4.5)),
        (stats.t(1.5), stats.t(1.5, loc=0.5), 0.5),
        (stats.pareto(1.02), [1], 50),
        (stats.beta(0.05, 0.1), [1], 2 / 3),
        (stats.gamma(0.01), [0], 0.01),
        (stats.gamma(1e6), stats.gamma(1e6 + 1e3), 1e3),
        (stats.norm(1e9, 1), stats.norm(1e9, 2), math.sqrt(2 / math.pi)),
        (stats.norm(), stats.norm(1e-13), 1e-13),
        (stats.poisson(1e4), stats.poisson(1e4 + 50), 50),
        (stats.uniform(), (np.arange(5000) + 0.5) / 5000, 1 / 20000),
        (stats.cauchy(), stats.norm(), math.inf),
        ([0], stats.levy(), math.inf),
    ],
)
def test_wasserstein(p, q, value):
    assert ipmkit.wasserstein(p, q).value == exactly(value)


def test_wasserstein_between_laws_with_no_mean_is_refused():
    with pytest.raises(ValueError, match="neither p nor q has a mean"):
        ipmkit.wasserstein(stats.cauchy(), stats.t(0.9))


def test_kolmogorov_and_variation_of_a_t_and_a_normal():
    crossing = optimize.brentq(lambda x: stats.t.pdf(x, 3) - stats.norm.pdf(x), 1, 3, xtol=1e-14)
    lead = stats.norm.cdf(crossing) - stats.t.cdf(crossing, 3)
    result = ipmkit.total_variation(stats.norm(), stats.t(3))
    assert (result.value, *result.best_set[0]) == exactly((2 * lead, -crossing, crossing))
    assert ipmkit.kolmogorov(stats.norm(), stats.t(3)).value == exactly(lead)


def test_densities_that_cross_at_1e_minus_30():
    crossing = (mpmath.gamma(0.02) / mpmath.gamma(0.01)) ** 100
    ours, theirs = (mpmath.gammainc(a, 0, crossing, regularized=True) for a in (0.01, 0.02))
    result = ipmkit.total_variation(stats.gamma(0.01), stats.gamma(0.02))
    assert result.value == exactly(float(ours - theirs))


@pytest.mark.parametrize("excess", [1e-2, 1e-4, 1e-6])
def test_densities_that_barely_cross(excess):
    """The normal's peak rises just above the uniform's level, between any coarse grid's points."""
    normal, level = stats.norm(0.137), stats.norm.pdf(0) / (1 + excess)
    half = math.sqrt(2 * math.log1p(excess))
    inside = math.erf(half / math.sqrt(2)) - 2 * half * level
    outside = normal.cdf(-1) + normal.sf(1 / level - 1)
    result = ipmkit.total_variation(normal, stats.uniform(-1, 1 / level))
    assert result.value == pytest.approx(inside + outside, rel=1e-12)


def test_an_end_of_support_that_no_float_holds():
    result = ipmkit.kolmogorov(stats.uniform(1e9, 0.1), stats.expon(1e9))
    assert result.value == exactly(math.exp(-0.1))


@pytest.mark.parametrize("size", [1, 64, 65, 700])
def test_kolmogorov_against_weighted_ties(size):
    rng = np.random.default_rng(size)
    for _ in range(20):
        x, weights = rng.normal(size=size).round(2), rng.dirichlet(np.full(size, 0.2))
        cdfs = [side(x, x[:, None]) @ weights for side in (np.less, np.less_equal)]
        result = ipmkit.kolmogorov(ipmkit.Discrete(x, weights), stats.norm())
        assert result.value == exactly(abs(cdfs - stats.norm.cdf(x)).max())


def test_large_sample_against_scipy():
    x = np.random.default_rng(1).normal(size=50_000)
    assert ipmkit.kolmogorov(x, stats.t(9)).value == exactly(stats.kstest(x, stats.t(9).cdf)[0])
    assert ipmkit.cdf_gap(x, stats.t(9, 1)).area() == exactly(1 - x.mean())


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_dudley_against_a_point_caps_each_move(scale):
    """At the best cap c, c / 2 + scale = exp(c) - 1."""
    cap = optimize.brentq(lambda c: math.expm1(c) - c - 2 * scale, 0, 50, xtol=1e-16)
    result = ipmkit.dudley(stats.expon(), [0], scale=scale)
    assert result.value == exactly(-math.expm1(-cap) / (cap / 2 + scale))
    assert result.height == pytest.approx(cap / (cap + 2 * scale), rel=1e-6, abs=1e-9)


def dudley_on_a_grid(grid, gaps):
    """The best judge that is straight between grid points, given the CDF gap between them."""
    count, widths = len(grid), np.diff(grid)[:, None]
    rises, ones = (
        sparse.eye(count - 1, count, 1) - sparse.eye(count - 1, count),
        np.ones((count, 1)),
    )
    blocks = [[s * rises, widths] for s in (1, -1)] + [
        [s * sparse.eye(count), -ones] for s in (1, -1)
    ]
    limits = np.concatenate([widths, widths, 0 * ones, 0 * ones])
    costs = np.append(gaps @ rises, 0)
    return -optimize.linprog(costs, sparse.bmat(blocks), limits, bounds=(None, None)).fun


@pytest.mark.parametrize("seed", range(3))
def test_dudley_with_many_humps_is_just_above_a_linear_program(seed):
    rng = np.random.default_rng(seed)
    p = mixture(*((0.25, rng.uniform(-3, 3), rng.uniform(0.2, 0.5)) for _ in range(4)))
    x = rng.integers(-30, 30, 12) / 10
    grid = np.arange(-600, 601) / 100
    middles = grid[:-1] + 0.005
    for q, cdf in (
        (stats.logistic(0, 0.4), stats.logistic(0, 0.4).cdf),
        (x, stats.ecdf(x).cdf.evaluate),
    ):
        result = ipmkit.dudley(p, q)
        assert result.value == pytest.approx(
            dudley_on_a_grid(grid, p.cdf(middles) - cdf(middles)), rel=1e-4
        )
        points = np.linspace(-9, 9, 20001)
        scores = result.witness(points)
        assert abs(scores).max() + abs(np.diff(scores) / np.diff(points)).max() <= 1 + 1e-9
        assert signed_gap(result.witness, p, q) == exactly(result.value)


@pytest.mark.parametrize("height", [None, 0.05, 0.6])
@pytest.mark.parametrize("q", [PAIRS["many humps"][1], SAMPLE])
def test_no_nearby_or_random_ramp_beats_the_best(q, height):
    p, rng = stats.norm(0, 2), np.random.default_rng(0)
    best, lead = ipmkit.best_ramp(p, q, height), ipmkit.cdf_gap(p, q)
    for spread in np.geomspace(1e-5, 3, 60):
        centre = best.centre + spread * rng.normal()
        tall = height or float(np.clip(best.height + spread * rng.normal(), 0.01, 0.99))
        reach = tall / (1 - tall)
        assert (1 - tall) * abs(lead.area(centre - reach, centre + reach)) <= best.value * (
            1 + 1e-12
        )


def test_atoms_and_a_density_share_nothing():
    for p, q in ((stats.poisson(2), stats.expon()), (stats.norm(), [0, 1])):
        assert ipmkit.total_variation(p, q).value == 1
    with pytest.raises(ValueError, match="bins"):
        ipmkit.total_variation(stats.norm(), [0.5, 1.5])
