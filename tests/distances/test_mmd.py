import dataclasses
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, pdist

import ipmkit
from tests.support.cases import build, check_hard, hard_inputs, is_named, known, known_values
from tests.support.dense import squared_mmd


def estimate(result, options):
    return result.squared_unbiased if options.get("estimator") == "unbiased" else result.squared


READINGS = {
    "mmd": lambda result, options: result.value,
    "mmd2": estimate,
    "mmd_witness": lambda result, options: result.value * result.witness(options["at"]),
    "mmd_times_bandwidth": lambda result, options: result.value * result.bandwidth,
    "kernel_sum": lambda result, options: (
        result.sums_unbiased.xx if options.get("estimator") == "unbiased" else result.sums.xy
    ),
    "kernel_mean": lambda result, options: result.means.xy,
}


@pytest.mark.parametrize("row", known_values(*READINGS, where=lambda row: not is_named(row)))
def test_known_values(row):
    options = row["options"]

    def compute():
        result = ipmkit.mmd(build(row["p"]), build(row["q"]), bandwidth=options["bandwidth"])
        return READINGS[row["quantity"]](result, options)

    if row["value"] == "undefined":
        with pytest.raises(ValueError, match=r"empty|at least 2"):
            compute()
    else:
        assert compute() == known(row)


@pytest.mark.parametrize("row", hard_inputs("mmd2"))
def test_hard_mmd(row):
    options = row["options"]
    check_hard(
        row, lambda x, y: estimate(ipmkit.mmd(x, y, bandwidth=options["bandwidth"]), options)
    )


@pytest.mark.parametrize("row", hard_inputs("energy"))
def test_hard_energy(row):
    check_hard(row, lambda x, y: ipmkit.energy(x, y).squared)


@pytest.mark.parametrize("width", [1, 3, 20])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_energy_matches_its_definition(width, unit):
    rng = np.random.default_rng(width)
    x, y = rng.standard_t(2, (310, width)).round(1), rng.normal(size=(420, width)).round(1)
    result = ipmkit.energy(x * unit, y * unit)
    xx, yy, xy = (cdist(*pair).mean() for pair in ((x, x), (y, y), (x, y)))
    assert result.squared / unit == pytest.approx(2 * xy - xx - yy, rel=1e-11)
    unbiased = 2 * xy - pdist(x).mean() - pdist(y).mean()
    assert result.squared_unbiased / unit == pytest.approx(unbiased, rel=1e-10)
    difference = cdist(3 * x, y).mean(1) - cdist(3 * x, x).mean(1)
    scores = result.value * result.witness(3 * x * unit) / unit
    assert scores == pytest.approx(difference, abs=1e-11)


def test_energy_ignores_a_far_point_that_both_share():
    x, y = np.random.default_rng(0).normal(size=(2, 300, 3))
    far = [[1e16, 0, 0]]
    result = ipmkit.energy(np.vstack([x, far]), np.vstack([far, y]))
    assert result.value == pytest.approx(ipmkit.energy(x, y).value * 300 / 301, rel=1e-10)


def test_sweep_matches_single_calls():
    x, y = np.random.default_rng(0).normal(size=(2, 300, 8))
    bandwidths = [3, 1e-12, 0.7, np.linspace(1, 2, 8), 1e12, "median", 2 * np.linspace(1, 2, 8)]
    for swept, bandwidth in zip(ipmkit.mmd_sweep(x, y, bandwidths), bandwidths, strict=True):
        single = ipmkit.mmd(x, y, bandwidth=bandwidth)
        assert swept.squared == pytest.approx(single.squared, rel=1e-11, abs=0)
        assert swept.witness(x[:3]) == pytest.approx(single.witness(x[:3]), rel=1e-9, abs=0)


@pytest.mark.parametrize("decimals", [0, 9])
@pytest.mark.parametrize("sizes", [(4, 5), (3, 5), (200, 350)])
def test_median_bandwidth_is_exact_on_small_samples(sizes, decimals):
    pooled = np.random.default_rng(1).normal(size=(sum(sizes), 2)).round(decimals)
    distances = pdist(pooled)
    bandwidth = ipmkit.mmd(*np.split(pooled, sizes[:1])).bandwidth
    assert bandwidth == pytest.approx(np.median(distances[distances > 0]), rel=1e-12)


