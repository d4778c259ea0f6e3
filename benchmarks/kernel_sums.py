"""MMD and the energy distance, beside three dense kernel matrices."""

import subprocess
import sys
from functools import cache, partial

import numpy as np
import torch
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import euclidean_distances, polynomial_kernel, rbf_kernel

import ipmkit
from benchmarks.harness import Figure, Job, best_time, extra_memory

SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "duplicate rows": lambda rng, shape: np.eye(shape[1])[rng.integers(5, size=shape[0])],
    "far from the origin": lambda rng, shape: rng.normal(1e4, size=shape),
    "far clusters": lambda rng, shape: rng.normal(
        1e3 * rng.integers(3, size=(shape[0], 1)), 1, shape
    ),
    "sparse one-hot": lambda rng, shape: 1.0 * (rng.random(shape) < 0.05),
}


@cache
def pair(n, m, width, dtype="float64", shape="normal"):
    rng = np.random.default_rng(0)
    draw = SHAPES[shape]
    return draw(rng, (n, width)).astype(dtype), (draw(rng, (m, width)) + 0.1).astype(dtype)


def three_means(mean_kernel, x, y):
    return float(mean_kernel(x, x) + mean_kernel(y, y) - 2 * mean_kernel(x, y))


def with_sklearn(x, y, bandwidth):
    return three_means(lambda a, b: rbf_kernel(a, b, gamma=0.5 / bandwidth**2).mean(), x, y)


def with_torch(x, y, bandwidth):
    def mean_kernel(a, b):
        return torch.exp(torch.cdist(a, b) ** 2 * (-0.5 / bandwidth**2)).mean()

    return three_means(mean_kernel, torch.from_numpy(x), torch.from_numpy(y))


def with_scipy(x, y, bandwidth):
    return three_means(
        lambda a, b: np.exp(cdist(a, b, "sqeuclidean") * (-0.5 / bandwidth**2)).mean(), x, y
    )


def with_ipmkit(x, y, bandwidth):
    return ipmkit.mmd(x, y, bandwidth=bandwidth).squared


def gaussian_job(n, m, width, dtype="float64", shape="normal", target="", peers=None):
    def call(function):
        return lambda: function(*pair(n, m, width, dtype, shape), width**0.5)

    peers = peers or {"PyTorch": with_torch, "scikit-learn": with_sklearn}
    name = f"MMD, {n:,} + {m:,} rows, d = {width}, {dtype}" + f", {shape}" * (shape != "normal")
    # The peers lose their digits on the hard shapes in float32.
    rtol = 1e-6 if dtype == "float64" and shape == "normal" else None
    peers = {label: call(function) for label, function in peers.items()}
    return Job(name, call(with_ipmkit), peers, target, rtol)


def share_of_peak():
    x, y = pair(10_000, 10_000, 768)
    square, out = np.random.default_rng(0).random((3072, 3072)), np.empty((3072, 3072))
    other = square.copy()
    peak = 2 * 3072**3 / min(best_time(partial(np.matmul, square, other, out))[0] for _ in "ab")
    seconds = min(best_time(partial(with_ipmkit, x, y, 28.0))[0] for _ in "ab")
    share = 20_000**2 * 768 / seconds / peak
    return f"{share:.0%} of {peak / 1e9:.0f} GFLOP/s"


def import_time():
    program = (
        "import numpy, time; start = time.perf_counter(); import ipmkit; {}"
        "print(time.perf_counter() - start)"
    )
    bare, loaded = (
        min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))
        for code in (program.format(""), program.format("ipmkit.mmd; "))
    )
    return f"{bare * 1000:.0f} ms; {loaded * 1000:.0f} ms with `mmd` loaded"


def memory():
    setup = "import numpy, ipmkit; x, y = numpy.random.default_rng(0).normal(size=(2, 100_000, 8))"
    work = "ipmkit.mmd(x, y); ipmkit.two_sample_test(x, y, statistic='mmd', rng=0)"
    return f"{extra_memory(setup, work):.0f} MB"


def other_jobs():
    x, y = pair(3_000, 3_000, 24)
    yield Job(
        "MMD, default bandwidth, 3,000 + 3,000 rows, d = 24",
        lambda: ipmkit.mmd(x, y),
        {"PyTorch": lambda: with_torch(x, y, np.median(pdist(np.vstack([x[:512], y[:512]]))))},
    )
    bandwidths = np.geomspace(1, 30, 8)
    yield Job(
        "MMD at 8 bandwidths, 3,000 + 3,000 rows, d = 24",
        lambda: ipmkit.mmd_sweep(x, y, bandwidths),
        {"PyTorch": lambda: [with_torch(x, y, each) for each in bandwidths]},
    )
    yield Job(
        "Energy, 3,000 + 3,000 rows, d = 24",
        lambda: ipmkit.energy(x, y).squared,
        {
            "PyTorch": lambda: (
                -three_means(
                    lambda a, b: torch.cdist(a, b).mean(), torch.from_numpy(x), torch.from_numpy(y)
                )
            ),
            "scikit-learn": lambda: (
                -three_means(lambda a, b: euclidean_distances(a, b).mean(), x, y)
            ),
        },
        rtol=1e-6,
    )
    witness = ipmkit.mmd(x, y, bandwidth=5.0).witness
    yield Job(
        "MMD witness at 3,000 points, 3,000 + 3,000 rows, d = 24",
        lambda: witness(x),
        {"scikit-learn": lambda: rbf_kernel(x, x, 0.02).mean(1) - rbf_kernel(x, y, 0.02).mean(1)},
    )
    a, b = pair(3_000, 3_000, 512, "float32")
    yield Job(
        "KID, 3,000 + 3,000 rows, d = 512, float32",
        lambda: ipmkit.mmd(a, b, "polynomial").squared_unbiased,
        {"scikit-learn": lambda: three_means(lambda u, v: polynomial_kernel(u, v).mean(), a, b)},
    )


def jobs():
    for width, single, double in ((8, "6x", "6x"), (64, "4x", "4x"), (768, "2.5x", "")):
        yield gaussian_job(10_000, 10_000, width, "float64", target=double)
        yield gaussian_job(10_000, 10_000, width, "float32", target=single)
    yield Figure("MMD, d = 768, float64, share of the matrix-product peak", share_of_peak, "85%")
    yield gaussian_job(50, 50, 8, target="within 0.3 ms", peers={"SciPy": with_scipy})
    yield gaussian_job(400, 400, 16)
    yield gaussian_job(100, 6_000, 3)
    for shape in list(SHAPES)[1:]:
        yield gaussian_job(3_000, 3_000, 24, "float32", shape)
    yield from other_jobs()
    yield Figure("Memory: MMD and its test, 100,000 + 100,000 rows, d = 8", memory, "300 MB")
    yield Figure("`import ipmkit`, beyond NumPy", import_time, "0.1 s")
