"""Which columns and rows a user asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Selection:
    """Names match whatever their case and spacing; "a,b" is two names unless it is a column's."""

    columns: Sequence[str] = ()
    """Only these, and none of them is skipped as a counter, an identifier or a clock."""
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    by: str | None = None
    values: Sequence[Any] = ()
    """The reference's and the current value of ``by``; needed unless it has exactly two."""
