"""Every reference value that involves a named distribution."""

import numpy as np
import pytest
from scipy import stats

import ipmkit
from tests.support.cases import build, is_named, known, known_values

JUDGES = {
    "0.5*cos(x)": lambda x: 0.5 * np.cos(x),
    "x[0]": lambda x: x[:, 0],
    "tanh(x[1])": lambda x: np.tanh(x[:, 1]),
}


def slope_at_no_shift(p, _):
    """The ratio is even in the shift, so at this one it has reached its limit."""
    q = stats.norm(p.mean() + 1e-7 * p.std(), p.std())
    return ipmkit.dudley(p, q).value / ipmkit.wasserstein(p, q).value


DISTANCES = {
    "total_variation": ipmkit.total_variation,
    "kolmogorov": ipmkit.kolmogorov,
    "wasserstein": ipmkit.wasserstein,
    "dudley": ipmkit.dudley,
    "dudley_at_height": ipmkit.dudley,
    "best_ramp": ipmkit.best_ramp,
    "mmd": ipmkit.mmd,
}
FIGURES = {
    "kl": lambda p, q: ipmkit.kl(p, q).value,
    "mmd2": lambda p, q, bandwidth: ipmkit.mmd(p, q, bandwidth=bandwidth).squared,
    "mmd_times_bandwidth": lambda p, q, bandwidth: (
        bandwidth * ipmkit.mmd(p, q, bandwidth=bandwidth).value
    ),
    "judge_gap": lambda p, q, judge: ipmkit.gap(JUDGES[judge], p, q),
    "ramp_gap": lambda p, q, height, at: ipmkit.gap(ipmkit.Ramp(at, height, 1 - height), p, q),
    "cdf_area": lambda p, q, window: ipmkit.cdf_gap(p, q).area(*window),
    "dudley_over_ramp": lambda p, q, height: (
        ipmkit.dudley(p, q, height=height).value / ipmkit.best_ramp(p, q, height).value
    ),
    "dudley_over_wasserstein_limit": slope_at_no_shift,
}
PLACES = {
    "dudley_height": lambda p, q: ipmkit.dudley(p, q).height,
    "mmd_best_bandwidth": ipmkit.best_bandwidth,
}


def call(functions, row):
    return functions[row["quantity"]](build(row["p"]), build(row["q"]), **row["options"])


@pytest.mark.parametrize("row", known_values(*DISTANCES, where=is_named))
def test_distance_and_what_its_witness_earns(row):
    result = call(DISTANCES, row)
    assert result.value == known(row)
    if result.value > 1e-6:
        earned = ipmkit.gap(result.witness, build(row["p"]), build(row["q"]))
        assert earned == pytest.approx(result.value, rel=1e-9)


@pytest.mark.parametrize("row", known_values(*FIGURES, where=is_named))
def test_figure(row):
    assert call(FIGURES, row) == known(row)


@pytest.mark.parametrize("row", known_values(*PLACES, where=is_named))
def test_place_of_a_maximum(row):
    assert call(PLACES, row) == known(row, rel=1e-6)
