"""JSON Lines, and JSON arrays of records."""

import json
import re

import duckdb
import numpy as np

from ipmkit.runtime.text import quoted
from ipmkit.tables.reading.database import Connection, fetch, fields, file_literal, first_line
from ipmkit.tables.reading.decoding import Decoded
from ipmkit.tables.reading.table import Table, column_names

_NOT_SPACE = re.compile(r"\S")


def read_records(connection: Connection, decoded: Decoded, name: str) -> Table:
    if decoded.path.stat().st_size <= 2 * decoded.lines:
        raise ValueError(f"{name} is empty")
    # Every record has a say in the types. Dates whose order could be in doubt stay text.
    source = f"""read_json({file_literal(decoded.path)}, sample_size = -1,
        map_inference_threshold = -1, field_appearance_threshold = 0, hive_partitioning = false,
        dateformat = '%Y-%m-%dT', timestampformat = '%Y-%m-%dT%H:%M:%SZ')"""
    try:
        connection.execute(f"create temp table records as from {source}")
    except duckdb.Error as error:
        cause = _syntax_error(decoded) or re.sub(r' in file ".*?"', "", first_line(error))
        raise ValueError(f"{name} is not JSON Lines or an array of records: {cause}") from None
    relation = connection.table("records")
    rows = len(relation)
    if rows == 1 and any(kind.id in ("list", "struct") for kind in relation.types):
        raise ValueError(
            f"{name} holds one nested JSON object; a table is an array of records, "
            "or one record a line"
        )
    chosen = fields(relation)
    names = column_names((field.name for field in chosen), name)
    columns = dict(zip(names, fetch(connection, chosen, "records", rows), strict=True))
    unit = "line" if rows == decoded.lines else "record"
    return Table(name, columns, np.arange(1, rows + 1), unit).noting(*decoded.notes)


def _syntax_error(decoded: Decoded) -> str | None:
    """DuckDB does not give the line."""
    text, decoder, position = decoded.path.read_text("utf-8"), json.JSONDecoder(), 0
    try:
        while following := _NOT_SPACE.search(text, position):
            position = decoder.raw_decode(text, following.start())[1]
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: {error.msg.lower()} at {quoted(text[error.pos :][:20])}"
    except RecursionError:
        return "it is nested too deeply"
    return None
