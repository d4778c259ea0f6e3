"""Dates, time stamps and parts of the calendar that only say when a table was taken."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ipmkit.runtime.types import Floats
from ipmkit.tables.columns.dates import DAY, MONTH, numbers_as_dates
from ipmkit.tables.columns.names import name_words
from ipmkit.tables.columns.paired import Column

_CALENDAR = {"year", "yr", "quarter", "month", "week", "date", "yearmonth", "period"}
_TIMING = {"time", "day", "timestamp", "datetime", "ts", "epoch", "at", "created", "updated"}
_ORIGINS = {"birth", "birthdate", "birthday", "born", "dob", "built", "founded"}
_RECENT = {"last", "latest", "updated", "modified"}
_WEEKDAY = re.compile(r"week ?(day|end)|\bdow\b|day ?(of ?week|name)")
YEAR = 366 * DAY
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
        # Zeros land on the first day of 1970, and seconds read as milliseconds soon after.
        reset = sum(abs(side).max() < 25 * DAY for side in sides) == 1
        if reset or all(map(_sorted, sides)):
            return not reset
        return not _leapt(sides) if apart(sides) else _extends(sides)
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


def keeps_up(column: Column, sides: Sequence[Floats]) -> bool:
    """Whether dates say when something last happened, and so are later in any later table."""
    if column.kind != "date" or not _RECENT & {*name_words(column.name)}:
        return False
    first, last = (np.quantile(side, (0.25, 0.5, 0.75, 1)) for side in (sides[0], sides[-1]))
    moves, spread = (last - first) * np.sign(last[-1] - first[-1]), first[2] - first[0]
    # They crowd up to the table's own date, and the rest move with it or stay, as time passes.
    crowded = all(each[3] - each[2] <= each[2] - each[0] for each in (first, last))
    slack = 4 * spread / min(map(len, sides)) ** 0.5 + DAY
    passing = -slack <= moves.min() and moves.max() <= moves[-1] + slack
    return bool(crowded and passing and DAY / 2 < moves[-1] < 2 * YEAR)


@np.errstate(over="ignore", invalid="ignore")
def follows(column: Column, clock: Column, sizes: Sequence[int], least: float = 0.3) -> bool:
    """Whether a column is set by a clock: its month, or a delivery date by the order's."""
    if column.kind != "date":
        dated = is_calendar_part(column) or _weekdays_of_few_weeks(column, clock, sizes)
        return (dated or _accumulates(column, clock, sizes)) and apart(present_sides(clock, sizes))
    for rows in (slice(sizes[0]), slice(sizes[0], None)):
        pairs = np.stack([column.values[rows], clock.values[rows]])
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        varied = pairs.shape[1] >= 10 and np.ptp(pairs, axis=1).all()
        if not varied or np.corrcoef(pairs)[0, 1] < least:
            return False
    return True


def delay_after(column: Column, clock: Column, sizes: Sequence[int]) -> Column | None:
    """The days from a clock to dates that follow it closely, and are not its own day or week.

    Also to those that spread too widely to follow its rows, but moved as it did between the tables.
    """
    delay = Column(column.name, "number", (column.values - clock.values) / DAY)
    if not follows(column, clock, sizes, least=0.7):
        return delay if _carried_along(column, clock, sizes) else None
    own, days = column.values // DAY, clock.values // DAY
    few, many = sorted(len(np.unique(each)) for each in (own, days))
    both_timed = (column.values % DAY > 0).any() and (clock.values % DAY > 0).any()
    if not (both_timed or (abs(own - days) > 0).any()) or 3 * few < many:
        return None
    return delay


def leading_clock(clocks: Sequence[Column], sizes: Sequence[int]) -> Column | None:
    """The dates that the rows are in order of; or else the earliest, as orders are to delivery."""

    def rank(clock: Column) -> tuple[bool, float]:
        return not all(map(_sorted, present_sides(clock, sizes))), np.nanmean(clock.values)

    return min((each for each in clocks if each.kind == "date"), key=rank, default=None)


