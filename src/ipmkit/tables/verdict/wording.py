"""Figures and lists as they are written in a sentence."""

from collections.abc import Sequence

from ipmkit.runtime.text import printable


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
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e13 else f"{value:,.{digits}g}"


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
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
