"""A Parquet file or a folder of them. A large one is sampled; its counts stay exact."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import duckdb
import numpy as np

from ipmkit.tables.reading.database import (
    Connection,
    Field,
    fields,
    file_literal,
    first_line,
    literal,
    spelled,
    store,
)
from ipmkit.tables.reading.options import ReadOptions
from ipmkit.tables.reading.request import Request
from ipmkit.tables.reading.spelling import missing_spellings
from ipmkit.tables.reading.table import Table, Typed, column_names, listed, name_key

_SAVED_INDEX = ("__index_level_", "__null_dask_index__")
SUFFIXES = (".parquet", ".parq", ".pq")


def read_parquet(
    connection: Connection, path: Path, name: str, options: ReadOptions, request: Request
) -> Table:
    files, notes = _files_in(path, name) if path.is_dir() else ([path], [])
    try:
        return _read(connection, path, files, name, options, request).noting(*notes)
    except (duckdb.Error, UnicodeDecodeError) as error:
        if isinstance(error, duckdb.InterruptException):
            raise
        raise _culprit(connection, files, name, error) from None


def _files_in(folder: Path, name: str) -> tuple[list[Path], list[str]]:
    """Writers keep their own records under names that start with "." or "_"."""
    found = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
    ]
    files = [file for file in found if file.suffix.lower() in SUFFIXES or _marked(file)]
    if not files:
        raise ValueError(f"{name} is a folder with no Parquet files in it")
    if (folder / "_delta_log").exists():
        raise ValueError(f"{name} is a Delta table, whose folder keeps old rows too; export it")
    others = sorted(set(found) - set(files))
    if not others:
        return files, []
    return files, [
        f"left out the files that are not Parquet: {listed([e.name for e in others], 3)}"
    ]


def _marked(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def _read(
    connection: Connection,
    path: Path,
    files: list[Path],
    name: str,
    options: ReadOptions,
    request: Request,
) -> Table:
    listing = "[" + ", ".join(map(file_literal, files)) + "]"
    query = f"select num_rows from parquet_file_metadata({listing})"
    counts = [count for (count,) in connection.execute(query).fetchall()]
    partitioned = "=" in str(files[0].relative_to(path).parent)
    source = f"read_parquet({listing}, union_by_name = true, hive_partitioning = {partitioned})"
    above = {part.split("=")[0] for part in path.absolute().parts if partitioned and "=" in part}
    found = [each for each in fields(connection.sql(f"from {source}")) if each.name not in above]
    found = [each for each in found if not each.name.startswith(_SAVED_INDEX)]
    names = column_names((each.name for each in found), name)
    chosen = [
        replace(each, name=label)
        if request.wanted is None or request.wanted(label)
        else Field(label, "null", "unread values")
        for label, each in zip(names, found, strict=True)
    ]
    starts = np.cumsum([1, *counts[:-1]]).tolist()
    place = f"(list_extract({starts}, file_index::bigint + 1) + file_row_number)"
    rows, condition = sum(counts), "true"
    if request.rows_with is not None:
        condition = _sharing(connection, source, place, chosen, *request.rows_with)
        rows = len(connection.sql(f"from {source} where {condition}"))
    source += f" where {condition}"

    size = rows
    if request.sampling is not None:
        size = request.sampling.size(rows, _width(connection, chosen, source), name)
    taken = source
    if request.sampling is not None and size < rows:
        # A hash of the row's number decides, so neither threads nor file sizes change the sample.
        draw = f"hash(xor({place}::ubigint, hash({request.sampling.seed % 2**63}::ubigint)))"
        share = min((size + 5 * math.sqrt(size)) / rows, 1)
        taken += f" and {draw} <= {int(share * (2**64 - 2**12))}::ubigint"
    *cells, places = store(connection, [*chosen, Field("place", place, "typed")], taken)
    table = Table(name, dict(zip(names, cells, strict=True)), cast(Typed, places).values)
    if len(table.places) == rows:
        return table
    missing = _missing_counts(connection, chosen, source, options)
    return replace(table, total=rows, missing_counts=missing).noting(
        f"compared a random sample of {len(table.places):,} of its {rows:,} rows, the same for "
        f"the same --seed, which gives effects to about ±{math.sqrt(2 / len(table.places)):.2g}; "
        "row counts and missing shares are exact"
    )


def _sharing(
    connection: Connection,
    source: str,
    place: str,
    chosen: list[Field],
    column: str,
    rows: Sequence[int],
) -> str:
    sql = next(each.sql for each in chosen if name_key(each.name) == name_key(column))
    query = f"select distinct {sql}::varchar from {source} where {place} in {list(rows)}"
    values = ", ".join(literal(value) for (value,) in connection.execute(query).fetchall())
    return f"{sql}::varchar in ({values})"


def _width(connection: Connection, chosen: list[Field], source: str) -> int:
    """The numbers in a row, counting each entry of a vector."""
    width = sum(each.form in ("typed", "real", "text") for each in chosen)
    for each in chosen:
        if each.form == "vector":
            query = f"select len({each.sql}) from {source} and len({each.sql}) > 0 limit 1"
            width += sum(length for (length,) in connection.execute(query).fetchall())
    return max(width, 1)


def _missing_counts(
    connection: Connection, chosen: list[Field], source: str, options: ReadOptions
) -> dict[str, int]:
    spellings = missing_spellings(options)
    longest = max(map(len, spellings))
    tests = {
        "typed": lambda sql: f"{sql} is not null",
        "real": lambda sql: f"isfinite({sql})",
        "vector": lambda sql: f"isfinite(list_sum({sql})) and list_count({sql}) = len({sql})",
        "text": lambda sql: (
            f"if(strlen({sql}) > {longest + 8}, true, not {spelled(sql, spellings)})"
        ),
    }
    counted = [each for each in chosen if each.form in tests]
    sums = [f"count(*) - count(if({tests[each.form](each.sql)}, 1, null))" for each in counted]
    [counts] = connection.execute(f"select {', '.join([*sums, '0'])} from {source}").fetchall()
    return dict(zip((each.name for each in counted), counts, strict=False))


def _culprit(connection: Connection, files: list[Path], name: str, error: Exception) -> ValueError:
    """DuckDB does not always name the file, so look: at every footer first, which is quick."""
    named = [file for file in files if str(file.absolute()) in str(error)]
    for check in ("count(*)", "max(hash(columns(*)))"):
        for file in named or files:
            try:
                query = f"select {check} from read_parquet({file_literal(file)})"
                connection.execute(query).fetchall()
            except (duckdb.Error, UnicodeDecodeError) as own:
                return ValueError(f"{file} is damaged, or is not Parquet: {first_line(own)}")
    return ValueError(f"{name} could not be read as one table: {first_line(error)}")
