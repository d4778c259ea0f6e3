"""A Parquet file or a folder of them. A large one is sampled; its counts stay exact."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import cast

import duckdb
import numpy as np

from ipmkit.tables.reading.database import (
    Connection,
    Field,
    fetch,
    fields,
    file_literal,
    first_line,
    literal,
    stop_optimising,
)
from ipmkit.tables.reading.folder import parquet_files
from ipmkit.tables.reading.missing_counts import count_missing
from ipmkit.tables.reading.options import ReadOptions
from ipmkit.tables.reading.request import Request
from ipmkit.tables.reading.table import Table, Typed, column_names, name_key

Connect = Callable[[], AbstractContextManager[Connection]]

_SAVED_INDEX = ("__index_level_", "__null_dask_index__")


def read_parquet(
    connect: Connect, path: Path, name: str, options: ReadOptions, request: Request
) -> Table:
    alone = request.part[0] if request.part else path
    files, notes = parquet_files(path, name) if alone.is_dir() else ([alone], [])
    opened = partial(_naming_damage, connect, files, name)
    with opened() as connection:
        table, chosen, source = _read(connection, path, files, name, request)

    def count() -> dict[str, int]:
        with opened() as connection:
            return count_missing(connection, chosen, source, table, options)

    return replace(table, count_missing=cache(count) if table.total else dict).noting(*notes)


def _read(
    connection: Connection, path: Path, files: list[Path], name: str, request: Request
) -> tuple[Table, list[Field], str]:
    """The table, its fields, and all that follows FROM in a query on every row."""
    listing = "[" + ", ".join(map(file_literal, files)) + "]"
    query = f"select num_rows from parquet_file_metadata({listing})"
    counts = [count for (count,) in connection.execute(query).fetchall()]
    partitioned = "=" in str(files[0].relative_to(path).parent)
    layout = f"union_by_name = {len(files) > 1}, hive_partitioning = {partitioned}"
    source = f"read_parquet({listing}, {layout})"
    above = {part.split("=")[0] for part in path.absolute().parts if partitioned and "=" in part}
    found = [each for each in fields(connection.sql(f"from {source}")) if each.name not in above]
    found = [each for each in found if not each.name.startswith(_SAVED_INDEX)]
    names = column_names((each.name for each in found), name)
    chosen = [
        Field(label, each.sql, each.form)
        if request.wanted is None or request.wanted(label)
        else Field(label, "null", "unread values")
        for label, each in zip(names, found, strict=True)
    ]
    starts = np.cumsum([1, *counts[:-1]]).tolist()
    place = f"(list_extract({starts}, file_index::bigint + 1) + file_row_number)"
    rows, condition = sum(counts), "true"
    if request.part is not None:
        start, stop, _ = request.part[1].indices(rows)
        rows, condition = stop - start, f"file_row_number between {start} and {stop - 1}"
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
    if size == sum(counts):
        stop_optimising(connection)
        cells, places = fetch(connection, chosen, taken, size), np.arange(1, size + 1)
    else:
        *cells, last = fetch(connection, [*chosen, Field("place", place, "typed")], taken, size)
        places = cast(Typed, last).values
    table = Table(name, dict(zip(names, cells, strict=True)), places)
    if len(places) < rows:
        table = replace(table, total=rows).noting(
            f"compared a random sample of {len(places):,} of its {rows:,} rows, the same for the "
            f"same --seed, which gives effects to about ±{math.sqrt(2 / len(places)):.2g}; "
            "row counts and missing shares are exact"
        )
    return table, chosen, source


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


@contextmanager
def _naming_damage(connect: Connect, files: list[Path], name: str) -> Iterator[Connection]:
    with connect() as connection:
        try:
            yield connection
        except duckdb.InterruptException:
            raise
        except (duckdb.Error, UnicodeDecodeError) as error:
            raise _culprit(connection, files, name, error) from None


def _culprit(connection: Connection, files: list[Path], name: str, error: Exception) -> ValueError:
    """DuckDB does not always name the file, so look: at every footer first, which is quick."""
    named = [file for file in files if str(file.absolute()) in str(error)]
    for check in ("count(*)", "max(hash(columns(*)))"):
        # The scan that failed has read the files before the damaged one, so start from the end.
        for file in named or reversed(files):
            try:
                query = f"select {check} from read_parquet({file_literal(file)})"
                connection.execute(query).fetchall()
            except duckdb.InterruptException:
                raise
            except (duckdb.Error, UnicodeDecodeError) as own:
                return ValueError(f"{file} is damaged, or is not Parquet: {first_line(own)}")
    return ValueError(f"{name} could not be read as one table: {first_line(error)}")
