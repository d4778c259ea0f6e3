"""Distances on the line and on labels, beside POT, SciPy, HiGHS and pandas."""

from functools import cache, partial

import numpy as np
import ot
import pandas as pd
from scipy import stats

import ipmkit
from benchmarks.harness import Figure, Job, extra_memory
from tests.support.line import dudley_program

MILLION = 10**6
SHAPES = ("normal", "alike", "unequal", "lopsided", "ties", "heavy tails", "weighted")


@cache
def points(shape, n):
    """Two samples and their weights, which are None where equal."""
    rng = np.random.default_rng(0)
    m = {"unequal": n - n // 7, "lopsided": n // 100}.get(shape, n)
    draw = rng.standard_cauchy if shape == "heavy tails" else rng.standard_normal
    x, y = draw(n), draw(m) + (0 if shape == "alike" else 0.3)
    if shape == "ties":
        x, y = x.round(1), y.round(1)
    weights = [rng.dirichlet(np.ones(k)) if shape == "weighted" else None for k in (n, m)]
    return x, y, *weights


def ours(distance, shape, n):
    x, y, u, v = points(shape, n)
    return distance(
        *((x, y) if u is None else (ipmkit.Discrete(x, u), ipmkit.Discrete(y, v)))
    ).value


def theirs(function, shape, n):
    return function(*points(shape, n))


def ks_statistic(x, y, *_):
    return stats.ks_2samp(x, y, method="asymp").statistic


def highs(x, y, u, v):
    return dudley_program(ipmkit.Discrete(x, u), ipmkit.Discrete(y, v))


def line_job(distance, shape, n, peers, **options):
    calls = {name: partial(theirs, peer, shape, n) for name, peer in peers.items()}
    name = f"{distance.__name__}, {n:,} points, {shape}"
    return Job(name, partial(ours, distance, shape, n), calls, **options)


@cache
def labels(form):
    rng = np.random.default_rng(0)
    names = np.array([f"label {i}" for i in range(50)], object)
    forms = {
        "integers": lambda codes: codes,
        "objects": names.take,
        "strings": lambda codes: pd.Series(names[codes], dtype="str"),
        "categories": lambda codes: pd.Series(pd.Categorical.from_codes(codes, names)),
    }
    return [forms[form](rng.integers(50, size=10 * MILLION)) for _ in range(2)]


def value_counts(form):
    return [pd.Series(side, dtype=side.dtype, copy=False).value_counts() for side in labels(form)]


def jobs():
    movers = {"POT": partial(ot.emd2_1d, metric="euclidean")}
    for n in (100, 10_000):
        for shape in ("normal", "unequal", "weighted"):
            peers = {**movers, "SciPy": stats.wasserstein_distance}
            yield line_job(ipmkit.wasserstein, shape, n, peers, rtol=1e-9)
        yield line_job(ipmkit.kolmogorov, "normal", n, {"SciPy": ks_statistic}, rtol=1e-9)
    for shape in SHAPES:
        yield line_job(ipmkit.wasserstein, shape, MILLION, movers, target="3x", rtol=1e-6)
    for shape in ("normal", "lopsided", "ties"):
        for distance, peer, target in (
            (ipmkit.kolmogorov, ks_statistic, "2x"),
            (ipmkit.energy, stats.energy_distance, "4x"),
        ):
            yield line_job(distance, shape, MILLION, {"SciPy": peer}, target=target, rtol=1e-9)
    yield line_job(ipmkit.dudley, "normal", 10_000, {"HiGHS": highs}, target="1,000x", rtol=1e-7)
    sorting = {"sorting": lambda x, y, *_: (np.sort(x), np.sort(y))}
    for shape in SHAPES:
        yield line_job(ipmkit.dudley, shape, MILLION, sorting, target="0.02x", yardstick=True)
    for form in ("integers", "objects", "strings", "categories"):
        yield Job(
            f"total_variation, ten million labels, {form}",
            lambda form=form: ipmkit.total_variation(*labels(form)),
            {"value_counts": partial(value_counts, form)},
            target="0.83x",
            yardstick=True,
        )
    setup = (
        "import ipmkit, numpy as np\n"
        "x = np.array(['alpha', 'beta', 'gamma']).repeat(3_400_000)\n"
        "ipmkit.total_variation(x[::50].copy(), x[::50].copy())"
    )
    yield Figure(
        "total_variation, ten million labels, extra memory",
        lambda: f"{extra_memory(setup, 'ipmkit.total_variation(x, x)'):.0f} MB",
    )
