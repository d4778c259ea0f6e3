"""MMD on a GPU, beside KeOps, ``torch.compile`` and plain PyTorch.

Without a GPU the same jobs run on the CPU at toy sizes, which checks this file and times nothing
of interest.
"""

import sys
from functools import partial

import torch

import ipmkit
from benchmarks.harness import Figure, Job, best_time
from benchmarks.training import pair, plain_mmd, squared_by_cdist, squared_by_product, step

CUDA = torch.cuda.is_available()
DEVICE = "cuda" if CUDA else "cpu"
BLOCK_ROWS = 8192


def sized(rows):
    return rows if CUDA else min(rows, 256)


def three_means(total):
    def loss(x, y, bandwidth):
        x, y = x / bandwidth, y / bandwidth
        return (total(x, x) + total(y, y) - 2 * total(x, y)) / len(x) ** 2

    return loss


def by_keops(a, b):
    from pykeops.torch import LazyTensor

    squared = ((LazyTensor(a[:, None]) - LazyTensor(b[None])) ** 2).sum(-1)
    return (-0.5 * squared).exp().sum(1).double().sum()


@torch.compile(dynamic=False, backend="inductor" if CUDA else "eager")
def block_sum(a, b):
    return torch.exp(-0.5 * squared_by_product(a, b)).sum(1).double().sum()


def by_compiled_blocks(a, b):
    """In float32 throughout, since TF32 loses the fifth digit."""
    return sum(block_sum(block, b) for block in a.split(BLOCK_ROWS))


def ours(x, y, bandwidth):
    return ipmkit.mmd(x, y, bandwidth=bandwidth).squared


PEERS = {
    "KeOps": three_means(by_keops),
    "torch.compile": three_means(by_compiled_blocks),
    "PyTorch by cdist": lambda x, y, bandwidth: plain_mmd(squared_by_cdist, [bandwidth])(x, y),
    "PyTorch by product": lambda x, y, bandwidth: plain_mmd(squared_by_product, [bandwidth])(x, y),
}


def call(loss, rows, width, gradient):
    """Reading the value waits for the device, and so for the gradient too."""
    loss = partial(loss, bandwidth=width**0.5)
    inputs = sized(rows), width, False, DEVICE
    if gradient:
        return step(loss, *inputs)
    return torch.no_grad()(lambda: loss(*pair(*inputs)).item())


def job(rows, width, names, target, gradient=False):
    torch.compiler.reset()
    peers = {}
    for name in names:
        peer = call(PEERS[name], rows, width, gradient)
        try:
            peer()  # compiles it
            peers[name] = peer
        except Exception as error:
            print(f"{name} is left out: {error!r:.200}", file=sys.stderr)
    title = f"MMD{' and gradient' * gradient}, {sized(rows):,} rows each, d = {width}, {DEVICE}"
    return Job(title, call(ours, rows, width, gradient), peers, target, rtol=0.01)


def a_million():
    run = call(ours, 10**6, 64, gradient=False)
    run()
    if not CUDA:
        return f"{best_time(run)[0]:.2g} s"
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    seconds, _ = best_time(run)
    return f"{seconds:.2f} s, {(torch.cuda.max_memory_allocated() - before) / 1e9:.2f} GB"


def error(width, shift):
    """Against the CPU engine in float64."""
    x, y = (each.detach() + shift for each in pair(sized(8191), width, False, DEVICE))
    found = []
    for a, b in ((x, y), (x.cpu().double(), y.cpu().double())):
        squared = ours(a.requires_grad_(), b, width**0.5)
        found.append([each.cpu().double() for each in (squared, *torch.autograd.grad(squared, a))])
    value, gradient = ((a - b).norm() / b.norm() for a, b in zip(*found, strict=True))
    return f"{value:.1e}; gradient {gradient:.1e}"


def jobs():
    plain = ["PyTorch by cdist", "PyTorch by product"]
    yield job(256, 64, plain, "1x", gradient=True)
    yield job(131_072, 3, ["KeOps"], "2x")
    yield job(131_072, 64, ["KeOps", "torch.compile"], "4x")
    yield job(32_768, 768, ["torch.compile"], "2x")
    yield job(32_768, 64, ["KeOps", "torch.compile"], "2x", gradient=True)
    yield Figure(f"MMD, {sized(10**6):,} rows each, d = 64, {DEVICE}", a_million, "3 s, 2 GB")
    for width, shift in ((3, 0), (64, 0), (768, 0), (64, 1e4)):
        name = f"Relative error, d = {width}" + ", far from the origin" * bool(shift)
        yield Figure(name, partial(error, width, shift), "1e-5")
