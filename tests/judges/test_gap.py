import math

import numpy as np
import pandas as pd
import pytest

from ipmkit import Discrete, Ramp, best_judge, gap
from ipmkit.judges.gap import signed_gap
from tests.support.cases import build, is_named, known, known_values


@pytest.mark.parametrize("row", known_values("judge_gap", where=lambda row: not is_named(row)))
def test_known_values(row):
    scores = row["options"]["judge"]
    judge = (lambda x: x) if scores == "x" else (lambda k: scores[k - 1])
    assert gap(judge, build(row["p"]), build(row["q"])) == known(row)


@pytest.mark.parametrize("judge", [np.cos, math.cos, lambda x: np.cos(x)[:, None]])
def test_judges_of_arrays_and_of_single_points(judge):
    assert gap(judge, Discrete([0, np.pi], [3, 1]), [0.0]) == pytest.approx(0.5)


@pytest.mark.parametrize("judge", [lambda x: x[0], lambda x: x[:, 0], lambda x: x @ [1, 0]])
def test_as_many_rows_as_columns_is_not_ambiguous(judge):
    assert gap(judge, [[1, 50], [3, 70]], [[0, 0]]) == 2


def test_frames_reach_the_judge_with_their_names():
    x = pd.DataFrame({"kind": ["a", "b"], "size": [1.0, 3.0]})
    y = pd.DataFrame({"size": [7.0], "kind": ["a"]})
    assert gap(lambda rows: rows["size"] * (rows["kind"] == "a"), x, y) == 6.5
    assert gap(lambda rows: rows["size"], x[["size"]], y[["size"]]) == 5


@pytest.mark.parametrize("judge", [lambda x: x[:, 0] + x[:, 1], np.sum, lambda x: x.sum(axis=1)])
def test_judges_of_arrays_and_of_points_take_frames_too(judge):
    x, y = pd.DataFrame({"a": [1, 3], "b": [50, 70]}), pd.DataFrame({"b": [0], "a": [2]})
    assert gap(judge, Discrete(x, [3, 1]), y) == 54.5


def test_labels_with_weights():
    scores = {"a": 1, "b": 5}
    assert gap(scores.__getitem__, Discrete(["a", "b"], [3, 1]), ["a"]) == 1


def test_small_integers_do_not_wrap_and_inputs_are_not_touched():
    def square_in_place(x):
        x *= x
        return x

    x, y = np.array([200], np.uint8), np.array([3.0])
    assert gap(square_in_place, x, y) == 39_991
    assert (x[0], y[0]) == (200, 3)


@pytest.mark.parametrize(
    ("judge", "cause"),
    [
        (3, "callable"),
        (lambda x: x * np.nan, "finite"),
        (lambda x: "high", "real numbers"),
        (lambda x: [x, x], "one number"),
    ],
)
def test_bad_judges_are_refused(judge, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gap(judge, [1, 2, 3], [4])


def test_a_judges_own_error_reaches_the_caller():
    with pytest.raises(KeyError):
        gap({}.__getitem__, [1], [2])


@pytest.mark.parametrize("winner", [Ramp(2, 5, 1), lambda x: x > 2, math.sqrt])
def test_the_best_judge_is_turned_to_favour_p(winner):
    result = best_judge([lambda x: 0, winner], [0, 1], [4, 9])
    assert (result.index, result.gaps[0]) == (1, 0)
    assert signed_gap(result.witness, [0, 1], [4, 9]) == result.value > 0


def test_bad_panels_and_ramps_are_refused():
    with pytest.raises(ValueError, match="empty"):
        best_judge([], [0], [1])
    with pytest.raises(TypeError, match=r"panel\[1\]"):
        best_judge([abs, 2], [0], [1])
    with pytest.raises(ValueError, match="height"):
        Ramp(0, -1, 1)


@pytest.mark.parametrize("judge", [np.tanh, np.signbit, Ramp(0.2, 1, 3)])
def test_long_samples_are_scored_in_runs_on_any_threads(judge):
    x, y = np.random.default_rng(0).normal([[0], [0.3]], 1, (2, 600_001))
    weights = np.arange(len(y))
    expected = abs(judge(x[::2]).mean() - np.average(judge(y), weights=weights))
    one, three = (gap(judge, x[::2], Discrete(y, weights), threads=count) for count in (1, 3))
    assert one == three == pytest.approx(expected, rel=1e-12)


def test_other_judges_see_a_copy_of_the_whole_sample():
    def spread(points):
        points -= points.mean()
        return points**2

    x = np.arange(100_000.0)
    assert gap(spread, x, x[:1]) == pytest.approx(x.var())
    np.testing.assert_array_equal(x, np.arange(100_000))
