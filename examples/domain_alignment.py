"""Train a classifier on one domain and use it on another, whose labels it never sees.

In the source, a second feature gives the label away. In the target that feature is noise around
another level. Asking the two domains' features to look alike makes the model stop relying on it.
"""

import torch

import ipmkit

BATCH = 128


def draw(count, source):
    labels = torch.randint(2, (count,))
    signs = 2.0 * labels - 1
    shortcut = 3 * signs if source else torch.full((count,), 4.0)
    return torch.stack([1.5 * signs, shortcut], dim=1) + torch.randn(count, 2), labels


def target_accuracy(alignment, steps=300):
    """The accuracy on the target after training with this weight on the distance."""
    encoder = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.Tanh())
    head = torch.nn.Linear(16, 2)
    optimiser = torch.optim.Adam([*encoder.parameters(), *head.parameters()], lr=2e-2)
    for _ in range(steps):
        (source, labels), (target, _) = draw(BATCH, source=True), draw(BATCH, source=False)
        features = encoder(source)
        loss = torch.nn.functional.cross_entropy(head(features), labels)
        loss = loss + alignment * ipmkit.energy(features, encoder(target)).squared
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    target, labels = draw(5000, source=False)
    return (head(encoder(target)).argmax(dim=1) == labels).float().mean().item()


if __name__ == "__main__":
    torch.manual_seed(0)
    print(f"Accuracy on the target, source only: {target_accuracy(0.0):.0%}")
    print(f"Accuracy on the target, aligned: {target_accuracy(3.0):.0%}")
