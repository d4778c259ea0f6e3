"""Which rows belong together, and so which swaps between the tables leave "no change" intact."""

from dataclasses import dataclass, replace

import numpy as np

from ipmkit.runtime.types import Booleans, Integers
from ipmkit.tables.columns.dates import DAY
from ipmkit.tables.columns.paired import Column, Paired
from ipmkit.tables.verdict.measuring.measured import Measured
from ipmkit.tables.verdict.swapping.blocks import (
    FEWEST_DATES,
    FEWEST_SHARED_BLOCKS,
    MOST_BLOCKS,
    on_whole_dates,
    separate_blocks,
    shared_blocks,
)
from ipmkit.tables.verdict.swapping.copies import copy_groups
from ipmkit.tables.verdict.swapping.memory import SUSPECT, Timeline, any_dependence, date_effects
from ipmkit.tables.verdict.wording import counted, listed, quoted

ROWS_IN_A_PERIOD = 20
ROWS_IN_A_BUSY_DAY = 5
COPIES = "Many records are written more than once, so their copies were swapped together."


@dataclass(frozen=True, eq=False)
class Scheme:
    """A way to swap rows. ``groups``, ``strata`` and ``kept`` have an entry for each pooled row."""

    name: str = "rows"
    sentence: str = ""
    groups: Integers | None = None
    strata: Integers | None = None
    kept: Booleans | None = None
    too_short: bool = False
    independent: frozenset[str] = frozenset()
    """Columns that need none of this, and keep the power of swapping single rows."""
    copies: Integers | None = None
    """The groups that even those columns need."""


def choose_scheme(
    paired: Paired, columns: dict[str, Measured], alpha: float, rng: np.random.Generator
) -> Scheme:
    """What the user stated, or else what the tables show to be needed."""
    n = paired.sizes[0]
    group = paired.group
    if not (group or paired.time):
        group = next((each for each in paired.identifiers if _nested(each, n)), None)
    if group is None:
        return _with_copies(_by_time(paired, columns, alpha, rng), paired)
    # The same groups followed through time share its ups and downs, which only blocks allow for.
    if paired.time and _shared(group, n) > 0.5:
        by_time = _by_time(paired, columns, alpha, rng)
        if by_time.name == "blocks":
            return by_time
    codes = np.where(group.values < 0, -1 - np.arange(len(group.values)), group.values)
    return Scheme(
        "groups", f"Rows with the same {quoted(group.name)} were swapped together.", codes
    )


def _with_copies(scheme: Scheme, paired: Paired) -> Scheme:
    """Wherever the scheme would swap single rows, a record's copies go with it."""
    if scheme.groups is not None and not scheme.independent:
        return scheme
    copies = copy_groups(paired.columns, paired.sizes[0])
    if copies is None:
        return scheme
    if scheme.name == "rows":
        return Scheme("groups", COPIES, copies)
    scheme = replace(scheme, sentence=f"{scheme.sentence} {COPIES}")
    if scheme.strata is None:
        return replace(scheme, copies=copies)
    return replace(scheme, groups=copies * MOST_BLOCKS + scheme.strata)


def _counts(codes: Integers, n: int) -> list[Integers]:
    return [np.bincount(side + 1, minlength=codes.max() + 2)[1:] for side in np.split(codes, [n])]


def _shared(group: Column, n: int) -> float:
    """The share of rows whose group is on both sides."""
    x, y = _counts(group.values, n)
    return float((x + y)[(x > 0) & (y > 0)].sum() / len(group.values))


def _nested(identifier: Column, n: int) -> bool:
    """Whether its values repeat, and keep to one side more than chance would have them."""
    totals = np.add(*_counts(identifier.values, n))
    repeated = totals[totals > 1].sum() / len(identifier.values)
    share = n / len(identifier.values)
    by_chance = totals @ (1 - share**totals - (1 - share) ** totals) / len(identifier.values)
    apart = _shared(identifier, n) < 0.7 * by_chance
    return bool(repeated > 0.5 and (totals > 1).sum() >= 16 and apart)


