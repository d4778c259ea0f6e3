"""Users' text made safe to show, and figures and lists as a sentence has them."""

import re
import unicodedata
from collections.abc import Sequence


def printable(text: str, width: int | None = None) -> str:
    r"""``text`` with control characters spelt out, cut to ``width`` characters.

    >>> print(printable("\x1b[31mred\n"), printable("a long name", 8))
    \x1b[31mred\n a lon...
    """
    shown = "".join(
        letter
        if letter.isprintable() or unicodedata.category(letter) == "Zs"
        else ascii(letter)[1:-1]
        for letter in text[: None if width is None else width + 1]
    )
    return shown if width is None or len(shown) <= width else shown[: width - 3] + "..."


def natural_key(text: str) -> str:
    """For sorting, so that 2 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def percent(share: float) -> str:
    """A share that never rounds to none or all unless it is.

    >>> percent(0.256), percent(0.00042), percent(0.9996), percent(0)
    ('26%', '0.042%', '99.96%', '0%')
    """
    nearest_end = min(share, 1 - share)
    decimals = 0
    while 0 < nearest_end * 10 ** (2 + decimals) < 9.5 and decimals < 6:
        decimals += 1
    text = f"{100 * share:.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text) + "%"


def figure(value: float, digits: int = 3) -> str:
    """A number to a few digits, with no exponent where people would write none.

    >>> figure(4201.7), figure(0.012345), figure(3e20)
    ('4,202', '0.0123', '3e+20')
    """
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e13 else f"{value:z,.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def quoted(text: str) -> str:
    return f'"{printable(text, 40)}"'


def listed(names: Sequence[str], most: int = 3) -> str:
    """Quoted names in prose.

    >>> print(listed("ab"), "/", listed("abcde"))
    "a" and "b" / "a", "b", "c" and 2 more
    """
    items = [quoted(name) for name in names[:most]]
    items += [f"{len(names) - most:,} more"] * (len(names) > most)
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
