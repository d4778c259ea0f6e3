import numpy as np
import pytest
from scipy.stats import norm

from tests.support.tables import kinds, paired, reasons

RNG = np.random.default_rng(0)
N = 400
DAYS = np.datetime64("2024-01-01") + np.arange(N)
LATER = np.repeat([0, 1], N // 2)
COUNTS, NAMES, CLOCK = "counts the rows", "identifies the rows", "only orders the rows in time"
BATCH = "names the batch that the rows came in"
SHUFFLED = np.arange(N) * 137 % 200
BELL = norm.ppf((np.arange(N) % 200 + 0.5) / 200)


def halves(name, values, **settings):
    return paired({name: values[: N // 2]}, {name: values[N // 2 :]}, **settings)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", np.arange(N), COUNTS),
        ("x", RNG.permutation(N) + 1000, COUNTS),
        ("x", np.cumsum(RNG.integers(1, 500, N)), COUNTS),
        ("invoice", np.cumsum(RNG.integers(2, size=N)), NAMES),
        ("x", np.arange(N) / 10, COUNTS),
        ("x", np.arange(N) % 70, COUNTS),
        ("customerId", RNG.integers(10**6, size=N), NAMES),
        ("x", [f"{n:x}g" for n in RNG.integers(2**60, size=N)], NAMES),
        ("x", [f"visit-{n // 5}" for n in range(N)], NAMES),
        ("x", [f"it broke on try {n}" for n in range(N)], "is free text"),
        ("x", DAYS, CLOCK),
        ("x", np.concatenate([RNG.permutation(half) for half in np.split(DAYS, 2)]), CLOCK),
        ("year", np.repeat([2000, 2001, 2002, 2003], N // 4), CLOCK),
        ("month", np.repeat(["January", "February"], N // 2), CLOCK),
        ("created_at", 1.7e9 + np.cumsum(RNG.exponential(60, N)), CLOCK),
        ("x", ["NA"] * N, "is empty"),
        ("order_month", 1 + LATER, CLOCK),
        ("month_name", np.where(LATER, "Feb", "Jan"), CLOCK),
        ("x", np.where(LATER, "Feb-24", "Jan-24"), CLOCK),
        ("x", [f"2024-W{n:02}" for n in RNG.integers(1, 6, N) + 4 * LATER], CLOCK),
        ("x", 20240101 + RNG.integers(28, size=N) + 100 * LATER, CLOCK),
        ("last_login", 1_700_000_000 + RNG.integers(10**6, size=N) + 10**6 * LATER, CLOCK),
        ("x", [f"{n % 28 + 1} {['May', 'June'][LATER[n]]}" for n in range(N)], NAMES),
        ("batch_id", 17 + LATER, NAMES),
        ("InvoiceNo", RNG.integers(40, size=N) + 40 * LATER, NAMES),
        ("USERID", RNG.integers(10**5, size=N), NAMES),
        ("id_parcel", RNG.integers(10**5, size=N), NAMES),
        ("customer", [f"c{n // 5 - 10 * LATER[n]}" for n in range(N)], NAMES),
        ("mouse", np.arange(N) // 5, NAMES),
        ("elapsed", np.cumsum(np.sin(np.arange(N)) + 2), COUNTS),
        ("wave", 1 + LATER, BATCH),
        ("source_file", np.where(LATER, "b.csv", "a.csv"), BATCH),
        (
            "last seen",
            DAYS[200 - SHUFFLED**2 // 200] + 30 * LATER,
            "moves on with the date of the table",
        ),
        ("x", DAYS[SHUFFLED + 200 * LATER * (SHUFFLED < 30)], CLOCK),
    ],
)
def test_columns_that_would_always_differ_are_skipped(name, values, reason):
    assert reasons(halves(name, values)) == {name: reason}


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", np.ones(N), "number"),
        ("x", RNG.integers(10**7, size=N), "number"),
        (
            "x",
            np.concatenate([np.sort(RNG.integers(k * 10**7, size=N // 2)) for k in (1, 9)]),
            "number",
        ),
        ("paid", RNG.integers(300, size=N), "number"),
        ("room number", RNG.integers(1, 9, N), "number"),
        ("weekday", np.arange(N) % 7, "number"),
        ("time", RNG.normal(9, 1, N) * np.repeat([1, 1000], N // 2), "number"),
        ("year built", RNG.integers(1950, 2000, N) + np.repeat([0, 9], N // 2), "number"),
        ("born", RNG.permutation(DAYS) + np.repeat([0, 60], N // 2), "date"),
        ("store_id", RNG.integers(5, size=N), "category"),
        ("x", [f"town {n}" for n in RNG.integers(60, size=N)], "category"),
        ("x", np.repeat(["old", "new"], N // 2), "category"),
        ("dose", np.arange(N) * (0.5 + 9 * LATER), "number"),
        ("period", RNG.normal(2 + 5 * LATER), "number"),
        ("trips per month", RNG.integers(1, 4, N) + 6 * LATER, "number"),
        ("year built", RNG.integers(1950, 1970, N) + 50 * LATER, "number"),
        ("date of birth", RNG.permutation(DAYS) + 9000 * LATER, "date"),
        ("x", np.where(LATER, np.datetime64("1970-01-01"), RNG.permutation(DAYS)), "date"),
        ("store_id", RNG.integers(30 - 20 * LATER), "category"),
        ("email", ["a@b.c" if n > 350 else f"{n}@b.c" for n in range(N)], "category"),
        ("x", (1000 * BELL + 6000 * LATER).round(), "number"),
        ("age", 18 + np.arange(N) // 9, "number"),
        ("x", DAYS[0] + 70 * SHUFFLED + 20_000 * LATER, "date"),
        ("x", DAYS[SHUFFLED] + 36_525 * LATER, "date"),
        ("x", (DAYS.astype("M8[s]").astype(int) // 1000**LATER).astype("M8[s]"), "date"),
        ("lot size", 1 + LATER, "number"),
        ("total export", (40_000 + 8000 * BELL[SHUFFLED] + 4000 * LATER).round(), "number"),
        ("run", (1 + SHUFFLED % 9) * 1000**LATER, "number"),
        ("employee number", (400 + 40 * BELL[SHUFFLED]).round() * 1000**LATER, "number"),
        ("last seen", DAYS[200] + 30 * LATER - SHUFFLED**2 // 200 * (1 + 2 * LATER), "date"),
        ("last seen", DAYS[0] + (100 * BELL[SHUFFLED]).astype(int) + 100 * LATER, "date"),
        ("order_id", np.arange(1, N + 1) * (np.arange(N) < 350), "category"),
        ("x", [f"{'AB'[LATER[n]]}-{max(n % 50, 20)}" for n in range(N)], "category"),
    ],
)
def test_measurements_that_resemble_them_are_compared(name, values, kind):
    assert kinds(halves(name, values)) == {name: kind}


def test_dates_that_loosely_follow_the_clock_are_skipped_with_it():
    ordered = np.concatenate([RNG.permutation(half) for half in np.split(DAYS, 2)])
    table = {"ordered": ordered, "paid": ordered + RNG.integers(300, size=N)}
    table["born"] = RNG.permutation(DAYS) + np.repeat([0, 60], N // 2)
    pair = paired(*({name: np.split(table[name], 2)[k] for name in table} for k in (0, 1)))
    assert reasons(pair) == {"ordered": CLOCK, "paid": CLOCK}


@pytest.mark.parametrize(("days", "skipped"), [(31, {"day_of_week"}), (100, set())])
def test_parts_of_the_calendar_go_with_the_date_and_so_do_the_weekdays_of_few_weeks(days, skipped):
    tables = [{"date": DAYS[:200]}, {"date": DAYS[200 : 200 + days]}]
    for table in tables:
        table["month"] = table["date"].astype("M8[M]").astype(int) % 12 + 1
        table["day_of_week"] = table["date"].astype(int) % 7 + 1
    assert reasons(paired(*tables)) == dict.fromkeys({"date", "month", *skipped}, CLOCK)


def beside_the_days(values):
    return paired(*({"day": DAYS[k == LATER], "x": values[k == LATER]} for k in (0, 1)))


def test_dates_that_closely_follow_the_clock_are_compared_as_delays():
    delays = SHUFFLED % 5 + 3 * LATER
    [column] = beside_the_days(DAYS + delays).columns
    assert (column.name, column.values.tolist()) == ("x", delays.tolist())


def test_dates_that_move_far_more_than_the_clock_are_compared():
    assert kinds(beside_the_days(DAYS[0] + 10 * SHUFFLED + 2000 * LATER)) == {"x": "date"}
    assert reasons(beside_the_days(DAYS[SHUFFLED] + 200 * LATER))["x"] == CLOCK


def test_dates_that_spread_widely_but_moved_with_the_clock_are_compared_as_delays():
    ages = 6 * SHUFFLED
    [column] = beside_the_days(DAYS - ages).columns
    assert column.values.tolist() == (-ages).tolist()
    assert kinds(beside_the_days(DAYS[0] - ages)) == {"x": "date"}
    # As large a move as the clock's, in dates that ignore it from row to row.
    assert kinds(beside_the_days(DAYS[0] - 3 * SHUFFLED + 200 * LATER)) == {"x": "date"}


def test_a_meter_goes_with_the_clock():
    steps = np.sin(np.arange(N)) + 1
    assert reasons(beside_the_days(steps.cumsum()))["x"] == CLOCK
    assert kinds(beside_the_days(steps + 5 * LATER)) == {"x": "number"}


def test_a_named_column_is_never_skipped():
    assert kinds(halves("x", np.arange(N), columns=["x"])) == {"x": "number"}


def test_a_skipped_column_that_empties_is_still_seen():
    [column] = halves("x", [f"k{n}" if n < 300 else "" for n in range(N)]).columns
    assert (column.levels, column.missing.sum()) == (("present",), 100)


def test_clocks_and_repeating_identifiers_are_handed_on():
    table = {"day": DAYS, "user_id": np.arange(N) // 4, "id": [f"k{n}" for n in range(N)]}
    pair = paired(table)
    assert [column.name for column in (*pair.clocks, *pair.identifiers)] == ["day", "user_id"]
