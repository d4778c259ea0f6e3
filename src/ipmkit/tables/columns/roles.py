"""Columns that count, name or order the rows, and would differ between any two batches."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ipmkit.runtime.types import Floats, Integers
from ipmkit.tables.columns.clash import FEW_LEVELS
from ipmkit.tables.columns.clocks import apart, keeps_up, names_periods, present_sides, tells_time
from ipmkit.tables.columns.names import name_words
from ipmkit.tables.columns.paired import Column

MOST_LEVELS = 100_000
_IDENTIFYING = {"id", "uuid", "guid", "key", "pk"}
_NUMBERING = {"number", "no", "nr", "idx", "row", "serial", "seq", "num"}
_CODES = {"zip", "zipcode", "postcode", "postal"}
_PROSE = {"comment", "comments", "note", "notes", "description", "remark", "remarks"}
_TICKS = {"t", "time", "timestep", "step", "tick", "frame", "day", "hour", "minute", "second"}
_MEASURES = {
    *("age", "amount", "price", "cost", "salary", "income", "score", "points", "weight", "mass"),
    *("height", "length", "width", "size", "duration", "quantity", "qty", "temperature", "value"),
}
_RUNNING = {"cumulative", "cum", "running", "odometer", "elapsed", "uptime"}
_THINGS = {
    *("user", "customer", "cust", "client", "patient", "subject", "account", "member", "device"),
    *("session", "order", "invoice", "ticket", "transaction"),
    *("person", "participant", "respondent", "student", "employee", "player", "visitor", "ip"),
}
_BATCHES = {
    *("batch", "lot", "wave", "sprint", "run", "export", "snapshot", "partition"),
    *("file", "filename"),
}


@dataclass(frozen=True)
class Role:
    name: Literal["counter", "identifier", "prose", "clock", "stamp"]
    reason: str


COUNTER = Role("counter", "counts the rows")
IDENTIFIER = Role("identifier", "identifies the rows")
PROSE = Role("prose", "is free text")
CLOCK = Role("clock", "only orders the rows in time")
BATCH = Role("identifier", "names the batch that the rows came in")
STAMP = Role("stamp", "moves on with the date of the table")


def named_as_number(name: str) -> bool:
    """Whether the name says that the column numbers things, as "Sample Number" and "id" do."""
    words = name_words(name)
    return words[-1] in _IDENTIFYING | _NUMBERING or words in (["index"], ["unnamed"])


def _named_as_identifier(words: list[str]) -> bool:
    joined = words[-1].endswith("id") and words[-1][:-2] in _THINGS
    return joined or words[-1] in _IDENTIFYING or words[0] == "id"


def holds_codes(column: Column) -> bool:
    """Whether whole numbers are labels by their column's name, as in store_id and zip."""
    words = name_words(column.name)
    postal = bool(_CODES & {words[0], words[-1]}) and len(words) <= 3
    named = postal or (_named_as_identifier(words) and words[-1] != "key")
    return named and column.kind == "number" and not (column.values % 1 > 0).any()


@np.errstate(over="ignore", invalid="ignore")
def find_role(column: Column, sizes: Sequence[int]) -> Role | None:
    if column.kind in ("vector", "boolean"):
        return None
    sides = present_sides(column, sizes)
    if not sides:
        return None
    if column.kind == "category":
        return BATCH if _names_batches(column, sides) else _label_role(column, sides)
    if tells_time(column, sides):
        return CLOCK
    if column.kind == "date":
        return STAMP if keeps_up(column, sides) else None
    return _number_role(column, sides)


def _names_batches(column: Column, sides: Sequence[Floats]) -> bool:
    """Whether the name is like "lot" or "source_file", and the tables share few of its values."""
    words = [each for each in name_words(column.name) if each not in _NUMBERING | {"name", "code"}]
    if not words or words[-1] not in _BATCHES or len(sides) < 2 or "per" in words:
        return False
    if column.kind == "number" and any(len(np.unique(s)) > max(len(s) / 4, 1) for s in sides):
        return False  # a measurement, as of exports in tonnes
    return bool(min(np.isin(a, b).mean() for a, b in (sides, sides[::-1])) < 0.3)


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
    unique = min(shares) > (0.5 if len(levels) > FEW_LEVELS else 0.99) and len(levels) > 5
    if unique and not _taken_over(counts):
        return unique_text_role(levels)
    if sentences and (words[-1] in _PROSE or (len(levels) > FEW_LEVELS and min(shares) > 0.2)):
        return PROSE
    if len(levels) > MOST_LEVELS:
        return Role("identifier", f"has more than {MOST_LEVELS:,} levels")
    shared = np.minimum(*counts).sum() / min(map(len, sides)) if len(sides) == 2 else 1
    unshared = shared <= 0.02
    if shared < 0.3 and names_periods(column):
        return CLOCK
    numbered = all(re.search(r"\d", level) for level in levels[:200])
    several = min(map(np.count_nonzero, counts)) > FEW_LEVELS
    named = _named_as_identifier(words) and (unshared or _names_many(words, sides))
    # Wholly new codes of which one is very common are a renamed list, as of products.
    spread = all(n.max() < len(side) / 8 for n, side in zip(counts, sides, strict=True))
    things = (unshared and numbered and spread) or (
        words[-1] in _THINGS and (numbered or shared < 0.5)
    )
    return IDENTIFIER if named or (things and several and not unique) else None


