"""HSIC, CKA and the independence test."""

from functools import cache

import numpy as np
from scipy.spatial.distance import pdist

import ipmkit
from benchmarks.harness import Figure, Job, best_time

TIMED_PERMUTATIONS = 8


@cache
def pairs(n, width, dtype="float64"):
    x, noise = np.random.default_rng(0).normal(size=(2, n, width))
    return x.astype(dtype), (0.1 * x**2 + noise).astype(dtype)


def centred_kernel(points):
    norms = np.einsum("ij,ij->i", points, points)
    squared = norms[:, None] + norms - 2 * points @ points.T
    kernel = np.exp(squared * (-0.5 / np.median(pdist(points[:1024], "sqeuclidean"))))
    kernel -= kernel.mean(0)
    kernel -= kernel.mean(1, keepdims=True)
    return kernel


def numpy_hsic(x, y):
    return np.vdot(centred_kernel(x), centred_kernel(y)) / len(x) ** 2


def numpy_test(x, y, permutations):
    a, b = centred_kernel(x), centred_kernel(y)
    orders = (np.random.default_rng(seed).permutation(len(x)) for seed in range(permutations))
    return [np.vdot(a, b.take(order, 0).take(order, 1)) for order in orders]


def numpy_cka(x, y):
    x, y = x - x.mean(0), y - y.mean(0)
    if x.shape[1] > len(x):
        a, b = x @ x.T, y @ y.T
        return np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)
    return np.linalg.norm(x.T @ y) ** 2 / np.linalg.norm(x.T @ x) / np.linalg.norm(y.T @ y)


def permutations_beside_peers():
    """A peer's 999 permutations take minutes, so they are scaled up from a few, and marked so."""
    import dcor

    x, y = pairs(5_000, 8)
    peers = {
        "NumPy": lambda count: numpy_test(x, y, count),
        "dcor": lambda count: dcor.independence.distance_covariance_test(x, y, num_resamples=count),
    }
    estimates = {}
    for name, call in peers.items():
        call(1)  # dcor compiles on its first call
        fixed, some = (best_time(lambda c=c, f=call: f(c))[0] for c in (0, TIMED_PERMUTATIONS))
        estimates[name] = fixed + (some - fixed) * 999 / TIMED_PERMUTATIONS
    ours = min(best_time(lambda: ipmkit.independence_test(x, y, rng=0))[0] for _ in "ab")
    name = min(estimates, key=estimates.get)
    return (
        f"{ours * 1000:.0f} ms; {estimates[name] / ours:.0f}x {name}, whose "
        f"{estimates[name]:.0f} s is scaled from {TIMED_PERMUTATIONS} permutations"
    )


def jobs():
    import dcor
    from hyppo.independence import Hsic

    x, y = pairs(5_000, 8)
    yield Job(
        "HSIC, 5,000 pairs, d = 8",
        lambda: ipmkit.hsic(x, y),
        {
            "NumPy": lambda: numpy_hsic(x, y),
            "dcor": lambda: dcor.distance_covariance_sqr(x, y),
            "hyppo": lambda: Hsic().statistic(x, y),
        },
        "4x",
    )
    yield Figure(
        "Independence test, 5,000 pairs, 999 permutations", permutations_beside_peers, "10x"
    )
    yield Job(
        "Independence test, 300 pairs, 999 permutations",
        lambda: ipmkit.independence_test(x[:300], y[:300], rng=0),
        {"NumPy": lambda: numpy_test(x[:300], y[:300], 999)},
    )
    shapes = (200_000, 32, "float64"), (20_000, 768, "float32"), (500, 4_096, "float32")
    for n, width, dtype in shapes:
        yield Job(
            f"Linear CKA, {n:,} pairs, d = {width}, {dtype}",
            lambda shape=(n, width, dtype): ipmkit.cka(*pairs(*shape), unbiased=False).value,
            {"NumPy": lambda shape=(n, width, dtype): numpy_cka(*pairs(*shape))},
            rtol=1e-3,
        )
