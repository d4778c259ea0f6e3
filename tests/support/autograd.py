"""Losses written from their definitions in float64 PyTorch, as an oracle for gradients."""

from types import SimpleNamespace

import numpy as np
import torch

import ipmkit
from tests.support.dense import DEFINITIONS, KERNELS, RATIONAL_QUADRATIC

MATHS = SimpleNamespace(exp=torch.exp, sqrt=lambda value: value**0.5)
ORACLES = DEFINITIONS | {
    "energy": lambda m, r, dot, d: -r,
    "with a parameter": lambda m, r, dot, d: (1 + r**2 / 3) ** -1.5,
}
LOSSES = {
    name: getattr(ipmkit, name)
    for name in ("mmd", "energy", "hsic", "cka", "wasserstein", "dudley")
} | {"sliced": lambda x, y, **options: ipmkit.sliced_wasserstein(x, y, rng=0, **options)}


def rows(*shape, seed=0, dtype=torch.float64):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=dtype)


def trained(*tensors):
    return [each.detach().clone().requires_grad_() for each in tensors]


def gram(name, a, b, bandwidth):
    r = torch.linalg.vector_norm((a[:, None] - b) / bandwidth, dim=2)
    return ORACLES[name](MATHS, r, a @ b.T, a.shape[1])


def dense_squared(name, x, y, bandwidth):
    """The squared distance and its two gradients."""
    x, y = trained(x.cpu().double(), y.cpu().double())
    bandwidth = 1.0 if name == "energy" else torch.as_tensor(bandwidth, dtype=torch.float64)
    xx, yy, xy = (gram(name, a, b, bandwidth).mean() for a, b in ((x, x), (y, y), (x, y)))
    squared = xx + yy - 2 * xy
    return squared, *torch.autograd.grad(squared, (x, y))


def kernel_distance(name, p, q, bandwidth, **options):
    if name == "energy":
        return ipmkit.energy(p, q, **options)
    return ipmkit.mmd(p, q, KERNELS.get(name, RATIONAL_QUADRATIC), bandwidth, **options)


def our_squared(name, x, y, bandwidth):
    x, y = trained(x, y)
    squared = kernel_distance(name, x, y, bandwidth).squared
    return squared, *torch.autograd.grad(squared, (x, y))


def hard_figure(row, x, y, **options):
    """The square that a hard row asks for."""
    options |= {key: row["options"][key] for key in ("kernel", "bandwidth") & row["options"].keys()}
    result = (ipmkit.energy if row["call"] == "energy" else ipmkit.mmd)(x, y, **options)
    unbiased = row["options"].get("estimator") == "unbiased"
    return result.squared_unbiased if unbiased else result.squared


def assert_near(ours, theirs, rtol):
    """Each tensor within ``rtol`` of the other's norm."""
    for one, other in zip(ours, theirs, strict=True):
        one, other = one.detach().cpu().double(), other.detach().cpu().double()
        assert (one - other).norm() <= rtol * other.norm(), (one - other).norm() / other.norm()


def hard_pair(shape, width, count=(150, 131)):
    """Float32 samples of a shape that costs an expanded square its digits."""
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(count[0], width)), rng.normal(0.3, size=(count[1], width))
    if shape == "far from the origin":
        x, y = x + 1e4, y + 1e4
    elif shape == "far clusters":
        x, y = (each + 1e3 * rng.integers(3, size=(len(each), 1)) for each in (x, y))
    elif shape == "outliers":
        x[3], x[4], y[5] = 1e6 * x[3], 1e6 * x[3] + 1, 1e9 * y[5]
    elif shape == "duplicates":
        x[:40], y[:40] = x[0], x[20:60]
    elif shape == "close pairs":
        x[:40] = x[40:80] + 1e-5 * x[:40]
    elif shape == "nearly equal":
        y = x + 1e-3 * rng.normal(size=x.shape)
    return torch.tensor(x, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)


HARD_SHAPES = [
    *("far from the origin", "far clusters", "outliers"),
    *("duplicates", "close pairs", "nearly equal"),
]
