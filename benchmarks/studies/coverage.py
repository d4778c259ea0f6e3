"""How often intervals and lower bounds hold, and the level of the tests of dependence.

Run with ``python -m benchmarks.studies.coverage [intervals] [bounds] [levels]``.
"""

import sys
from functools import partial

import numpy as np
from scipy import stats

import ipmkit
from tests.support import populations

RUNS = 500
SHIFTS = (0, 0.2, 0.6, 3)


def share(holds):
    rng = np.random.default_rng(0)
    rate = np.mean([holds(rng) for _ in range(RUNS)])
    return f"{rate:.3f} ± {np.sqrt(rate * (1 - rate) / RUNS):.3f}"


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def normals(n, m, width):
    return lambda rng, shift: populations.draw(rng, n, m, width, shift)


def from_law(law, n):
    return lambda rng, shift: (law.rvs(n, random_state=rng), law.rvs(n, random_state=rng) + shift)


def between_laws(distance, family, *shape):
    return lambda shift: distance(family(*shape), family(*shape, loc=shift))


def intervals():
    mmd = partial(ipmkit.mmd, bandwidth=2.0)
    cases = {
        "MMD, normal, 20 + 20": (mmd, normals(20, 20, 1), partial(squared_mmd, 1)),
        "MMD, normal, d = 10, 30 + 300": (mmd, normals(30, 300, 10), partial(squared_mmd, 10)),
        "MMD, normal, d = 3, 300 + 300": (mmd, normals(300, 300, 3), partial(squared_mmd, 3)),
        "Energy, normal, d = 50, 100 + 100": (
            *(ipmkit.energy, normals(100, 100, 50)),
            partial(populations.squared_energy, 50),
        ),
        "Energy, log-normal, 100 + 100": (
            *(ipmkit.energy, from_law(stats.lognorm(1), 100)),
            lambda shift: between_laws(ipmkit.energy, stats.lognorm, 1)(shift).squared,
        ),
    }
    row("95% interval", *(f"shift {shift}" for shift in SHIFTS))
    for name, (distance, draw, truth) in cases.items():

        def covers(shift, value, rng, distance=distance, draw=draw):
            low, high = distance(*draw(rng, shift)).interval()
            return low <= value <= high

        row(name, *(share(partial(covers, shift, truth(shift))) for shift in SHIFTS))


def squared_mmd(width, shift):
    return populations.squared_mmd(width, shift, 2.0)


def bounds():
    cases = {
        "W1, normal, d = 5, 100 + 100": (ipmkit.wasserstein, normals(100, 100, 5), float),
        "W1, log-normal, 30 + 30": (ipmkit.wasserstein, from_law(stats.lognorm(1), 30), float),
        "W1, normal, 2,000 + 2,000": (ipmkit.wasserstein, normals(2000, 2000, 1), float),
        "Kolmogorov, 200 + 200": (
            *(ipmkit.kolmogorov, normals(200, 200, 1)),
            populations.total_variation,
        ),
        "Total variation, 8 bins, 40 + 40": (
            *(partial(ipmkit.total_variation, bins=8), normals(40, 40, 1)),
            populations.total_variation,
        ),
        "Dudley, 200 + 200": (
            *(ipmkit.dudley, normals(200, 200, 1)),
            lambda shift: between_laws(ipmkit.dudley, stats.norm)(shift).value,
        ),
        "MMD, d = 3, 150 + 150": (
            *(partial(ipmkit.mmd, bandwidth=2.0), normals(150, 150, 3)),
            lambda shift: squared_mmd(3, shift) ** 0.5,
        ),
    }
    row("95% lower bound", *(f"shift {shift}" for shift in SHIFTS))
    for name, (distance, draw, truth) in cases.items():

        def holds(shift, value, rng, distance=distance, draw=draw):
            return ipmkit.lower_bound(distance, *draw(rng, shift), rng=rng) <= value

        row(name, *(share(partial(holds, shift, truth(shift))) for shift in SHIFTS))


def levels():
    def independence(n, rng):
        x, y = np.sort(rng.standard_t(2, n)), rng.poisson(1, (n, 2))
        return ipmkit.independence_test(x, y, 99, rng)

    def closer(shift, rng):
        return ipmkit.closer(*rng.normal([[0], [shift], [-shift]], size=(3, 100)))

    def one_sample(rng):
        return ipmkit.one_sample_test(rng.exponential(size=50), stats.expon(), "auto", 99, rng)

    cases = {
        "`independence_test`, 40 sorted, tied pairs": partial(independence, 40),
        "`independence_test`, 700 sorted, tied pairs": partial(independence, 700),
        "`closer`, both equally far": partial(closer, 0.7),
        "`closer`, all three alike": partial(closer, 0),
        "`one_sample_test`, 50 exponential rows": one_sample,
    }
    row("Test", "Rejects at 5%")
    for name, test in cases.items():
        row(name, share(lambda rng, test=test: test(rng).pvalue <= 0.05))


if __name__ == "__main__":
    for study in (intervals, bounds, levels):
        if study.__name__ in sys.argv or len(sys.argv) == 1:
            study()
