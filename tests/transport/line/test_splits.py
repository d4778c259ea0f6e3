import numpy as np
import pytest

import ipmkit
from ipmkit.transport.line.splits import LineSplits


@pytest.mark.parametrize("decimals", [0, 6])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("wasserstein", {}),
        ("kolmogorov", {}),
        ("energy", {}),
        ("total_variation", {}),
        ("dudley", {}),
        ("dudley", {"norm": "max", "scale": 3.0}),
        ("dudley", {"height": 0.4}),
    ],
)
def test_each_split_gets_the_distance_between_its_two_sides(name, options, decimals):
    rng = np.random.default_rng(0)
    pooled, unit = rng.normal(0, 2, 90).round(decimals), rng.integers(12, size=90)
    on_x = np.vstack((np.ones(9), np.zeros(9), rng.random((10, 9)) < 0.5)).astype(bool)
    found = getattr(LineSplits(pooled, unit), name)(on_x, **options)
    for value, marks in zip(found, on_x[unit].T, strict=True):
        sides = ipmkit.Discrete(pooled[marks]), ipmkit.Discrete(pooled[~marks])
        result = getattr(ipmkit, name)(*sides, **options)
        assert value == pytest.approx(getattr(result, "squared", result.value), rel=1e-11)


def test_a_constant_has_no_distance():
    splits, on_x = LineSplits(np.ones(3), np.arange(3)), np.eye(3, dtype=bool)
    assert splits.dudley(on_x).tolist() == splits.total_variation(on_x).tolist() == [0, 0, 0]
