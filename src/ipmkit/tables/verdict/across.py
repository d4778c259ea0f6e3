"""What is left to say once each column has been judged alone."""

from dataclasses import dataclass

import numpy as np

from ipmkit.runtime.types import Integers
from ipmkit.tables.columns.paired import Paired
from ipmkit.tables.verdict.evidence import Evidence
from ipmkit.tables.verdict.findings import ChangedRow, ColumnFinding, JointFinding
from ipmkit.tables.verdict.joint import Joint, judge_joint
from ipmkit.tables.verdict.rows import changed_rows
from ipmkit.tables.verdict.settings import Settings


@dataclass(frozen=True)
class Across:
    joint: JointFinding | None
    rows: tuple[ChangedRow, ...]
    columns: tuple[ColumnFinding, ...]
    """The worst first."""


def look_across(
    columns: list[ColumnFinding],
    evidence: Evidence,
    paired: Paired,
    settings: Settings,
    rng: np.random.Generator,
    threads: int | None,
) -> Across:
    """The joint finding, the most changed rows, and the order of the columns."""
    by_name = {each.column.name: each for each in evidence.columns}
    moved = [each.name for each in _worst_first(columns, (), 0) if each.changed]
    joint, finding, beyond = evidence.joint, None, None
    new_rows: Integers = np.empty(0, int)
    if joint and evidence.joint_pvalue <= settings.alpha:
        if moved:
            # Columns that changed alone hide all else from the joint test, so look without them.
            tier = evidence.tier
            rest = [each for each in tier.together if each.column.name not in moved]
            again = Joint.search(rest, paired.sizes, tier.design, settings, rng, threads)
            rivals = [each.scores for each in tier.columns if each.column.name not in moved]
            if again and again.stands_out(rivals, settings.alpha * tier.share, settings.min_effect):
                days = evidence.scheme.few_days
                beyond = None if days and again.beyond_days(days) > settings.alpha else again
        else:
            new_rows = joint.new_rows(rng, threads)
    if joint:
        finding = judge_joint(
            joint, evidence.joint_pvalue, settings, moved=moved, beyond=beyond, new_rows=new_rows
        )
    involved = finding.columns if finding else ()
    ranked = _worst_first(columns, involved, beyond.finding.effect() if beyond else 0)
    telling = beyond or (joint if set(involved) - set(moved) else None)
    batches = [by_name[each.name].measured.new_rows for each in columns if each.new_rows]
    rows = changed_rows(
        paired,
        [by_name[name] for name in moved],
        [telling.row_scores] if telling else [],
        np.concatenate([new_rows, *batches]),
        [by_name[each.name].column for each in ranked],
    )
    return Across(finding, rows, ranked)


def _worst_first(
    columns: list[ColumnFinding], involved: tuple[str, ...], joint_effect: float
) -> tuple[ColumnFinding, ...]:
    """Changes by their effect, alone or jointly; then the other columns by their evidence."""

    def rank(column: ColumnFinding) -> tuple[float, ...]:
        if column.changed:
            return 0, -column.effect
        if column.name in involved:
            return 0, -joint_effect, involved.index(column.name)
        return 1, column.pvalue or 0, -column.effect

    return tuple(sorted(columns, key=rank))