def _by_time(
    paired: Paired, columns: dict[str, Measured], alpha: float, rng: np.random.Generator
) -> Scheme:
    clock, n = paired.time or next(iter(paired.clocks), None), paired.sizes[0]
    if clock is None:
        return Scheme()
    moments, step = np.unique(clock.values, return_inverse=True)
    positions = np.concatenate([_positions(side, rng) for side in np.split(step, [n])])
    timeline = Timeline(positions, n)
    memories = {
        key: timeline.memory(each.cells) for key, each in columns.items() if not each.remote
    }
    dates = _busy_dates(clock, n)
    if dates is not None:
        effects = {key: date_effects(columns[key].cells, dates, n) for key in memories}
        memories = {key: each.beside(effects[key]) for key, each in memories.items()}
        dates = dates if any(each.evidence > SUSPECT for each in effects.values()) else None
    if len(moments) < 2 or not (paired.time or any_dependence(list(memories.values()))):
        return Scheme()
    memory = max((each.rows for each in memories.values()), default=1.0)
    name = quoted(clock.name)
    if overlapping := _overlapping(name, step, n, memory):
        return overlapping

    blocks = separate_blocks(positions, n, memory, alpha)
    blocks = on_whole_dates(blocks, step if dates is None else dates, n)
    slow = [key for key, each in memories.items() if paired.time or each.evidence > SUSPECT]
    slow.sort(key=lambda key: -memories[key].rows)
    swapped = f"blocks of {counted(round(blocks.length), 'row')} were swapped"
    if paired.time:
        sentence = f"Rows are in order of {name}, so {swapped}."
    else:
        alike = f"neighbouring rows are alike in {listed(slow)}"
        sentence = f"The tables cover different ranges of {name} and {alike}, so {swapped}."
    independent = frozenset(columns) - frozenset(slow)
    return Scheme(
        "blocks", sentence, blocks.of_row, None, blocks.kept, blocks.too_short, independent
    )


def _busy_dates(clock: Column, n: int) -> Integers | None:
    """Each row's day, numbered through both tables, if each has several days of several rows."""
    days = clock.values // DAY if clock.kind == "date" else clock.values
    x, y = (np.unique(side, return_inverse=True)[1] for side in np.split(days, [n]))
    if all(FEWEST_DATES <= side.max() + 1 <= len(side) / ROWS_IN_A_BUSY_DAY for side in (x, y)):
        return np.concatenate((x, y + x.max() + 1))
    return None


def _overlapping(name: str, step: Integers, n: int, memory: float) -> Scheme | None:
    """The scheme for tables that cover the same stretch of time, if they do."""
    x, y = _counts(step, n)
    if np.minimum(x, y).sum() >= 0.9 * max(n, y.sum()) and len(x) >= FEWEST_SHARED_BLOCKS:
        blocks = shared_blocks(step, len(x), memory * len(x) / n)
        sentence = f"Both tables cover the same {name}, so blocks of it swapped sides whole."
        return Scheme("periods", sentence, blocks.of_row, kept=blocks.kept)
    common = slice(max(step[:n].min(), step[n:].min()), min(step[:n].max(), step[n:].max()) + 1)
    if min(x[common].sum() / x.sum(), y[common].sum() / y.sum()) < 0.8:
        return None
    periods = np.clip(len(step) // ROWS_IN_A_PERIOD, 1, MOST_BLOCKS)
    period = (np.cumsum(x + y) - (x + y)) * periods // len(step)
    sentence = f"The tables interleave in {name}, so rows were swapped within periods of it."
    return Scheme("periods", sentence, strata=period[step])


def _positions(step: Integers, rng: np.random.Generator) -> Integers:
    """Each row's place in time. Ties fall at random: a file's own sorting is not dependence."""
    positions = np.empty(len(step), int)
    positions[np.argsort(step + rng.random(len(step)))] = np.arange(len(step))
    return positions
