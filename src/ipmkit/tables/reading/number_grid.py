"""The number columns of a short, regular CSV, through NumPy. DuckDB plans each column anew."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import numpy as np

from ipmkit.runtime.threads import checkpoint
from ipmkit.runtime.types import Floats
from ipmkit.tables.reading.decoding import Decoded
from ipmkit.tables.reading.dialect import Dialect

MOST_LINES = 1_500
"""Beyond this, DuckDB's threads repay its planning."""


def read_grid(
    decoded: Decoded, dialect: Dialect, first_line: int, width: int, numbers: Collection[int]
) -> Floats | None:
    """Columns by rows, where every line has ``width`` cells and all of ``numbers`` are numbers.

    The other columns hold nothing of use. Any other file gives None.
    """
    unusual = decoded.quoted_line_ends or dialect.escape != '"'
    if not numbers or unusual or decoded.lines > MOST_LINES:
        return None
    with decoded.path.open(encoding="utf-8", newline="\n") as file:
        try:
            grid = np.loadtxt(
                _interruptible(islice(file, first_line - 1, None)),
                comments=None,
                delimiter=dialect.delimiter,
                converters=dict.fromkeys(set(range(width)).difference(numbers), len),
                quotechar='"',
                ndmin=2,
            )
        except (TypeError, ValueError):  # NumPy refuses some delimiters with a TypeError
            return None
    return grid.T.copy() if grid.shape == (decoded.lines - first_line + 1, width) else None


def _interruptible(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        checkpoint()
        yield line
