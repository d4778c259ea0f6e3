"""How files spell missing values and numbers."""

import re
from collections.abc import Sequence

from ipmkit.tables.reading.options import ReadOptions

_MISSING = (
    *("", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "(null)", "none", "nil"),
    *("<na>", "\\n", "missing", "-", "--", "–", "—", "?", ".", "#n/a", "#na", "#nv"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)


def missing_spellings(options: ReadOptions) -> frozenset[str]:
    """In lower case, without surrounding spaces."""
    return frozenset((*_MISSING, *(str(each).strip().lower() for each in options.missing)))


def _numeral(mark: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{2,3}})*[{thousands} '’]\d{{3}}"
    return rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"


NUMERAL = {".": _numeral(".", ","), ",": _numeral(",", ".")}
"""For each decimal mark, a number without its sign, with or without thousands marks."""

PLAIN = {
    mark: rf" *[-+]?(?!0\d)(?:\d{{1,15}}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)? *"
    for mark in ".,"
}
"""Numbers that lose nothing as floats: no leading zeros, no more whole digits than fit."""

ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)?"
ISO_DATES = re.compile(rf"(?:{ISO_DATE}\n)++")

EITHER_MARK = r"[1-9]\d{0,2}[.,]\d{3}"
"""A number such as 1.234, whose mark may be decimal or may stand for thousands."""

WHICH_MARK = (
    "whose mark may be decimal or may stand for thousands; "
    "give the decimal mark with --decimal . or --decimal ,"
)

_TELLING = {
    mark: re.compile(
        rf"^[-+−($€£ ]*(?=.*\d[.,]\d)(?!{EITHER_MARK}(?![\d.,eE])){numeral}[^\d.,\n]{{0,6}}$", re.M
    )
    for mark, numeral in NUMERAL.items()
}


def decimal_mark(cells: Sequence[str]) -> str | None:
    """The mark that most of the cells can only be read with, or None if none tells."""
    for some in (cells[:: len(cells) // 100 + 1], cells):
        text = "\n".join(some).replace("\xa0", " ").replace("\u202f", " ")
        if "." not in text and "," not in text:
            continue
        points, commas = (len(_TELLING[mark].findall(text)) for mark in ".,")
        # A few cells are enough where they all agree.
        if points != commas and (some is cells or not points * commas):
            return "." if points > commas else ","
    return None
