"""Columns that hold one kind of thing in one table and another in the other."""

from collections.abc import Sequence

import numpy as np

from ipmkit.runtime.text import quoted
from ipmkit.tables.columns.content import Content
from ipmkit.tables.columns.paired import Mismatch

FEW_LEVELS = 20
PLURALS = {"category": "text", "number": "numbers", "date": "dates", "boolean": "booleans"}


def distinct_values(contents: Sequence[Content]) -> int:
    return len(np.unique(np.concatenate([each.values[each.usable][:5000] for each in contents])))


def find_clash(name: str, contents: Sequence[Content]) -> Mismatch | None:
    """A mismatch where one side is purely of a kind that the other plainly is not."""
    if len(contents) < 2:
        return None
    pure, other = sorted(contents, key=lambda each: len(each.words) / each.raw.present.sum())
    cells = [each.raw.present.sum() for each in (pure, other)]
    if len(pure.words) > cells[0] / 50:
        return None
    if len(other.words) <= cells[1] / 50 and pure.kind == other.kind != "vector":
        return None
    if other.kind in ("category", "boolean") and pure.kind == "boolean":
        return None
    if len(other.words):
        # By chance alone, a sparse mix of labels may leave one side with nothing but numbers.
        unlikely = cells[0] * len(other.words) / sum(cells) >= 8
        full = all(2 * each.raw.present.sum() > len(each.raw.present) for each in contents)
        apart = not np.isin(_spelt(other), _spelt(pure)).any()
        measured = distinct_values([pure]) > FEW_LEVELS
        if not ((unlikely and (measured or apart)) or (apart and full)):
            return None
    held = [
        "text"
        if len(each.words) > each.raw.present.sum() / 50
        else PLURALS.get(each.kind) or f"vectors of length {each.values.shape[1]}"
        for each in contents
    ]
    if len(other.words):
        row = other.words[:1]
        example = f" ({quoted(other.raw.cell(int(row[0])))} on {other.raw.table.where(row)})"
        held[contents.index(other)] += example
    return mismatch(name, contents, held)


def _spelt(content: Content) -> list[str]:
    rows = np.flatnonzero(content.raw.present)[:500].tolist()
    return list({content.raw.cell(row).removesuffix(".0") for row in rows})


def mismatch(name: str, contents: Sequence[Content], held: Sequence[str]) -> Mismatch:
    first, second = (
        "category" if text.startswith("text") else content.kind
        for content, text in zip(contents, held, strict=True)
    )
    sentence = f"Holds {held[0]} in the reference but {held[1]} in the current table."
    return Mismatch(name, (first, second), sentence)
