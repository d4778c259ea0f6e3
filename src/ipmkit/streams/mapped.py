"""A memory map of any type and layout, converted a block at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ipmkit.engine.distinct import pooled_rows
from ipmkit.measures.numbers import Numbers
from ipmkit.measures.stream import Outcome, Rows, Stream
from ipmkit.runtime.cuts import cuts_by_cells
from ipmkit.runtime.threads import in_order
from ipmkit.runtime.types import Floats, Integers
from ipmkit.streams.survey import surveyed, take_census

BLOCK_CELLS = 2**18


@dataclass(frozen=True, eq=False, repr=False)
class Mapped(Stream):
    source: Any

    def __getitem__(self, rows: Rows) -> Floats:
        return self.read(self.source, self.in_source(rows))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def map(self, function: Callable[..., Outcome], *beside: Any) -> Iterable[Outcome]:
        def run(part: slice) -> Outcome:
            return function(self[part], *(each[part] for each in beside))

        parts = cuts_by_cells(self.shape, BLOCK_CELLS)
        return in_order(run, parts, self.threads, label="Reading the rows")


def survey_map(source: NDArray[Any], name: str, threads: int | None) -> Numbers:
    make_stream = partial(Mapped, threads=threads, source=source)
    return surveyed(name, take_census(name, source, threads), make_stream)


def pooled_lazily(samples: Sequence[Floats], rows: Integers) -> Floats:
    """As `pooled_rows`, but each of them is read only when it is asked for."""
    shape, read = (len(rows), samples[0].shape[1]), cast(Any, pooled_rows)
    return cast(Floats, Mapped(shape, samples[0].dtype, read, None, samples, kept=rows))
