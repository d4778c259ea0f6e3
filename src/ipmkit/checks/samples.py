"""Checks on samples and tables of probabilities."""

import math

import numpy as np
from scipy import stats
from scipy.spatial import distance

import ipmkit
from ipmkit.checks import routes
from ipmkit.checks.check import Check

_rng = np.random.default_rng(0)
X, Y = _rng.normal(0, 1, 14).round(1), _rng.normal(0.5, 2, 11).round(1)
A, B = _rng.normal(0, 1, (12, 3)), _rng.normal(0.5, 1, (12, 3))
U, V = _rng.dirichlet(np.ones(7), 2)
P, Q = ipmkit.Discrete(weights=U), ipmkit.Discrete(weights=V)


def _energy_of_its_witness() -> float:
    witness = ipmkit.energy(X, Y).witness
    return float(witness(X).mean() - witness(Y).mean())


def _dudley_of_its_witness() -> float:
    witness = ipmkit.dudley(X, Y).witness
    return float(witness(X).mean() - witness(Y).mean())


SAMPLE_CHECKS = (
    Check(
        "TV, tables",
        "all 128 sets",
        lambda: ipmkit.total_variation(P, Q),
        lambda: routes.best_of_all_sets(U, V),
    ),
    Check(
        "TV, tables",
        "2 × best accuracy - 1",
        lambda: ipmkit.total_variation(P, Q),
        lambda: np.maximum(U, V).sum() - 1,
    ),
    Check(
        "TV, labels",
        "counted",
        lambda: ipmkit.total_variation(list("aaabc"), list("abbd")),
        lambda: 0.55,
    ),
    Check("KL, tables", "scipy entropy", lambda: ipmkit.kl(P, Q), lambda: stats.entropy(U, V)),
    Check(
        "χ², tables", "scipy chisquare", lambda: ipmkit.chi2(P, Q), lambda: stats.chisquare(U, V)[0]
    ),
    Check(
        "Jensen-Shannon, tables",
        "scipy jensenshannon",
        lambda: ipmkit.jensen_shannon(P, Q),
        lambda: distance.jensenshannon(U, V) ** 2,
    ),
    Check(
        "Hellinger, tables",
        "1 - Σ √(pq)",
        lambda: ipmkit.hellinger(P, Q),
        lambda: math.sqrt(1 - np.sqrt(U * V).sum()),
    ),
    Check(
        "φ = -log t, tables",
        "reversed KL",
        lambda: ipmkit.divergence(P, Q, lambda t: -np.log(t)),
        lambda: stats.entropy(V, U),
    ),
    Check(
        "Kolmogorov, samples",
        "scipy ks_2samp",
        lambda: ipmkit.kolmogorov(X, Y),
        lambda: stats.ks_2samp(X, Y).statistic,
    ),
    Check(
        "W1, samples",
        "scipy wasserstein",
        lambda: ipmkit.wasserstein(X, Y),
        lambda: stats.wasserstein_distance(X, Y),
    ),
    Check(
        "W1, 3 dimensions",
        "assignment",
        lambda: ipmkit.wasserstein(A, B),
        lambda: routes.assignment(A, B),
    ),
    Check(
        "CDF area, samples",
        "gap of the means",
        lambda: ipmkit.cdf_gap(X, Y).area(),
        lambda: Y.mean() - X.mean(),
    ),
    Check("Dudley, two points", "2d / (2 + d)", lambda: ipmkit.dudley([0], [3]), lambda: 6 / 5),
    Check(
        "Dudley, samples",
        "linear program",
        lambda: ipmkit.dudley(X, Y),
        lambda: routes.dudley_program(X, Y),
    ),
    Check(
        "Dudley max norm, samples",
        "linear program",
        lambda: ipmkit.dudley(X, Y, norm="max"),
        lambda: routes.dudley_program(X, Y, "max"),
    ),
    Check(
        "Dudley witness, samples",
        "linear program",
        _dudley_of_its_witness,
        lambda: routes.dudley_program(X, Y),
    ),
    Check(
        "Dudley, 3 dimensions",
        "linear program",
        lambda: ipmkit.dudley(A, B),
        lambda: routes.dudley_program(A, B),
    ),
    Check(
        "Best ramp, samples",
        "all windows",
        lambda: ipmkit.best_ramp(X, Y),
        lambda: routes.best_window_of_all(X, Y),
    ),
    Check(
        "Energy witness, samples",
        "scipy energy",
        _energy_of_its_witness,
        lambda: stats.energy_distance(X, Y),
    ),
    Check(
        "Energy², 3 dimensions",
        "whole matrices",
        lambda: ipmkit.energy(A, B).squared,
        lambda: routes.pair_means(np.negative, A, B),
    ),
    Check(
        "MMD², Gaussian",
        "whole matrices",
        lambda: ipmkit.mmd(A, B, bandwidth=2).squared,
        lambda: routes.pair_means(lambda r: np.exp(-(r**2) / 8), A, B),
    ),
    Check(
        "MMD² unbiased, Laplacian",
        "whole matrices",
        lambda: ipmkit.mmd(A, B, "laplacian", 1).squared_unbiased,
        lambda: routes.pair_means(lambda r: np.exp(-r), A, B, own=False),
    ),
    Check(
        "MMD, linear",
        "gap of the means",
        lambda: ipmkit.mmd(A, B, "linear"),
        lambda: np.linalg.norm(A.mean(axis=0) - B.mean(axis=0)),
    ),
    Check(
        "Median bandwidth",
        "all distances",
        lambda: ipmkit.mmd(A, B).bandwidth,
        lambda: np.median(distance.pdist(np.vstack([A, B]))),
    ),
    Check(
        "HSIC",
        "tr(KHLH) / n²",
        lambda: ipmkit.hsic(A, B, bandwidth=1),
        lambda: routes.hsic_trace(A, B),
    ),
)
