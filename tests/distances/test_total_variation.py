import datetime
import itertools
import json
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ipmkit import Discrete, total_variation
from ipmkit.judges.gap import signed_gap
from ipmkit.measures.counting.cells import cell_codes
from tests.support.cases import build, check_hard, hard_inputs, is_named, known, known_values


def by_counting(x, y):
    ours, theirs = Counter(x), Counter(y)
    return sum(abs(ours[key] / len(x) - theirs[key] / len(y)) for key in ours | theirs) / 2


def words(codes):
    return [f"w{code}" for code in codes]


FORMS = {
    "list": words,
    "text": lambda codes: np.array(words(codes)),
    "bytes": lambda codes: np.array(words(codes), "S"),
    "variable text": lambda codes: np.array(words(codes), "T"),
    "shared objects": lambda codes: np.array(words(range(codes.max() + 1)), object)[codes],
    "separate objects": lambda codes: np.array(words(codes), object),
    "integers": lambda codes: codes - 7,
    "narrow integers": lambda codes: (codes * 100 - 30_000).astype(np.int16),
    "huge integers": lambda codes: codes.astype(np.uint64) + np.uint64(2**63),
    "spread integers": lambda codes: codes * 10**12,
    "floats": lambda codes: -codes.astype(np.float32),
    "dates": lambda codes: codes.astype("M8[D]"),
    "pandas": lambda codes: pd.Series(words(codes)),
    "pandas objects": lambda codes: pd.Series(words(codes), dtype=object),
    "pandas categories": lambda codes: pd.Series(pd.Categorical(words(codes), words(range(700)))),
    "bare categories": lambda codes: pd.Categorical(words(codes)),
    "pandas nullable": lambda codes: pd.Series(codes, dtype="Int64"),
    "polars": lambda codes: pl.Series(words(codes)),
    "arrow": lambda codes: pa.chunked_array([words(codes)]),
    "matrix": lambda codes: np.column_stack(np.divmod(codes, 7)),
    "tuples": lambda codes: list(zip(words(codes // 7), (codes % 7).tolist(), strict=True)),
    "pandas frame": lambda codes: pd.DataFrame({"len": words(codes // 7), 0: codes % 7}),
    "polars frame": lambda codes: pl.DataFrame({"count": words(codes // 7), "b": codes % 7}),
}


@pytest.mark.parametrize("row", known_values("total_variation", where=lambda r: not is_named(r)))
def test_known_values(row):
    assert total_variation(build(row["p"]), build(row["q"])).value == known(row)


@pytest.mark.parametrize("row", hard_inputs("total_variation"))
def test_hard_inputs(row):
    check_hard(row, lambda p, q: total_variation(p, q).value)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("n", "kinds"), [(40, 9), (18_000, 9), (18_000, 600)])
def test_every_form_of_labels_agrees_with_counting(form, n, kinds):
    rng = np.random.default_rng(0)
    codes = rng.integers(kinds, size=n), rng.integers(2, kinds + 3, size=n + 5)
    x, y = map(FORMS[form], codes)
    result = total_variation(x, y)
    assert result.value == pytest.approx(by_counting(*codes), rel=1e-12)
    assert result.witness(x).mean() - result.witness(y).mean() == pytest.approx(result.value)
    assert json.loads(json.dumps(result.to_dict()))["value"] == result.value
    found, count = cell_codes(x, y)
    assert by_counting(found[:n], found[n:]) == pytest.approx(result.value)
    assert count == len(np.union1d(*codes))


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (["a", None, float("nan"), pd.NA], pd.Series(["a", None, None, None])),
        (pd.Series(["a", None]), pd.Series([None, "a"], dtype="category")),
        (pd.Series(["a", None], dtype="string[pyarrow]"), pd.Series([None, "a"])),
        (pd.Series(["a", None], dtype=pd.ArrowDtype(pa.string())), pd.Series([None, "a"])),
        (pd.Series(["a", None], dtype="category"), [None, "a"]),
        (pl.Series(["a", None]), np.ma.array(["a", "b"], mask=[0, 1])),
        (pd.Series([True, None], dtype="boolean"), [None, True]),
        ([True, False], [1.0, -0.0]),
        (pd.Series([1.5, None], dtype="category"), pd.Series([None, 1.5], dtype="category")),
        (np.array([0.0, -0.0]), np.array([0])),
        (np.array(["2024-01-01", "NaT"], "M8[ns]"), [datetime.datetime(2024, 1, 1), None]),
        (np.array(["2024-01-01", "NaT"], "M8[ns]"), np.array(["NaT", "2024-01-01"], "M8[D]")),
        (
            pd.DataFrame({"a": ["u", None], "b": [1, 2]}),
            pl.DataFrame({"b": [2, 1], "a": [None, "u"]}),
        ),
        (Discrete(["a", "b", "c", "a"], [1, 1, 0, 1]), ["a", "b", "a"]),
    ],
)
def test_the_same_labels_in_other_clothes(x, y):
    assert total_variation(x, y).value == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, "a"], ["1", "a"]),
        (["a", None], ["a", "None"]),
        (["a", None], [np.nan]),
        (np.array([0, 2**53 + 1]), np.array([0, 2.0**53])),
        (np.array([0, 2**63 - 1]), np.array([0, 2**63], np.uint64)),
        ([("a", "bc"), ("x", "y")], [("ab", "c"), ("x", "y")]),
    ],
)
def test_labels_that_only_look_alike(x, y):
    assert total_variation(x, y).value == 0.5


def test_labels_that_are_nearly_all_distinct():
    x, y = np.random.default_rng(0).integers(10**5, size=(2, 60_000)) * 7919
    assert total_variation(x, y).value == pytest.approx(by_counting(x, y), rel=1e-10)


def test_the_witness_scores_single_and_unseen_labels():
    witness = total_variation(["a", "a", "b"], ["b"]).witness
    assert (witness("a"), witness("new")) == (1, 0)
    assert witness([]).shape == (0,)
    assert total_variation([("a", 1)], [("a", 2)]).witness(("a", 1)) == 1


def test_bins_agree_with_a_histogram():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=500), rng.normal(0.3, 1, 301)
    edges = np.quantile(np.append(x, y), np.linspace(0, 1, 9))
    shares = [np.histogram(side, edges)[0] / len(side) for side in (x, y)]
    for bins in (8, edges):
        result = total_variation(x, y, bins)
        assert result.value == pytest.approx(abs(shares[0] - shares[1]).sum() / 2)
        assert signed_gap(result.witness, x, y) == pytest.approx(result.value)


def test_values_outside_the_edges_still_count():
    result = total_variation([-3.5, 0.5], [0.5, 9.5], bins=[0, 1])
    assert (result.value, result.best_set) == (0.5, [(-np.inf, 0)])


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_common_value_does_not_swallow_the_other_bins(sign):
    x, y = np.zeros(100), np.repeat([0, sign * 0.5], [96, 4])
    assert total_variation(x, y, bins=4).value == pytest.approx(0.04)


def test_weights_place_the_quantiles():
    p, q = Discrete([0.5, 1.5, 2.5, 99], [3, 1, 4, 0]), Discrete([0.5, 1.5, 2.5], [1, 1, 6])
    assert total_variation(p, q, bins=4).best_set == [(-np.inf, 1.5)]


def test_more_bins_than_points_separate_them_all():
    for p in ([1, 2, 3], Discrete([1, 2, 3], [1, 2, 3])):
        assert total_variation(p, [2, 9], 10**12).value == total_variation(p, [2, 9]).value


def test_edges_tell_huge_integers_apart():
    x, y, edges = (np.array(each) + 179 * 10**16 for each in ([1, 5], [1, 2], [0, 4, 10]))
    assert total_variation(x, y, edges).value == 0.5


def test_bins_cut_the_numbers_of_a_mixed_table():
    x = pd.DataFrame({"kind": ["a", "a", "b"], "size": [0.1, 0.9, 0.2]})
    y = pd.DataFrame({"size": [0.8, 0.7, 0.3], "kind": ["a", "a", "b"]})
    result = total_variation(x, y, bins=[0, 0.5, 1])
    assert (result.value, result.best_set) == (pytest.approx(1 / 3), [("a", (0, 0.5))])
    assert signed_gap(result.witness, x, y) == pytest.approx(1 / 3)


def test_the_best_balanced_accuracy_is_half_of_one_plus_the_distance():
    p, q = np.random.default_rng(0).dirichlet(np.ones(8), 2)
    says_p = np.array(list(itertools.product([0, 1], repeat=8)))
    accuracy = (says_p @ p + (1 - says_p) @ q).max() / 2
    assert accuracy == pytest.approx(
        (1 + total_variation(Discrete(weights=p), Discrete(weights=q)).value) / 2
    )


@pytest.mark.parametrize("kind", [str, object])
def test_long_columns_are_not_copied(kind):
    x = np.array(["alpha", "beta", "gamma"], kind).repeat(400_000)
    total_variation(x, x)
    tracemalloc.start()
    total_variation(x, x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 4


@pytest.mark.parametrize(
    ("x", "y", "bins", "cause"),
    [
        ([0.2, 0.8], [0.5, 0.5], None, r"bins.*Discrete\(weights"),
        (np.append(np.zeros(20_000), 0.5), [0], None, "p has values that are not whole"),
        ([1], [1, np.nan], None, r"q has NaN in 1 of 2 rows \(first: row 1\)"),
        ([1], pd.Series([1, None], dtype="Int64"), None, "NaN"),
        ([1, np.inf], [1], None, "infinity"),
        ([1, 2], ["1", "2"], None, "numbers where q holds text"),
        (pd.Series(["1"]), pd.Series([1]), None, "text where q holds numbers"),
        (["a"], ["a"], 3, "bins needs numbers"),
        ([0.5], [0.5], 0, "bins"),
        ([0.5], [0.5], 2.5, "bins"),
        ([0.5], [0.5], [1, 0], "rising"),
        ("abc", ["a"], None, "not str"),
        ([{"a": 1}], ["a"], None, "no label"),
        ([("a", "b"), ("c",)], ["a"], None, "different lengths"),
        ([("a", "b")], ["a"], None, "dimension"),
        (pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]}), None, "columns"),
    ],
)
def test_refusals_name_the_cause(x, y, bins, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        total_variation(x, y, bins)


@pytest.mark.parametrize("colliding", [[], [-1, -2]])
def test_many_distinct_objects_are_matched_even_where_their_hashes_collide(colliding):
    names = [f"user {i}" for i in range(50_000)]
    x, y = names[:40_000] + colliding[:1], names[10_000:] + colliding[1:]
    assert total_variation(x, y).value == pytest.approx(1 - 30_000 / len(x), rel=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_samples_fall_in_the_bins_of_a_histogram(dtype):
    x, y = np.random.default_rng(0).uniform(0, [[1], [0.8]], (2, 70_000)).round(1).astype(dtype)
    edges = [0, 0.1, 0.3, 0.7, 1]
    p, q = (np.histogram(each.astype(float), edges)[0] / len(each) for each in (x, y))
    assert total_variation(x, y, edges).value == pytest.approx(abs(p - q).sum() / 2)


def test_many_weights_on_one_label_do_not_drift():
    repeated = Discrete(np.arange(100_000) % 2, np.ones(100_000))
    assert total_variation(repeated, [0, 1]).value == 0
