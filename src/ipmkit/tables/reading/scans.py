"""The body of a CSV file through DuckDB: by columns, or by lines where that is quicker."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import cast

import duckdb
import numpy as np

from ipmkit.runtime.types import Integers
from ipmkit.tables.reading.casts import Casts
from ipmkit.tables.reading.database import (
    Connection,
    Field,
    fetch,
    file_literal,
    first_line,
    literal,
)
from ipmkit.tables.reading.decoding import BLOCK, LONGEST_LINE, Decoded
from ipmkit.tables.reading.dialect import Dialect
from ipmkit.tables.reading.table import Cells, Typed

EMPTY, SHORT, LONG = 1, 2, 4
"""The flags of a row: it has no cell filled, fewer cells than names, or some filled past them."""

_VISIBLE = "between '!' and '~'"
_QUOTES = 'has a quote that is not closed; a quote inside a quoted cell is written twice ("")'


@dataclass(frozen=True)
class Scan:
    """DuckDB's parser parts the cells. It takes any quoting, but plans each column anew."""

    connection: Connection
    decoded: Decoded
    name: str
    dialect: Dialect
    casts: Casts
    skipped_rows: int
    first_line: int
    named: int
    width: int
    """Past ``named``, to tell empty trailing cells from a row that is too long."""

    def read(self, forms: Mapping[int, str]) -> tuple[dict[int, Cells], Integers]:
        """The columns at these positions, and the flags of each row."""
        chosen = [self.casts.field(f"c{j}", form) for j, form in forms.items()]
        *cells, flags = self._fetch([*chosen, self._flags()], self._rows(forms))
        return dict(zip(forms, cells, strict=True)), cast(Typed, flags).values

    def too_long(self, where: str) -> ValueError:
        return ValueError(
            f"{self.name}: more cells than the header has names on {where}. Put quotes round "
            f"cells that hold {self.dialect.delimiter!r}, or give --delimiter or --header-line"
        )

    def unclosed(self, line: object) -> ValueError:
        return ValueError(f"{self.name}: line {line} {_QUOTES}")

    def _rows(self, positions: Iterable[int]) -> str:
        """A source with the column c3, if 3 is among the positions."""
        quoting = f"quote = '\"', escape = {literal(self.dialect.escape)}"
        return self._csv(self.width, self.skipped_rows, literal(self.dialect.delimiter), quoting)

    def _csv(self, width: int, skipped: int, delimiter: str, quoting: str) -> str:
        # Decoding leaves no chr(0) or chr(13), so only the cells that a short row lacks are null.
        columns = ", ".join(f"c{j}: 'varchar'" for j in range(width))
        # In whole blocks: DuckDB's threads fail on a buffer that does not divide evenly.
        longest = BLOCK * (min(self.decoded.longest_row, LONGEST_LINE) // BLOCK + 1)
        return f"""read_csv({file_literal(self.decoded.path)}, auto_detect = false, header = false,
            skip = {skipped}, columns = {{{columns}}}, delim = {delimiter}, {quoting},
            new_line = '\\n', null_padding = true, nullstr = chr(13), hive_partitioning = false,
            parallel = {not self.decoded.quoted_line_ends}, max_line_size = {longest},
            buffer_size = {longest + BLOCK})"""

    def _flags(self) -> Field:
        short = f"c{self.named - 1} is null"
        usual = f"c0 {_VISIBLE} and not {short} and c{self.named} is null"
        # "" alone on a line is a lone column's missing value.
        gap = "when c0 = '' and c1 is null then 0" * (self.named == 1)
        empty = f"case {_if_filled(range(self.width), 0)} {gap} else {EMPTY} end"
        long = f"case {_if_filled(range(self.named, self.width), LONG)} else 0 end"
        return _flag_field(usual, empty, short, long)

    def _fetch(self, chosen: list[Field], source: str) -> list[Cells]:
        try:
            return fetch(self.connection, chosen, source, self.decoded.lines)
        except duckdb.InvalidInputException as error:
            line = re.search(r"CSV Error on Line: (\d+)", str(error))
            if line is None:
                raise ValueError(f"{self.name} could not be read: {first_line(error)}") from None
            if "Expected Number of Columns" in str(error):
                raise self.too_long(f"line {line[1]}") from None
            if "Maximum line" in str(error):
                past = f"{self.name}: line {line[1]} is past the limit of length"
                raise ValueError(past) from None
            raise self.unclosed(line[1]) from None


class LineScan(Scan):
    """Each line becomes a list of cells, so that one cast serves any number of columns."""

    @staticmethod
    def suits(decoded: Decoded, dialect: Dialect) -> bool:
        """Whether each row is one line, and quotes stand only round whole cells."""
        regular = decoded.beside_quotes <= {*f'{dialect.delimiter}"\n'.encode("ascii", "ignore")}
        return regular and dialect.escape == '"' and not decoded.quoted_line_ends

    def read(self, forms: Mapping[int, str]) -> tuple[dict[int, Cells], Integers]:
        numbers = [j for j, form in forms.items() if form == "number"]
        if not numbers:
            return super().read(forms)
        others = {j: form for j, form in forms.items() if form != "number"}
        cells: dict[int, Cells] = {}
        flags: Integers = np.zeros(self.decoded.lines - self.first_line + 1, np.int8)
        # Most files have no row to flag, which one pass can prove.
        grid = None if others else self._grid(numbers, f"{self._flags().sql} = 0")
        if grid is None or len(grid.values) < len(flags):
            (cells, flags), grid = super().read(others), self._grid(numbers, "true")
        cells.update(zip(numbers, map(Typed, grid.values.T, grid.missing.T), strict=True))
        return cells, flags

    def _grid(self, positions: list[int], condition: str) -> Typed:
        """A row of numbers for each line that meets the condition."""
        picked = f"list_select(cells, '{[j + 1 for j in positions]}'::bigint[])"
        if len(positions) == self.named:
            picked = f"if(len(cells) = {self.named}, cells, {picked})"
        source = f"(select unnest({picked}) as cell from {self._lines()} where {condition})"
        [flat] = cast(list[Typed], self._fetch([self.casts.field("cell", "number")], source))
        return Typed(*(each.reshape(-1, len(positions)) for each in (flat.values, flat.missing)))

    def _rows(self, positions: Iterable[int]) -> str:
        columns = "".join(f", cells[{j + 1}] as c{j}" for j in positions)
        return f"(select cells {columns} from {self._lines()})"

    def _lines(self) -> str:
        delimiter = literal(self.dialect.delimiter)
        cells = f"string_split(c0, {delimiter})"
        if self.decoded.beside_quotes:
            # Every other stretch between quotes is quoted. An empty one outside is a doubled quote.
            outside = f"if(part = '' and k > 1, '\"', replace(part, {delimiter}, chr(0)))"
            parts = f"""list_transform(string_split(c0 || {delimiter}, '"'),
                lambda part, k: if(k % 2 = 0, part, {outside}))"""
            unquoted = f"string_split(array_to_string({parts}, ''), chr(0))[:-2]"
            cells = f"if(contains(c0, '\"'), {unquoted}, {cells})"
        lines = self._csv(1, self.first_line - 1, "chr(0)", "quote = '', escape = ''")
        return f"(select {cells} as cells from {lines})"

    def _flags(self) -> Field:
        blank = "trim(list_aggr(cells{}, 'string_agg', '')) = ''".format
        return _flag_field(
            f"len(cells) = {self.named} and cells[1] {_VISIBLE}",
            f"if({blank('')}, {EMPTY}, 0)",
            f"len(cells) < {self.named}",
            f"if(not {blank(f'[{self.named + 1}:]')}, {LONG}, 0)",
        )


def _if_filled(positions: range, flag: int) -> str:
    return " ".join(f"when trim(c{j}) <> '' then {flag}" for j in positions)


def _flag_field(usual: str, empty: str, is_short: str, long: str) -> Field:
    """``usual`` is a quick test that a row has no flag."""
    flags = f"{empty} | if({is_short}, {SHORT}, 0) | {long}"
    return Field("flags", f"if({usual}, 0::tinyint, ({flags})::tinyint)", "typed")
