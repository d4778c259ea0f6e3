"""Many rows or clusters merged into a few hundred units, without loss of exactness.

Each member of the smaller side of a pool is dealt, at random, a *hand* of members of the larger
side, and trades places only with them. Hands of one width are then stacked, slot on slot, and a
slot of a stack is a unit. Those swaps form a subgroup of all that are allowed, so the level stays
exact. Members beyond the widest hand keep their side.
"""

from dataclasses import dataclass

import numpy as np

from ipmkit.inference.swaps.dependence import Clusters, places
from ipmkit.runtime.types import Booleans, Integers

WIDE_HAND = 16
"""Against 15 times as many rows, a sample is told apart nearly as well as against any number."""


@dataclass(frozen=True, eq=False)
class Units:
    """How many members each unit has, the pool in which it trades sides, and its own side."""

    sizes: Integers
    pool: Integers
    on_x: Booleans


def row_units(n_x: int, n_y: int, max_units: int) -> Units:
    """Units for independent rows. Any uniformly random way to fill them with rows is valid."""
    few, many = sorted((n_x, n_y))
    each, extra = divmod(min(many, few * (_widest(few, max_units) - 1)), few)
    shapes = 2 * np.array([each + 1, each + 2]) + (n_x <= n_y)
    units, _, _ = _stack(shapes, np.array([few - extra, extra]), max_units)
    dealt_x, dealt_y = (int(units.sizes[side].sum()) for side in (units.on_x, ~units.on_x))
    return _with_fixed(units, n_x - dealt_x, n_y - dealt_y)


def deal_rows(units: Units, rng: np.random.Generator) -> Integers:
    """A unit for each row of x and then of y, at random."""
    numbers = np.arange(len(units.sizes), dtype=np.int32)
    sides = [np.repeat(numbers[side], units.sizes[side]) for side in (units.on_x, ~units.on_x)]
    for side in sides:
        rng.shuffle(side)
    return np.concatenate(sides)


def merge_clusters(
    clusters: Clusters, max_units: int, rng: np.random.Generator
) -> tuple[Units, Integers]:
    """Units of whole clusters, and the unit of each cluster. Few clusters stay as they are."""
    pool, on_x = clusters.pool, clusters.on_x
    counts = side_counts(pool, on_x)
    few, x_is_few = counts.min(axis=1), counts[:, 1] <= counts[:, 0]
    moves = few[pool] > 0
    if moves.sum() <= max_units:
        units = Units(np.ones(moves.sum(), int), pool[moves], on_x[moves])
        moving = np.arange(moves.sum())
    else:
        place = places(2 * pool + on_x, rng.permutation(len(pool)))
        turn, hand = np.divmod(place, np.maximum(few, 1)[pool])
        slot = turn + (on_x != x_is_few[pool])
        moves &= slot < _widest(few.sum(), max_units)
        hand = (hand + (np.cumsum(few) - few)[pool])[moves]
        shape = 2 * np.bincount(hand) + np.repeat(x_is_few, few)
        units, first_unit, depth = _stack(*np.unique(shape, return_counts=True), max_units)
        order = rng.permutation(len(shape))
        first_of_hand = np.empty(len(shape), int)
        first_of_hand[order[np.argsort(shape[order], kind="stable")]] = first_unit.repeat(depth)
        moving = first_of_hand[hand] + slot[moves]
    fixed_x, fixed_y = (on_x & ~moves).sum(), (~on_x & ~moves).sum()
    unit = len(units.sizes) + (~on_x & (fixed_x > 0)).astype(np.int32)
    unit[moves] = moving
    return _with_fixed(units, fixed_x, fixed_y), unit


def side_counts(pool: Integers, on_x: Booleans) -> Integers:
    """For each pool, its members on y's side and on x's."""
    return np.bincount(2 * pool + on_x, minlength=2 * pool.max() + 2).reshape(-1, 2)


def _widest(hands: int, max_units: int) -> int:
    return max(WIDE_HAND, max_units // hands)


def _stack(shapes: Integers, hands: Integers, max_units: int) -> tuple[Units, Integers, Integers]:
    """The units, and each stack's first unit and number of hands.

    A hand's shape is twice its width, plus 1 if its lone member is from x.
    """
    deepest = -(-(shapes // 2) @ hands // max_units)
    stacks = -(-hands // deepest)
    kind = np.repeat(np.arange(len(shapes)), stacks)
    depth = (hands[kind] + places(kind)) // stacks[kind]
    width, x_leads = np.divmod(shapes[kind], 2)
    pool = np.repeat(np.arange(len(kind)), width)
    on_x = (places(pool) == 0) == x_leads[pool]
    return Units(depth[pool], pool, on_x), np.cumsum(width) - width, depth


def _with_fixed(units: Units, from_x: int, from_y: int) -> Units:
    """Add, for each side that has members which never move, a unit in a pool of its own."""
    sizes = np.array([from_x, from_y])
    return Units(
        np.append(units.sizes, sizes[sizes > 0]),
        np.append(units.pool, units.pool.max(initial=-1) + np.array([1, 2])[sizes > 0]),
        np.append(units.on_x, np.array([True, False])[sizes > 0]),
    )
