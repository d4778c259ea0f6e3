"""CSV and its kin. Plain numbers and ISO dates are cast inside DuckDB; the rest stays text."""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from typing import cast

import duckdb
import numpy as np

from ipmkit.runtime.types import Booleans, Integers
from ipmkit.tables.reading.database import (
    Connection,
    Field,
    file_literal,
    first_line,
    held,
    hold,
    literal,
    spelled,
)
from ipmkit.tables.reading.decoding import BLOCK, LONGEST_LINE, Decoded, too_large
from ipmkit.tables.reading.dialect import Dialect, find_dialect, head_lines
from ipmkit.tables.reading.header import find_header
from ipmkit.tables.reading.number_grid import read_grid
from ipmkit.tables.reading.options import ReadOptions
from ipmkit.tables.reading.request import MOST_CELLS
from ipmkit.tables.reading.spelling import PLAIN, decimal_mark, missing_spellings
from ipmkit.tables.reading.stray_rows import without_stray_rows
from ipmkit.tables.reading.table import Cells, Table, Text, Typed, column_names

_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)?"
_SPARE = 2
"""Columns read past the header's last, to tell empty trailing cells from a row that is too long."""


@dataclass(frozen=True)
class _Scan:
    connection: Connection
    decoded: Decoded
    name: str
    dialect: Dialect
    skipped_rows: int
    first_line: int
    width: int

    def __call__(self, chosen: list[Field]) -> list[Cells]:
        # No cell is the null string, so only the cells that a short row lacks are null.
        columns = ", ".join(f"c{j}: 'varchar'" for j in range(self.width))
        longest = min(self.decoded.path.stat().st_size + BLOCK // 16, LONGEST_LINE + BLOCK)
        source = f"""read_csv({file_literal(self.decoded.path)}, auto_detect = false,
            header = false, skip = {self.skipped_rows}, columns = {{{columns}}},
            delim = {literal(self.dialect.delimiter)}, quote = '"', new_line = '\\n',
            escape = {literal(self.dialect.escape)}, null_padding = true, nullstr = chr(1),
            parallel = {not self.decoded.quoted_line_ends}, hive_partitioning = false,
            max_line_size = {longest}, buffer_size = {longest + BLOCK})"""
        # There is nothing here to optimise, and trying takes seconds on thousands of columns.
        self.connection.execute("pragma disable_optimizer")
        try:
            hold(self.connection, chosen, source)
        except duckdb.InvalidInputException as error:
            line = re.search(r"CSV Error on Line: (\d+)", str(error))
            if line is None:
                raise ValueError(f"{self.name} could not be read: {first_line(error)}") from None
            if "Expected Number of Columns" in str(error):
                raise self.too_long(f"line {line[1]}") from None
            cause = "is past the limit of length" if "Maximum line" in str(error) else _QUOTES
            raise ValueError(f"{self.name}: line {line[1]} {cause}") from None
        self.connection.execute("pragma enable_optimizer")
        return held(self.connection, chosen)

    def too_long(self, where: str) -> ValueError:
        return ValueError(
            f"{self.name}: more cells than the header has names on {where}. Put quotes round "
            f"cells that hold {self.dialect.delimiter!r}, or give --delimiter or --header-line"
        )


_QUOTES = 'has a quote that is not closed; a quote inside a quoted cell is written twice ("")'


def read_delimited(
    connection: Connection, decoded: Decoded, name: str, options: ReadOptions
) -> Table:
    lines = head_lines(decoded.path, options.header_line)
    if not "".join(lines).strip(' \t\n,;"'):
        raise ValueError(f"{name} is empty")
    missing = missing_spellings(options)
    dialect = find_dialect(connection, lines, decoded.path.parent, options)
    rows = dialect.split(lines)
    header = find_header(rows, options.header_line, missing, name)
    names = column_names(header.names, name)
    if decoded.lines * len(names) > MOST_CELLS:
        raise too_large(name, f"{MOST_CELLS:,} cells")
    if not header.body:
        return Table(name, dict.fromkeys(names, Text.of([])), np.arange(0), "line")

    head = list(zip_longest(*(row.cells for row in header.body), fillvalue=""))
    samples = [[cell for cell in column if cell.lower() not in missing] for column in head]
    samples += [[]] * (len(names) - len(samples))
    mark = options.decimal or decimal_mark(cell for cells in samples for cell in cells[:20])
    mark = mark or ("?" if dialect.delimiter == ";" else "")
    skipped, width = len(rows) - len(header.body), max(len(names), len(head)) + _SPARE
    scan = _Scan(connection, decoded, name, dialect, skipped, header.body[0].line, width)
    chosen = [_field(f"c{j}", samples[j], mark, missing) for j in range(len(names))]
    plain = mark != "," and not _has_missing_numbers(missing)
    cells = _regular_cells(scan, chosen) if plain else None
    *cells, empty, short, long = cells or scan([*chosen, *_row_flags(len(names), scan.width)])
    cells = _settled(cells, chosen, scan)
    places = _lines(cells, scan, len(_flag(empty)))
    table = Table(name, dict(zip(names, cells, strict=True)), places, "line", decimal=mark)
    if _flag(long).any():
        raise scan.too_long(table.where(np.flatnonzero(_flag(long))))
    table = table.noting(*decoded.notes, *header.notes)
    table = without_stray_rows(table, _flag(empty), _flag(short), dialect.delimiter)
    unused = {name for name, given in zip(names, header.names, strict=True) if not given}
    columns = table.columns.items()
    return replace(table, columns={n: c for n, c in columns if n not in unused or not _blank(c)})


def _regular_cells(scan: _Scan, chosen: list[Field]) -> list[Cells] | None:
    """What a scan with `_row_flags` would give, if no row is odd and no number is amiss."""
    numbers = {j for j, field in enumerate(chosen) if field.name == "number"}
    grid = read_grid(scan.decoded, scan.dialect, scan.first_line, len(chosen), numbers)
    if grid is None:
        return None
    others = [field for j, field in enumerate(chosen) if j not in numbers]
    scanned, absent = iter(scan(others) if others else ()), np.isnan(grid)
    cells = [Typed(grid[j], absent[j]) if j in numbers else next(scanned) for j in range(len(grid))]
    return [*cells, *[Typed.of(np.zeros(grid.shape[1], bool))] * 3]


@cache
def _has_missing_numbers(missing: frozenset[str]) -> bool:
    return any(spelling[-1:].isdigit() for spelling in missing)


def _blank(cells: Cells) -> bool:
    return isinstance(cells, Text) and not "".join(cells.levels).strip()


def _field(column: str, sample: list[str], mark: str | None, missing: frozenset[str]) -> Field:
    """A cast where the first cells invite one. A cell that then fails it comes back infinite."""
    text = "\n".join(sample) + "\n"
    if re.fullmatch(rf"(?:{PLAIN[',' if mark == ',' else '.']}\n)++", text):
        if mark == "?" and "." in text:
            return Field(column, column, "text")
        numeral = f"replace(replace({column}, '.', 'x'), ',', '.')" if mark == "," else column
        form, value = "number", f"try_cast({numeral} as double)"
    elif re.fullmatch(rf"(?:{_ISO}\n)++", text):
        moment = f"epoch(try_cast({column} as timestamp))"
        form, value = "date", f"if(regexp_full_match({column}, '{_ISO}'), {moment}, null)"
    else:
        return Field(column, column, "text")
    is_missing = spelled(column, missing)
    sql = f"coalesce({value}, if(not {is_missing}, 'inf'::double, 'nan'::double))"
    if _has_missing_numbers(missing):
        sql = f"if({is_missing}, 'nan'::double, {sql})"
    return Field(form, sql, "real")


def _row_flags(named: int, width: int) -> list[Field]:
    """Whether a row is empty, is short, and has cells past the header's."""

    def any_filled(columns: range) -> str:
        branches = " ".join(f"when trim(c{j}) <> '' then true" for j in columns)
        return f"case {branches} else false end"

    quoted_gap = "c0 = '' and c1 is null"  # "" alone on a line: a lone column's missing value
    flags = (
        f"not ({any_filled(range(width))} or {quoted_gap if named == 1 else 'false'})",
        f"c{named - 1} is null",
        any_filled(range(named, width)),
    )
    return [Field("flag", f"({flag})", "typed") for flag in flags]


def _flag(cells: Cells) -> Booleans:
    return cast(Typed, cells).values


def _settled(cells: list[Cells], chosen: list[Field], scan: _Scan) -> list[Cells]:
    """Dates in their own type, and columns that failed their cast read again as text."""
    failed = []
    for j, (column, field) in enumerate(zip(cells, chosen, strict=True)):
        if isinstance(column, Typed) and np.isinf(column.values).any():
            failed.append(j)
        elif isinstance(column, Typed) and field.name == "date":
            micros = np.rint(np.nan_to_num(column.values) * 1e6).astype(np.int64)
            cells[j] = Typed(micros.view("datetime64[us]"), column.missing)
    if failed:
        again = scan([Field("text", f"c{j}", "text") for j in failed])
        for j, column in zip(failed, again, strict=True):
            cells[j] = column
    return cells


def _lines(cells: list[Cells], scan: _Scan, rows: int) -> Integers:
    """The line on which each row starts. Every line of the file must be accounted for."""
    spans = np.ones(rows, np.int64)
    expected = scan.decoded.lines - scan.first_line + 1
    if rows != expected:
        for column in cells:
            if isinstance(column, Text) and "\n" in "".join(column.levels):
                spans += np.array([level.count("\n") for level in column.levels])[column.codes]
    if spans.sum() != expected and any(isinstance(column, Typed) for column in cells):
        return _lines(scan([Field("text", f"c{j}", "text") for j in range(scan.width)]), scan, rows)
    if spans.sum() != expected:
        raise ValueError(f"{scan.name}: line {scan.first_line + spans.sum()} {_QUOTES}")
    return scan.first_line + np.cumsum(spans) - spans
