"""The swaps of one test: which rows form a unit, and the side of each unit in each split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ipmkit.inference.swaps.deal import Deal
from ipmkit.inference.swaps.dependence import dependent_clusters
from ipmkit.inference.swaps.splits import count_splits, draw_splits, list_splits
from ipmkit.inference.swaps.units import Units, deal_rows, merge_clusters, row_units, side_counts
from ipmkit.runtime.arguments import resample_count, truth
from ipmkit.runtime.threads import in_order
from ipmkit.runtime.types import Booleans, Floats, Integers

MAX_UNITS = 512
LISTED_ROWS = 2**20
LISTED_SPLITS = 10_000
CELLS_PER_BATCH = 2**20


@dataclass(frozen=True, eq=False)
class Splits:
    """Splits of units into two sides, all equally likely if nothing changed."""

    sizes: Integers
    """The rows in each unit. None is empty."""
    pool: Integers
    """Units trade sides only with others of their pool."""
    on_x: Booleans
    """Units by splits: whether the unit is on x's side. The first split is the observed one."""
    chance: Floats
    """How likely each unit is to be on x's side: 0 or 1 for one that never moves."""
    exact: bool
    """Whether every allowed split of the rows is here, once."""
    smallest_pvalue: float
    """The least that a statistic which treats x and y alike can reach, ties apart."""

    @cached_property
    def moving(self) -> Booleans:
        return (self.chance > 0) & (self.chance < 1)

    @property
    def variance_weights(self) -> Floats:
        """Times the squares of `centred` sums: the variance, over splits, of their total on x."""
        members = np.bincount(self.pool)[self.pool]
        return np.asarray(self.chance * (1 - self.chance) * members / np.maximum(members - 1, 1))

    @property
    def followers(self) -> tuple[Integers, Integers]:
        """Every unit but the first of its pool, and that first one for each of them."""
        _, first, pool = np.unique(self.pool, return_index=True, return_inverse=True)
        others = np.flatnonzero(first[pool] != np.arange(len(pool)))
        return others, first[pool[others]]

    def centred(self, sums: Floats) -> Floats:
        """Sums, units by features, less the mean of each pool."""
        members = np.bincount(self.pool)
        centred = np.empty_like(sums)
        by_pool = np.argsort(self.pool, kind="stable")
        for width in set(members.tolist()) - {0}:
            units = by_pool[members[self.pool[by_pool]] == width].reshape(-1, width)
            pools = sums[units]
            centred[units] = pools - pools.mean(axis=1, keepdims=True)
        return centred

    def evaluate(
        self, statistic: Callable[[Booleans], Any], threads: int | None, step: int = 4096
    ) -> Any:
        """Apply a statistic to at most ``step`` splits at a time, and join the last axis."""
        units, splits = self.on_x.shape
        step = max(1, min(step, CELLS_PER_BATCH // units, max(512, splits // 4)))
        batches = [self.on_x[:, start : start + step] for start in range(0, splits, step)]
        return np.concatenate(list(in_order(statistic, batches, threads, label="Swapping")), -1)


@dataclass(frozen=True, eq=False)
class Swaps(Splits):
    """Splits, with the unit of each row of x and then of y."""

    dealt: Integers | Deal
    """Slice it, and take ``np.asarray`` of the slice, to hold only a block's units at a time."""

    @cached_property
    def unit(self) -> Integers:
        return np.asarray(self.dealt)

    def moving_rows(self, ranks: Integers) -> Integers:
        """Counting only the rows that can change sides, the rows at these ranks."""
        if isinstance(self.dealt, Deal):
            return self.dealt.rows_among(self.moving, ranks)
        return np.flatnonzero(self.moving[self.dealt])[ranks]


def design_swaps(
    n_x: int,
    n_y: int,
    n_resamples: int,
    rng: np.random.Generator,
    *,
    groups: Any = None,
    strata: Any = None,
    paired: bool = False,
    block: int | None = None,
    max_units: int = MAX_UNITS,
) -> Swaps:
    """List every allowed split where they are few, or else draw ``n_resamples`` of them.

    Rows are merged into about ``max_units`` units, so a split costs the same at any size.

    >>> swaps = design_swaps(2, 2, 999, np.random.default_rng(0), paired=True)
    >>> swaps.on_x[swaps.unit].T.astype(int)
    array([[1, 1, 0, 0],
           [0, 1, 1, 0],
           [1, 0, 0, 1],
           [0, 0, 1, 1]])
    """
    resample_count(n_resamples)
    truth(paired, "paired")
    max_units = min(max_units, 2**28 // n_resamples)  # bounds the memory of the splits
    independent = groups is None and strata is None and block is None and not paired
    if independent:
        counts = np.array([[n_y, n_x]])
    else:
        clusters = dependent_clusters(n_x, n_y, groups, strata, paired, block)
        counts = side_counts(clusters.pool, clusters.on_x)
    total, members = count_splits(counts), int(counts[counts.all(axis=1)].sum())
    exact = total <= max(LISTED_SPLITS, n_resamples if members <= max_units else 0)
    drawn = None if exact else n_resamples
    if independent and (exact or members <= max_units):
        rows = np.arange(members)
        units = Units(np.ones(members, int), np.zeros(members, int), rows < n_x)
        return Swaps(**vars(_split_units(units, drawn, rng)), dealt=rows)
    if independent:
        units = row_units(n_x, n_y, max_units)
        deal = deal_rows if members <= LISTED_ROWS else Deal.of
        return Swaps(**vars(_split_units(units, drawn, rng)), dealt=deal(units, rng))
    units, unit = merge_clusters(clusters, members if exact else max_units, rng)
    unit = unit[clusters.of_row]
    units = Units(np.bincount(unit), units.pool, units.on_x)
    return Swaps(**vars(_split_units(units, drawn, rng)), dealt=unit)


def _split_units(units: Units, n_resamples: int | None, rng: np.random.Generator) -> Splits:
    """Random splits of the units, or with ``n_resamples=None`` all of them."""
    counts = side_counts(units.pool, units.on_x)
    on_x = list_splits(units) if n_resamples is None else draw_splits(units, n_resamples, rng)
    mirrored = (counts[:, 0] == counts[:, 1]).all()  # then x and y may trade places outright
    smallest = max((2 if mirrored else 1) / count_splits(counts), 1 / on_x.shape[1])
    chance = counts[units.pool, 1] / counts.sum(axis=1)[units.pool]
    return Splits(units.sizes, units.pool, on_x, chance, n_resamples is None, smallest)
