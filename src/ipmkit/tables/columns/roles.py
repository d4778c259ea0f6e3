"""Columns that count, name or order the rows, and would differ between any two batches."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ipmkit.runtime.types import Floats
from ipmkit.tables.columns.clash import FEW_LEVELS
from ipmkit.tables.columns.dates import numbers_as_dates
from ipmkit.tables.columns.paired import Column

MOST_LEVELS = 100_000
_IDENTIFYING = {"id", "uuid", "guid", "key", "pk"}
_NUMBERING = {"number", "no", "nr", "idx", "row", "serial", "seq"}
_CODES = {"zip", "zipcode", "postcode", "postal"}
_PROSE = {"comment", "comments", "note", "notes", "description", "remark", "remarks"}
_CALENDAR = {"year", "yr", "quarter", "month", "week", "date", "yearmonth", "period"}
_TIMING = {"time", "day", "timestamp", "datetime", "ts", "epoch", "at", "created", "updated"}


@dataclass(frozen=True)
class Role:
    name: Literal["counter", "identifier", "prose", "clock"]
    reason: str


COUNTER = Role("counter", "counts the rows")
IDENTIFIER = Role("identifier", "identifies the rows")
PROSE = Role("prose", "is free text")
CLOCK = Role("clock", "only orders the rows in time")


def name_words(name: str) -> list[str]:
    """The words of snake_case, camelCase and plain names."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def named_as_number(name: str) -> bool:
    """Whether the name says that the column numbers things, as "Sample Number" and "id" do."""
    words = name_words(name)
    return words[-1] in _IDENTIFYING | _NUMBERING or words in (["index"], ["unnamed"])


def holds_codes(column: Column) -> bool:
    """Whether whole numbers are labels by their column's name, as in store_id and zip."""
    words = name_words(column.name)
    named = words[-1] == "id" or bool(_CODES & {words[0], words[-1]} and len(words) <= 3)
    return named and column.kind == "number" and not (column.values % 1 > 0).any()


@np.errstate(over="ignore", invalid="ignore")
def find_role(column: Column, sizes: Sequence[int]) -> Role | None:
    if column.kind in ("vector", "boolean"):
        return None
    cut = sizes[0]
    values, present = column.values, ~column.missing
    sides = [values[:cut][present[:cut]], values[cut:][present[cut:]]]
    sides = [side for side in sides if len(side)]
    if not sides:
        return None
    if column.kind == "category":
        return _label_role(column, sides)
    if column.kind == "date":
        return CLOCK if _apart(sides) or all(map(_sorted, sides)) else None
    return _number_role(column, sides)


def follows(column: Column, clock: Column, sizes: Sequence[int]) -> bool:
    """Whether dates move with a clock within each table, as a delivery does with its order."""
    for rows in (slice(sizes[0]), slice(sizes[0], None)):
        pairs = np.stack([column.values[rows], clock.values[rows]])
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        if pairs.shape[1] < 10 or not np.ptp(pairs, axis=1).all() or np.corrcoef(pairs)[0, 1] < 0.3:
            return False
    return True


def unique_text_role(levels: Sequence[str]) -> Role:
    return PROSE if _are_sentences(levels) else IDENTIFIER


