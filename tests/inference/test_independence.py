import itertools

import numpy as np
import pytest

import ipmkit
from tests.support.dense import gram


def test_few_pairs_give_the_exact_share_with_ties():
    x, y = np.array([0.0, 1, 1, 2, 4, 4]), np.array([1.0, 1, 0, 3, 3, 2])
    centring = np.eye(6) - 1 / 6
    a, b = centring @ gram("gaussian", x, x, 1.0) @ centring, gram("gaussian", y, y, 1.0)
    values = np.array([np.sum(a * b[np.ix_(p, p)]) for p in itertools.permutations(range(6))])
    result = ipmkit.independence_test(x, y, bandwidth=1.0)
    assert result.pvalue == np.mean(values >= values[0] - 1e-12)
    assert result.statistic == pytest.approx(values[0] / 36)


@pytest.mark.parametrize("n", [60, 1001])
def test_finds_dependence_with_no_correlation(n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 2))
    y = x[:, 0] ** 2 + 0.2 * rng.normal(size=n)
    result, full = ipmkit.independence_test(x, y, rng=1), ipmkit.hsic(x, y)
    assert result.pvalue <= 0.003
    assert full.value * 0.999 < result.statistic <= full.value * (1 + 1e-9)
    assert result.witness([2, 0], 4) > result.witness([2, 0], 0)
    again = ipmkit.independence_test(x, y, rng=result.seed, threads=1)
    assert np.array_equal(again.null_distribution, result.null_distribution)


@pytest.mark.parametrize("n", [15, 650])
def test_level_on_sorted_tied_rows(n):
    rng = np.random.default_rng(2)
    pvalues = [
        ipmkit.independence_test(
            np.sort(rng.normal(size=n).round()), rng.poisson(2, n), 39, rng
        ).pvalue
        for _ in range(200)
    ]
    assert 0.01 <= np.mean(np.array(pvalues) <= 0.05) <= 0.09


@pytest.mark.parametrize("n", [5, 40, 700])
def test_a_constant_is_independent_of_everything(n):
    assert ipmkit.independence_test(np.arange(n), np.full(n, 4.2), 99).pvalue == 1


@pytest.mark.parametrize("bandwidth", [1.0, 0.25])
def test_pairings_keep_their_rank_where_they_differ_only_in_late_digits(bandwidth):
    x, y = np.array([0, 1, 2.1, 3.3, 4.4, 5.6]), np.array([1, 0, 4.3, 2.05, 3.2, 5.5])
    centring = np.eye(6) - 1 / 6
    a, b = (centring @ gram("gaussian", v, v, bandwidth) @ centring for v in (x, y))
    values = np.array([np.sum(a * b[np.ix_(p, p)]) for p in itertools.permutations(range(6))])
    result = ipmkit.independence_test(x, y, bandwidth=bandwidth)
    assert result.pvalue == pytest.approx(np.mean(values >= values[0]), abs=3 / 720)
    assert result.null_distribution == pytest.approx(values / 36, rel=1e-5)
