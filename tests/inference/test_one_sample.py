import numpy as np
import pytest
from scipy import stats

import ipmkit
from ipmkit.measures.law import as_law


def test_kolmogorov_agrees_with_scipy():
    x = np.random.default_rng(0).normal(0.2, size=40)
    result = ipmkit.one_sample_test(x, stats.norm(), "kolmogorov", 19_999, rng=0)
    expected = stats.kstest(x, "norm")
    assert result.statistic == pytest.approx(expected.statistic)
    assert result.pvalue == pytest.approx(expected.pvalue, abs=0.012)


@pytest.mark.parametrize(
    "statistic",
    ["auto", "mmd", "energy", ipmkit.wasserstein, lambda x, law: abs(x.std() - law.std())],
)
def test_finds_a_wrong_spread_and_repeats_from_its_seed(statistic):
    x = np.random.default_rng(1).normal(0, 2, 80)
    result = ipmkit.one_sample_test(x, stats.norm(), statistic, 39, np.random.default_rng(0))
    assert result.pvalue == 1 / 40
    again = ipmkit.one_sample_test(x, stats.norm(), statistic, 39, result.seed)
    assert np.array_equal(again.null_distribution, result.null_distribution)


def test_witness_is_high_where_the_sample_has_more_mass():
    x = np.random.default_rng(2).normal([1, 0], size=(100, 2))
    result = ipmkit.one_sample_test(x, stats.multivariate_normal([0, 0]), rng=0)
    assert result.pvalue < 0.01
    assert result.witness([1.5, 0]) > result.witness([-0.5, 0])


@pytest.mark.parametrize(
    ("law", "statistic"), [(stats.expon(), "auto"), (stats.poisson(3), "total_variation")]
)
def test_level(law, statistic):
    rng = np.random.default_rng(3)
    pvalues = [
        ipmkit.one_sample_test(law.rvs(30, random_state=rng), law, statistic, 9, rng).pvalue
        for _ in range(50)
    ]
    assert 0.08 <= np.mean(np.array(pvalues) <= 0.3) <= 0.48


def test_two_samples_are_pointed_elsewhere():
    with pytest.raises(TypeError, match="two_sample_test"):
        ipmkit.one_sample_test([1, 2], [3, 4])


@pytest.mark.parametrize("n", [1, 30])
@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("wasserstein", stats.norm(1e6, 0.1)),
        ("wasserstein", stats.t(1.5)),
        ("wasserstein", stats.Uniform(a=2, b=3)),
        ("energy", stats.gamma(0.5)),
        ("energy", stats.cauchy()),
    ],
)
def test_batches_of_resamples_match_the_distance_itself(name, law, n):
    result = ipmkit.one_sample_test(np.arange(n), law, name, 4, rng=0)
    draws = as_law(law, "law").draw(4 * n, np.random.default_rng(0).spawn(1)[0])
    expected = [getattr(ipmkit, name)(each, law).value for each in draws.reshape(4, n)]
    assert result.null_distribution == pytest.approx(expected, rel=1e-7)
