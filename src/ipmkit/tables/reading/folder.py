"""The Parquet files that a folder holds."""

import os
from pathlib import Path

from ipmkit.runtime.text import listed

SUFFIXES = (".parquet", ".parq", ".pq")
MARK = b"PAR1"


def parquet_files(folder: Path, name: str) -> tuple[list[Path], list[str]]:
    """The files, each checked for a whole ending, and a note on any that were left out."""
    # Writers keep their own records under names that start with "." or "_".
    found = [
        file
        for file in sorted(folder.rglob("*"))
        if not file.is_dir()
        and not any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
    ]
    if (folder / "_delta_log").exists():
        raise ValueError(f"{name} is a Delta table, whose folder keeps old rows too; export it")
    files, others = [], []
    for file in found:
        start, end = _ends(file)
        if start != MARK and file.suffix.lower() not in SUFFIXES:
            others.append(file.name)
        elif end != MARK:
            raise ValueError(f"{file} is damaged, or is not Parquet: it lacks the closing mark")
        else:
            files.append(file)
    if not files:
        raise ValueError(f"{name} is a folder with no Parquet files in it")
    return files, [f"left out what is not Parquet: {listed(others)}"] if others else []


def _ends(file: Path) -> tuple[bytes, bytes]:
    if file.stat().st_size < 2 * len(MARK):
        return b"", b""
    with file.open("rb") as stream:
        start = stream.read(len(MARK))
        stream.seek(-len(MARK), os.SEEK_END)
        return start, stream.read()
