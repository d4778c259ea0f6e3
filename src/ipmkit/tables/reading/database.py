"""DuckDB kept to local files, and its typed columns as cells."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from ipmkit.runtime.threads import thread_count
from ipmkit.tables.reading.table import Cells, Opaque, Text, Typed

Connection = duckdb.DuckDBPyConnection

_MANY_ROWS = 30_000
"""From here on, three queries cost less than a Python string for each cell."""
_WHOLE = r"u?(tiny|small|big)int|u?integer"
_REAL = r"u?hugeint|decimal|double|float"


@contextmanager
def connect(scratch: Path, threads: int | None) -> Iterator[Connection]:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(scratch / "spill"),
            "threads": thread_count(threads),
        }
    )
    with connection:
        connection.execute("set enable_progress_bar = false; set timezone = 'UTC'")
        try:
            yield connection
        except RuntimeError as error:
            if "Query interrupted" in str(error):  # DuckDB's word for Ctrl-C
                raise KeyboardInterrupt from None
            raise


def literal(text: str) -> str:
    # Bound parameters would do, but binding one imports pandas wherever that is installed.
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """Exactly this file: absolute, so no URL, and with no character left that makes a pattern."""
    return literal(re.sub(r"[*?[]", r"[\g<0>]", str(path.absolute())))


def spelled(expression: str, spellings: Iterable[str]) -> str:
    """SQL for whether a text is one of the lower-case ``spellings``."""
    joined = literal("\n" + "\n".join(sorted(spellings)) + "\n")  # binds far sooner than a list
    return f"contains({joined}, '\n' || lower(trim({expression})) || '\n')"


def first_line(error: Exception) -> str:
    return re.sub(r"^[\w ]*Error: ", "", str(error).strip().splitlines()[0])


@dataclass(frozen=True)
class Field:
    """A column, or a member of a nested one, in a type that NumPy can hold."""

    name: str
    sql: str
    form: str
    """One of "typed", "real", "text" and "vector", or else what the column holds."""


def fields(relation: duckdb.DuckDBPyRelation) -> list[Field]:
    columns = zip(relation.columns, relation.types, strict=True)
    return [field for name, kind in columns for field in _fields(name, identifier(name), kind)]


def _fields(name: str, sql: str, kind: Any) -> Iterator[Field]:
    if kind.id == "struct":
        for member, member_kind in kind.children:
            inner = f"struct_extract({sql}, {literal(member)})"
            yield from _fields(f"{name}.{member}", inner, member_kind)
    elif kind.id in ("list", "array") and re.fullmatch(
        f"{_WHOLE}|{_REAL}", entry := kind.children[0][1].id
    ):
        yield Field(name, f"{sql}::{'float' if entry == 'float' else 'double'}[]", "vector")
    elif re.fullmatch(f"{_WHOLE}|boolean", kind.id):
        yield Field(name, sql, "typed")
    elif re.fullmatch(_REAL, kind.id):
        yield Field(name, sql if kind.id == "float" else f"{sql}::double", "real")
    elif kind.id == "interval":
        yield Field(name, f"epoch({sql})", "real")
    elif kind.id.startswith(("date", "timestamp")):
        yield Field(name, f"case when isfinite({sql}) then {sql}::timestamp end", "typed")
    elif kind.id in ("blob", "list", "array", "map"):
        yield Field(name, f"({sql} is null or null)", "bytes" if kind.id == "blob" else "lists")
    else:
        yield Field(name, f"({sql} ->> '$')" if str(kind) == "JSON" else f"{sql}::varchar", "text")


def hold(connection: Connection, chosen: list[Field], source: str) -> None:
    """Scan the ``chosen`` fields for `held` to fetch; ``source`` is all that follows FROM."""
    columns = ", ".join(f"{field.sql} as c{j}" for j, field in enumerate(chosen))
    connection.execute(f"create or replace table held as select {columns} from {source}")


def held(connection: Connection, chosen: list[Field]) -> list[Cells]:
    forms = {f"c{j}": field.form for j, field in enumerate(chosen)}
    cells: dict[str, Cells] = {}
    if typed := [column for column, form in forms.items() if form in ("typed", "real")]:
        arrays = connection.execute(f"select {', '.join(typed)} from held").fetchnumpy()
        cells = {column: Typed.of(np.asanyarray(arrays[column])) for column in typed}
    [rows] = _array(connection, "select count(*) from held")
    # Text comes a column at a time, so that only one column's strings exist at once.
    for column, form in forms.items():
        if form == "text":
            cells[column] = _text(connection, column, rows)
        elif form == "vector":
            cells[column] = _vectors(connection, column)
    return [cells.get(column) or Opaque(form) for column, form in forms.items()]


def _array(connection: Connection, query: str) -> Any:
    return next(iter(connection.execute(query).fetchnumpy().values()))


def _text(connection: Connection, column: str, rows: int) -> Text:
    cells = f"select coalesce({column}, '') as cell, rowid as place from held"
    if rows < _MANY_ROWS:
        return Text.of(_array(connection, f"select cell from ({cells})").tolist())
    distinct = f"select cell, min(place) as first from ({cells}) group by cell"
    connection.execute(f"create or replace table levels as {distinct} order by first")
    levels = _array(connection, "select cell from levels").tolist()
    codes = np.arange(rows, dtype=np.int32)
    if len(levels) < rows:
        query = f"select place, levels.rowid as code from ({cells}) join levels using (cell)"
        joined = connection.execute(query).fetchnumpy()
        codes[joined["place"]] = joined["code"]
    return Text(codes, levels)


def _vectors(connection: Connection, column: str) -> Cells:
    lengths = _array(connection, f"select coalesce(len({column}), 0) from held")
    width, present = lengths.max(initial=0), lengths > 0
    if width == 0:
        return Typed.of(np.full(len(lengths), np.nan))
    if (lengths[present] != width).any():
        return Opaque("lists of different lengths")
    flat = f"select unnest({column}) as entry from held"
    entries = _array(connection, f"select coalesce(entry, 'nan') from ({flat})")
    if present.all():
        return Typed.of(entries.reshape(-1, width))
    values = np.full((len(lengths), width), np.nan, entries.dtype)
    values[present] = entries.reshape(-1, width)
    return Typed.of(values)
