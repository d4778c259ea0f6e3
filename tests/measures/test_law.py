import pickle

import numpy as np
import pytest
from scipy import stats

import ipmkit
from ipmkit.measures.inputs import as_measures


class Parabola(stats.rv_continuous):
    def _pdf(self, x):
        return 6 * x * (1 - x)


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (stats.Normal(mu=1, sigma=2), stats.norm(loc=1, scale=2)),
        (2 * stats.Normal() + 1, stats.norm(1, 2)),
        (1 - 2 * stats.Normal(), stats.multivariate_normal(1, 4)),
        (stats.exp(stats.Normal()), stats.lognorm(s=1)),
        (stats.truncate(stats.Normal(), 0, 1), stats.truncnorm(0, 1)),
        (stats.Mixture([stats.Uniform(a=0, b=1), stats.Uniform(a=1, b=2)]), stats.uniform(0, 2)),
        (stats.gamma(np.float32(0.5)), stats.chi2(1, scale=0.5)),
        (Parabola(a=0, b=1)(), stats.beta(2, 2)),
        (stats.rv_discrete(values=([1, 2], [0.5, 0.5])), stats.bernoulli(0.5, loc=1)),
    ],
)
def test_spellings_of_one_law_agree(p, q):
    assert ipmkit.wasserstein(p, q).value < 1e-13
    assert ipmkit.hellinger(p, q).value < 1e-13


@pytest.mark.parametrize(
    ("q", "error", "message"),
    [
        (stats.norm, TypeError, "q is a family"),
        (stats.Normal, TypeError, "q is a family"),
        (stats.multivariate_normal, TypeError, "q is a family"),
        (stats.norm(0, 0), ValueError, "q has invalid parameters"),
        (stats.norm(np.nan), ValueError, "q has invalid parameters"),
        (stats.gamma(-1), ValueError, "q has invalid parameters"),
        (stats.Normal(mu=0, sigma=-1), ValueError, "q has invalid parameters"),
        (stats.norm([0, 1]), ValueError, "one distribution at a time"),
        (stats.norm(0, 1e200), ValueError, "change the units"),
        (stats.norm(1e9, 1e-9), ValueError, "too narrow"),
        (stats.vonmises(1), ValueError, "on a circle"),
        (stats.zipf(2), ValueError, "heavy-tailed"),
        (stats.dirichlet([1, 2]), TypeError, "pass a sample"),
        (stats.gaussian_kde([0, 1, 3]), TypeError, "pass a sample"),
        (stats.multivariate_normal([0, 0]), ValueError, "dimension"),
    ],
)
def test_bad_laws_are_named(q, error, message):
    with pytest.raises(error, match=message):
        ipmkit.kolmogorov(stats.norm(), q)


@pytest.mark.parametrize(
    "law", [stats.skewnorm(4), stats.norminvgauss(1.25, 0.5), stats.geninvgauss(2, 1)]
)
def test_a_cdf_made_from_the_density(law):
    (checked,), points = as_measures(law), np.array([-1, 0.3, 1, 4])
    assert checked.cdf(points) == pytest.approx(law.cdf(points), abs=1e-8)
    assert ipmkit.cdf_gap([0], law).area() == pytest.approx(law.mean(), rel=1e-12)


@pytest.mark.parametrize("law", [stats.t(3, 1, 2), stats.Normal(mu=1, sigma=2)])
def test_curves_and_draws(law):
    (checked,), points = as_measures(law), np.linspace(-3, 3, 7)
    assert checked.cdf(points) == pytest.approx(law.cdf(points))
    assert checked.pdf(points) == pytest.approx(law.pdf(points))
    assert stats.kstest(checked.draw(500, np.random.default_rng(0))[:, 0], law.cdf).pvalue > 0.01


@pytest.mark.parametrize(
    "distance", [ipmkit.mmd, ipmkit.energy, ipmkit.dudley, ipmkit.total_variation]
)
def test_results_survive_pickling(distance):
    result = distance(stats.t(3), stats.expon())
    assert pickle.loads(pickle.dumps(result)).witness(-0.3) == result.witness(-0.3)
