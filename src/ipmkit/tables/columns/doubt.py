"""Cells that can be read in two ways: 1,234 and 01/02/2024."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ipmkit.tables.columns.content import Content, read_content
from ipmkit.tables.columns.dates import find_order
from ipmkit.tables.reading.options import ReadOptions
from ipmkit.tables.reading.spelling import WHICH_MARK
from ipmkit.tables.reading.table import Table, Text, quoted


def without_doubt(
    content: Content, both: Sequence[Content], options: ReadOptions, notes: list[str]
) -> Content:
    """A reading that another column or the other table settles; else a refusal."""
    if content.doubt is None:
        return content
    raw = content.raw
    row = next(row for row in range(len(raw.present)) if raw.cell(row) == content.doubt)
    found = f"has {quoted(content.doubt)} on {raw.table.where(np.array([row]))}"
    if content.kind == "number":
        raise ValueError(raw.note(f"{found}, {WHICH_MARK}"))
    proofs = [each.order for each in both if each.order]
    order = _table_order(raw.table) or next(iter(proofs), None)
    if order is None:
        raise ValueError(
            raw.note(f"{found}, and no date shows whether the day or the month comes first; ")
            + "give --date-order dmy or --date-order mdy"
        )
    first = "day" if order == "dmy" else "month"
    notes.append(raw.note(f"was read {first} first, like the other dates (--date-order sets it)"))
    return read_content(raw, replace(options, date_order=order))


def _table_order(table: Table) -> str | None:
    texts = [cells for cells in table.columns.values() if isinstance(cells, Text)]
    orders = {find_order(cells.levels[:500])[0] for cells in texts} - {None}
    return orders.pop() if len(orders) == 1 else None
