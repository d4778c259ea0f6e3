"""Which file is damaged, when Dask fails to read Parquet. Arrow's own errors name none."""

from functools import partial
from typing import Any

import fsspec

from ipmkit.streams.scheduling import run_all, task

SUFFIXES = (".parquet", ".parq", ".pq")


def damaged_file(frame: Any, threads: int | None) -> str | None:
    """A message for the first such file behind a frame. Footers go first, being quick to check."""
    files = []
    for step in frame.expr.walk() if hasattr(frame, "expr") else ():
        if type(step).__name__.startswith("ReadParquet"):
            system, _, paths = fsspec.get_fs_token_paths(
                step.path, storage_options=step.storage_options
            )
            found = (file for path in paths for file in system.find(path))
            files += [(system, file) for file in found if file.endswith(SUFFIXES)]
    for whole in (False, True) if files else ():
        checks = [task(partial(_fault, *file, whole)) for file in files]
        if faults := list(filter(None, run_all(checks, "Finding the damaged file", threads))):
            return str(faults[0])
    return None


def _fault(system: Any, file: str, whole: bool) -> str | None:
    import pyarrow.parquet

    try:
        with system.open(file) as stream:
            table = pyarrow.parquet.ParquetFile(stream)
            for _ in table.iter_batches() if whole else ():
                pass
    except (OSError, pyarrow.ArrowException) as error:
        return f"{file} is damaged, or is not Parquet: {str(error).strip().splitlines()[-1]}"
    return None
