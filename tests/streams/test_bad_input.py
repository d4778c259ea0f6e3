"""Awkward Dask input gives what the same array gives: its answer, or its refusal."""

import re

import numpy as np
import pytest

import ipmkit

da = pytest.importorskip("dask.array")

X, Y = np.random.default_rng(0).normal(size=(2, 40, 2))
CALLS = {
    "mmd": lambda x: ipmkit.mmd(x, Y).value,
    "energy": lambda x: ipmkit.energy(x, Y).value,
    "test": lambda x: ipmkit.two_sample_test(x, Y, n_resamples=19, rng=0).pvalue,
}


def spoilt(value):
    points = X.copy()
    points[33, 1] = value
    return points


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    "points", [X[:2], 0 * X, 1e300 * X, 1e-300 * X, spoilt(1e200), X > 0, X.astype("f2")]
)
def test_extreme_rows_give_the_answer_of_the_array(name, points):
    assert CALLS[name](da.from_array(points, 25)) == pytest.approx(CALLS[name](points), rel=1e-9)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (X[:0], "empty"),
        (X[:, :0], "empty"),
        (spoilt(np.nan), "NaN in 1 of 40 rows (first: row 33)"),
        (spoilt(np.inf), "infinity"),
        (np.ma.masked_greater(X, 1), "NaN"),
        (X.reshape(20, 2, 2), "shape"),
        (np.ones((40, 3)), "dimension"),
        (X + 1j, "complex"),
        (X.astype(str), "text"),
    ],
)
def test_bad_rows_are_refused_with_their_cause(name, points, cause):
    with pytest.raises((ValueError, TypeError), match=re.escape(cause)):
        CALLS[name](da.from_array(points, 25))
