"""A column of vectors, such as embeddings: measured by the witness of the default test."""

from dataclasses import replace
from functools import partial

import numpy as np

from ipmkit.inference.adaptive.finding import Finding
from ipmkit.runtime.types import Floats, Integers
from ipmkit.tables.columns.paired import Column
from ipmkit.tables.verdict.findings import LinePicture
from ipmkit.tables.verdict.measuring.cells import pooled_cells
from ipmkit.tables.verdict.measuring.isolation import far_batch, isolation_cells
from ipmkit.tables.verdict.measuring.measured import Measured
from ipmkit.tables.verdict.measuring.numbers import thinned
from ipmkit.tables.verdict.swapping.design import Design
from ipmkit.tables.verdict.swapping.scores import joint_scores

AXES = 3
PILOT_ROWS = 400
MOVEMENTS = {
    "mean": "The vectors moved",
    "spread": "The vectors' spread changed",
    "correlation": "The vectors' entries relate differently",
    "shape": "The vectors fill their space differently",
    "far rows": "Some vectors lie far from the rest",
}


def measure_vectors(column: Column, n: int, rng: np.random.Generator) -> Measured:
    """Cells along the main axes, which stand for the column among the others."""
    rows = np.flatnonzero(~column.missing)
    if len(rows) == 0:
        return Measured((pooled_cells(column.values[:, 0]),))
    pilot = column.values[rng.choice(rows, min(len(rows), PILOT_ROWS), replace=False)]
    pilot = _rescaled(pilot / 2 - (pilot / (2 * len(pilot))).sum(axis=0))
    axes = pilot.T @ np.linalg.eigh(pilot @ pilot.T)[1][:, : -AXES - 1 : -1]
    cells = tuple(map(pooled_cells, (column.values @ axes[:, : pilot.shape[1]]).T))
    if not rows[0] < n <= rows[-1]:
        return Measured(cells)
    x, y = (
        side.mean(axis=0, dtype=float, where=~np.isnan(side[:, :1]))
        for side in np.split(column.values, [n])
    )
    return Measured(
        cells, distance=float(np.hypot.reduce(x - y, initial=0)), measure="between means"
    )


def examine_vectors(
    column: Column, measured: Measured, n: int, design: Design, most: int, rng: np.random.Generator
) -> tuple[Measured, Floats]:
    """The column with what its witness shows, and a score for each split."""
    present = ~column.missing
    finding = design.search(partial(np.take, column.values, axis=0), present, most, rng, None)
    if finding is None:
        return measured, np.zeros(design.swaps.on_x.shape[1])
    rows = np.flatnonzero(present)
    shown = [thinned(side) for side in (rows[rows < n], rows[rows >= n])]
    x, y = (np.sort(finding.witness.score(column.values[side])) for side in shown)
    ends = np.array([min(x[0], y[0]), max(x[-1], y[-1])])

    sample = column.values[thinned(rows)]
    unit = abs(sample - sample[0]).max() or 1

    def points(rows: Integers) -> Floats:
        return np.asarray((column.values[rows] - sample[0]) / unit)

    isolated = design.isolation_scores(isolation_cells(points, present, rng, None))
    examined = replace(
        measured,
        effect=finding.effect(),
        sentence=_sentence(finding),
        picture=LinePicture((x, y), ends, ends),
        new_rows=far_batch(points, rows, n, rng, None),
        new_values="vectors far from any in the reference",
        row_scores=partial(_row_scores, column, finding),
    )
    return examined, np.maximum(joint_scores(finding), isolated)


def _rescaled(values: Floats) -> Floats:
    return np.asarray(values / (abs(values).max() or 1))


def _sentence(finding: Finding) -> str:
    entries = finding.columns
    where = (
        f", most in entry {', '.join(map(str, entries))} (from 0)" if 0 < len(entries) < 4 else ""
    )
    return f"{MOVEMENTS[finding.view]}{where}." if finding.effect() else "No difference found."


def _row_scores(column: Column, finding: Finding, rows: Integers) -> Floats:
    values = column.values[rows]
    scores = finding.witness.score(np.nan_to_num(values))
    return np.where(np.isnan(values[:, 0]), 0, np.tanh(-scores / 2))
