"""One sheet of a workbook, as CSV: titles, totals and typed-in numbers are then read one way."""

import csv
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from ipmkit.tables.reading.database import Connection
from ipmkit.tables.reading.decoding import decode
from ipmkit.tables.reading.delimited import read_delimited
from ipmkit.tables.reading.options import ReadOptions
from ipmkit.tables.reading.table import Table


def read_workbook(
    connection: Connection, path: Path, name: str, scratch: Path, options: ReadOptions
) -> Table:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheets = workbook.sheet_names
            if options.sheet is not None and options.sheet not in sheets:
                raise ValueError(f"{name} has no sheet {options.sheet!r}; its sheets are {sheets}")
            candidates = sheets if options.sheet is None else [options.sheet]
            filled = (each for each in map(workbook.get_sheet_by_name, candidates) if each.height)
            sheet = next(filled, None)
            if sheet is None:
                raise ValueError(f"{name} is empty")
            rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(f"{name} is not a workbook that can be read: {error}") from None
    with (scratch / "sheet").open("w", encoding="utf-8", newline="") as text:
        csv.writer(text, lineterminator="\n").writerows(map(_written, row) for row in rows)
    decoded = decode(scratch / "sheet", name, scratch / "text", "utf-8")
    # A sheet's true numbers have points here, whatever mark its typed-in ones have.
    table = read_delimited(connection, decoded, name, replace(options, delimiter=",", decimal="."))
    table = replace(table, unit="row", decimal=None)
    if len(candidates) > 1:
        return table.noting(f"read sheet {sheet.name!r} of {len(sheets)} (--sheet picks another)")
    return table


def _written(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return " ".join(cell.splitlines()) if isinstance(cell, str) else cell
