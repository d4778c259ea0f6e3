"""What a user would write with NumPy, SciPy, PyTorch or POT where no package offers the job."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import ot
import pandas as pd
import torch
from scipy import optimize, special, stats
from scipy.spatial.distance import cdist, jensenshannon, pdist

from benchmarks.kernel_sums import three_means, with_torch

RESAMPLES = 999


def median(*samples):
    """The median distance among about 1,024 of the pooled rows, as ipmkit takes it."""
    pooled = torch.from_numpy(np.vstack(samples))
    return float(torch.pdist(pooled[:: -(-len(pooled) // 1024)]).median())


def gaussian(a, b, bandwidth):
    distances = torch.cdist(torch.from_numpy(a), torch.from_numpy(b))
    return distances.square_().mul_(-0.5 / bandwidth**2).exp_()


def mmd(x, y):
    return with_torch(x, y, median(x, y))


def energy(x, y):
    return -three_means(lambda a, b: torch.cdist(a, b).mean(), *map(torch.from_numpy, (x, y)))


def kid(x, y):
    def mean_kernel(a, b):
        return (a @ b.T).div_(a.shape[1]).add_(1).pow_(3).mean()

    return three_means(mean_kernel, *map(torch.from_numpy, (x, y)))


def mmd_witness(x, y):
    bandwidth = median(x, y)
    across = gaussian(x, y, bandwidth)
    scores = gaussian(x, x, bandwidth).mean(1) - across.mean(1)
    return scores / (scores.mean() - across.mean() + gaussian(y, y, bandwidth).mean()).sqrt()


def mmd_interval(x, y):
    """The bootstrap, with the kernel matrix worked out once."""
    pooled, rng = np.vstack([x, y]), np.random.default_rng(0)
    weights = [rng.multinomial(n, np.full(n, 1 / n), RESAMPLES) / n for n in (len(x), len(y))]
    signed = torch.from_numpy(np.hstack([weights[0], -weights[1]]))
    draws = ((signed @ gaussian(pooled, pooled, median(x, y))) * signed).sum(1)
    return np.quantile(draws, [0.025, 0.975])


def best_bandwidth(x, y):
    a, b = map(torch.from_numpy, (x, y))
    squares = [torch.cdist(*pair).square_() for pair in ((a, a), (b, b), (a, b))]

    def loss(log):
        xx, yy, xy = ((each * (-0.5 * np.exp(-2 * log))).exp_().mean() for each in squares)
        return float(2 * xy - xx - yy)

    logs = np.log(median(x, y)) + np.linspace(-4.85, 4.85, 29)
    best = min(logs, key=loss)
    return optimize.minimize_scalar(loss, bounds=(best - 0.35, best + 0.35)).x


def closer(reference, a, b):
    """The row means from which the difference and its standard error follow."""
    bandwidth = median(reference, a, b)
    across = [gaussian(each, reference, bandwidth) for each in (a, b)]
    within = [gaussian(each, each, bandwidth).mean(1) for each in (a, b)]
    return within, [(each.mean(0), each.mean(1)) for each in across]


def hsic(x, y):
    a, b = (gaussian(each, each, median(each)) for each in (x, y))
    return float((a * b).mean() - 2 * (a.mean(0) * b.mean(0)).mean() + a.mean() * b.mean())


def wasserstein(x, y, log=False):
    return ot.emd2([], [], ot.dist(x, y, metric="euclidean"), numItermax=10**9, log=log)


def wasserstein_witness(x, y, points):
    return (cdist(points, y) - wasserstein(x, y, log=True)[1]["v"]).min(axis=1)


def lower_bound(x, y):
    """The witness of one half, scored on the other."""
    n, m = len(x) // 2, len(y) // 2
    scores = wasserstein_witness(x[:n], y[:m], np.vstack([x[n:], y[m:]]))
    return stats.ttest_ind(*np.split(scores, [len(x) - n]), equal_var=False).confidence_interval()


def cdf_gap(x, y, points):
    return sum(
        sign * np.sort(each).searchsorted(points, "right") / len(each)
        for sign, each in ((1, x), (-1, y))
    )


def line_witness(x, y):
    knots = np.sort(np.concatenate([x, y]))
    rises = -np.sign(cdf_gap(x, y, knots[:-1])) * np.diff(knots)
    return np.interp(x, knots, np.append(0, rises.cumsum()))


def histograms(x, y, bins):
    edges = np.quantile(np.concatenate([x, y]), np.linspace(0, 1, bins + 1))
    return [np.histogram(each, edges)[0] / len(each) for each in (x, y)]


def binned_kl(x, y, bins):
    return special.rel_entr(*histograms(x, y, bins)).sum()


def binned_jensen_shannon(x, y, bins):
    return jensenshannon(*histograms(x, y, bins)) ** 2


def binned_chi2(x, y, bins):
    return chi2(*histograms(x, y, bins))


def chi2(p, q):
    return ((p - q) ** 2 / q).sum()


def hellinger(p, q):
    return np.linalg.norm(np.sqrt(p) - np.sqrt(q)) / np.sqrt(2)


def shares(sample):
    return pd.Series(sample, copy=False).value_counts(normalize=True, sort=False)


def total_variation(x, y):
    return shares(x).sub(shares(y), fill_value=0).abs().sum() / 2


def hellinger_on_labels(x, y):
    return hellinger(*shares(x).align(shares(y), fill_value=0))


def triangular_on_counts(x, y):
    top = int(max(x.max(), y.max())) + 1
    p, q = (np.bincount(each.astype(int), minlength=top) / len(each) for each in (x, y))
    return np.nansum((p - q) ** 2 / (p + q))


def best_judge(panel, x, y):
    return max(abs(judge(x).mean() - judge(y).mean()) for judge in panel)


def dudley_max(x, y):
    """Under the max norm, Dudley is transport with costs cut off at 2."""
    return ot.emd2([], [], np.minimum(ot.dist(x, y, metric="euclidean"), 2), numItermax=10**9)


def over_pairs(distance, samples):
    return sum(distance(x, y) for x, y in itertools.combinations(samples, 2))


def pairwise_wasserstein(samples):
    """Samples of one size on the line need one sort each."""
    return pdist(np.sort(samples), "cityblock").sum() / len(samples[0])


def pairwise_hellinger(samples, bins):
    edges = np.quantile(np.concatenate(samples), np.linspace(0, 1, bins + 1))
    return pdist([np.sqrt(np.histogram(x, edges)[0] / len(x) / 2) for x in samples]).sum()


def pairwise_energy(samples):
    """Each sample's own mean distance is worked out once."""
    tensors = map(torch.from_numpy, samples)
    sides = [(x, torch.cdist(x, x).mean()) for x in tensors]
    return over_pairs(lambda p, q: (2 * torch.cdist(p[0], q[0]).mean() - p[1] - q[1]).sqrt(), sides)


