"""The swaps that allow for rows which depend on their neighbours in time."""

import numpy as np

from ipmkit.runtime.text import counted, listed, quoted
from ipmkit.runtime.types import Integers
from ipmkit.tables.columns.paired import Column
from ipmkit.tables.verdict.measuring.measured import Measured
from ipmkit.tables.verdict.swapping.blocks import (
    FEWEST_DATES,
    FEWEST_SHARED_BLOCKS,
    MOST_BLOCKS,
    on_whole_dates,
    separate_blocks,
    shared_blocks,
)
from ipmkit.tables.verdict.swapping.days import Days, FewDays
from ipmkit.tables.verdict.swapping.memory import SUSPECT, Timeline, any_dependence
from ipmkit.tables.verdict.swapping.scheme import Scheme, side_counts

ROWS_IN_A_PERIOD = 20


def scheme_by_time(
    clock: Column,
    n: int,
    columns: dict[str, Measured],
    *,
    stated: bool,
    alpha: float,
    rng: np.random.Generator,
) -> Scheme:
    """Single rows, unless the clock was ``stated`` or the columns show that it matters."""
    moments, step = np.unique(clock.values, return_inverse=True)
    positions = np.concatenate([_positions(side, rng) for side in np.split(step, [n])])
    cuts = {key: each.cells for key, each in columns.items() if not each.remote}
    timeline, name = Timeline(positions, n), quoted(clock.name)
    memories = {key: timeline.memory(each) for key, each in cuts.items()}
    days = Days.of(clock, n)
    dates: Integers = step
    if days and min(days.counts) >= FEWEST_DATES:
        effects = {key: days.effects(each) for key, each in cuts.items()}
        memories = {key: each.beside(effects[key]) for key, each in memories.items()}
        dates = days.of_row if any(each.evidence > SUSPECT for each in effects.values()) else step
    elif days and (test := FewDays.needed(days, positions, columns)):
        moved = f"Within a table, {listed(test.restless)} moved from one {name} to the next"
        sentence = f"{moved}, so a change had to exceed such moves."
        return _overlapping(name, step, n, 1) or Scheme(sentence=sentence, few_days=test)
    if len(moments) < 2 or not (stated or any_dependence(list(memories.values()))):
        return Scheme()
    memory = max((each.rows for each in memories.values()), default=1.0)
    if overlapping := _overlapping(name, step, n, memory):
        return overlapping

    blocks = separate_blocks(positions, n, memory, alpha)
    blocks = on_whole_dates(blocks, dates, n)
    slow = [key for key, each in memories.items() if stated or each.evidence > SUSPECT]
    slow.sort(key=lambda key: -memories[key].rows)
    swapped = f"blocks of {counted(round(blocks.length), 'row')} were swapped"
    if stated:
        sentence = f"Rows are in order of {name}, so {swapped}."
    else:
        alike = f"neighbouring rows are alike in {listed(slow)}"
        sentence = f"The tables cover different ranges of {name} and {alike}, so {swapped}."
    independent = frozenset(columns) - frozenset(slow)
    return Scheme(
        "blocks", sentence, blocks.of_row, None, blocks.kept, blocks.too_short, independent
    )


def _overlapping(name: str, step: Integers, n: int, memory: float) -> Scheme | None:
    """The scheme for tables that cover the same stretch of time, if they do."""
    x, y = side_counts(step, n)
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
