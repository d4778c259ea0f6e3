"""Loss and gradient on CPU tensors, beside plain PyTorch and GeomLoss."""

from functools import cache

import torch
from geomloss import SamplesLoss

import ipmkit
from benchmarks.harness import Figure, Job, extra_memory


@cache
def pair(rows, width, both=False, device="cpu"):
    """Two float32 samples, of which the first or ``both`` are being trained."""
    x, y = torch.randn(2, rows, width, generator=torch.Generator().manual_seed(0)).to(device)
    return x.clone().requires_grad_(), (y + 0.1).requires_grad_(both)


def step(loss, *inputs):
    """A call that works out ``loss`` of `pair` and its gradient."""

    def call():
        x, y = pair(*inputs)
        x.grad = y.grad = None
        value = loss(x, y)
        value.backward()
        return value.item()

    return call


def squared_by_cdist(a, b):
    return torch.cdist(a, b) ** 2


def squared_by_product(a, b):
    return (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T


def plain_mmd(squared, bandwidths):
    def mean(a, b):
        matrix = squared(a, b)
        first, *rest = (torch.exp(matrix * (-0.5 / each**2)).mean() for each in bandwidths)
        return sum(rest, first)

    return lambda x, y: mean(x, x) + mean(y, y) - 2 * mean(x, y)


def geomloss(name, **options):
    half = SamplesLoss(name, backend="tensorized", **options)
    return lambda x, y: 2 * half(x, y)


def job(name, ours, peers, rows, width, both=False, target="", rtol=5e-3):
    title = f"{name} and gradient{' of both' * both}, {rows:,} + {rows:,} rows, d = {width}"
    steps = {label: step(loss, rows, width, both) for label, loss in peers.items()}
    return Job(title, step(ours, rows, width, both), steps, target, rtol)


def mmd_job(rows, width, both=False, target=""):
    bandwidth = width**0.5
    peers = {
        "PyTorch by cdist": plain_mmd(squared_by_cdist, [bandwidth]),
        "PyTorch by product": plain_mmd(squared_by_product, [bandwidth]),
        "GeomLoss": geomloss("gaussian", blur=bandwidth),
    }

    def ours(x, y):
        return ipmkit.mmd(x, y, bandwidth=bandwidth).squared

    return job("MMD", ours, peers, rows, width, both, target)


def plain_energy(x, y):
    return 2 * torch.cdist(x, y).mean() - torch.cdist(x, x).mean() - torch.cdist(y, y).mean()


def centred_gram(points):
    gram = torch.exp(squared_by_product(points, points) * (-0.5 / 16))
    return gram - gram.mean(0) - gram.mean(1, keepdim=True) + gram.mean()


def plain_cka(x, y):
    a, b = x - x.mean(0), y - y.mean(0)
    return (a.T @ b).square().sum() / (a.T @ a).norm() / (b.T @ b).norm()


def wide_cka(x, y):
    a, b = x - x.mean(0), y - y.mean(0)
    a, b = a @ a.T, b @ b.T
    return (a * b).sum() / a.norm() / b.norm()


def other_jobs():
    import ot  # the GPU table shares this file, and does without POT

    peers = {"PyTorch": plain_energy, "GeomLoss": geomloss("energy")}
    for rows in (256, 2048):
        yield job("Energy", lambda x, y: ipmkit.energy(x, y).squared, peers, rows, 64, rtol=0.02)
    bandwidths = [1.0, 2.0, 4.0, 8.0, 16.0]
    mixture = sum(ipmkit.Kernel("gaussian", each) for each in bandwidths)
    peers = {"PyTorch": plain_mmd(squared_by_product, bandwidths)}
    yield job("MMD, 5 bandwidths,", lambda x, y: ipmkit.mmd(x, y, mixture).squared, peers, 1024, 32)
    peers = {"PyTorch": lambda x, y: (centred_gram(x) * centred_gram(y)).mean()}
    for rows in (256, 2048):
        yield job("HSIC", lambda x, y: ipmkit.hsic(x, y, 4.0).value, peers, rows, 16, True)
    peers = {"PyTorch": plain_cka}
    yield job("CKA", lambda x, y: ipmkit.cka(x, y, unbiased=False).value, peers, 4096, 256)
    peers = {"PyTorch": wide_cka}
    yield job("CKA", lambda x, y: ipmkit.cka(x, y, unbiased=False).value, peers, 256, 768)
    masses = torch.full((1024,), 1 / 1024)
    peers = {"POT": lambda x, y: ot.emd2(masses, masses, torch.cdist(x, y), numItermax=10**9)}
    yield job("W1", lambda x, y: ipmkit.wasserstein(x, y).value, peers, 1024, 16)
    lines = torch.nn.functional.normalize(pair(100, 16)[1])
    peers = {
        "PyTorch": lambda x, y: ((lines @ x.T).sort()[0] - (lines @ y.T).sort()[0]).abs().mean()
    }
    yield job(
        "Sliced W1", lambda x, y: ipmkit.sliced_wasserstein(x, y, lines).value, peers, 4096, 16
    )


def memory():
    setup = (
        "import torch, ipmkit; x, y = torch.randn(2, 30_000, 64).unbind(); x.requires_grad_(); "
        "ipmkit.mmd(x[:999], y[:999]).value.backward()"
    )
    return f"{extra_memory(setup, 'ipmkit.mmd(x, y).value.backward()'):.0f} MB"


def jobs():
    for both in (False, True):
        yield mmd_job(4096, 64, both, "3x")
    for width, both in ((2, False), (64, False), (64, True)):
        yield mmd_job(256, width, both, "1x")
    yield mmd_job(32, 16)
    yield mmd_job(700, 512)
    yield from other_jobs()
    yield Figure("Memory: MMD and gradient, 30,000 + 30,000 rows, d = 64", memory)
