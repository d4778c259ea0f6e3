"""All columns as one matrix of bounded numbers, made from their cells a few rows at a time."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ipmkit.runtime.types import Floats, Integers
from ipmkit.tables.verdict.columns import Examined
from ipmkit.tables.verdict.isolation import Points

PILOT_ROWS = 4000
RIDGE = 0.02


class Features:
    """Normal scores of numbers, and indicators of common levels and of missing values."""

    def __init__(self, columns: Sequence[Examined]) -> None:
        self._sources = [
            (
                each.column.name,
                cells.codes,
                feature,
                place == 0 and len(cells.totals) > 2 and cells.scores is not None,
            )
            for each in columns
            for cells in each.measured.cells
            for place, feature in enumerate(cells.features().T.copy())
        ]

    @cached_property
    def names(self) -> list[str]:
        """The column behind each feature."""
        return [name for name, *_ in self._sources]

    @cached_property
    def numeric(self) -> list[int]:
        """The features that are normal scores."""
        return [place for place, (*_, numeric) in enumerate(self._sources) if numeric]

    def points(self, rows: Integers, chosen: Sequence[int] | None = None) -> Floats:
        sources = self._sources if chosen is None else [self._sources[each] for each in chosen]
        return np.array([feature.take(codes.take(rows)) for _, codes, feature, _ in sources]).T

    def whitened(self, rows: int, rng: np.random.Generator) -> Points:
        """The numeric features with their correlations undone, so a row that defies them is far."""
        pilot = self.points(rng.choice(rows, min(rows, PILOT_ROWS), replace=False), self.numeric)
        variances, axes = np.linalg.eigh(np.cov(pilot, rowvar=False))
        # With few rows for the columns, small variances are mostly noise.
        matrix = (axes / np.sqrt(variances + RIDGE + pilot.shape[1] / len(pilot))).astype(
            np.float32
        )
        return lambda chunk: self.points(chunk, self.numeric) @ matrix
