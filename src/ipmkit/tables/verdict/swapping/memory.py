"""Whether rows depend on their neighbours in time, and over how many rows."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ipmkit.runtime.types import Floats, Integers
from ipmkit.tables.verdict.measuring.cells import Cells

MOST_RUNS = 8192
FEWEST_RUNS = 12
BRIEF = 48
SUSPECT = 2.0
"""Standard errors of autocorrelation from which a column is no longer trusted as independent."""
UNLIKE = 3.0
"""Standard errors between the two sides' autocorrelations from which they count as unlike."""


@dataclass(frozen=True)
class Memory:
    """What the autocorrelations of one column say."""

    evidence: float
    """The largest of them, in standard errors."""
    looks: int
    """How many there were."""
    rows: float
    """How many neighbouring rows are worth one independent row; 1 where none is suspect."""

    def beside(self, other: "Memory") -> "Memory":
        """What two ways of looking at a column say together."""
        evidence, rows = max(self.evidence, other.evidence), max(self.rows, other.rows)
        return Memory(evidence, self.looks + other.looks, rows)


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
        sums = np.hstack([cut.signals_by(self._run, sum(self._runs)) for cut in cuts])
        sides = np.split(sums, [self._runs[0]])
        scales = []
        while sum(map(len, sides)) >= FEWEST_RUNS and min(map(len, sides)) > 0 and sums.size:
            scales.append([_moments(side) for side in sides])
            sides = [side[: len(side) // 2 * 2 : 2] + side[1::2] for side in sides]
        if not scales:
            return Memory(0, 0, 1)
        correlations, runs = _correlations(np.array(scales))
        evidence = correlations * np.sqrt(runs)
        lengths = self._length * 2.0 ** np.arange(len(scales))[:, None]
        suspect = evidence > SUSPECT + (lengths > self._length)
        rows = lengths * (1 + correlations) / (1 - correlations.clip(max=0.99))
        return Memory(evidence.max(), evidence.size, rows.max(where=suspect, initial=1))


def _moments(runs: Floats) -> list[Floats]:
    """For each feature: products of neighbours, squares, and the number of runs."""
    centred = runs - runs.mean(axis=0)
    products, squares = (centred[1:] * centred[:-1]).sum(axis=0), (centred * centred).sum(axis=0)
    # Centring lowers a correlation by about one over the count.
    return [products + squares / len(runs), squares + 1e-6, np.full(len(squares), len(runs))]


def _correlations(moments: Floats) -> tuple[Floats, Floats]:
    """From scales by sides by moments by features: correlations, and the runs behind them.

    If nothing changed, both sides are equally dependent. Where they clearly are not, the calmer
    side counts: an outage or a step within the other is a change, and must not excuse itself.
    """
    products, squares, runs = np.moveaxis(moments, 2, 0)
    own = products / squares
    lead = (own[:, 0] - own[:, 1]) / np.sqrt((1 / runs).sum(axis=1))
    clearest = np.take_along_axis(lead, abs(lead).argmax(axis=0)[None], axis=0)[0]
    counted = np.stack((clearest < UNLIKE, clearest > -UNLIKE))
    # A brief stretch of a slow series may look calm by chance, so it overrules no long one.
    counted |= runs[0, ::-1] < np.minimum(BRIEF, runs[0] / 4)
    products, squares, runs = ((each * counted).sum(axis=1) for each in (products, squares, runs))
    return products / squares, runs


def any_dependence(memories: list[Memory], least: float = SUSPECT, level: float = 0.05) -> bool:
    """Whether the strongest autocorrelation is more than chance, given how many were looked at."""
    looks = sum(each.looks for each in memories)
    needed = max(NormalDist().inv_cdf(1 - level / max(looks, 1)), least)
    return any(each.evidence > needed for each in memories)
