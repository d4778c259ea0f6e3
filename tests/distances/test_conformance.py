"""What every distance must satisfy. A new distance adds one row to ROWS."""

import itertools
import json
import math
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import ipmkit
from ipmkit import Discrete, Ramp
from ipmkit.judges.gap import signed_gap

BANDWIDTH = 1.5
LINES = np.sqrt([[2, 3, 5], [11, 1, 7]]) * [[1, 1, 1], [1, -1, -1]]


def rows(points):
    return np.reshape(points, (len(points), -1))


def distances(a, b):
    return cdist(rows(a), rows(b))


def gaussian(a, b):
    return np.exp(-0.5 * (distances(a, b) / BANDWIDTH) ** 2)


# A norm is the least that a judge with these scores on these points can have; a panel is the
# judges of norm at most 1.


def spread(points, scores):
    return np.ptp(scores)


def variation(points, scores):
    return abs(np.diff(scores[points.argsort()])).sum()


def slope(points, scores):
    return (distances(scores, scores) / (distances(points, points) + np.eye(len(points)))).max()


def height_plus_slope(points, scores, scale=1.0):
    return abs(scores).max() + scale * slope(points, scores)


def height_or_slope(points, scores):
    return max(abs(scores).max(), slope(points, scores))


def sliced_slope(points, scores):
    """The least slope that two judges, one on each of LINES, need for these mean scores."""
    count, steps, rises, widths = len(points), [], [], []
    for line, share, sign in zip(LINES, (0, 2), (1, -1), strict=True):
        shadows = points @ line / np.linalg.norm(line)
        step = np.diff(np.eye(count)[shadows.argsort()], axis=0)
        steps += [sign * step, -sign * step]
        rises += [-share * step @ scores, share * step @ scores]
        widths += [step @ shadows] * 2
    limits = np.column_stack((np.vstack(steps), -np.concatenate(widths)))
    return linprog(np.eye(count + 1)[-1], limits, np.concatenate(rises), bounds=(None, None)).fun


def kernel_norm(kernel, points, scores):
    """Up to a constant, which no gap can see. The ridge can only lower the result."""
    centring = np.eye(len(points)) - 1 / len(points)
    gram, centred = centring @ kernel(points, points) @ centring, centring @ scores
    return math.sqrt(centred @ np.linalg.solve(gram + 1e-5 * np.eye(len(points)), centred))


gaussian_norm = partial(kernel_norm, gaussian)
energy_norm = partial(kernel_norm, lambda a, b: -distances(a, b))


# Random judges, each to be divided by its norm.


def any_scores(rng, points):
    return rng.integers(2, size=len(points)).astype(float)


def cones(rng, points):
    tips = rng.normal(0, 3, (rng.integers(1, 4), *points.shape[1:]))
    return (distances(points, tips).min(axis=1) - rng.uniform(0, 4)).clip(
        *rng.uniform(0, 4) * np.array([-1, 1])
    )


def ramps(rng, points, steepness=1.0):
    return Ramp(rng.choice(points) + 0.01, rng.uniform(0.01, 3), steepness)(points)


def bumps(rng, points):
    return gaussian(points, rng.choice(points, 3)) @ rng.normal(size=3)


@dataclass(frozen=True)
class Row:
    distance: Callable
    norm: Callable
    rival: Callable
    dimension: int = 1


mmd = partial(ipmkit.mmd, bandwidth=BANDWIDTH)
sliced = partial(ipmkit.sliced_wasserstein, directions=5, rng=0)
dudley_max = partial(ipmkit.dudley, norm="max")

ROWS = {
    "total_variation": Row(ipmkit.total_variation, spread, any_scores),
    "total_variation, 2-d": Row(ipmkit.total_variation, spread, any_scores, 2),
    "kolmogorov": Row(ipmkit.kolmogorov, variation, partial(ramps, steepness=1e6)),
    "wasserstein": Row(ipmkit.wasserstein, slope, cones),
    "wasserstein, 3-d": Row(ipmkit.wasserstein, slope, cones, 3),
    "dudley": Row(ipmkit.dudley, height_plus_slope, cones),
    "dudley, max": Row(dudley_max, height_or_slope, cones),
    "dudley, scaled": Row(
        partial(ipmkit.dudley, scale=4), partial(height_plus_slope, scale=4), cones
    ),
    "dudley, 3-d": Row(ipmkit.dudley, height_plus_slope, cones, 3),
    "dudley, max, 3-d": Row(dudley_max, height_or_slope, cones, 3),
    "sliced_wasserstein": Row(sliced, slope, cones),
    "sliced_wasserstein, 3-d": Row(partial(sliced, directions=LINES), sliced_slope, cones, 3),
    "mmd": Row(mmd, gaussian_norm, bumps),
    "mmd, 3-d": Row(mmd, gaussian_norm, bumps, 3),
    "energy": Row(ipmkit.energy, energy_norm, cones),
    "energy, 3-d": Row(ipmkit.energy, energy_norm, cones, 3),
}


