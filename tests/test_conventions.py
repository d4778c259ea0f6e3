"""The rows of docs/migrating.md that need no heavy peer."""

import numpy as np
import ot
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, jensenshannon

import ipmkit
from ipmkit import Discrete

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(40, 3)), RNG.normal(0.5, size=(30, 3))
A, B = RNG.dirichlet(np.ones(40)), RNG.dirichlet(np.ones(30))
U, V = X[:, 0], Y[:, 0]


def test_scipy():
    assert ipmkit.wasserstein(U, V).value == pytest.approx(stats.wasserstein_distance(U, V))
    assert ipmkit.kolmogorov(U, V).value == pytest.approx(stats.ks_2samp(U, V).statistic)
    assert ipmkit.energy(U, V).value == pytest.approx(stats.energy_distance(U, V))
    divergence = ipmkit.jensen_shannon(Discrete(weights=A[:30]), Discrete(weights=B))
    assert divergence.value**0.5 == pytest.approx(jensenshannon(A[:30], B))


def test_pot():
    assert ipmkit.wasserstein(U, V).value == pytest.approx(ot.emd2_1d(U, V, metric="euclidean"))
    assert ot.dist(X, Y) == pytest.approx(cdist(X, Y) ** 2)
    weighted = ipmkit.wasserstein(Discrete(X, A), Discrete(Y, B))
    assert weighted.value == pytest.approx(ot.emd2(A, B, ot.dist(X, Y, "euclidean")))
    sliced = ipmkit.sliced_wasserstein(X, Y, rng=0)
    theirs = ot.sliced_wasserstein_distance(X, Y, p=1, projections=sliced.directions.T)
    assert sliced.value == pytest.approx(theirs)


def test_kid_and_cmmd():
    xx, yy, xy = ((a @ b.T / 3 + 1) ** 3 for a, b in ((X, X), (Y, Y), (X, Y)))
    kid = sum((k.sum() - k.trace()) / (len(k) * (len(k) - 1)) for k in (xx, yy)) - 2 * xy.mean()
    assert ipmkit.mmd(X, Y, "polynomial").squared_unbiased == pytest.approx(kid)
    xx, yy, xy = (np.exp(-(cdist(a, b) ** 2) / 200).mean() for a, b in ((X, X), (Y, Y), (X, Y)))
    assert ipmkit.mmd(X, Y, bandwidth=10).squared == pytest.approx(xx + yy - 2 * xy)
