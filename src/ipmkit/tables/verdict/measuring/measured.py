"""A column's two sides, measured but not yet tested."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ipmkit.runtime.types import Floats, Integers
from ipmkit.tables.verdict.findings import LabelPicture, LinePicture
from ipmkit.tables.verdict.measuring.cells import Cells


@dataclass(frozen=True, eq=False)
class Measured:
    """Everything here is about the values that are present."""

    cells: tuple[Cells, ...]
    """One cut of the rows, or for a vector one along each of its main axes."""
    effect: float = 0.0
    sentence: str = "No values to compare."
    distance: float | None = None
    measure: str | None = None
    picture: LinePicture | LabelPicture | None = None
    new_rows: Integers = field(default_factory=lambda: np.empty(0, int))
    """The pooled rows of a small batch whose values are clearly new."""
    new_values: str = ""
    """What those rows hold, to follow the words "12 rows have"."""
    remote: bool = False
    """Whether they lie so far off that no wandering of a series could have led there."""
    row_scores: Callable[[Integers], Floats] | None = None
    """How changed some pooled rows are, where the cells do not tell."""

    def among(self, rows: Integers) -> "Measured":
        """With the cells of only some pooled rows."""
        cells = []
        for cut in self.cells:
            codes = cut.codes[rows]
            cells.append(
                replace(cut, codes=codes, totals=np.bincount(codes, None, len(cut.totals)))
            )
        return replace(self, cells=tuple(cells))