def pairwise_total_variation(samples):
    return pdist(pd.concat(map(shares, samples), axis=1).fillna(0).T, "cityblock").sum() / 2


def drawn(axes):
    axes.figure.canvas.draw()
    plt.close(axes.figure)


def plot_cdfs(x, y):
    _, axes = plt.subplots(layout="constrained")
    axes.ecdf(x, label="p")
    axes.ecdf(y, label="q")
    axes.set(title=f"{stats.wasserstein_distance(x, y):.3g}", xlabel="value")
    axes.twinx().plot(np.sort(x), line_witness(np.sort(x), y))
    axes.legend(loc="upper left")
    drawn(axes)


def plot_plane(x, y):
    _, axes = plt.subplots(layout="constrained")
    grid = np.stack(np.meshgrid(*np.linspace(x.min(0), x.max(0), 100).T), axis=-1)
    points, bandwidth = grid.reshape(-1, 2), median(x, y)
    scores = gaussian(points, x, bandwidth).mean(1) - gaussian(points, y, bandwidth).mean(1)
    axes.figure.colorbar(axes.contourf(*grid.transpose(2, 0, 1), scores.reshape(100, 100)))
    axes.scatter(*x.T, s=4, label="p")
    axes.scatter(*y.T, s=4, label="q")
    axes.set(title=f"{with_torch(x, y, bandwidth):.3g}")
    axes.legend(loc="upper left")
    drawn(axes)