def _are_sentences(levels: Sequence[str]) -> bool:
    some = levels[:: len(levels) // 200 + 1]
    return sum(level.count(" ") for level in some) >= 3 * len(some)


def _label_role(column: Column, sides: Sequence[Floats]) -> Role | None:
    levels, words = column.levels, name_words(column.name)
    counts = [np.bincount(side.astype(np.int64), minlength=len(levels)) for side in sides]
    sentences = _are_sentences(levels)
    shares = [np.count_nonzero(n) / len(side) for n, side in zip(counts, sides, strict=True)]
    if min(shares) > (0.5 if len(levels) > FEW_LEVELS else 0.99) and len(levels) > 5:
        return unique_text_role(levels)
    if sentences and (words[-1] in _PROSE or (len(levels) > FEW_LEVELS and min(shares) > 0.2)):
        return PROSE
    if len(levels) > MOST_LEVELS:
        return Role("identifier", f"has more than {MOST_LEVELS:,} levels")
    unshared = len(sides) == 2 and np.minimum(*counts).sum() <= 0.02 * min(map(len, sides))
    if unshared and " ".join(words) in _CALENDAR:
        return CLOCK
    numbered = all(re.search(r"\d", level) for level in levels[:200])
    several = min(map(np.count_nonzero, counts)) > FEW_LEVELS
    named = len(levels) > FEW_LEVELS and words[-1] in _IDENTIFYING
    return IDENTIFIER if named or (unshared and numbered and several) else None


def _number_role(column: Column, sides: Sequence[Floats]) -> Role | None:
    words = name_words(column.name)
    if _tells_time(column, words, sides):
        return CLOCK
    if all(map(_evenly_stepped, sides)):
        return COUNTER
    if any((side[:50] % 1).any() or (side % 1).any() for side in sides):
        return None
    distinct = [len(np.unique(side)) for side in sides]
    unique = all(count == len(side) for count, side in zip(distinct, sides, strict=True))
    if words[-1] in _IDENTIFYING and (max(distinct) > FEW_LEVELS or unique):
        return IDENTIFIER
    varied = all(n > max(len(side) / 3, 8) for n, side in zip(distinct, sides, strict=True))
    if varied and named_as_number(column.name):
        return COUNTER
    # Measurements this close together would have repeated by chance.
    repeats = sum(len(side) for side in sides) - sum(distinct)
    expected = sum(len(side) / 2 * min(len(side) / float(np.ptp(side) + 1), 1) for side in sides)
    if expected > 12 and repeats < expected / 20:
        return COUNTER
    return COUNTER if all(map(_counts_in_runs, sides)) or _carries_on(sides) else None


def _tells_time(column: Column, words: list[str], sides: Sequence[Floats]) -> bool:
    if not {*words} & (_CALENDAR | _TIMING):
        return False
    low, high = min(side.min() for side in sides), max(side.max() for side in sides)
    stamps = low + column.origin > 1e7 and numbers_as_dates(column.values + column.origin)
    years = bool({"year", "yr"} & {*words}) and 1800 < low <= high < 2200
    if not (stamps or years or " ".join(words) in _CALENDAR | _TIMING):
        return False
    ordered = all(side.min() == side.max() or _sorted(side) for side in sides)
    if stamps:
        return ordered or _apart(sides)
    shared = min(side.max() for side in sides) - max(side.min() for side in sides)
    calendar = years or words[0] in _CALENDAR
    return (calendar and _apart(sides)) or (ordered and shared < 0.8 * (high - low))


def _apart(sides: Sequence[Floats]) -> bool:
    if len(sides) < 2:
        return False
    (low, high), (other_low, other_high) = (np.quantile(side, (0.1, 0.9)) for side in sides)
    return bool(high < other_low or other_high < low)


def _sorted(values: Floats) -> bool:
    """In order, but for the odd step back where one batch or subject follows another."""
    steps = np.diff(values)
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(up + down >= 1 and len(values) > 4 and min(up, down) <= 0.1 * (up + down))


def _evenly_stepped(values: Floats) -> bool:
    steps = np.diff(values[:1000])
    if len(steps) < 3 or steps[0] == 0 or abs(steps[1] - steps[0]) > 1e-6 * abs(steps[0]):
        return False
    return bool(np.abs(np.diff(values) - steps[0]).max() <= 1e-6 * abs(steps[0]))


def _counts_in_runs(values: Floats) -> bool:
    """Mostly one more than the row above, and for longer than the days of a month."""
    return bool(np.ptp(values) > 31 and np.mean(np.diff(values) == 1) > 0.8)


def _carries_on(sides: Sequence[Floats]) -> bool:
    """Whether rising numbers, gaps, repeats and all, go on in one table where the other stops."""
    if len(sides) < 2 or any((np.diff(side) < 0).any() for side in sides):
        return False
    sides = [np.unique(side) for side in sides]
    if min(map(len, sides)) < 10:
        return False
    first, second = sorted(sides, key=lambda side: float(side[0]))
    pace = [np.median(np.diff(side)) for side in sides]
    return bool(0 <= second[0] - first[-1] < np.ptp(first) / 2 and max(pace) < 3 * min(pace))
