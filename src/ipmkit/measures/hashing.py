"""A compiled hash table that tells apart rows of bytes where they lie."""

import numpy as np

from ipmkit.runtime.compiled import compiled
from ipmkit.runtime.types import Integers

HASH, FIRST_ROW, COUNT, CODE = range(4)


@compiled(inline="always")
def _mixed(state: int, word: int | np.int64) -> int:
    """One to one in ``word``, so rows of one word are equal exactly when their hashes are."""
    return (state ^ (state >> 32 & 0xFFFF_FFFF) ^ int(word)) * -0x61C8_8646_80B5_83EB


@compiled()
def _fill(
    words: Integers, codes: Integers, table: Integers, shift: int, start: int, found: int
) -> tuple[int, int]:
    """Enter rows until the table is crowded. Return the next row and the number of groups."""
    mask, width = np.uint64(len(table) - 1), words.shape[1]
    room = len(table) // (8 if len(table) < 2**16 else 2)
    for row in range(start, len(words)):
        state = 0
        for j in range(width):
            state = _mixed(state, np.int64(words[row, j]))
        state = _mixed(state, 0)
        slot = np.uint64(state) >> np.uint64(shift)
        while table[slot, COUNT]:
            if table[slot, HASH] == state:
                differences = np.int64(0)
                for j in range(1, width):  # with the rest equal, the hash settles the first word
                    differences |= np.int64(words[row, j] ^ words[table[slot, FIRST_ROW], j])
                if differences == 0:
                    break
            slot = (slot + np.uint64(1)) & mask
        if table[slot, COUNT] == 0:
            if found == room:
                return row, found
            table[slot, HASH], table[slot, FIRST_ROW], table[slot, CODE] = state, row, found
            found += 1
        table[slot, COUNT] += 1
        if len(codes):
            codes[row] = table[slot, CODE]
    return len(words), found


@compiled()
def _move(table: Integers, larger: Integers, shift: int) -> None:
    for old in range(len(table)):
        if table[old, COUNT]:
            slot = np.int64(np.uint64(table[old, HASH]) >> np.uint64(shift))
            while larger[slot, COUNT]:
                slot = (slot + 1) & (len(larger) - 1)
            for field in range(4):
                larger[slot, field] = table[old, field]


def hash_groups(words: Integers, codes: Integers) -> tuple[Integers, Integers]:
    """Each distinct row's first place and count. Any ``codes`` get each row's group."""
    bits, row, found = 10, 0, 0
    table = np.zeros((2**bits, 4), np.int64)
    while True:
        row, found = _fill(words, codes, table, 64 - bits, row, found)
        if row == len(words):
            break
        bits += 2
        table, crowded = np.zeros((2**bits, 4), np.int64), table
        _move(crowded, table, 64 - bits)
    entries = table[table[:, COUNT] > 0]
    firsts, counts = np.empty((2, found), np.int64)
    firsts[entries[:, CODE]], counts[entries[:, CODE]] = entries[:, FIRST_ROW], entries[:, COUNT]
    return firsts, counts
