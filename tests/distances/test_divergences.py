import math

import mpmath
import numpy as np
import pytest

import ipmkit
from ipmkit import Discrete, divergence
from tests.support.cases import build, check_hard, hard_inputs, is_named, known, known_values


def xlog(p, q):
    return 0 if p == 0 else mpmath.inf if q == 0 else p * mpmath.log(p / q)


DEFINITIONS = {
    "kl": xlog,
    "chi2": lambda p, q: (p - q) ** 2 / q if q else mpmath.inf,
    "jensen_shannon": lambda p, q: (xlog(p, (p + q) / 2) + xlog(q, (p + q) / 2)) / 2,
    "hellinger": lambda p, q: (mpmath.sqrt(p) - mpmath.sqrt(q)) ** 2 / 2,
}


def precisely(name, p, q):
    with mpmath.workdps(80):
        p, q = (
            [mpmath.mpf(float(w)) / mpmath.fsum(map(float, side)) for w in side] for side in (p, q)
        )
        total = sum(DEFINITIONS[name](*cell) for cell in zip(p, q, strict=True) if any(cell))
        return float(mpmath.sqrt(total) if name == "hellinger" else total)


@pytest.mark.parametrize("row", known_values("kl", "chi2", where=lambda row: not is_named(row)))
def test_known_values(row):
    assert getattr(ipmkit, row["quantity"])(build(row["p"]), build(row["q"])).value == known(row)


@pytest.mark.parametrize("row", hard_inputs("kl", "js"))
def test_hard_inputs(row):
    function = {"kl": ipmkit.kl, "js": ipmkit.jensen_shannon}[row["call"]]
    check_hard(row, lambda p, q: function(p, q).value)


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize(
    ("p", "q"),
    [
        *(([0.5, 0.25, 0.25], [0.5 + 2.0**-k, 0.25 - 2.0**-k, 0.25]) for k in (3, 5, 6, 20, 45)),
        ([1, 2, 0, 0], [3, 1, 1, 0]),
        ([3, 1, 1], [1, 2, 0]),
        ([1, 0], [0, 1]),
        ([1, 1], [1, 1e-300]),
        ([1, 1e-300], [1, 1]),
        ([1e-5, 1], [1e-315, 1]),
        *(([0.5, 0.5], [0.5 + lead, 0.5 - lead]) for lead in (0.047, 0.053)),
    ],
)
def test_agrees_with_eighty_digits(name, p, q):
    result = getattr(ipmkit, name)(Discrete(weights=p), Discrete(weights=q))
    assert result.value == pytest.approx(precisely(name, p, q), rel=1e-12, abs=0)


@pytest.mark.parametrize("log", [math.log, np.log])
@pytest.mark.parametrize("p", [[5, 3, 0], [1, 1, 1], [2 + 1e-6, 3, 5]])
def test_a_users_phi_keeps_its_digits_with_or_without_arrays(log, p):
    pair = Discrete(weights=p), Discrete(weights=[2, 3, 5])
    result = divergence(*pair, lambda t: t * log(t), at_zero=0)
    assert result.value == pytest.approx(precisely("kl", p, [2, 3, 5]), rel=1e-7, abs=0)


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_long_table_adds_up_as_its_repeated_part_does(name):
    p, q = [4, 3, 0, 0, 25], [2, 3, 1, 0, 26]
    result = getattr(ipmkit, name)(Discrete(weights=p * 9000), Discrete(weights=q * 9000))
    assert result.value == pytest.approx(precisely(name, p, q), rel=1e-12)
    assert len(result.table.cells) == 4 * 9000


def test_limits_are_asked_for_only_when_needed():
    def phi(t):
        return abs(t - 1) / 2

    with pytest.raises(ValueError, match="at_zero"):
        divergence(["a"], ["a", "b"], phi, slope_at_infinity=0.5)
    with pytest.raises(ValueError, match="slope_at_infinity"):
        divergence(["a", "b"], ["a"], phi, at_zero=0.5)
    both = divergence(["a", "b"], ["b", "c"], phi, at_zero=0.5, slope_at_infinity=0.5)
    assert both.value == pytest.approx(0.5)
    endless = divergence(["a", "b"], ["a"], lambda t: (t - 1) ** 2, slope_at_infinity=np.inf)
    assert endless.to_dict()["value"] == "inf"


@pytest.mark.parametrize("name", DEFINITIONS)
def test_continuous_samples_need_bins(name):
    x, y = [0.1, 0.2, 0.7], [0.3, 0.6, 0.8, 0.9]
    with pytest.raises(ValueError, match="bins"):
        getattr(ipmkit, name)(x, y)
    binned = getattr(ipmkit, name)(x, y, bins=[0, 0.5, 1])
    assert binned.value == pytest.approx(precisely(name, [2, 1], [1, 3]))
