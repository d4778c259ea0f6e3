"""The options that settle how a file is read, shared by every command that reads one."""

import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from ipmkit.runtime.text import printable


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading files")


Decimal = Annotated[str | None, _option("The decimal mark: . or ,", "MARK")]
DateOrder = Annotated[str | None, _option("dmy or mdy, for dates like 01/02/2024.", "ORDER")]
Delimiter = Annotated[str | None, _option("What parts the cells, or 'tab'.", "CHAR")]
Encoding = Annotated[str | None, _option("The text encoding, such as cp1252.", "NAME")]
HeaderLine = Annotated[int | None, _option("The line of column names; 0 for none.", "N")]
Sheet = Annotated[str | None, _option("A workbook's sheet.", "NAME")]
Missing = Annotated[list[str] | None, _option("Another spelling of missing; may repeat.", "TEXT")]


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {printable(note)}", file=sys.stderr)
