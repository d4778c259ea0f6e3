"""Every public function, witness, interval and plot, on awkward sizes and shapes."""

from functools import lru_cache, partial

import matplotlib
import numpy as np
import ot
import pandas as pd
from pted import pted
from scipy import special, stats
from scipy.spatial.distance import jensenshannon
from sklearn.datasets import load_digits

import ipmkit
from benchmarks import by_hand
from benchmarks.dependence import numpy_cka, numpy_test
from benchmarks.harness import Job
from benchmarks.kernel_sums import with_torch
from benchmarks.line import MILLION, highs, ks_statistic

BINS = 20


def digits(rng, n, width):
    """scikit-learn's 8 x 8 images: real, correlated, with many zeros."""
    return rng.permutation(load_digits().data)[:n]


def names(rng, n, _):
    distinct = np.array([f"user {i}" for i in range(n // 20)], object)
    return pd.Series(rng.choice(distinct, n), dtype="str")


SHAPES = {
    "heavy tails": lambda rng, n, width: rng.standard_t(1.5, (n, width)),
    "ties": lambda rng, n, width: rng.poisson(4, (n, width)).astype(float),
    "clusters": lambda rng, n, width: rng.normal(9 * rng.integers(6, size=(n, 1)), 1, (n, width)),
    "lopsided": lambda rng, n, width: rng.lognormal(size=(n, width)),
    "one-hot": lambda rng, n, width: np.eye(8)[rng.integers(8, size=(n, width // 8))].reshape(
        n, -1
    ),
    "digits": digits,
    "float32": lambda rng, n, width: rng.laplace(size=(n, width)).astype(np.float32),
    "probabilities": lambda rng, n, _: rng.dirichlet(np.ones(n // 2), 2).ravel(),
    "sparse integer labels": lambda rng, n, _: 7919 * rng.integers(n // 20, size=n),
    "string labels": names,
    "categorical labels": names,
}


@lru_cache(1)
def samples(shape, n, width):
    """Two samples of a shape; a width of 1 gives vectors."""
    rows = n + (n // 20 if shape == "lopsided" else n)
    pooled = SHAPES[shape](np.random.default_rng(7), rows, width)
    pooled = pooled[:, 0].copy() if pooled.shape[1:] == (1,) else pooled
    sides = pooled[:n], pooled[n:]
    return [each.astype("category") for each in sides] if "categorical" in shape else sides


def weights(x):
    return np.arange(1, len(x) + 1) / (len(x) * (len(x) + 1) / 2)


def weighted_w1(x, y):
    return ipmkit.wasserstein(*(ipmkit.Discrete(each, weights(each)) for each in (x, y))).value


def value_of(distance, **options):
    return lambda x, y: distance(x, y, **options).value


def rows_of(title, ours, peers, *cases, **options):
    def on(function, case):
        return lambda: function(*samples(*case))

    for shape, n, width in cases:
        name = f"{title}, {n:,} rows" + f", d = {width}" * (width > 1) + f", {shape}"
        calls = {label: on(peer, (shape, n, width)) for label, peer in peers.items()}
        yield Job(name, on(ours, (shape, n, width)), calls, **options)


def line_jobs():
    pot = partial(ot.emd2_1d, metric="euclidean")
    small, middle, large = ("heavy tails", 100, 1), ("ties", 10_000, 1), ("clusters", MILLION, 1)
    w1 = value_of(ipmkit.wasserstein)
    yield from rows_of("wasserstein", w1, {"POT": pot}, middle, large, rtol=1e-6)
    yield from rows_of(
        "wasserstein, weighted",
        weighted_w1,
        {"POT": lambda x, y: pot(x, y, weights(x), weights(y))},
        *[("heavy tails", n, 1) for n in (1_000, 5_000)],
        ("lopsided", 100_000, 1),
        rtol=1e-6,
    )
    yield from rows_of(
        "wasserstein and its witness",
        lambda x, y: ipmkit.wasserstein(x, y).witness(x),
        {"NumPy": by_hand.line_witness},
        ("heavy tails", 10_000, 1),
        ("lopsided", MILLION, 1),
    )
    for distance, peer in (ipmkit.kolmogorov, ks_statistic), (ipmkit.energy, stats.energy_distance):
        cases = small, ("clusters", 10_000, 1)
        yield from rows_of(
            distance.__name__, value_of(distance), {"SciPy": peer}, *cases, rtol=1e-9
        )
    yield from rows_of(
        "cdf_gap at the points",
        lambda x, y: ipmkit.cdf_gap(x, y)(x),
        {"NumPy": lambda x, y: by_hand.cdf_gap(x, y, x)},
        large,
    )
    yield from rows_of("best_ramp", ipmkit.best_ramp, {}, large)
    yield from rows_of(
        "gap",
        partial(ipmkit.gap, np.tanh),
        {"the judge alone": lambda x, y: abs(np.tanh(x).mean() - np.tanh(y).mean())},
        large,
        rtol=1e-6,
    )
    panel = [np.tanh, np.abs, np.square, np.sign, lambda t: t > 1, lambda t: t.clip(-1, 1)]
    yield from rows_of(
        "best_judge of six",
        lambda x, y: ipmkit.best_judge(panel, x, y).value,
        {"the judges alone": partial(by_hand.best_judge, panel)},
        ("lopsided", 300_000, 1),
        rtol=1e-9,
    )
    yield from rows_of(
        "dudley",
        value_of(ipmkit.dudley),
        {"HiGHS": lambda x, y: highs(x, y, None, None)},
        ("heavy tails", 300, 1),
        ("ties", 100_000, 1),
        rtol=1e-6,
    )


def counting_jobs():
    for divergence, peer, case in (
        (ipmkit.kl, by_hand.binned_kl, ("heavy tails", 10_000, 1)),
        (ipmkit.chi2, by_hand.binned_chi2, ("lopsided", 100_000, 1)),
        (ipmkit.jensen_shannon, by_hand.binned_jensen_shannon, ("clusters", MILLION, 1)),
    ):
        ours, peers = value_of(divergence, bins=BINS), {"NumPy": partial(peer, bins=BINS)}
        yield from rows_of(f"{divergence.__name__}, {BINS} bins", ours, peers, case, rtol=0.05)
    yield from rows_of(
        "total_variation, ten of each label",
        value_of(ipmkit.total_variation),
        {"pandas": by_hand.total_variation},
        ("string labels", 10_000, 1),
        *[(shape, MILLION, 1) for shape in SHAPES if "labels" in shape],
        rtol=1e-9,
    )
    yield from rows_of(
        "hellinger, ten of each label",
        value_of(ipmkit.hellinger),
        {"pandas": by_hand.hellinger_on_labels},
        ("string labels", 100_000, 1),
        rtol=1e-9,
    )
    yield from rows_of(
        "divergence, triangular",
        value_of(
            ipmkit.divergence, phi=lambda t: (t - 1) ** 2 / (t + 1), at_zero=1, slope_at_infinity=1
        ),
        {"NumPy": by_hand.triangular_on_counts},
        ("ties", MILLION, 1),
        rtol=1e-6,
    )
    for distance, label, peer in (
        (ipmkit.kl, "SciPy", lambda p, q: special.rel_entr(p, q).sum()),
        (ipmkit.jensen_shannon, "SciPy", lambda p, q: jensenshannon(p, q) ** 2),
        (ipmkit.hellinger, "NumPy", by_hand.hellinger),
    ):
        ours, case = partial(between_tables, distance), ("probabilities", MILLION, 1)
        yield from rows_of(distance.__name__, ours, {label: peer}, case, rtol=1e-9)


def between_tables(distance, p, q):
    return distance(ipmkit.Discrete(weights=p), ipmkit.Discrete(weights=q)).value


def pairwise_jobs():
    def parts(x, y):
        step = len(x) // 10
        return [each[start : start + step] for each in (x, y) for start in range(0, len(x), step)]

    for name, options, label, peer, case in (
        ("wasserstein", {}, "SciPy", by_hand.pairwise_wasserstein, ("heavy tails", 100_000, 1)),
        (
            "kolmogorov",
            {},
            "SciPy",
            partial(by_hand.over_pairs, ks_statistic),
            ("clusters", 20_000, 1),
        ),
        (
            "hellinger",
            {"bins": BINS},
            "SciPy",
            partial(by_hand.pairwise_hellinger, bins=BINS),
            ("clusters", 100_000, 1),
        ),
        (
            "total_variation",
            {},
            "pandas",
            by_hand.pairwise_total_variation,
            ("string labels", 100_000, 1),
        ),
        ("energy", {}, "PyTorch", by_hand.pairwise_energy, ("clusters", 2_000, 10)),
    ):
        distances = partial(ipmkit.pairwise, name, **options)
        yield from rows_of(
            f"pairwise {name}, 20 samples cut from two",
            lambda x, y, distances=distances: distances(parts(x, y)).sum() / 2,
            {label: lambda x, y, peer=peer: float(peer(parts(x, y)))},
            case,
            rtol=0.01 if options else 1e-6,
        )


def kernel_jobs():
    def beside(peer):
        return {"PyTorch": peer}

    few, images, many = ("heavy tails", 100, 5), ("digits", 890, 64), ("lopsided", 10_000, 12)
    cases = few, ("clusters", 300, 10), ("ties", 500, 3), images, ("one-hot", 2_000, 48), many
    yield from rows_of("mmd", ipmkit.mmd, beside(by_hand.mmd), *cases)
    yield from rows_of(
        "mmd, given bandwidth",
        lambda x, y: ipmkit.mmd(x, y, bandwidth=20).squared,
        beside(partial(with_torch, bandwidth=20)),
        ("digits", 300, 64),
        ("heavy tails", 700, 20),
        rtol=1e-6,
    )
    cases = ("clusters", 500, 10), ("float32", 300, 384), ("float32", 3_000, 64)
    yield from rows_of("energy", ipmkit.energy, beside(by_hand.energy), *cases)
    yield from rows_of(
        "KID",
        lambda x, y: ipmkit.mmd(x, y, "polynomial").squared_unbiased,
        beside(by_hand.kid),
        images,
        ("float32", 1_000, 2_048),
    )
    yield from rows_of(
        "mmd and its witness",
        lambda x, y: ipmkit.mmd(x, y).witness(x),
        beside(by_hand.mmd_witness),
        images,
    )
    yield from rows_of(
        "mmd and its interval",
        lambda x, y: ipmkit.mmd(x, y).interval(),
        {"PyTorch bootstrap": by_hand.mmd_interval},
        few,
        images,
    )
    yield from rows_of(
        "best_bandwidth", ipmkit.best_bandwidth, beside(by_hand.best_bandwidth), few, images
    )
    yield from rows_of(
        "closer",
        lambda x, y: ipmkit.closer(x, y, 1.1 * y[::-1]),
        beside(lambda x, y: by_hand.closer(x, y, 1.1 * y[::-1])),
        images,
    )
    yield from rows_of("hsic", ipmkit.hsic, beside(by_hand.hsic), ("clusters", 1_500, 4))
    yield from rows_of(
        "cka",
        value_of(ipmkit.cka, unbiased=False),
        {"NumPy": numpy_cka},
        ("one-hot", 10_000, 128),
        ("heavy tails", MILLION, 8),
        rtol=1e-6,
    )


def transport_jobs():
    cases = ("heavy tails", 100, 5), ("digits", 890, 64), ("one-hot", 600, 48), ("ties", 1_000, 3)
    cases += (("lopsided", 4_000, 12),)
    w1 = value_of(ipmkit.wasserstein)
    yield from rows_of("wasserstein", w1, {"POT": by_hand.wasserstein}, *cases, rtol=1e-6)
    yield from rows_of(
        "dudley, max norm",
        value_of(ipmkit.dudley, norm="max"),
        {"POT": by_hand.dudley_max},
        ("clusters", 200, 4),
        ("ties", 1_500, 6),
        rtol=1e-6,
    )
    yield from rows_of(
        "wasserstein and its witness",
        lambda x, y: ipmkit.wasserstein(x, y).witness(x + 1),
        {"POT": lambda x, y: by_hand.wasserstein_witness(x, y, x + 1)},
        ("clusters", 700, 10),
    )
    yield from rows_of(
        "sliced_wasserstein, 50 directions",
        partial(ipmkit.sliced_wasserstein, directions=50, rng=0),
        {"POT": partial(ot.sliced_wasserstein_distance, n_projections=50, p=1, seed=0)},
        ("heavy tails", 100, 5),
        ("lopsided", 10_000, 12),
    )
    yield from rows_of(
        "lower_bound of wasserstein",
        partial(ipmkit.lower_bound, "wasserstein", rng=0),
        {"POT": by_hand.lower_bound},
        ("digits", 890, 64),
    )


def inference_jobs():
    yield from rows_of(
        "two_sample_test",
        partial(ipmkit.two_sample_test, rng=0),
        {"pted": partial(pted, permutations=999)},
        ("heavy tails", 100, 5),
        ("digits", 890, 64),
    )
    yield from rows_of(
        "independence_test",
        partial(ipmkit.independence_test, rng=0),
        {"NumPy": partial(numpy_test, permutations=999)},
        ("ties", 100, 3),
    )
    law = stats.t(1.5)

    def simulated(x, _):
        return stats.monte_carlo_test(x, law.rvs, partial(ks_to, law), n_resamples=999)

    yield from rows_of(
        "one_sample_test by kolmogorov",
        lambda x, _: ipmkit.one_sample_test(x, law, "kolmogorov", rng=0),
        {"SciPy": simulated},
        ("heavy tails", 100, 1),
    )


def ks_to(law, x, axis):
    return stats.ks_1samp(x, law.cdf, method="asymp", axis=axis).statistic


def plot_jobs():
    matplotlib.use("agg")
    for distance, peer, cases in (
        (ipmkit.wasserstein, by_hand.plot_cdfs, [("ties", 100, 1), ("clusters", MILLION, 1)]),
        (ipmkit.mmd, by_hand.plot_plane, [("clusters", 2_000, 2)]),
    ):
        yield from rows_of(
            f"{distance.__name__} and its plot",
            lambda x, y, distance=distance: by_hand.drawn(distance(x, y).plot()),
            {"Matplotlib": peer},
            *cases,
        )


def jobs():
    for part in (
        line_jobs,
        counting_jobs,
        pairwise_jobs,
        kernel_jobs,
        transport_jobs,
        inference_jobs,
        plot_jobs,
    ):
        yield from part()
