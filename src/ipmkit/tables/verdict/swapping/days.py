"""Days that differ by more than their rows explain, and what a change must then exceed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ipmkit.runtime.types import Floats, Integers
from ipmkit.tables.columns.dates import DAY, numbers_as_dates
from ipmkit.tables.columns.paired import Column
from ipmkit.tables.verdict.measuring.cells import Cells
from ipmkit.tables.verdict.measuring.measured import Measured
from ipmkit.tables.verdict.swapping.memory import UNLIKE, Memory, any_dependence

ROWS_IN_A_BUSY_DAY = 5
PARTS_OF_A_DAY = 4
MOST_LEVELS = 32
RESTLESS = 1.6
"""Standard errors from which a column's days are taken to differ."""


@dataclass(frozen=True, eq=False)
class Days:
    """Each pooled row's day, counted from 0 without gaps, first through the reference."""

    of_row: Integers
    counts: tuple[int, int]
    """The days in each table."""

    @classmethod
    def of(cls, clock: Column, n: int) -> "Days | None":
        """None unless days have several rows each, and some table has several days."""
        stamps = None if clock.kind == "date" else numbers_as_dates(clock.values + clock.origin)
        moments = stamps[0] if stamps else clock.values
        days = moments // DAY if stamps or clock.kind == "date" else moments
        x, y = (np.unique(side, return_inverse=True)[1] for side in np.split(days, [n]))
        counts = int(x.max()) + 1, int(y.max()) + 1
        if sum(counts) < 3 or min(len(x) / counts[0], len(y) / counts[1]) < ROWS_IN_A_BUSY_DAY:
            return None
        return cls(np.concatenate((x, y + counts[0])), counts)

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.of_row)

    def parts(self, positions: Integers) -> Integers:
        """Each day cut into equal stretches, given each row's place in its table's time."""
        sides = np.split(self.sizes, self.counts[:1])
        starts = np.concatenate([side.cumsum() - side for side in sides])
        within = (positions - starts[self.of_row]) * PARTS_OF_A_DAY // self.sizes[self.of_row]
        return np.asarray(self.of_row * PARTS_OF_A_DAY + within)

    def effects(self, cuts: tuple[Cells, ...], parts: Integers | None = None) -> Memory:
        """An analysis of variance, which a few days pass more surely than an autocorrelation.

        With ``parts``, days must also differ by more than the stretches within them do.
        """
        days, spreads = len(self.sizes), np.concatenate([_spreads(cut) for cut in cuts])
        unit, units = (self.of_row, days) if parts is None else (parts, days * PARTS_OF_A_DAY)
        sums = np.hstack([cut.signals_by(unit, units) for cut in cuts]) / spreads
        sums = sums.reshape(days, units // days, len(spreads))
        ratios, freedom = self._ratios(sums.sum(axis=1))
        if parts is not None:
            sizes = np.bincount(parts, minlength=units).reshape(days, -1).astype(float)
            within = sum(map(_squares, sums, sizes)) / (np.count_nonzero(sizes) - days)
            ratios /= np.where(within > 2, within, 1)
        spread = 2 / 9 / freedom
        evidence = (np.cbrt(ratios) - 1 + spread) / np.sqrt(spread)  # Wilson and Hilferty's
        return Memory(evidence.max(initial=0), evidence.size, 1)

    def contrast(self, feature: Floats) -> tuple[float, float]:
        """Fisher's F for the gap between the tables if days move at random, and its freedom."""
        sums = np.bincount(self.of_row, (feature - feature.mean()) / (feature.std() or 1))
        [ratio], [freedom] = self._ratios(sums[:, None].astype(float))
        sides = self.sides(self.sizes)
        rows = np.array([side.sum() for side in sides])
        repeats = np.array([side @ side for side in sides]) / rows
        between = max(ratio - 1, 0) * (len(sums) - 2) / (rows - repeats).sum()
        gap = np.subtract(*(np.array([side.sum() for side in self.sides(sums)]) / rows))
        return gap**2 / ((1 + between * repeats) / rows).sum(), freedom

    def sides(self, by_day: Floats | Integers) -> list[Floats]:
        return np.split(np.asarray(by_day, float), self.counts[:1])

    def _ratios(self, sums: Floats) -> tuple[Floats, Floats]:
        """For features of variance 1: the mean square between days, and its degrees of freedom."""
        freedom = np.array(self.counts)[:, None] - 1
        ratios = np.array([*map(_squares, self.sides(sums), self.sides(self.sizes))])
        ratios /= np.maximum(freedom, 1)
        # As with autocorrelations, a side that is clearly the more restless does not count.
        unlike = np.exp(UNLIKE * np.sqrt((2 / freedom).sum())) if freedom.all() else np.inf
        counted = freedom * (ratios <= unlike * np.maximum(ratios[::-1], 1))
        return (counted * ratios).sum(axis=0) / counted.sum(axis=0), counted.sum(axis=0)


@dataclass(frozen=True, eq=False)
class FewDays:
    """A test between days that are too few to swap. It takes their ups and downs as normal."""

    days: Days
    restless: tuple[str, ...]
    """The columns in which days were seen to differ."""
    looks: int
    """The features of all columns."""

    @classmethod
    def needed(
        cls, days: Days, positions: Integers, columns: dict[str, Measured]
    ) -> "FewDays | None":
        """None unless the days differ among themselves."""
        columns = {name: each for name, each in columns.items() if not each.remote}
        parts = days.parts(positions)
        seen = {name: days.effects(each.cells, parts) for name, each in columns.items()}
        # Only the columns that moved can raise an alarm, so the rest must not drown them out.
        noise = np.sqrt(sum(1 / side.sum() for side in days.sides(days.sizes)))
        moved = [seen[name] for name, each in columns.items() if each.effect > 2.5 * noise]
        # A test on so few days is weak, and more columns give restless days more ways to show.
        shows = partial(any_dependence, level=0.05 / np.sqrt(len(seen) or 1))
        if not (shows(list(seen.values())) or shows(moved, RESTLESS)):
            return None
        restless = (key for key in seen if days.effects(columns[key].cells).evidence > RESTLESS)
        return cls(days, tuple(restless), sum(each.looks for each in seen.values()))

    def pvalues(self, column: Column, measured: Measured) -> list[float]:
        """For a column's values and its missing cells."""
        wanders = column.name in self.restless and column.kind != "category"
        if len(measured.new_rows) and not wanders:
            values = 0.0
        else:
            values = min(map(self.pvalue, _features(column, measured.cells)), default=1)
        return [values, self.pvalue(column.missing.astype(float))]

    def pvalue(self, feature: Floats, fitted: int = 1) -> float:
        """Adjusted for the other columns. The feature is the best mix of ``fitted`` others."""
        from scipy.special import chdtrc, fdtrc

        ratio, freedom = self.days.contrast(feature)
        # A column's values, ranks, spread and missing cells may each wander, though not freely.
        by_days = 3 * len(self.restless) * fdtrc(fitted, freedom, ratio / fitted)
        return float(min(max(by_days, self.looks * chdtrc(fitted, ratio)), 1))


def _features(column: Column, cuts: tuple[Cells, ...]) -> Iterator[Floats]:
    for cut in cuts:
        if cut.scores is None:
            levels = range(min(len(cut.totals) - 1, MOST_LEVELS))
            yield from ((cut.codes == level).astype(float) for level in levels)
        else:
            yield from (np.append(cut.scores, 0)[cut.codes] ** power for power in (1, 2))
    if column.kind in ("number", "date") and np.nan_to_num(column.values).any():
        # Ranks cannot show by how much a change exceeds the days' spread, once nothing overlaps.
        values = column.values / np.nanmax(abs(column.values))
        yield np.nan_to_num(values - np.nanmean(values))


def _squares(sums: Floats, sizes: Floats) -> Floats:
    """The sum of squares between units, from their sums (units by features) and sizes."""
    deviations = sums - np.outer(sizes, sums.sum(axis=0) / sizes.sum())
    return np.asarray((1 / np.maximum(sizes, 1)) @ deviations**2)


def _spreads(cut: Cells) -> Floats:
    features, shares = cut.signals(), cut.totals / cut.totals.sum()
    return np.asarray(np.sqrt(shares @ (features - shares @ features) ** 2 + 1e-9))