def strays(column: Column, clock: Column, sizes: Sequence[int]) -> bool:
    """Whether dates moved by over a year more than those that order the rows."""
    own, ordering = (present_sides(each, sizes) for each in (column, clock))
    if all(map(_sorted, own)) or not all(map(_sorted, ordering)):
        return False
    shift, usual = (float(np.median(each[-1]) - np.median(each[0])) for each in (own, ordering))
    return bool(abs(shift - usual) > max(YEAR, abs(usual)))


def present_sides(column: Column, sizes: Sequence[int]) -> list[Floats]:
    """The values of each table that has any."""
    values, present = (np.split(each, sizes[:1]) for each in (column.values, ~column.missing))
    return [side[kept] for side, kept in zip(values, present, strict=True) if kept.any()]


def _carried_along(column: Column, clock: Column, sizes: Sequence[int]) -> bool:
    """Whether the tables' dates agree clearly better once the clock's own move is undone."""
    own, ordering = (present_sides(each, sizes) for each in (column, clock))
    if len(own) < 2 or tells_time(column, own) or follows(column, clock, sizes):
        return False
    first, last = map(np.sort, own)
    marks = first[:: len(first) // 200 + 1]
    below = first.searchsorted(marks, "right") / len(first)
    as_given, undone = (
        abs(last.searchsorted(marks + move, "right") / len(last) - below).max()
        for move in (0, np.median(ordering[-1]) - np.median(ordering[0]))
    )
    noise = (1 / len(first) + 1 / len(last)) ** 0.5
    # Dates that ignore the clock from row to row have a delay that falls as the clock rises.
    lead = replace(column, values=clock.values - column.values)
    ignoring = follows(lead, clock, sizes, least=noise)
    return bool(undone < 0.7 * as_given and as_given > noise and not ignoring)


def _weekdays_of_few_weeks(column: Column, clock: Column, sizes: Sequence[int]) -> bool:
    """In under a quarter, the mix of weekdays depends on where the window starts and ends."""
    if clock.kind != "date" or not _WEEKDAY.search(" ".join(name_words(column.name))):
        return False
    if column.kind == "vector" or min(map(np.ptp, present_sides(clock, sizes))) > 84 * DAY:
        return False
    weekday = clock.values // DAY % 7
    return all(len(np.unique(column.values[weekday == day])) <= 2 for day in range(7))


def _accumulates(column: Column, clock: Column, sizes: Sequence[int]) -> bool:
    """Whether numbers only ever rise with the clock, as a meter's readings do."""
    if column.kind != "number" or not apart([side[::97] for side in present_sides(column, sizes)]):
        return False
    known = ~(column.missing | clock.missing)
    values, moments = column.values[known], clock.values[known]
    steps = np.diff(values[np.lexsort((values, moments))])
    return bool((steps < 0).sum() <= 1 and min((steps > 0).sum(), len(np.unique(moments))) > 20)


def _extends(sides: Sequence[Floats]) -> bool:
    """Whether one table runs on past the other, with the same rows on the dates that they share."""
    low, high = max(side.min() for side in sides), min(side.max() for side in sides)
    if max(np.mean(side > high) for side in sides) < 0.02:
        return False
    x, y = (side[(side > low) & (side < high)] for side in (sides[0], sides[-1]))
    _, date, counts = np.unique(np.append(x, y), return_inverse=True, return_counts=True)
    unmatched = abs(counts - 2 * np.bincount(date[: len(x)], minlength=len(counts))).sum()
    return bool(len(counts) >= 10 and unmatched < 0.1 * np.sqrt(counts).sum())


def _leapt(sides: Sequence[Floats]) -> bool:
    """Whether dates lie farther apart than two batches would: by decades, or by years if they
    spread over many, as dates of birth do."""
    first, second = sorted(sides, key=np.median)
    gap, span = np.quantile(second, 0.01) - np.quantile(first, 0.99), max(map(np.ptp, sides))
    return bool(gap > 20 * YEAR or (span > 10 * YEAR and gap > 2 * YEAR))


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