def _names_many(words: list[str], sides: Sequence[Floats]) -> bool:
    """Whether there are many values, and no short fixed list of them, as of stores."""
    few, many = sorted((np.unique(sides[0]), np.unique(sides[-1])), key=len)
    short = len(many) <= min(100, sum(map(len, sides)) / 10) and words[0] not in _THINGS
    return len(many) > FEW_LEVELS and not (short and np.isin(few, many).mean() > 0.9)


def _taken_over(counts: Sequence[Integers]) -> bool:
    """Whether one value, such as a default, fills many rows of one table alone."""
    first, last = counts[0], counts[-1]
    lead = abs(first / first.sum() - last / last.sum())
    noise = np.sqrt((first + last) / (first.sum() * last.sum()))
    return bool((lead > np.maximum(0.05, 5 * noise)).any())


def _number_role(column: Column, sides: Sequence[Floats]) -> Role | None:
    words = name_words(column.name)
    if all(map(_evenly_stepped, sides)) and _same_pace(sides):
        return CLOCK if words[0] in _TICKS else COUNTER
    if {*words} & _RUNNING and _carries_on(sides):
        return COUNTER
    if any((side[:50] % 1).any() or (side % 1).any() for side in sides):
        return None
    levels = [np.unique(side) for side in sides]
    distinct = list(map(len, levels))
    if (distinct[0] > FEW_LEVELS and _zeroed(sides[0], sides[-1])) or _rescaled(levels):
        return None
    if _names_batches(column, sides):
        return BATCH
    unique = all(count == len(side) for count, side in zip(distinct, sides, strict=True))
    if _named_as_identifier(words) and (unique or apart(sides) or _names_many(words, sides)):
        return IDENTIFIER
    things = words[0] in _THINGS and {*words[1:]} <= _NUMBERING
    if things and max(distinct) > FEW_LEVELS and apart(sides):
        return IDENTIFIER
    if not _counts(column, sides, distinct):
        return None
    # Numbers that stay the same for several rows count something larger, such as subjects.
    return IDENTIFIER if all(np.mean(np.diff(side) == 0) > 0.3 for side in sides) else COUNTER


def _counts(column: Column, sides: Sequence[Floats], distinct: list[int]) -> bool:
    """Whether whole numbers, of which each side has so many distinct ones, are a count."""
    words, numbering = {*name_words(column.name)}, named_as_number(column.name)
    numbering &= column.name != "NO"  # nitric oxide
    if not numbering and words & _MEASURES:
        return False
    if numbering and all(
        n > max(len(side) / 3, 8) for n, side in zip(distinct, sides, strict=True)
    ):
        return True
    # Measurements this close together would have repeated by chance.
    repeats = sum(len(side) for side in sides) - sum(distinct)
    expected = sum(len(side) / 2 * min(len(side) / float(np.ptp(side) + 1), 1) for side in sides)
    if (expected > 12 and repeats < expected / 20) or all(map(_counts_in_runs, sides)):
        return True
    named = numbering or bool(words & (_THINGS | _TICKS))
    return _carries_on(sides) and (named or all(map(_fills_evenly, sides)))


def _zeroed(reference: Floats, current: Floats) -> bool:
    """Whether a default of 0 or -1 has come to fill many rows."""
    before, after = (np.isin(side, (0, -1)).mean() for side in (reference, current))
    return bool(after > 0.1 + 5 * before and after * len(current) >= 10)


def _rescaled(levels: Sequence[Floats]) -> bool:
    """Whether size, range and spacing all changed alike, as they do with the unit."""
    if min(map(len, levels)) < 5:
        return False
    first, last = (
        np.array([np.median(abs(each)), np.ptp(each), np.median(np.diff(each))])
        for each in (levels[0], levels[-1])
    )
    return bool((first > 8 * last).all() or (last > 8 * first).all())


def _evenly_stepped(values: Floats) -> bool:
    steps = np.diff(values[:1000])
    if len(steps) < 3 or steps[0] == 0 or abs(steps[1] - steps[0]) > 1e-6 * abs(steps[0]):
        return False
    return bool(np.abs(np.diff(values) - steps[0]).max() <= 1e-6 * abs(steps[0]))


def _same_pace(sides: Sequence[Floats]) -> bool:
    first, last = (abs(side[1] - side[0]) for side in (sides[0], sides[-1]))
    return bool(abs(first - last) <= 1e-6 * first)


def _counts_in_runs(values: Floats) -> bool:
    """Mostly one more than the row above, and for longer than the days of a month."""
    return bool(np.ptp(values) > 31 and np.mean(np.diff(values) == 1) > 0.8)


def _fills_evenly(rising: Floats) -> bool:
    """Whether the values keep their pace to both ends, where a measurement's would thin out."""
    steps = np.diff(np.quantile(rising, [0, 0.1, 0.9, 1]))
    # The ends of a short run hold few steps, which may be long by chance.
    return bool(steps[0] + steps[2] <= steps[1] / 4 * (1.5 + 6 / len(rising) ** 0.5))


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
