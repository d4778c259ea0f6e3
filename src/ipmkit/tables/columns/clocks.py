"""Dates, time stamps and parts of the calendar that only say when a table was taken."""

import re
from collections.abc import Sequence

import numpy as np

from ipmkit.runtime.types import Floats
from ipmkit.tables.columns.dates import DAY, MONTH, numbers_as_dates
from ipmkit.tables.columns.names import name_words
from ipmkit.tables.columns.paired import Column

_CALENDAR = {"year", "yr", "quarter", "month", "week", "date", "yearmonth", "period"}
_TIMING = {"time", "day", "timestamp", "datetime", "ts", "epoch", "at", "created", "updated"}
_ORIGINS = {"birth", "birthdate", "birthday", "born", "dob", "built", "founded"}
_PARTS = {"quarter": 4, "month": 12, "week": 53, "day": 366}
_PERIOD = re.compile(
    rf"(fy)?(\d\d|\d{{4}})[- /]?([qh][1-4]|w\d\d?|{MONTH})|([qh][1-4]|{MONTH})[- /']*(\d\d|\d{{4}})"
)


def tells_time(column: Column, sides: Sequence[Floats]) -> bool:
    """Whether a column of dates or numbers is a clock. ``sides`` have no missing values."""
    words = name_words(column.name)
    if _ORIGINS & {*words}:
        return False
    if column.kind == "date":
        reset = any(np.ptp(side) == 0 and abs(side[0]) < DAY for side in sides)
        return not reset and (apart(sides) or all(map(_sorted, sides)))
    low, high = min(side.min() for side in sides), max(side.max() for side in sides)
    named = bool({*words} & (_CALENDAR | _TIMING))
    stamps = low + column.origin > 1e7 and _are_stamps(column, named)
    years = bool({"year", "yr"} & {*words}) and 1800 < low <= high < 2200
    part = is_calendar_part(column)
    if not (stamps or years or part or " ".join(words) in _CALENDAR | _TIMING):
        return False
    ordered = all(side.min() == side.max() or _sorted(side) for side in sides)
    if stamps:
        return (named and ordered) or apart(sides)
    shared = min(side.max() for side in sides) - max(side.min() for side in sides)
    calendar = years or part or (words[0] in _CALENDAR and _whole(column))
    return (calendar and apart(sides)) or (ordered and shared < 0.8 * (high - low))


def names_periods(column: Column) -> bool:
    """Whether labels stand for stretches of time, as "March" and "2024-Q1" do."""
    some = [level.lower() for level in column.levels[:200]]
    named = " ".join(name_words(column.name)) in _CALENDAR
    return named or is_calendar_part(column) or all(map(_PERIOD.fullmatch, some))


def is_calendar_part(column: Column) -> bool:
    """Whether name and values are those of a month, week or the like, as in order_month."""
    words = name_words(column.name)
    parts = _PARTS.keys() & {words[0], words[-1]}
    if not parts or {*words} & (_ORIGINS | {"per", "last", "this"}) or {"day", "week"} <= {*words}:
        return False
    if column.kind == "category":
        return all(re.fullmatch(rf"{MONTH}|[qw]\d\d?", level.lower()) for level in column.levels)
    highest = 31 if "of" in words and "month" in parts else max(map(_PARTS.__getitem__, parts))
    inside = column.kind == "number" and not ((column.values < 1) | (column.values > highest)).any()
    return inside and _whole(column)


@np.errstate(over="ignore", invalid="ignore")
def follows(column: Column, clock: Column, sizes: Sequence[int]) -> bool:
    """Whether a column is set by a clock: its month, or a delivery date by the order's."""
    if column.kind != "date":
        sides = [side[~np.isnan(side)] for side in np.split(clock.values, sizes[:1])]
        return is_calendar_part(column) and apart([side for side in sides if len(side)])
    for rows in (slice(sizes[0]), slice(sizes[0], None)):
        pairs = np.stack([column.values[rows], clock.values[rows]])
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        if pairs.shape[1] < 10 or not np.ptp(pairs, axis=1).all() or np.corrcoef(pairs)[0, 1] < 0.3:
            return False
    return True


def apart(sides: Sequence[Floats]) -> bool:
    if len(sides) < 2:
        return False
    (low, high), (other_low, other_high) = (np.quantile(side, (0.1, 0.9)) for side in sides)
    return bool(high < other_low or other_high < low)


def _are_stamps(column: Column, named: bool) -> bool:
    """Without a telling name, they must be whole, of recent decades and over an hour or more."""
    found = numbers_as_dates(column.values + column.origin)
    if found is None or named:
        return found is not None
    first, last = np.nanmin(found[0]), np.nanmax(found[0])
    return bool(first > 1.2e9 and first + 3600 < last < 2.1e9) and _whole(column)


def _whole(column: Column) -> bool:
    return not (column.values % 1 > 0).any()


def _sorted(values: Floats) -> bool:
    """In order, but for the odd step back where one batch or subject follows another."""
    steps = np.diff(values)
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(up + down >= 1 and len(values) > 4 and min(up, down) <= 0.1 * (up + down))
