"""All pairs between two clouds, searched for those with least slack and never held as a whole."""

from typing import NamedTuple

import numpy as np

from ipmkit.runtime.threads import checkpoint, in_order
from ipmkit.runtime.types import Floats, Integers
from ipmkit.transport.metrics import Metric
from ipmkit.transport.scan import Shortlists, distances, scan
from ipmkit.transport.screen import Screen

CELLS_PER_BLOCK = 2**17
PAIRS_PER_TASK = 2**20
MOST_TASKS = 16
KEPT_CELLS = 10**8
"""Bounds that are dear to make are kept between searches, up to 400 MB of them."""


class Arcs(NamedTuple):
    rows: Integers
    columns: Integers
    lengths: Floats


def diameter_of(x: Floats, y: Floats, metric: Metric) -> float:
    """No less than the largest distance among all the points."""
    pooled = np.concatenate((x, y))
    pooled = pooled if pooled.shape[1] > 16 else np.asfortranarray(pooled)  # far quicker to reduce
    with np.errstate(over="ignore"):
        diameter = metric.diameter(pooled.max(axis=0) - pooled.min(axis=0))
    if diameter > 1e290:
        raise ValueError("the points are over 1e290 apart, so sums could overflow; rescale them")
    return diameter


class Pairs:
    """The pairs of a row of x and a row of y. Searches are quickest on rows in random order."""

    def __init__(
        self, x: Floats, y: Floats, metric: Metric, diameter: float, threads: int | None
    ) -> None:
        self._x, self._y, self._metric, self._threads = x, y, metric, threads
        self._screen = Screen(x, y, metric, diameter)
        self._dear = x.shape[1] > 16 or metric is not Metric.EUCLIDEAN
        self._kept: dict[int, Floats] = {}
        self._block = max(CELLS_PER_BLOCK // self._screen.width, 32, min(x.shape[1], 256))
        tasks = min(-(-len(x) * len(y) // PAIRS_PER_TASK), MOST_TASKS)
        step = -(-len(x) // tasks)
        self._tasks = [range(at, min(at + step, len(x))) for at in range(0, len(x), step)]

    def everything(self) -> Arcs:
        """Every pair, by diagonals, so that any stretch of them touches many points."""
        shifts, rows = np.divmod(np.arange(len(self._x) * len(self._y)), len(self._x))
        columns, lengths = (rows + shifts) % len(self._y), np.empty(len(rows))
        distances(self._x, rows, self._y, columns, int(self._metric), lengths)
        return Arcs(rows, columns, lengths)

    def tightest(self, high: Floats, low: Floats, count: int, bar: float) -> tuple[Arcs, Floats]:
        """Pairs whose distance - high + low is below ``bar``, and each row's least such slack.

        They are the ``count`` best of each row, and a few of the best of each column.
        """
        by_row, by_column = self._search(high, low, count, bar, bar, keep=self._dear)
        # Listed by rank, any stretch of the arcs touches many points.
        ranks, rows = (by_row.partners.T >= 0).nonzero()
        found = [Arcs(rows, by_row.partners[rows, ranks], by_row.lengths[rows, ranks])]
        for each in by_column:
            partners = each.partners[:, 0]
            columns = (
                (partners >= 0) & (each.slacks[:, 0] >= by_row.slacks[partners, -1])
            ).nonzero()[0]
            found.append(Arcs(partners[columns], columns, each.lengths[columns, 0]))
        return Arcs(*map(np.concatenate, zip(*found, strict=True))), by_row.slacks[:, 0]

    def envelope(self, heights: Floats, ceiling: float = np.inf) -> Floats:
        """For each row of x, the least of ``ceiling`` and of height + distance over the rows of y."""
        flat = np.zeros(len(self._x))
        return self._search(flat, heights, 1, ceiling, -np.inf, keep=False)[0].slacks[:, 0]

    def _search(
        self, high: Floats, low: Floats, count: int, row_bar: float, column_bar: float, keep: bool
    ) -> tuple[Shortlists, list[Shortlists]]:
        screen, by_row = self._screen, _empty(len(high), count, row_bar)

        def search(rows: range) -> Shortlists:
            by_column = _empty(len(low), 1, column_bar)
            reaches = np.empty((2, screen.width), np.float32)
            spare = np.empty((min(self._block, len(rows)), screen.width), np.float32)
            for start in rows[:: self._block]:
                checkpoint()
                floors = self._kept.get(start)
                if floors is None:
                    floors = spare[: rows.stop - start]
                    if keep and (start + len(floors)) * screen.width <= KEPT_CELLS:
                        floors = self._kept[start] = np.empty_like(floors)
                    screen.fill(start, floors)
                points = self._x, self._y, int(self._metric)
                scan(floors, start, screen.zoom, *points, high, low, by_row, by_column, reaches)
            return by_column

        if len(self._tasks) == 1:
            return by_row, [search(self._tasks[0])]
        return by_row, list(in_order(search, self._tasks, self._threads, label="Measuring"))


def _empty(points: int, places: int, bar: float) -> Shortlists:
    shape = points, places
    return Shortlists(np.full(shape, -1), np.full(shape, bar), np.empty(shape))
