"""What a user may state about a file's form, where it cannot be told from the file."""

from collections.abc import Sequence
from dataclasses import dataclass

from ipmkit.runtime.arguments import one_of


@dataclass(frozen=True)
class ReadOptions:
    """Each field is detected when left out, and is a command-line option of the same name."""

    decimal: str | None = None
    """The decimal mark, "." or ","."""
    date_order: str | None = None
    """"dmy" or "mdy", for dates such as 01/02/2024."""
    delimiter: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    """The line that holds the column names, counted from 1; 0 for a file without names."""
    sheet: str | None = None
    missing: Sequence[str] = ()
    """Further spellings of a missing value, such as "-999"."""

    def __post_init__(self) -> None:
        if self.decimal is not None:
            one_of(self.decimal, (".", ","), "decimal")
        if self.date_order is not None:
            one_of(self.date_order, ("dmy", "mdy"), "date_order")
        if self.header_line is not None and self.header_line < 0:
            raise ValueError(f"header_line must be 0 or more, not {self.header_line}")
        if self.delimiter in ("\\t", "tab"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"delimiter must be one character, or 'tab', not {self.delimiter!r}")
        if isinstance(self.missing, str):
            object.__setattr__(self, "missing", (self.missing,))
