"""The proof rests on the screen never putting a pair farther apart than it is."""

import numpy as np
import pytest

from ipmkit.transport.flow import screen as screen_module
from ipmkit.transport.flow.pairs import Pairs
from ipmkit.transport.flow.screen import Screen
from ipmkit.transport.metrics import Metric
from tests.support.transport import METRICS, costs


def clouds(dimension, spread, metric):
    rng = np.random.default_rng(dimension)
    centres = spread * rng.normal(size=(3, dimension))
    x, y = (centres[rng.integers(3, size=n)] + rng.normal(size=(n, dimension)) for n in (90, 70))
    y[:5], y[5:10] = x[:5], -x[:5]
    return metric.placed(x, "x"), metric.placed(y, "y")


@pytest.mark.parametrize("sharp", [False, True])
@pytest.mark.parametrize("spread", [0, 1e3, 1e9])
@pytest.mark.parametrize("dimension", [2, 200])
@pytest.mark.parametrize("name", METRICS)
def test_bounds_are_below_the_distances_and_close(name, dimension, spread, sharp):
    metric = Metric.named(name)
    x, y = clouds(dimension, spread, metric)
    screen = Screen(x, y, metric)
    if sharp:
        screen.sharpen(1)
    [(_, floors)] = screen.blocks(range(len(x)), len(y))
    angles = 2 * np.arctan2(costs(x, y), costs(x, -y))  # without scaling them to length 1 again
    exact = (screen.zoom * (angles if metric is Metric.ANGULAR else costs(x, y, name))) ** 2
    shortfall = exact - floors[:, : len(y)]
    assert shortfall.min() >= 0
    assert shortfall.max() <= (1e-5 if sharp else 0.03) * exact.max()


@pytest.mark.parametrize("name", METRICS[:3])
def test_whole_numbers_are_screened_exactly_for_as_long_as_that_is_claimed(name):
    rng, claims = np.random.default_rng(0), []
    for top in (2, 100, 511, 1023, 4000):
        x, y = 1e9 + top * rng.integers(2, size=(2, 40, 4)) - rng.integers(2, size=(2, 40, 4))
        screen = Screen(x, y, Metric.named(name))
        [(_, floors)] = screen.blocks(range(len(x)), len(y))
        lengths = np.sqrt(floors[:, : len(y)].clip(0), dtype=float) / screen.zoom
        claims.append(screen.exact)
        assert screen.exact == (lengths == costs(x, y, name)).all()
    assert claims[0] and not claims[-1]
    assert not Screen(x % 2, y % 2 + 2.0**-30, Metric.named(name)).exact


@pytest.mark.parametrize("kept_bytes", [0, 10**6, 10**9])
def test_finds_each_rows_least_slack_however_much_is_stored(monkeypatch, kept_bytes):
    monkeypatch.setattr(screen_module, "KEPT_BYTES", kept_bytes)
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1500, 20)), rng.normal(size=(777, 20))
    high, low = rng.uniform(3, 4.5, len(x)), rng.uniform(0, 1, len(y))
    screen = Screen(x, y, Metric.EUCLIDEAN)
    screen.keep(2)
    arcs, least = Pairs(x, y, screen, 2).violated(high, low, 3)
    slacks = costs(x, y) - high[:, None] + low
    np.testing.assert_allclose(least, np.minimum(slacks.min(axis=1), 0), atol=1e-13)
    assert 0 < (least < 0).sum() < len(x)
    assert (slacks[arcs.rows, arcs.columns] < 0).all()
