"""Fit a small generator to a noisy ring, with MMD as its only loss."""

import torch

import ipmkit

BATCH = 256


def ring(count):
    angles = 2 * torch.pi * torch.rand(count)
    return 2 * torch.stack([angles.cos(), angles.sin()], dim=1) + 0.1 * torch.randn(count, 2)


def fit(steps=500):
    """A function from a count to that many generated points."""
    network = torch.nn.Sequential(
        *(torch.nn.Linear(4, 64), torch.nn.ReLU()),
        *(torch.nn.Linear(64, 64), torch.nn.ReLU()),
        torch.nn.Linear(64, 2),
    )
    # Wide bandwidths pull from afar; narrow ones see the hole in the middle.
    kernel = sum(ipmkit.Kernel("gaussian", bandwidth) for bandwidth in (0.25, 1.0, 4.0))
    optimiser = torch.optim.Adam(network.parameters(), lr=5e-3)
    for _ in range(steps):
        loss = ipmkit.mmd(network(torch.randn(BATCH, 4)), ring(BATCH), kernel).squared_unbiased
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return lambda count: network(torch.randn(count, 4)).detach()


if __name__ == "__main__":
    torch.manual_seed(0)
    for label, generate in (("untrained", fit(0)), ("trained", fit()), ("the ring itself", ring)):
        print(f"W1 to the ring, {label}: {ipmkit.wasserstein(generate(1000), ring(1000)):.2f}")
