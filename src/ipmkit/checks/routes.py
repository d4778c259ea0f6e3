"""Slow, plain ways to the same figures, written from the definitions with NumPy and SciPy."""

import math
from collections.abc import Callable
from itertools import pairwise, product
from typing import Any

import numpy as np
from scipy import integrate, optimize, stats
from scipy.spatial.distance import cdist

from ipmkit.runtime.types import Floats


def quadrature(function: Callable[[float], Any], *edges: float) -> float:
    """QUADPACK between consecutive edges."""
    parts = (
        integrate.quad(function, *ends, epsabs=1e-14, epsrel=1e-12) for ends in pairwise(edges)
    )
    return math.fsum(part[0] for part in parts)


def pair_means(
    kernel: Callable[[Floats], Floats], x: Floats, y: Floats, *, own: bool = True
) -> float:
    """xx + yy - 2 xy from whole matrices, with or without each point's ``own`` pair."""
    x, y = x.reshape(len(x), -1), y.reshape(len(y), -1)
    within = [kernel(cdist(each, each)) for each in (x, y)]
    xx, yy = (k.mean() if own else k[~np.eye(len(k), dtype=bool)].mean() for k in within)
    return float(xx + yy - 2 * kernel(cdist(x, y)).mean())


def dudley_program(x: Floats, y: Floats, norm: str = "sum") -> float:
    """The linear program over a score for each point, the height and the slope."""
    points = np.concatenate([x, y]).reshape(len(x) + len(y), -1)
    count, distances = len(points), cdist(points, points)
    eye = np.eye(count)
    steps = (eye[:, None] - eye[None]).reshape(-1, count)
    rows = [
        np.column_stack([steps, np.zeros(count**2), -distances.ravel()]),
        np.column_stack([np.vstack([eye, -eye]), -np.ones(2 * count), np.zeros(2 * count)]),
    ]
    budgets = np.ones((1, 2)) if norm == "sum" else np.eye(2)
    matrix = np.vstack([*rows, np.column_stack([np.zeros((len(budgets), count)), budgets])])
    limits = np.append(np.zeros(len(matrix) - len(budgets)), np.ones(len(budgets)))
    gains = np.concatenate([np.full(len(x), 1 / len(x)), np.full(len(y), -1 / len(y)), [0, 0]])
    return -float(optimize.linprog(-gains, matrix, limits, bounds=(None, None)).fun)


def assignment(x: Floats, y: Floats) -> float:
    costs = cdist(x, y)
    return float(costs[optimize.linear_sum_assignment(costs)].mean())


def best_of_all_sets(p: Floats, q: Floats) -> float:
    return float(max(np.dot(chosen, p - q) for chosen in product((0, 1), repeat=len(p))))


def best_window_of_all(x: Floats, y: Floats) -> float:
    """The best ramp bends at two of the points, so try every pair."""

    def earned(low: float, high: float) -> float:
        return float(
            abs(x.clip(low, high).mean() - y.clip(low, high).mean()) / (1 + (high - low) / 2)
        )

    return max(earned(*sorted(ends)) for ends in product(np.append(x, y).tolist(), repeat=2))


def dudley_of_shift(shift: float) -> float:
    """Between unit normals the best judge is a centred ramp, whose area has a closed form."""

    def under_cdf(z: float) -> float:
        return float(z * stats.norm.cdf(z) + stats.norm.pdf(z))

    def loss(reach: float) -> float:
        area = 2 * (under_cdf(reach + shift / 2) - under_cdf(reach - shift / 2)) - shift
        return -area / (1 + reach)

    return -float(optimize.minimize_scalar(loss, (0.1, 1, 10 + shift), tol=1e-9).fun)


def spectral_mmd(spectrum: Callable[[float], float], gap: Callable[[float], complex]) -> float:
    """MMD² as the squared ``gap`` of two characteristic functions under the kernel's spectrum."""
    return 2 * quadrature(lambda w: spectrum(w) * abs(gap(w)) ** 2, 0, 1, 10, math.inf)


def hsic_trace(x: Floats, y: Floats) -> float:
    """tr(KHLH) / n² with Gaussian kernels of bandwidth 1."""
    centring = np.eye(len(x)) - 1 / len(x)
    k, m = (np.exp(-cdist(each, each, "sqeuclidean") / 2) for each in (x, y))
    return float(np.trace(k @ centring @ m @ centring)) / len(x) ** 2
