"""Which rows belong together, and so which swaps between the tables leave "no change" intact."""

from dataclasses import replace
from functools import partial

import numpy as np

from ipmkit.runtime.text import quoted
from ipmkit.runtime.types import Integers
from ipmkit.tables.columns.dates import DAY
from ipmkit.tables.columns.paired import Column, Paired
from ipmkit.tables.verdict.measuring.measured import Measured
from ipmkit.tables.verdict.swapping.blocks import FEWEST_SHARED_BLOCKS, MOST_BLOCKS
from ipmkit.tables.verdict.swapping.by_time import scheme_by_time
from ipmkit.tables.verdict.swapping.copies import copy_groups
from ipmkit.tables.verdict.swapping.scheme import Scheme, side_counts

COPIES = "Many records are written more than once, so their copies were swapped together."


def choose_scheme(
    paired: Paired, columns: dict[str, Measured], alpha: float, rng: np.random.Generator
) -> Scheme:
    """What the user stated, or else what the tables show to be needed."""
    n = paired.sizes[0]
    group, clock = paired.group, paired.time or next(iter(paired.clocks), None)
    if not (group or paired.time):
        group = next((each for each in paired.identifiers if _nested(each, n)), None)
    by_time = partial(scheme_by_time, stated=paired.time is not None, alpha=alpha, rng=rng)
    if group is None:
        return _with_copies(by_time(clock, n, columns) if clock else Scheme(), paired)
    codes = np.where(group.values < 0, -1 - np.arange(len(group.values)), group.values)
    together = f"Rows with the same {quoted(group.name)} were swapped together."
    # The same groups followed through time share its ups and downs, which only blocks allow for.
    if clock and paired.time and _shared(group, n) > 0.5:
        scheme = by_time(clock, n, columns)
        if scheme.name == "blocks" or scheme.few_days:
            return _keeping(scheme, codes, together) if scheme.few_days else scheme
    # So do brief groups, such as orders. One row of each shows whether time has any.
    elif clock and (rows := _one_of_each_brief_group(codes, clock, n)) is not None:
        thinned = {name: each.among(rows) for name, each in columns.items()}
        seen = by_time(replace(clock, values=clock.values[rows]), int((rows < n).sum()), thinned)
        if seen.name == "blocks" or seen.few_days:
            scheme = by_time(clock, n, columns)
            if scheme.name != "periods":
                return _keeping(scheme, codes, together)
    return Scheme("groups", together, codes)


def _one_of_each_brief_group(codes: Integers, clock: Column, n: int) -> Integers | None:
    """Their first rows, if groups seldom outlast a day, and both tables have many."""
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    brief = np.mean(abs(clock.values - clock.values[first][group]) < DAY) > 0.9
    enough = min((first < n).sum(), (first >= n).sum()) >= FEWEST_SHARED_BLOCKS
    return np.sort(first) if clock.kind == "date" and brief and enough else None


def _with_copies(scheme: Scheme, paired: Paired) -> Scheme:
    """Wherever the scheme would swap single rows, a record's copies go with it."""
    if scheme.groups is not None and not scheme.independent:
        return scheme
    copies = copy_groups(paired.columns, paired.sizes[0])
    return scheme if copies is None else _keeping(scheme, copies, COPIES)


def _keeping(scheme: Scheme, groups: Integers, sentence: str) -> Scheme:
    """The scheme, with these groups wherever it would swap single rows."""
    scheme = replace(scheme, sentence=f"{scheme.sentence} {sentence}".lstrip())
    if scheme.name == "rows":
        return replace(scheme, name="groups", groups=groups)
    if scheme.strata is None:
        return replace(scheme, copies=groups)
    return replace(scheme, groups=groups * MOST_BLOCKS + scheme.strata)


def _shared(group: Column, n: int) -> float:
    """The share of rows whose group is on both sides."""
    x, y = side_counts(group.values, n)
    return float((x + y)[(x > 0) & (y > 0)].sum() / len(group.values))


def _nested(identifier: Column, n: int) -> bool:
    """Whether its values repeat, and keep to one side more than chance would have them."""
    totals = np.add(*side_counts(identifier.values, n))
    repeated = totals[totals > 1].sum() / len(identifier.values)
    share = n / len(identifier.values)
    by_chance = totals @ (1 - share**totals - (1 - share) ** totals) / len(identifier.values)
    apart = _shared(identifier, n) < 0.7 * by_chance
    return bool(repeated > 0.5 and (totals > 1).sum() >= 16 and apart)
