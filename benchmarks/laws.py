"""Distances between named distributions, and against a large sample."""

import math
import timeit
from functools import cache, partial

import numpy as np
from scipy import integrate, stats

import ipmkit
from benchmarks.harness import Figure, Job
from tests.support.laws import PAIRS

DISTANCES = {
    **{
        name: getattr(ipmkit, name)
        for name in (
            *("total_variation", "kolmogorov", "wasserstein", "dudley", "best_ramp", "energy"),
            *("kl", "chi2", "jensen_shannon", "hellinger"),
        )
    },
    **{
        f"mmd, {kernel}": partial(ipmkit.mmd, kernel=kernel)
        for kernel in ("gaussian", "laplacian", "matern32", "matern52", "inverse_multiquadric")
    },
}
T, NORMAL = stats.t(3), stats.norm()


@cache
def sample():
    return np.random.default_rng(0).normal(size=10**6)


def slowest(distance):
    distance(*PAIRS["normals"])
    times = {
        name: min(timeit.repeat(partial(distance, *pair), number=1, repeat=3))
        for name, pair in PAIRS.items()
    }
    worst = max(times, key=times.get)
    typical = np.median(list(times.values()))
    return f"median {1e3 * typical:.1f} ms, slowest {1e3 * times[worst]:.1f} ms ({worst})"


def by_quadpack(integrand):
    return sum(integrate.quad(integrand, *ends)[0] for ends in ((-math.inf, 0), (0, math.inf)))


def jobs():
    for name, distance in DISTANCES.items():
        yield Figure(f"{name}, {len(PAIRS)} pairs of laws", partial(slowest, distance), "50 ms")
    yield Job(
        "W1, Student's t and a normal",
        lambda: ipmkit.wasserstein(T, NORMAL).value,
        {"SciPy quad": partial(by_quadpack, lambda x: abs(T.cdf(x) - NORMAL.cdf(x)))},
        rtol=1e-7,
    )
    yield Job(
        "KL, Student's t and a normal",
        lambda: ipmkit.kl(T, NORMAL).value,
        {"SciPy quad": partial(by_quadpack, lambda x: T.pdf(x) * (T.logpdf(x) - NORMAL.logpdf(x)))},
        rtol=1e-7,
    )
    yield Job(
        "Kolmogorov, a million points and a normal",
        lambda: ipmkit.kolmogorov(sample(), NORMAL).value,
        {"SciPy": lambda: stats.ks_1samp(sample(), NORMAL.cdf, method="asymp").statistic},
        rtol=1e-9,
    )
