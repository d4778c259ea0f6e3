"""Whether rows depend on their neighbours in time, and over how many rows."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ipmkit.runtime.types import Floats, Integers
from ipmkit.tables.verdict.cells import Cells

MOST_RUNS = 8192
FEWEST_RUNS = 12
SUSPECT = 2.0
"""Standard errors of autocorrelation from which a column is no longer trusted as independent."""


@dataclass(frozen=True)
class Memory:
    """What the autocorrelations of one column say."""

    evidence: float
    """The largest of them, in standard errors."""
    looks: int
    """How many there were."""
    rows: float
    """How many neighbouring rows are worth one independent row; 1 where none is suspect."""


class Timeline:
    """Each side's rows in order of time, in short runs of equal length."""

    def __init__(self, positions: Integers, n: int) -> None:
        sizes = n, len(positions) - n
        self._length = -(-min(sizes) // MOST_RUNS)
        # A much longer side is read only as far as the others' scale needs.
        self._runs = [min(size // self._length, 4 * MOST_RUNS) for size in sizes]
        x_run, y_run = np.split(positions // self._length, [n])
        beyond = sum(self._runs)
        self._run = np.concatenate(
            (
                np.where(x_run < self._runs[0], x_run, beyond),
                np.where(y_run < self._runs[1], y_run + self._runs[0], beyond),
            )
        )

    def memory(self, cuts: tuple[Cells, ...]) -> Memory:
        """Correlate the sums of neighbouring runs, doubling their length until few are left.

        Each side is centred on its own mean, so that a change between them is not dependence.
        """
        sums = np.hstack([cut.features_by(self._run, sum(self._runs)) for cut in cuts])
        sides = np.split(sums.astype(float), [self._runs[0]])
        evidence, looks, rows, length = 0.0, 0, 1.0, self._length
        while (
            (runs := sum(map(len, sides))) >= FEWEST_RUNS and min(map(len, sides)) > 0 and sums.size
        ):
            correlation = _neighbour_correlation(sides).max() + 2 / runs  # centring lowers it
            evidence, looks = max(evidence, correlation * runs**0.5), looks + sums.shape[1]
            if correlation * runs**0.5 > SUSPECT + (length > self._length):
                correlation = min(correlation, 0.99)
                rows = max(rows, length * (1 + correlation) / (1 - correlation))
            sides = [side[: len(side) // 2 * 2 : 2] + side[1::2] for side in sides]
            length *= 2
        return Memory(evidence, looks, rows)


def _neighbour_correlation(sides: list[Floats]) -> Floats:
    centred = [side - side.mean(axis=0) for side in sides]
    products = sum((side[1:] * side[:-1]).sum(axis=0) for side in centred)
    squares = sum((side * side).sum(axis=0) for side in centred)
    return np.asarray(np.where(squares > 1e-6, products / np.maximum(squares, 1e-6), -1))


def any_dependence(memories: list[Memory]) -> bool:
    """Whether the strongest autocorrelation is more than chance, given how many were looked at."""
    looks = sum(each.looks for each in memories)
    return looks > 0 and max(each.evidence for each in memories) > NormalDist().inv_cdf(
        1 - 0.05 / looks
    )
