"""Closed forms for two unit normals whose means differ by ``shift`` in one of ``width`` columns."""

import numpy as np
from scipy import special, stats


def draw(rng, n, m, width, shift):
    x, y = rng.normal(size=(n, width)), rng.normal(size=(m, width))
    y[:, 0] += shift
    return x, y


def squared_mmd(width, shift, bandwidth):
    spread = bandwidth**2 + 2
    return -2 * (bandwidth**2 / spread) ** (width / 2) * np.expm1(-(shift**2) / (2 * spread))


def squared_energy(width, shift):
    within = 2 * np.exp(special.gammaln((width + 1) / 2) - special.gammaln(width / 2))
    return 2 * within * (special.hyp1f1(-0.5, width / 2, -(shift**2) / 4) - 1)


def total_variation(shift):
    return 2 * stats.norm.cdf(shift / 2) - 1