def test_median_bandwidth_follows_weights():
    p, q = ipmkit.Discrete([0, 1, 7], [6, 1, 1]), ipmkit.Discrete([0, 3, 20], [1, 5, 2])
    repeated = ipmkit.mmd(np.repeat(p.points, [6, 1, 1]), np.repeat(q.points, [1, 5, 2]))
    assert ipmkit.mmd(p, q).bandwidth == repeated.bandwidth


def test_median_bandwidth_of_many_rows_ignores_order_and_follows_units():
    rng = np.random.default_rng(2)
    x, y = rng.standard_t(3, (1500, 3)), rng.normal(1, size=(1100, 3)).round(1)
    bandwidth = ipmkit.mmd(x, y).bandwidth
    assert bandwidth == pytest.approx(np.median(pdist(np.vstack([x, y]))), rel=0.04)
    assert ipmkit.mmd(rng.permutation(y), x[::-1]).bandwidth == bandwidth
    assert ipmkit.mmd(7 * x + 100, 7 * y + 100).bandwidth == pytest.approx(7 * bandwidth)
    first, second = pd.DataFrame(x, columns=[*"abc"]), pd.DataFrame(y, columns=[*"cab"])
    assert ipmkit.mmd(first, second).bandwidth == ipmkit.mmd(second, first).bandwidth


def test_median_bandwidth_sees_past_a_heavy_atom():
    rest = np.random.default_rng(3).uniform(size=2000)
    assert ipmkit.mmd(np.zeros(10**6), rest).bandwidth == pytest.approx(0.5, abs=0.03)


def test_best_bandwidth_is_the_peak():
    rng = np.random.default_rng(4)
    x, y = rng.normal(size=(150, 2)), rng.normal(0, 2, size=(150, 2))
    best = ipmkit.best_bandwidth(x, y)
    others = [best * 1.0001, best / 1.0001, *np.geomspace(1e-3, 1e3, 60)]
    heights = [squared_mmd("gaussian", x, y, each) for each in (best, *others)]
    assert np.argmax(heights) == 0


def test_best_bandwidth_where_the_curve_only_levels_off():
    best = ipmkit.best_bandwidth([0], [1])
    assert best > 0.05
    assert ipmkit.mmd([0], [1], bandwidth=best).squared == pytest.approx(2)


def test_result_is_frozen_readable_and_survives_storage():
    x, y = np.array([0.5]), np.array([1.0, 2.0])
    result = ipmkit.mmd(x, y, bandwidth=1)
    expected = (stats.norm.pdf(0.5) - stats.norm.pdf([1, 2]).mean()) / stats.norm.pdf(0)
    x[:] = 9
    assert pickle.loads(pickle.dumps(result)).witness(0) == pytest.approx(expected / result.value)
    assert "squared_unbiased=unavailable" in repr(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["value"] == float(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.value = 0


@pytest.mark.parametrize("bandwidth", [0, -1.0, np.nan, np.inf, "wide", None, [1, 0], [1, 2, 3]])
def test_bad_bandwidths_are_named(bandwidth):
    with pytest.raises(ValueError, match="bandwidth"):
        ipmkit.mmd([[0, 1]], [[1, 2]], bandwidth=bandwidth)


@pytest.mark.parametrize("far", [1e12, 1e20, 3e38])
@pytest.mark.parametrize("width", [3, 20])
def test_energy_takes_a_float32_sentinel(width, far):
    x, y = np.random.default_rng(0).normal(size=(2, 300, width)).astype(np.float32)
    x[7] = far
    xx, yy, xy = (cdist(*pair).mean() for pair in ((x, x), (y, y), (x, y)))
    assert ipmkit.energy(x, y).squared == pytest.approx(2 * xy - xx - yy, rel=1e-5)
