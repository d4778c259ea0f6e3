"""Pairs of samples with a known change or none. Each function takes a generator first."""

import numpy as np
from scipy import signal


def mixture(rng, n):
    """Four unit Gaussians at (±20, ±20); in y, one of them has standard deviation 1.3."""
    corners = rng.choice([-20.0, 20.0], size=(2, n, 2))
    noise = rng.normal(size=(2, n, 2))
    noise[1, (corners[1] > 0).all(axis=1)] *= 1.3
    return corners + noise


def perturbed(rng, n, d, amplitude):
    """The unit cube, against a density with two waves of random sign along each side."""
    signs = rng.choice([-1, 1], size=(2,) * d)
    candidates = rng.random((3 * n, d))
    quarter, within = np.divmod(4 * candidates, 1)
    bumps = np.exp(1 - 1 / np.maximum(1 - (2 * within - 1) ** 2, 1e-3)) * (-1) ** quarter
    density = 1 + amplitude * signs[tuple((quarter // 2).astype(int).T)] * bumps.prod(axis=1)
    return rng.random((n, d)), candidates[2 * rng.random(3 * n) < density][:n]


def normal(rng, n, d, shift=0.0, scale=1.0, correlation=0.0):
    """Standard normals, against ones whose mean has moved ``shift`` in all, along the diagonal."""
    x, y = rng.normal(size=(2, n, d))
    y = np.sqrt(1 - correlation) * y + np.sqrt(correlation) * rng.normal(size=(n, 1))
    return x, scale * y + shift / np.sqrt(d)


def heavy_shift(rng, n, d, shift):
    x, y = rng.standard_t(2.5, size=(2, n, d))
    return x, y + shift / np.sqrt(d)


def tails(rng, n, d, df):
    """Standard normals against Student's t with the same variance."""
    return rng.normal(size=(n, d)), rng.standard_t(df, size=(n, d)) * np.sqrt(1 - 2 / df)


def one_column(rng, n, d, shift=0.0, scale=1.0, unit=1.0):
    """A change in column 0 alone, which is measured in ``unit`` times the others' units."""
    x, y = rng.normal(size=(2, n, d))
    y[:, 0] = scale * y[:, 0] + shift
    x[:, 0] *= unit
    y[:, 0] *= unit
    return x, y


def far_rows(rng, n, d, distance, together):
    """The first ten rows of y are moved ``distance`` away: one way, or each its own way."""
    x, y = rng.normal(size=(2, n, d))
    ways = rng.normal(size=(1 if together else 10, d))
    y[:10] += distance * ways / np.linalg.norm(ways, axis=1, keepdims=True)
    return x, y


def unchanged(rng, n, m, d=3, kind="normal"):
    pooled = {
        "normal": rng.normal,
        "cauchy": rng.standard_cauchy,
        "tied": lambda size: rng.poisson(0.7, size),
    }[kind](size=(n + m, d))
    return pooled[:n], pooled[n:], {}


def unchanged_sorted(rng, n, m):
    x, y, _ = unchanged(rng, n, m, 1)
    return np.sort(x, axis=0), np.sort(y, axis=0)[::-1], {}


def unchanged_groups(rng, n, groups, shared=False):
    """Rows in groups of uneven size, each with its own mean."""
    gx, gy = rng.integers(groups, size=(2, n))
    gy += groups // 2 if shared else groups
    means = rng.normal(size=(2 * groups, 2))
    x, y = means[[gx, gy]] + 0.5 * rng.normal(size=(2, n, 2))
    return x, y, {"groups": (gx, gy)}


def unchanged_pairs(rng, n):
    common = rng.normal(size=(n, 2))
    x, y = 0.3 * rng.normal(size=(2, n, 2))
    return x + common, y - common, {"paired": True}


def unchanged_strata(rng, n, strata):
    """Strata with their own means, of which x has more of the first and y of the last."""
    sx, sy = (strata * rng.random((2, n)) ** [[1.5], [0.7]]).astype(int)
    x, y = rng.normal(size=(2, n))
    return x + 3 * sx / strata, y + 3 * sy / strata, {"strata": (sx, sy)}


def unchanged_series(rng, n, block, d=1):
    """Consecutive windows of a steady series with autocorrelation 0.8."""
    series = signal.lfilter([1], [1, -0.8], rng.normal(size=(2 * n + 50, d)), axis=0)[50:]
    return series[:n], series[n:], {"block": block}
