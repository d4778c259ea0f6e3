"""Checks on named distributions."""

import math

import numpy as np
from scipy import special, stats

import ipmkit
from ipmkit.checks.check import Check
from ipmkit.checks.routes import dudley_of_shift, quadrature, spectral_mmd

UNIT, SHIFTED, WIDE = stats.norm(0, 1), stats.norm(1, 1), stats.norm(1, 2)
EXPON, SLOW_EXPON, UNIFORM = stats.expon(), stats.expon(scale=2), stats.uniform()
ARCSINE, CAUCHY, WIDE_CAUCHY = stats.beta(0.5, 0.5), stats.cauchy(), stats.cauchy(1, 2)
POISSON, BUSY_POISSON = stats.poisson(3), stats.poisson(5)
TWO_HUMPS = stats.Mixture([stats.Normal(mu=mean, sigma=0.5) for mean in (-1.5, 1.5)])
PLANE, MOVED_PLANE = stats.multivariate_normal([0, 0]), stats.multivariate_normal([3, 4])
TV_OF_SHIFT = math.erf(0.5 / math.sqrt(2))
CLOSED = "closed form"


def _normal_density(frequency: float) -> float:
    return math.exp(-(frequency**2) / 2) / math.sqrt(2 * math.pi)


def _two_humps_gap(frequency: float) -> float:
    return math.exp(-(frequency**2) / 2) - math.cos(1.5 * frequency) * math.exp(-(frequency**2) / 8)


def _exponentials_gap(frequency: float) -> complex:
    return 1 / (1 - 1j * frequency) - 1 / (1 - 2j * frequency)


def _jensen_shannon_of_shift(x: float) -> float:
    p, q = _normal_density(x), _normal_density(x - 1)
    return (p * math.log(2 * p / (p + q)) + q * math.log(2 * q / (p + q))) / 2


def _mmd_witness_earns() -> float:
    witness = ipmkit.mmd(UNIT, SHIFTED, bandwidth=1).witness
    nodes, weights = special.roots_hermitenorm(60)
    return float(weights @ (witness(nodes) - witness(nodes + 1)) / weights.sum())


def _mmd_of_shift(bandwidth: float) -> float:
    spread = bandwidth**2 + 2
    return math.sqrt(-2 * bandwidth / math.sqrt(spread) * math.expm1(-0.5 / spread))


