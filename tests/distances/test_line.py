"""Kolmogorov, W1, energy and the CDF gap for samples on the line."""

import pickle

import numpy as np
import pytest
from scipy import stats

import ipmkit
from ipmkit import Discrete, cdf_gap, energy, kolmogorov, wasserstein
from ipmkit.judges.gap import signed_gap
from tests.support.cases import build, check_hard, hard_inputs, is_named, known, known_values
from tests.support.line import awkward, exact_gap, masses

NAMES = ("kolmogorov", "wasserstein", "dudley")


@pytest.mark.parametrize("row", known_values(*NAMES, where=lambda row: not is_named(row)))
def test_known_values(row):
    result = getattr(ipmkit, row["quantity"])(build(row["p"]), build(row["q"]), **row["options"])
    assert result.value == known(row)


@pytest.mark.parametrize("row", hard_inputs(*NAMES, where=lambda row: np.ndim(row["x"]) == 1))
def test_hard_inputs(row):
    check_hard(row, lambda p, q: getattr(ipmkit, row["call"])(p, q).value)


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_exact_fractions_across_thirty_orders_of_magnitude(seed):
    rng = np.random.default_rng(seed)
    shared = rng.choice([-1, 1], 3) * 10.0 ** rng.integers(5, 30, 3)
    x, y = (np.append(rng.normal(size=n).round(1), shared) for n in (7, 5))
    near, far = [rng.multinomial(40, np.ones(n) / n) for n in (7, 5)], rng.integers(1, 9, 3)
    u, v = np.append(near[0], far), 3 * np.append(near[1], far)
    spacings, gaps = exact_gap(x, u, y, v)
    p, q = Discrete(x, u * 0.1), Discrete(y, v * 0.7)
    result = wasserstein(p, q)
    assert result.value == pytest.approx(float(abs(gaps) @ spacings), rel=1e-12)
    assert signed_gap(result.witness, p, q) == pytest.approx(result.value, rel=1e-12)
    assert (result.plan.toarray() * abs(x[:, None] - y)).sum() == pytest.approx(result.value)
    assert energy(p, q).squared == pytest.approx(float(2 * gaps**2 @ spacings), rel=1e-12)
    assert kolmogorov(p, q).value == pytest.approx(float(max(abs(gaps))), rel=1e-12)


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_tiny_weight_far_away_counts_in_full(sign):
    far = Discrete([0, 1, sign * 1e40], [0.3, 0.7, 1e-40])
    assert wasserstein(far, Discrete([0, 1], [0.3, 0.7])).value == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize("sizes", [(70_000, 70_000), (90_001, 40_000), (100_000, 3)])
@pytest.mark.parametrize("decimals", [0, 3, 12])
@pytest.mark.parametrize("weighted", [False, True])
def test_long_samples_agree_with_scipy_on_any_number_of_threads(sizes, decimals, weighted):
    rng = np.random.default_rng(0)
    x, y = (rng.standard_t(3, n).round(decimals) for n in sizes)
    u = rng.random(len(x)) if weighted else None
    p = Discrete(x, u)
    result = wasserstein(p, y, threads=2)
    assert result.value == wasserstein(p, y, threads=1).value
    assert result.value == pytest.approx(stats.wasserstein_distance(x, y, u), rel=1e-9)
    assert signed_gap(result.witness, p, y) == pytest.approx(result.value, rel=1e-10)
    if not weighted:
        expected = stats.ks_2samp(x, y, method="asymp").statistic
        assert kolmogorov(x, y).value == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("seed", range(20))
def test_the_plan_has_the_right_margins_and_cost(seed):
    p, q = awkward(seed)
    result = wasserstein(p, q)
    plan = result.plan.toarray()
    np.testing.assert_allclose(plan.sum(axis=1), masses(p), atol=1e-14)
    np.testing.assert_allclose(plan.sum(axis=0), masses(q), atol=1e-14)
    assert (plan * abs(p.points[:, None] - q.points)).sum() == pytest.approx(result.value)


def test_the_plan_keeps_the_places_of_rows_without_weight():
    plan = wasserstein(Discrete([9, 5, 1, 7], [0, 1, 1, 0]), [0, 6]).plan
    assert plan.toarray().tolist() == [[0, 0], [0, 0.5], [0.5, 0], [0, 0]]


@pytest.mark.parametrize("outlier", [-1e18, 1e18])
def test_a_far_outlier_leaves_the_witness_its_digits(outlier):
    witness = wasserstein([0.1, 0.2, 0.3, outlier], [0.1, 0.2, 0.3, 0.2]).witness
    beside = 0.2 + np.sign(outlier) * np.array([0.25, 0.5])
    assert np.diff(witness(beside)) == pytest.approx(0.25, rel=1e-12)


@pytest.mark.parametrize("name", [*NAMES, "best_ramp"])
def test_witnesses_tell_huge_integers_apart(name):
    x, y = np.array([3, 20, 41]), np.array([30, 64, 90, 101])
    distance, offset = getattr(ipmkit, name), 1_790_000_000_000_000_000
    result = pickle.loads(pickle.dumps(distance(x + offset, y + offset)))
    assert result.value == pytest.approx(distance(x, y).value)
    assert signed_gap(result.witness, x + offset, y + offset) == pytest.approx(result.value)


def test_a_step_is_not_rounded_to_the_precision_of_its_input():
    below = np.nextafter(float(np.float32(0.1)), 0)
    assert kolmogorov([below], [1.0]).witness(np.float32([0.1])) == 0


def test_the_cdf_gap_and_its_areas():
    p, q = awkward(1)
    lead, grid = cdf_gap(p, q), np.concatenate((p.points, q.points, [-99, 99]))
    cdfs = [(side.points <= grid[:, None]) @ masses(side) for side in (p, q)]
    np.testing.assert_allclose(lead(grid), cdfs[0] - cdfs[1], atol=1e-15)
    assert lead.area() == pytest.approx(q.points @ masses(q) - p.points @ masses(p))
    assert lead.area(-500, -400) == lead.area(400, 500) == lead.area(0, 0) == 0
    ramp = ipmkit.Ramp(0.3, 0.6, -0.4)
    assert 0.4 * lead.area(*ramp.window) == pytest.approx(signed_gap(ramp, p, q))


def test_refusals_name_the_cause():
    with pytest.raises(ValueError, match="dimension 2"):
        kolmogorov(np.eye(2), np.eye(2))
    with pytest.raises(ValueError, match="overflow"):
        wasserstein([-1e308, 0], [1e308])
    with pytest.raises(ValueError, match="low"):
        cdf_gap([0], [1]).area(2, 1)
    assert kolmogorov([-1e308, 0], [1e308]).value == 1
