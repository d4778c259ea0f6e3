"""Kernels written straight from their definitions, as an oracle for the engine."""

import mpmath
import numpy as np
from scipy.spatial.distance import cdist

from ipmkit import Kernel


def cauchy(xp, squared):
    return 1 / (1 + squared)


# Each takes the maths module, the distance over the bandwidth, the dot product and the dimension.
DEFINITIONS = {
    "gaussian": lambda m, r, dot, d: m.exp(-(r**2) / 2),
    "laplacian": lambda m, r, dot, d: m.exp(-r),
    "matern32": lambda m, r, dot, d: (1 + m.sqrt(3) * r) * m.exp(-m.sqrt(3) * r),
    "matern52": lambda m, r, dot, d: (1 + m.sqrt(5) * r + 5 * r**2 / 3) * m.exp(-m.sqrt(5) * r),
    "inverse_multiquadric": lambda m, r, dot, d: 1 / m.sqrt(1 + r**2),
    "rational_quadratic": lambda m, r, dot, d: 1 / (1 + r**2 / 2),
    "linear": lambda m, r, dot, d: dot,
    "polynomial": lambda m, r, dot, d: (dot / d + 1) ** 3,
    "own formula": lambda m, r, dot, d: 1 / (1 + r**2),
    "sum": lambda m, r, dot, d: m.exp(-(r**2) / 2) + 2 * m.exp(-r) + (dot / 4 + 2) ** 2,
}
KERNELS = {name: name for name in DEFINITIONS} | {
    "own formula": cauchy,
    "sum": "gaussian"
    + 2 * Kernel("laplacian")
    + Kernel("polynomial", degree=2, scale=0.25, shift=2),
}
RATIONAL_QUADRATIC = Kernel("rational_quadratic", alpha=1.5)
RADIAL = [name for name in KERNELS if name not in ("linear", "polynomial", "sum")]


def gram(name, a, b, bandwidth):
    a, b = (np.asarray(each, float).reshape(len(each), -1) for each in (a, b))
    r = cdist(a, b, w=np.ones(a.shape[1]) / np.square(bandwidth))
    return DEFINITIONS[name](np, r, a @ b.T, a.shape[1])


def squared_mmd(name, x, y, bandwidth, unbiased=False):
    xx, yy, xy = (gram(name, a, b, bandwidth) for a, b in ((x, x), (y, y), (x, y)))
    if unbiased:
        xx, yy = (k[~np.eye(len(k), dtype=bool)] for k in (xx, yy))
    return xx.mean() + yy.mean() - 2 * xy.mean()


def exact_squared_mmd(name, x, y, bandwidth):
    """The biased estimate in 120 digits, for a few rows."""
    with mpmath.workdps(120):
        rows = [mpmath.matrix(row) for row in [*x.tolist(), *y.tolist()]]
        signs = [mpmath.mpf(1) / len(x)] * len(x) + [mpmath.mpf(-1) / len(y)] * len(y)
        kernel = DEFINITIONS[name]
        return float(
            mpmath.fsum(
                s * t * kernel(mpmath, mpmath.norm(a - b) / bandwidth, mpmath.fdot(a, b), len(a))
                for s, a in zip(signs, rows, strict=True)
                for t, b in zip(signs, rows, strict=True)
            )
        )
