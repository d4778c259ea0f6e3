import math

import numpy as np
import pytest

from ipmkit.transport.line.cdf import wrapped_sums


@pytest.mark.parametrize("rows", [1, 300, 20_000])
@pytest.mark.parametrize("orders", [0, 14])
def test_sums_of_weights_do_not_drift_in_either_tail(rows, orders):
    weights = 10 ** np.random.default_rng(0).uniform(-orders, 0, rows)
    weights /= weights.sum()
    sums, median = wrapped_sums(weights)
    assert max(sums[median], -sums[median + 1]) <= 0.5 + 1e-15
    for row in {*range(0, rows, 1 + rows // 9), median, median + 1, rows - 1, rows}:
        exact = math.fsum(weights[:row]) if row <= median else -math.fsum(weights[row:])
        assert sums[row] == pytest.approx(exact, rel=5e-16, abs=0)
