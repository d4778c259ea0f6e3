"""Equal labels found and counted, without sorting or rewriting long columns."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ipmkit.runtime.types import Integers

Column: TypeAlias = NDArray[Any]

LONG = 2**14
"""From this many labels on, compiled code is worth loading."""
BLOCK = 2**20


def objects(values: Any) -> Column:
    """A vector of the very objects in a collection."""
    return np.fromiter(values, object, len(values))


def coded(columns: Sequence[Column]) -> tuple[Integers, Integers]:
    """A code for each row, equal where the rows are, and the first row that has each code."""
    codes, firsts = _coded(columns[0])
    for column in columns[1:]:
        more, their_firsts = _coded(column)
        codes, firsts = _coded(codes * len(their_firsts) + more)
    return codes, firsts


def _coded(column: Column) -> tuple[Integers, Integers]:
    if column.dtype == object:
        # Each label maps to the first row that has it, which serves as a label in turn.
        first_rows = map({}.setdefault, column.tolist(), range(len(column)))
        column = np.fromiter(first_rows, np.int64, len(column))
    if len(column) < LONG:
        _, firsts, codes = np.unique(column, return_index=True, return_inverse=True)
        return codes, firsts
    codes = np.empty(len(column), np.int64)
    return codes, _hashed(column, codes)[0]


def counted(column: Column | Sequence[Any]) -> tuple[Column, Integers]:
    """Labels and how often they occur. A label may be listed more than once."""
    if isinstance(column, np.ndarray) and column.dtype != object:
        if len(column) < LONG:
            return np.unique(column, return_counts=True)
        firsts, counts = _hashed(column, np.empty(0, np.int64))
        return column[firsts], counts
    if isinstance(column, np.ndarray) and len(column) >= LONG and _shares_objects(column):
        blocks = [column[start : start + BLOCK] for start in range(0, len(column), BLOCK)]
        found = [_hashed(_addresses(block), np.empty(0, np.int64)) for block in blocks]
        labels = [block[firsts] for block, (firsts, _) in zip(blocks, found, strict=True)]
        return np.concatenate(labels), np.concatenate([counts for _, counts in found])
    counter = Counter(column)
    return objects(counter), np.fromiter(counter.values(), np.int64, len(counter))


def _addresses(column: Column) -> Integers:
    return np.frombuffer(column.tobytes(), np.intp)


def _shares_objects(column: Column) -> bool:
    """Whether the rows mostly refer to the same few objects, which need not then be read."""
    probe = _addresses(column[:: len(column) // 4096])
    return len(np.unique(probe)) < 0.9 * len(probe)


def _hashed(column: Column, codes: Integers) -> tuple[Integers, Integers]:
    from ipmkit.measures.hashing import hash_groups

    word = np.dtype(f"i{math.gcd(column.itemsize, 8)}")
    words = np.ascontiguousarray(column).view(word).reshape(len(column), -1)
    words.flags.writeable = False  # one compiled version then serves either kind of array
    return hash_groups(words, codes)