def draw(seed, dimension=1):
    """Three distributions of unequal size, with ties; by turns plain and weighted."""
    rng = np.random.default_rng(seed)

    def one(n):
        points = rng.normal(rng.normal(), rng.uniform(0.5, 3), (n, dimension))
        points = (points * 2).round(seed % 2) / 2
        weights = rng.random(n) if seed % 3 else None
        return Discrete(points[:, 0] if dimension == 1 else points, weights)

    return [one(n) for n in rng.integers(1, 14, 3)]


def probes(p, q):
    """Distinct points: the data, and others near it and far from it."""
    data, rng = np.concatenate((p.points, q.points)), np.random.default_rng(0)
    others = [data + rng.normal(0, reach, data.shape) for reach in (0.3, 3, 100)]
    return np.unique(np.concatenate((data, *others)), axis=0)


def net_mass(points, p, q):
    here = [np.average(distances(points, s.points) == 0, axis=1, weights=s.weights) for s in (p, q)]
    return here[0] - here[1]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
class TestEveryDistance:
    def test_is_a_metric(self, row, seed):
        p, q, r = draw(seed, row.dimension)
        value = row.distance(p, q).value
        assert value > 0
        assert row.distance(q, p).value == pytest.approx(value, rel=1e-9)
        assert value <= (row.distance(p, r).value + row.distance(r, q).value) * (1 + 1e-9)

    def test_is_zero_on_equal_input_in_any_order(self, row, seed):
        p, q, _ = draw(seed, row.dimension)
        same = Discrete(p.points[::-1], None if p.weights is None else p.weights[::-1])
        assert row.distance(p, p).value == 0
        assert row.distance(p, same).value == pytest.approx(0, abs=1e-7)
        assert np.isfinite(row.distance(p, p).witness(q.points)).all()

    def test_witness_earns_the_value(self, row, seed):
        p, q, _ = draw(seed, row.dimension)
        result = row.distance(p, q)
        assert signed_gap(result.witness, p, q) == pytest.approx(result.value, rel=1e-8)

    def test_witness_is_in_the_panel_also_away_from_the_data(self, row, seed):
        p, q, _ = draw(seed, row.dimension)
        points = probes(p, q)
        assert row.norm(points, row.distance(p, q).witness(points)) <= 1 + 1e-8

    def test_no_judge_of_the_panel_earns_more(self, row, seed):
        p, q, _ = draw(seed, row.dimension)
        result, rng = row.distance(p, q), np.random.default_rng(seed)
        points = np.unique(np.concatenate((p.points, q.points)), axis=0)
        net, best = net_mass(points, p, q), result.witness(points)
        for _ in range(25):
            rival = row.rival(rng, points)
            # A nudged witness would expose a judge that is good but not the best.
            for scores in (rival, best + 0.05 * rival):
                assert abs(net @ scores) <= result.value * row.norm(points, scores) * 1.001 + 1e-12

    def test_result_is_a_plain_value_that_outlives_its_input(self, row, seed):
        p, q, _ = draw(seed, row.dimension)
        points = probes(p, q)
        expected, result = row.distance(p, q).witness(points), row.distance(p, q)
        p.points[:] = 0
        result = pickle.loads(pickle.dumps(result))
        np.testing.assert_array_equal(result.witness(points), expected)
        assert json.loads(json.dumps(result.to_dict()))["value"] == float(result)
        assert repr(result).startswith(result.name)


@pytest.mark.parametrize("seed", range(25))
def test_inequalities_between_distances(seed):
    p, q, _ = draw(seed)
    names = "total_variation kolmogorov wasserstein dudley best_ramp energy"
    names += " kl chi2 hellinger jensen_shannon"
    tv, ks, w1, dudley, ramp, energy, kl, chi2, hellinger, js = (
        getattr(ipmkit, name)(p, q).value for name in names.split()
    )
    largest = dudley_max(p, q).value
    chains = [
        (ks, tv, 1),
        (ramp, dudley, 2 * tv * w1 / (2 * tv + w1)),
        (dudley, largest, min(2 * dudley, w1, 2 * tv)),
        (mmd(p, q).value, min(math.sqrt(2) * tv, w1 / BANDWIDTH)),
        (energy**2, 2 * ks * w1),
        (hellinger**2, tv, hellinger * math.sqrt(2 - hellinger**2)),
        (2 * tv**2, kl, math.log1p(chi2)),
        (math.log(2) * hellinger**2, js, math.log(2) * tv),
    ]
    for chain in chains:
        for smaller, larger in itertools.pairwise(chain):
            assert smaller <= larger * (1 + 1e-11), chain
    assert largest == pytest.approx(2 * ipmkit.dudley(p, q, height=0.5).value)
