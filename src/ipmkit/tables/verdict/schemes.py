"""Which rows belong together, and so which swaps between the tables leave "no change" intact."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ipmkit.runtime.types import Booleans, Integers
from ipmkit.tables.columns.paired import Column, Paired
from ipmkit.tables.verdict.cells import Cells
from ipmkit.tables.verdict.memory import SUSPECT, Timeline, any_dependence
from ipmkit.tables.verdict.wording import counted, listed, quoted

ENOUGH_SPLITS = 250
MOST_BLOCKS = 64
FEWEST_SHARED_BLOCKS = 16
SHORTEST_BLOCK = 10
"""A series that cannot fill blocks of twice its memory needs at least blocks this long."""


@dataclass(frozen=True, eq=False)
class Scheme:
    """A way to swap rows. ``groups``, ``strata`` and ``kept`` have an entry for each pooled row."""

    name: str = "rows"
    sentence: str = ""
    groups: Integers | None = None
    strata: Integers | None = None
    kept: Booleans | None = None
    too_short: bool = False
    independent: frozenset[str] = field(default_factory=frozenset)
    """Columns that need none of this, and keep the power of swapping single rows."""


def choose_scheme(
    paired: Paired, cuts: dict[str, tuple[Cells, ...]], rng: np.random.Generator
) -> Scheme:
    """What the user stated, or else what the tables show to be needed."""
    n = paired.sizes[0]
    clock = paired.time or next(iter(paired.clocks), None)
    by_time = Scheme() if clock is None else _by_time(clock, n, cuts, paired.time is not None, rng)
    group = paired.group or next((each for each in paired.identifiers if _nested(each, n)), None)
    if group is None or (paired.time and not paired.group):
        return by_time
    # The same groups followed through time share its ups and downs, which only blocks allow for.
    if paired.time and by_time.name == "blocks" and _shared(group, n) > 0.5:
        return by_time
    codes = np.where(
        group.values < 0, len(group.levels) + np.arange(len(group.values)), group.values
    )
    return Scheme(
        "groups", f"Rows with the same {quoted(group.name)} were swapped together.", codes
    )


def _counts(codes: Integers, n: int) -> list[Integers]:
    return [np.bincount(side + 1, minlength=codes.max() + 2)[1:] for side in np.split(codes, [n])]


def _shared(group: Column, n: int) -> float:
    """The share of rows whose group is on both sides."""
    x, y = _counts(group.values, n)
    return float((x + y)[(x > 0) & (y > 0)].sum() / len(group.values))


def _nested(identifier: Column, n: int) -> bool:
    """Whether its values repeat, and each stays on one side, as customers with several orders."""
    totals = sum(_counts(identifier.values, n), np.array(0))
    repeated = totals[totals > 1].sum() / len(identifier.values)
    return bool(repeated > 0.5 and (totals > 1).sum() >= 16 and _shared(identifier, n) < 0.05)


def _by_time(
    clock: Column,
    n: int,
    cuts: dict[str, tuple[Cells, ...]],
    stated: bool,
    rng: np.random.Generator,
) -> Scheme:
    moments, step = np.unique(clock.values, return_inverse=True)
    positions = np.concatenate([_positions(side, rng) for side in np.split(step, [n])])
    timeline = Timeline(positions, n)
    memories = {name: timeline.memory(each) for name, each in cuts.items()}
    if len(moments) < 2 or not (stated or any_dependence(list(memories.values()))):
        return Scheme()
    memory = max((each.rows for each in memories.values()), default=1.0)
    x, y = _counts(step, n)
    name = quoted(clock.name)
    if np.minimum(x, y).sum() >= 0.9 * max(n, y.sum()) and len(moments) >= FEWEST_SHARED_BLOCKS:
        count = int(np.clip(n / (2 * memory), FEWEST_SHARED_BLOCKS, min(MOST_BLOCKS, len(moments))))
        block, kept = _blocks(step, len(moments), count, memory * len(moments) / n)
        sentence = f"Both tables cover the same {name}, so {count} stretches of it each swapped sides as a block."
        return Scheme("periods", sentence, block, kept=kept)
    if _interleave(step[:n], step[n:]):
        periods = np.clip(len(step) // 20, 1, MOST_BLOCKS)
        period = (np.cumsum(x + y) - (x + y)) * periods // len(step)
        sentence = f"The tables interleave in {name}, so rows were swapped within periods of it."
        return Scheme("periods", sentence, strata=period[step])
    scheme = _apart(positions, n, memory)
    slow = sorted(
        (key for key, each in memories.items() if each.evidence > SUSPECT),
        key=lambda key: -memories[key].rows,
    )
    if stated:
        return replace(scheme, sentence=f"Rows are in order of {name}, so {scheme.sentence}.")
    cause = f"The tables cover different ranges of {name} and neighbouring rows are alike in {listed(slow)}"
    independent = frozenset(cuts) - frozenset(slow)
    sentence = f"{cause}, so {scheme.sentence}{' there' * bool(independent)}."
    return replace(scheme, sentence=sentence, independent=independent)


def _positions(step: Integers, rng: np.random.Generator) -> Integers:
    """Each row's place in time. Ties fall at random: a file's own sorting is not dependence."""
    positions = np.empty(len(step), int)
    positions[np.argsort(step + rng.random(len(step)))] = np.arange(len(step))
    return positions


def _interleave(x: Integers, y: Integers) -> bool:
    low, high = max(x.min(), y.min()), min(x.max(), y.max())
    return all(np.mean((side >= low) & (side <= high)) >= 0.8 for side in (x, y))


def _apart(positions: Integers, n: int, memory: float) -> Scheme:
    """Blocks twice as long as the memory, or as near to that as leaves enough ways to swap them."""
    sizes = np.array([n, len(positions) - n])
    fewest = next(
        count
        for count in range(1, ENOUGH_SPLITS)
        if math.comb(count + count * sizes.max() // sizes.min(), count) >= ENOUGH_SPLITS
    )
    count = min(int(np.clip(sizes.min() / (2 * memory), fewest, MOST_BLOCKS)), sizes.min())
    counts = count * sizes // sizes.min()
    (x_block, x_kept), (y_block, y_kept) = (
        _blocks(side, size, blocks, memory - 1)
        for side, size, blocks in zip(np.split(positions, [n]), sizes, counts, strict=True)
    )
    length = sizes.min() / count
    return Scheme(
        "blocks",
        f"blocks of {counted(round(length), 'row')} were swapped",
        np.concatenate((x_block, y_block + counts[0])),
        kept=np.concatenate((x_kept, y_kept)),
        too_short=bool(length < min(2 * memory, SHORTEST_BLOCK)),
    )


def _blocks(
    positions: Integers, length: int, count: int, margin: float
) -> tuple[Integers, Booleans]:
    """Each position's block, and whether it is clear of the margin that parts one from the next.

    Blocks that touch are alike at their ends, which raises false alarms unless they are very long.
    """
    block = positions * count // length
    start = -(-block * length // count)
    margin = int(min(margin, length / count / 2))
    inside = positions - start - margin // 2
    return block, (inside >= 0) & (inside < -(-length // count) - margin)
