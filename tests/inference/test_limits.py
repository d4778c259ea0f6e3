import numpy as np
import pytest

import ipmkit


@pytest.mark.parametrize("name", ["wasserstein", "dudley"])
def test_a_thousand_large_solves_are_refused_at_once(name):
    x, y = np.random.default_rng(0).normal(size=(2, 20_000, 2))
    with pytest.raises(ValueError, match=r"too large.*sliced_wasserstein"):
        ipmkit.two_sample_test(x, y, name)