NAMED_CHECKS = (
    Check("TV, normals", "erf", lambda: ipmkit.total_variation(UNIT, SHIFTED), lambda: TV_OF_SHIFT),
    Check(
        "TV, exponentials", CLOSED, lambda: ipmkit.total_variation(EXPON, SLOW_EXPON), lambda: 1 / 4
    ),
    Check(
        "TV, normals in the plane",
        "erf",
        lambda: ipmkit.total_variation(PLANE, MOVED_PLANE),
        lambda: math.erf(2.5 / math.sqrt(2)),
    ),
    Check(
        "Kolmogorov, normals", "erf", lambda: ipmkit.kolmogorov(UNIT, SHIFTED), lambda: TV_OF_SHIFT
    ),
    Check(
        "Kolmogorov, law and sample",
        "scipy kstest",
        lambda: ipmkit.kolmogorov(UNIT, [-1, 0.2, 0.3, 2]),
        lambda: stats.kstest([-1, 0.2, 0.3, 2], "norm").statistic,
    ),
    Check(
        "W1, far means", "the shift", lambda: ipmkit.wasserstein(UNIT, stats.norm(1e6)), lambda: 1e6
    ),
    Check(
        "W1, scale 1e-6",
        CLOSED,
        lambda: ipmkit.wasserstein(stats.norm(0, 1e-6), stats.norm(0, 3e-6)),
        lambda: 2e-6 * math.sqrt(2 / math.pi),
    ),
    Check(
        "W1, Student's t and a point",
        "E|X|",
        lambda: ipmkit.wasserstein(stats.t(2), [0]),
        lambda: math.sqrt(2),
    ),
    Check(
        "W1, arcsine and uniform",
        "quantiles",
        lambda: ipmkit.wasserstein(ARCSINE, UNIFORM),
        lambda: quadrature(lambda u: abs(math.sin(math.pi * u / 2) ** 2 - u), 0, 0.5, 1),
    ),
    Check(
        "W1, Poissons",
        "gap of the means",
        lambda: ipmkit.wasserstein(POISSON, BUSY_POISSON),
        lambda: 2,
    ),
    Check(
        "W1, Cauchy and normal",
        "no mean",
        lambda: ipmkit.wasserstein(CAUCHY, UNIT),
        lambda: math.inf,
    ),
    Check(
        "Dudley, normals",
        "centred ramp",
        lambda: ipmkit.dudley(UNIT, SHIFTED),
        lambda: dudley_of_shift(1),
    ),
    Check(
        "Dudley, normals in the plane",
        "centred ramp",
        lambda: ipmkit.dudley(PLANE, MOVED_PLANE),
        lambda: dudley_of_shift(5),
    ),
    Check(
        "Dudley max norm, law and point",
        "E min(|X|, 2)",
        lambda: ipmkit.dudley(EXPON, [0], norm="max"),
        lambda: -math.expm1(-2),
    ),
    Check(
        "Best ramp, normals",
        "centred ramp",
        lambda: ipmkit.best_ramp(UNIT, stats.norm(4)),
        lambda: dudley_of_shift(4),
    ),
    Check(
        "Gap of cos, normals",
        CLOSED,
        lambda: ipmkit.gap(np.cos, UNIT, SHIFTED),
        lambda: (1 - math.cos(1)) * math.exp(-0.5),
    ),
    Check("KL, normals", CLOSED, lambda: ipmkit.kl(UNIT, WIDE), lambda: math.log(2) - 1 / 4),
    Check(
        "KL, nearly equal normals",
        "d² / 2",
        lambda: ipmkit.kl(UNIT, stats.norm(1e-9)),
        lambda: 5e-19,
    ),
    Check(
        "KL, arcsine and uniform",
        CLOSED,
        lambda: ipmkit.kl(ARCSINE, UNIFORM),
        lambda: math.log(4 / math.pi),
    ),
    Check("KL, Cauchys", CLOSED, lambda: ipmkit.kl(CAUCHY, WIDE_CAUCHY), lambda: math.log(10 / 8)),
    Check(
        "KL, Cauchy and normal", "no variance", lambda: ipmkit.kl(CAUCHY, UNIT), lambda: math.inf
    ),
    Check(
        "KL, Poissons",
        CLOSED,
        lambda: ipmkit.kl(POISSON, BUSY_POISSON),
        lambda: 3 * math.log(3 / 5) + 2,
    ),
    Check("χ², normals", "exp(d²) - 1", lambda: ipmkit.chi2(UNIT, SHIFTED), lambda: math.e - 1),
    Check(
        "Hellinger, exponentials",
        CLOSED,
        lambda: ipmkit.hellinger(EXPON, SLOW_EXPON),
        lambda: math.sqrt(1 - math.sqrt(8) / 3),
    ),
    Check(
        "Jensen-Shannon, normals",
        "QUADPACK",
        lambda: ipmkit.jensen_shannon(UNIT, SHIFTED),
        lambda: quadrature(_jensen_shannon_of_shift, -12, 0.5, 13),
    ),
    Check(
        "Energy², exponentials",
        CLOSED,
        lambda: ipmkit.energy(EXPON, SLOW_EXPON).squared,
        lambda: 1 / 3,
    ),
    Check(
        "Energy², Cauchys",
        CLOSED,
        lambda: ipmkit.energy(CAUCHY, stats.cauchy(2)).squared,
        lambda: 2 - math.log(16) / math.pi,
    ),
    Check("MMD witness, normals", CLOSED, _mmd_witness_earns, lambda: _mmd_of_shift(1)),
    Check(
        "MMD, bandwidth 1e8",
        CLOSED,
        lambda: ipmkit.mmd(UNIT, SHIFTED, bandwidth=1e8),
        lambda: _mmd_of_shift(1e8),
    ),
    Check(
        "MMD², normal and mixture",
        "spectrum",
        lambda: ipmkit.mmd(UNIT, TWO_HUMPS, bandwidth=1).squared,
        lambda: spectral_mmd(_normal_density, _two_humps_gap),
    ),
    Check(
        "MMD² Laplacian, exponentials",
        "spectrum",
        lambda: ipmkit.mmd(EXPON, SLOW_EXPON, "laplacian", 1).squared,
        lambda: spectral_mmd(lambda w: 1 / (math.pi * (1 + w * w)), _exponentials_gap),
    ),
)
