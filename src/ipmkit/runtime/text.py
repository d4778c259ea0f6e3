"""Users' text, made safe to show."""

import re
import unicodedata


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
