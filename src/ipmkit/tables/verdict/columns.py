"""One column from measurement to finding. Its values and its missing cells are tested apart."""

from dataclasses import dataclass

import numpy as np

from ipmkit.runtime.types import Floats
from ipmkit.tables.columns.paired import Column, Mismatch, Paired
from ipmkit.tables.verdict.design import Design
from ipmkit.tables.verdict.findings import ColumnFinding
from ipmkit.tables.verdict.labels import measure_labels, share_effect
from ipmkit.tables.verdict.measured import Measured
from ipmkit.tables.verdict.numbers import measure_numbers
from ipmkit.tables.verdict.scores import missing_scores, value_scores
from ipmkit.tables.verdict.settings import Settings
from ipmkit.tables.verdict.vectors import examine_vectors, measure_vectors
from ipmkit.tables.verdict.wording import counted, percent

DISJOINT = 2.0
"""The effect of two sides that have nothing in common."""


@dataclass(frozen=True, eq=False)
class Examined:
    """A column, measured and scored."""

    column: Column
    measured: Measured
    scores: Floats
    """Two rows, for its values and its missing cells, by splits."""


def measure(column: Column, n: int, rng: np.random.Generator) -> Measured:
    if column.kind == "vector":
        return measure_vectors(column, n, rng)
    return (measure_numbers if column.kind in ("number", "date") else measure_labels)(column, n)


def examine(
    column: Column, measured: Measured, n: int, design: Design, most: int, rng: np.random.Generator
) -> Examined:
    cells = measured.cells[0]
    counts = design.counts(cells)
    if column.kind == "vector":
        measured, scores = examine_vectors(column, measured, n, design, most, rng)
    else:
        scores = value_scores(counts[:, :-1], cells.scores, design.swaps)
    both = np.array([scores, missing_scores(counts, design.swaps)], np.float32)
    return Examined(column, measured, both)


def judge_column(
    examined: Examined, pvalues: Floats, paired: Paired, settings: Settings
) -> ColumnFinding:
    """A part of a column has changed if that same part is both significant and large enough."""
    column, measured = examined.column, examined.measured
    before, after = _missing_shares(column, paired)
    effects = np.array(
        [
            measured.effect,
            share_effect(np.array([before, 1 - before]), np.array([after, 1 - after])),
        ]
    )
    significant = pvalues <= settings.alpha
    changed = significant & (effects >= settings.min_effect)
    new_rows = len(measured.new_rows) * bool(significant[0])
    sentences = [
        measured.sentence,
        f"Missing values went from {percent(before)} to {percent(after)}.",
    ]
    told = [
        part for part in np.argsort(-effects, kind="stable") if changed[part] or not changed.any()
    ]
    story = [sentences[part] for part in (told if changed.any() else told[:1])]
    if new_rows:
        batch = f"{counted(new_rows, 'row')} have {measured.new_values}."
        story = [batch, *(each for each in story if changed.any() and each != sentences[0])]
        if changed[0] and effects[0] > 3 * (new_rows / paired.sizes[1]) ** 0.5:
            story.insert(0, sentences[0])  # more moved than the batch explains
    return ColumnFinding(
        column.name,
        column.kind,
        float(effects.max()),
        float(pvalues.min()),
        bool(changed.any() or new_rows),
        " ".join(story),
        measured.distance,
        measured.measure,
        {"reference": before, "current": after},
        new_rows,
        measured.picture,
    )


def judge_mismatch(mismatch: Mismatch) -> ColumnFinding:
    kind = mismatch.kinds[0] or mismatch.kinds[1]
    return ColumnFinding(mismatch.name, str(kind), DISJOINT, None, True, mismatch.sentence)


def _missing_shares(column: Column, paired: Paired) -> list[float]:
    if column.missing_counts is None:
        return [
            float(side.sum() / max(len(side), 1))
            for side in np.split(column.missing, [paired.sizes[0]])
        ]
    return [
        count / side.rows for count, side in zip(column.missing_counts, paired.sides, strict=True)
    ]
