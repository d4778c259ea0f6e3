"""Where a column of numbers or dates moved, in a sentence."""

import math
from dataclasses import dataclass

import numpy as np

from ipmkit.runtime.text import figure, percent
from ipmkit.runtime.types import Floats
from ipmkit.tables.columns.paired import Column

ONE_WAY = 0.7
"""The share of the distance that must run one way for the movement to take that name."""


@dataclass(frozen=True)
class LineWords:
    """Words for a column whose two sides are ``x`` and ``y``, sorted and not empty."""

    column: Column
    x: Floats
    y: Floats

    def sentence(self, areas: Floats, middle: int, cut: float) -> str:
        """From the signed areas of F - G, which the witness's slope follows, and a telling cut."""
        total = abs(areas).sum()
        if total == 0:
            return "The same values on both sides."
        upward = areas.sum() / total
        outward = upward - 2 * areas[:middle].sum() / total
        before, after = (self._value(_quantile(side, 0.5)) for side in (self.x, self.y))
        if factor := self._factor():
            return (
                f"{factor}, as after a change of units: the median went from {before} to {after}."
            )
        if abs(outward) >= ONE_WAY > abs(upward):
            spans = [
                self._span(*(_quantile(side, q) for q in (0.1, 0.9))) for side in (self.x, self.y)
            ]
            movement = "More spread out" if outward > 0 else "Less spread out"
            if spans[0] != spans[1]:
                return f"{movement}: the middle 80% ran {spans[0]} and now runs {spans[1]}."
        elif abs(upward) >= ONE_WAY:
            words = ("Earlier", "Later") if self.column.kind == "date" else ("Lower", "Higher")
            movement = words[int(upward > 0)]
        else:
            movement = "A different shape"
        median = f"; the median from {before} to {after}" if before != after else ""
        return f"{movement}: {self._shares(cut)}{median}."

    def ranges(self, ranges: Floats) -> str:
        """The values of a new batch, to follow the words "12 rows have"."""
        if len(ranges) == 0:
            return ""
        low, high = ranges.min(), ranges.max()
        values = (
            f"the value {self._value(low)}" if low == high else f"values {self._span(low, high)}"
        )
        return f"{values}, far from any in the reference"

    def _shares(self, cut: float) -> str:
        exact, text = self._above(cut), self.column.text(cut)
        rounded = float(f"{cut:.{self._digits(cut)}g}")
        if self._plain and np.ptp(self._above(rounded)) >= 0.9 * np.ptp(exact):
            exact, text = self._above(rounded), self._value(rounded)
        later = "after" if self.column.kind == "date" else "above"
        where, shares = (later, exact) if exact.sum() <= 1.4 else ("up to", 1 - exact)
        return f"the share {where} {text} went from {percent(shares[0])} to {percent(shares[1])}"

    def _above(self, cut: float) -> Floats:
        return np.array(
            [1 - side.searchsorted(cut, "right") / len(side) for side in (self.x, self.y)]
        )

    def _factor(self) -> str:
        """Words for one large factor between all the quantiles, if there is one."""
        if not self._plain:
            return ""
        levels = (0.1, 0.3, 0.5, 0.7, 0.9)
        pairs = [(_quantile(self.x, level), _quantile(self.y, level)) for level in levels]
        if len({old for old, _ in pairs}) < 4 or not all(
            old and new / old > 0 for old, new in pairs
        ):
            return ""
        logs = np.array([math.log(abs(new)) - math.log(abs(old)) for old, new in pairs])
        spreads = [high - low for low, high in zip(pairs[0], pairs[-1], strict=True)]
        size = abs(logs[2])
        if not 0.4 < size < 700 or np.ptp(logs) > min(size / 4, 0.7) or min(spreads) <= 0:
            return ""
        if abs(math.log(spreads[1]) - math.log(spreads[0]) - logs[2]) > min(size / 2, 0.7):
            return ""
        factor = figure(float(f"{math.exp(size):.2g}"))
        return f"About {factor} times {'larger' if logs[2] > 0 else 'smaller'}"

    @property
    def _plain(self) -> bool:
        return self.column.kind == "number" and not self.column.origin

    def _digits(self, value: float) -> int:
        """Three, or more where the values are close together compared with their size."""
        ends = [_quantile(side, level) for side in (self.x, self.y) for level in (0.1, 0.9)]
        span = max(ends) - min(ends)
        return int(np.clip(math.log10(abs(value) / span + 1) + 2.9, 3, 15)) if span else 12

    def _value(self, value: float) -> str:
        if self._plain:
            return figure(value, self._digits(value))
        # A date midway between two whole days would read as noon.
        return self.column.text(self._held(value))

    def _held(self, value: float) -> float:
        """The largest value of either side that is no larger."""
        held = [side[: side.searchsorted(value, "right")][-1:] for side in (self.x, self.y)]
        return float(np.concatenate(held).max())

    def _span(self, low: float, high: float) -> str:
        return f"from {self._value(low)} to {self._value(high)}"


def _quantile(ordered: Floats, level: float) -> float:
    place = level * (len(ordered) - 1)
    return float(ordered[math.floor(place)] / 2 + ordered[math.ceil(place)] / 2)
