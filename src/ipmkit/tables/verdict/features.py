"""All columns as one matrix of bounded numbers, made from their cells a few rows at a time."""

from collections.abc import Sequence

import numpy as np

from ipmkit.runtime.types import Floats, Integers
from ipmkit.tables.verdict.columns import Examined
from ipmkit.tables.verdict.measuring.isolation import Points

PILOT_ROWS = 4000
RIDGE = 0.02


class Features:
    """Normal scores of numbers, and indicators of common levels and of missing values."""

    def __init__(self, columns: Sequence[Examined]) -> None:
        self.names: list[str] = []
        """The column behind each feature."""
        self.numeric: list[int] = []
        """The features that are normal scores."""
        self._sources: list[tuple[Integers, Floats]] = []
        for each in columns:
            for cells in each.measured.cells:
                table = cells.features().T.copy()
                if cells.scores is not None and len(cells.scores) > 1:
                    self.numeric.append(len(self.names))
                self.names += [each.column.name] * len(table)
                self._sources += [(cells.codes, feature) for feature in table]

    def points(self, rows: Integers, chosen: Sequence[int] | None = None) -> Floats:
        sources = self._sources if chosen is None else [self._sources[each] for each in chosen]
        return np.array([feature.take(codes.take(rows)) for codes, feature in sources]).T

    def offsets(self, groups: Integers, chosen: Sequence[int]) -> Floats:
        """Groups by features: a group's mean less that of all rows, or 0 if not ``chosen``."""
        sizes = np.bincount(groups)
        offsets = np.zeros((len(sizes), len(self.names)))
        for each in chosen:
            [values] = self.points(np.arange(len(groups)), [each]).T
            offsets[:, each] = np.bincount(groups, values - values.mean()) / sizes
        return offsets

    def whitened(self, rows: int, rng: np.random.Generator) -> Points:
        """The numeric features with their correlations undone, so a row that defies them is far."""
        pilot = self.points(rng.choice(rows, min(rows, PILOT_ROWS), replace=False), self.numeric)
        variances, axes = np.linalg.eigh(np.cov(pilot, rowvar=False))
        # With few rows for the columns, small variances are mostly noise.
        matrix = (axes / np.sqrt(variances + RIDGE + pilot.shape[1] / len(pilot))).astype(
            np.float32
        )
        return lambda chunk: self.points(chunk, self.numeric) @ matrix
