"""From the evidence on two tables to one verdict."""

from dataclasses import replace

import numpy as np

from ipmkit.runtime.seeds import seeded
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Integers
from ipmkit.tables.columns.paired import Paired
from ipmkit.tables.verdict.columns import Examined, judge_column, judge_mismatch
from ipmkit.tables.verdict.comparison import Comparison
from ipmkit.tables.verdict.evidence import Evidence, gather_evidence
from ipmkit.tables.verdict.findings import ChangedRow, ColumnFinding, JointFinding
from ipmkit.tables.verdict.joint import Joint, judge_joint
from ipmkit.tables.verdict.rows import changed_rows
from ipmkit.tables.verdict.settings import Settings
from ipmkit.tables.verdict.wording import counted, listed

SIDES = ("reference", "current")
FEWEST_ROWS = 8
"""With fewer on a side, finding nothing says nothing."""
TOO_FEW = {
    "groups": "too few groups",
    "blocks": "too few rows for a series whose neighbouring rows are so alike",
}


def decide(paired: Paired, settings: Settings, threads: int | None = None) -> Comparison:
    """Test, judge and word. The same input and settings always give the same result."""
    untested = Comparison(
        changed=None,
        pvalue=None,
        sentence="",
        names={key: side.name for key, side in zip(SIDES, paired.sides, strict=True)},
        rows={key: side.rows for key, side in zip(SIDES, paired.sides, strict=True)},
        columns=tuple(map(judge_mismatch, paired.mismatches)),
        joint=None,
        changed_rows=(),
        skipped=paired.skipped,
        swapped="rows",
        notes=paired.notes,
        settings=settings,
    )
    if min(paired.sizes) == 0:
        return _concluded(untested, "too few rows, as a table has none")
    if not paired.columns:
        return _concluded(
            untested, "every column was skipped; name those to compare with --columns"
        )
    rng = seeded(settings.seed)[0]
    with single_threaded_blas():
        evidence = gather_evidence(paired, settings, rng, threads)
        columns = [
            judge_column(each, pvalues, paired, settings)
            for each, pvalues in zip(evidence.columns, evidence.pvalues, strict=True)
        ]
        joint, rows = _across_columns(paired, evidence, columns, settings, rng, threads)
    scheme = evidence.scheme
    tested = replace(
        untested,
        pvalue=min(float(evidence.pvalues.min()), evidence.joint_pvalue),
        columns=untested.columns + _worst_first(columns, joint),
        joint=joint,
        changed_rows=rows,
        swapped=scheme.name,
        notes=paired.notes + (scheme.sentence,) * bool(scheme.sentence),
    )
    if min(paired.sizes) < FEWEST_ROWS:
        return _concluded(tested, "too few rows")
    return _concluded(tested, TOO_FEW.get(scheme.name, "too few rows") if evidence.too_few else "")


def _across_columns(
    paired: Paired,
    evidence: Evidence,
    columns: list[ColumnFinding],
    settings: Settings,
    rng: np.random.Generator,
    threads: int | None,
) -> tuple[JointFinding | None, tuple[ChangedRow, ...]]:
    """The joint finding, and the most changed rows."""
    by_name = {each.column.name: each for each in evidence.columns}
    moved = [each.name for each in _worst_first(columns, None) if each.changed]
    batches: list[Integers] = [
        by_name[each.name].measured.new_rows for each in columns if each.new_rows
    ]
    finding, telling = None, None
    if joint := evidence.joint:
        new_rows: Integers = np.empty(0, int)
        if evidence.joint_pvalue <= settings.alpha:
            if not moved:
                new_rows = joint.new_rows(rng, threads)
            else:
                rest = [each for name, each in by_name.items() if name not in moved]
                telling = _change_among(rest, paired, evidence, settings, rng, threads)
        finding = judge_joint(
            joint, evidence.joint_pvalue, settings, moved=moved, beyond=telling, new_rows=new_rows
        )
        batches.append(new_rows)
        telling = telling or (joint if set(finding.columns) - set(moved) else None)
    shown = dict.fromkeys([*moved, *(finding.columns if finding else ()), *by_name])
    return finding, changed_rows(
        paired,
        [by_name[name] for name in moved],
        [telling.row_scores] if telling else [],
        np.concatenate([np.empty(0, int), *batches]),
        [by_name[name].column for name in shown],
    )


def _change_among(
    rest: list[Examined],
    paired: Paired,
    evidence: Evidence,
    settings: Settings,
    rng: np.random.Generator,
    threads: int | None,
) -> Joint | None:
    """A second look without the columns that changed alone, which would hide all else."""
    joint = Joint.search(rest, paired.sizes, evidence.design, settings, rng, threads)
    if joint is None:
        return None
    rivals = [each.scores for each in rest if each.column.name not in evidence.scheme.independent]
    return joint if joint.stands_out(rivals, evidence.alpha, settings.min_effect) else None


def _worst_first(
    columns: list[ColumnFinding], joint: JointFinding | None
) -> tuple[ColumnFinding, ...]:
    """Changed columns by effect, then those of a joint change, then the rest by evidence."""
    involved = joint.columns if joint else ()

    def rank(column: ColumnFinding) -> tuple[float, ...]:
        if column.changed:
            return 0, -column.effect
        if column.name in involved:
            return 1, involved.index(column.name)
        return 2, column.pvalue or 0, -column.effect

    return tuple(sorted(columns, key=rank))


def _concluded(result: Comparison, doubt: str) -> Comparison:
    """With its verdict and headline. ``doubt`` says why finding nothing would mean nothing."""
    moved = [column.name for column in result.columns if column.changed]
    settings = result.settings
    if moved:
        share = f"{len(moved):,} of {counted(len(result.columns), 'column')}"
        return replace(result, changed=True, sentence=f"Changed in {share}: {listed(moved)}.")
    if result.joint and result.joint.changed:
        sentence = f"Changed, though in no single column. {result.joint.sentence}"
        return replace(result, changed=True, sentence=sentence)
    if doubt:
        return replace(result, sentence=f"Cannot tell: {doubt}.")
    if result.pvalue is not None and result.pvalue <= settings.alpha:
        why = f"the differences are real, but below the least effect of {settings.min_effect:g}"
    else:
        why = "the differences are within what chance gives"
    return replace(result, changed=False, sentence=f"No change: {why}.")
