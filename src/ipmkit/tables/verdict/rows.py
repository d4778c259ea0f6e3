"""The current rows that the reference would least have held."""

from collections.abc import Callable, Sequence

import numpy as np

from ipmkit.runtime.types import Floats, Integers
from ipmkit.tables.columns.paired import Column, Paired
from ipmkit.tables.verdict.columns import Examined
from ipmkit.tables.verdict.findings import ChangedRow
from ipmkit.tables.verdict.measuring.cells import Cells

LISTED_ROWS = 10
LISTED_COLUMNS = 6
SCORED_ROWS = 20_000


def changed_rows(
    paired: Paired,
    changed: Sequence[Examined],
    witnesses: Sequence[Callable[[Integers], Floats]],
    new_rows: Integers,
    shown: Sequence[Column],
) -> tuple[ChangedRow, ...]:
    """Clearly new rows first, then by the mean of (q - p) / (q + p) over what changed."""
    n, m = paired.sizes
    witnesses = [*witnesses, *filter(None, (each.measured.row_scores for each in changed))]
    if not (changed or witnesses or len(new_rows)):
        return ()
    scores = np.zeros(m)
    for each in changed:
        scores += _ratios(each.measured.cells[0], n)[each.measured.cells[0].codes[n:]]
    views = max(len(changed) + len(witnesses), 1)
    scores[new_rows - n] += 3 * views  # more than any other row can reach
    # Witnesses cost more than cells, so in a long table they read only the likeliest rows.
    rows = np.argpartition(-scores, min(SCORED_ROWS, m) - 1)[:SCORED_ROWS]
    scores = scores[rows] + sum(witness(n + rows) for witness in witnesses)
    side = paired.sides[1]
    return tuple(
        ChangedRow(
            int(side.places[rows[best]]),
            side.unit,
            min(float(scores[best]) / views, 1.0),
            {each.name: each.text(each.values[n + rows[best]]) for each in shown[:LISTED_COLUMNS]},
        )
        for best in np.lexsort((rows, -scores))[:LISTED_ROWS]
        if scores[best] > 0
    )


def _ratios(cells: Cells, n: int) -> Floats:
    """For each cell; a row's worth is added below, so that nearly empty cells claim little."""
    p, q = (
        np.bincount(side, minlength=len(cells.totals)) / len(side)
        for side in np.split(cells.codes, [n])
    )
    ratios = (q - p) / (q + p + 2 / len(cells.codes))
    if cells.scores is not None:  # among cells that the reference lacks, the outermost lead
        ratios[:-1] = np.where(
            (p == 0)[:-1] & (q > 0)[:-1], 0.95 + abs(cells.scores) / 200, 0.95 * ratios[:-1]
        )
    return ratios
