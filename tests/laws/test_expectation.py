import math

import numpy as np
import pytest
from scipy import stats

import ipmkit
from ipmkit.judges.gap import _mean_on_numbers
from ipmkit.measures.inputs import as_measures


def mean(judge, law):
    return _mean_on_numbers(as_measures(law)[0], law, judge, "judge", threads=1)


@pytest.mark.parametrize(
    ("judge", "law", "value"),
    [
        (np.floor, stats.expon(), 1 / (math.e - 1)),
        (np.log, stats.uniform(), -1),
        (math.exp, stats.norm(), math.exp(0.5)),
        (math.exp, stats.poisson(3), math.exp(3 * (math.e - 1))),
        (np.square, stats.t(2.1), 21),
        (np.square, stats.beta(0.01, 0.02), stats.beta.moment(2, 0.01, 0.02)),
        (
            lambda x: (x > 0.3) & (x < 0.31),
            stats.norm(),
            stats.norm.cdf(0.31) - stats.norm.cdf(0.3),
        ),
        (lambda x: x > 12, stats.norm(), stats.norm.sf(12)),
        (lambda x: np.cos(x[:, 0] + x[:, 1]), stats.multivariate_normal([0, 0]), math.exp(-1)),
    ],
)
def test_mean(judge, law, value):
    assert mean(judge, law) == pytest.approx(value, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("judge", "law", "message"),
    [
        (np.abs, stats.cauchy(), "not finite"),
        (np.square, stats.t(2), "not finite"),
        (lambda x: x**4, stats.t(4), "not finite"),
        (lambda x: x, stats.cauchy(), "undefined"),
        (np.cos, stats.cauchy(), "9 digits"),
        (lambda x: x[:, 0] > 0.05, stats.multivariate_normal([0, 0]), "too rough"),
    ],
)
def test_no_guess_where_there_is_no_answer(judge, law, message):
    with pytest.raises(ValueError, match=message):
        ipmkit.gap(judge, law, law)
