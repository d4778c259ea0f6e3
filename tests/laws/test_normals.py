"""Multivariate normals."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.stats import multivariate_normal

import ipmkit
from ipmkit.judges.gap import signed_gap

exactly = partial(pytest.approx, rel=1e-9, abs=0)
TILTED = np.array([[2, 0.5], [0.5, 1]])
P, Q = multivariate_normal([0, 0], 0.6 * TILTED), multivariate_normal([1, -0.5], [1.5, 1])


def test_divergences_against_a_grid():
    axis = np.arange(-14, 14, 0.2)
    p, q = (law.pdf(np.dstack(np.meshgrid(axis, axis))) * 0.04 for law in (P, Q))
    assert ipmkit.kl(P, Q).value == exactly((p * np.log(p / q)).sum())
    assert ipmkit.chi2(P, Q).value == exactly(((p - q) ** 2 / q).sum())
    assert ipmkit.hellinger(P, Q).value == exactly(math.sqrt(1 - np.sqrt(p * q).sum()))
    assert ipmkit.chi2(Q, P).value == math.inf


def test_one_covariance_reduces_to_a_line():
    shift = np.array([1, 2])
    p, q = multivariate_normal([0, 0], TILTED), multivariate_normal(shift, TILTED)
    apart = math.sqrt(shift @ np.linalg.solve(TILTED, shift))
    for distance, value in (
        (ipmkit.wasserstein, math.sqrt(5)),
        (ipmkit.total_variation, math.erf(apart / math.sqrt(8))),
    ):
        result = distance(p, q)
        assert result.value == exactly(value)
        assert signed_gap(result.witness, p, q) == exactly(value)
    on_line = ipmkit.jensen_shannon(stats.norm(), stats.norm(apart))
    assert ipmkit.jensen_shannon(p, q).value == exactly(on_line.value)


@pytest.mark.parametrize("distance", [ipmkit.dudley, ipmkit.wasserstein, ipmkit.total_variation])
def test_a_change_along_one_axis_in_ten_dimensions(distance):
    turn, rest = stats.ortho_group.rvs(10, random_state=0), np.arange(2, 11)
    p = multivariate_normal(np.zeros(10), turn * [1, *rest] @ turn.T)
    q = multivariate_normal(turn[:, 0], turn * [4, *rest] @ turn.T)
    result = distance(p, q)
    assert result.value == exactly(distance(stats.norm(), stats.norm(1, 2)).value)
    assert signed_gap(result.witness, p, q) == exactly(result.value)


@pytest.mark.parametrize(
    "distance", [ipmkit.dudley, ipmkit.wasserstein, ipmkit.total_variation, ipmkit.jensen_shannon]
)
def test_anything_else_asks_for_samples(distance):
    with pytest.raises(ValueError, match="pass samples"):
        distance(P, Q)


def test_dudley_does_not_reduce_along_a_tilted_shift():
    with pytest.raises(ValueError, match="pass samples"):
        ipmkit.dudley(multivariate_normal([0, 0], TILTED), multivariate_normal([1, 0], TILTED))


@pytest.mark.parametrize("q", [Q, np.array([[0.0, 1], [2, -1], [0.5, 0.5]])])
def test_mmd_against_hermite_nodes(q):
    def atoms(side):
        if isinstance(side, np.ndarray):
            return side
        nodes, weights = np.polynomial.hermite_e.hermegauss(40)
        grid = np.dstack(np.meshgrid(nodes, nodes)).reshape(-1, 2)
        points = side.mean + grid @ np.linalg.cholesky(side.cov).T
        return ipmkit.Discrete(points, np.outer(weights, weights).ravel())

    result = ipmkit.mmd(P, q, bandwidth=[1.5, 2])
    assert result.value == exactly(ipmkit.mmd(atoms(P), atoms(q), bandwidth=[1.5, 2]).value)
    assert signed_gap(result.witness, P, q) == exactly(result.value)


def test_energy_from_the_chi_distribution():
    mean_length = stats.chi.mean(5)
    result = ipmkit.energy(multivariate_normal(np.zeros(5)), multivariate_normal(np.zeros(5), 9))
    assert result.squared == exactly(mean_length * (2 * 10**0.5 - 2**0.5 - 18**0.5))
    to_a_point = ipmkit.energy(multivariate_normal(np.zeros(5)), np.zeros((1, 5)))
    assert to_a_point.squared == exactly(mean_length * (2 - 2**0.5))
