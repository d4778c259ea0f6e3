"""Forms that real exports take, each of which once hid a change or raised a false alarm."""

import numpy as np
import pytest

import ipmkit
from tests.support.tables import notes, paired, written

RNG = np.random.default_rng(0)
AMOUNTS = RNG.integers(100, 9999, 200) / 100


@pytest.mark.parametrize("form", ["USD {}", "R$ {}", "{}s", "{}kWh", '="{}"', "'{}"])
def test_dressed_numbers_keep_their_values(form):
    [column] = paired({"x": [form.format(each) for each in AMOUNTS]}).columns
    assert column.values[:200].tolist() == AMOUNTS.tolist()


def test_times_and_durations_are_hours():
    [column] = paired({"x": ["12:30 AM", "1:15 pm", "106:00", "2 days 01:30:00"]}).columns
    assert column.values[:4].tolist() == [0.5, 13.25, 106, 49.5]


@pytest.mark.parametrize("words", [["err", "tbd", "x", "lost"], ["<1", "<2", "<3", ">9"] * 9])
def test_several_stand_ins_do_not_turn_numbers_into_identifiers(words):
    [column] = paired({"x": [*map(str, AMOUNTS), *words, *words]}).columns
    assert (column.kind, column.missing.sum()) == ("number", 4 * len(words))


@pytest.mark.parametrize("store", ["{:.15g}".format, "{:f}".format, lambda x: float(np.float32(x))])
def test_lost_digits_are_no_change(store):
    thirds = RNG.integers(1, 4, 500) / 3
    result = ipmkit.compare({"x": thirds}, {"x": list(map(store, thirds))})
    assert (result.changed, result["x"].effect) == (False, 0)


@pytest.mark.parametrize("base", [1, 1e12])
def test_a_shift_in_late_digits_is_still_a_change(base):
    x = base * (1 + 1e-13 * RNG.normal(size=(2, 300)))
    assert ipmkit.compare({"x": x[0]}, {"x": x[1] + base * 1e-13}).changed


@pytest.mark.parametrize("footer", [f",{AMOUNTS.sum():.2f}", "200 rows selected."])
def test_a_footer_without_a_label_is_left_out_aloud(tmp_path, footer):
    rows = "".join(f"a,{each}\n" for each in AMOUNTS)
    pair = paired(written(tmp_path, f"shop,sales\n{rows}{footer}\n"))
    assert pair.sizes == (200, 200)
    assert "totals on line 202" in notes(pair)


def test_customers_of_whom_some_return_are_swapped_as_groups():
    habits = RNG.normal(size=70)
    customers = np.repeat(np.arange(40), 10)
    tables = [{"customer_id": each, "spend": habits[each]} for each in (customers, customers + 30)]
    assert ipmkit.compare(*tables).swapped == "groups"


@pytest.mark.parametrize("unit", [1 / 1440, 60, 60e6])
def test_written_durations_follow_a_typed_side(unit):
    minutes = RNG.choice([7, 80, 125, 590], 100)
    result = ipmkit.compare(
        {"x": [f"{n // 60}:{n % 60:02}" for n in minutes]}, {"x": minutes * unit}
    )
    assert (result.changed, result["x"].effect) == (False, 0)


def test_a_list_of_records_is_a_table():
    [column] = paired([{"x": 1.5}, {}, {"x": 4}]).columns
    assert list(map(column.text, column.values[:3])) == ["1.5", "", "4"]
