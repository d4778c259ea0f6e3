import numpy as np
import pytest

from ipmkit.engine import compiled_loops, plain_loops
from ipmkit.engine.selection import reaching

VALUES = {
    "distinct": lambda rng, n: rng.standard_cauchy(n),
    "few": lambda rng, n: rng.integers(3, size=n).astype(float),
    "constant": lambda rng, n: np.ones(n),
    "sorted": lambda rng, n: np.arange(n, dtype=float),
    "periodic": lambda rng, n: np.arange(n) % 59 + rng.random(n),
}
WEIGHTS = {
    "none": lambda rng, n: None,
    "even": lambda rng, n: rng.integers(1, 4, n).astype(float),
    "lopsided": lambda rng, n: np.ceil(rng.pareto(0.7, n)).clip(1, 1e9),
}


@pytest.mark.parametrize("n", [1, 2, 2049, 3000, 60_000])
@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_quantiles_are_those_of_a_full_sort(n, values, weights):
    rng = np.random.default_rng(n)
    values, weights = VALUES[values](rng, n), WEIGHTS[weights](rng, n)
    order = values.argsort()
    reach = np.cumsum(np.ones(n) if weights is None else weights[order])
    for shares in ([0.5 - 1e-13, 0.5 + 1e-13], [0.001, 0.3, 0.9], [1.0]):
        targets = reach[-1] * np.array(shares)
        expected = values[order[reach.searchsorted(targets)]]
        for loops in plain_loops, compiled_loops:
            np.testing.assert_array_equal(reaching(values, weights, targets, loops), expected)
