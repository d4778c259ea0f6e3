"""From the evidence on two tables to one verdict."""

from dataclasses import replace

from ipmkit.runtime.seeds import seeded
from ipmkit.runtime.text import counted, listed
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.tables.columns.paired import Paired
from ipmkit.tables.verdict.across import look_across
from ipmkit.tables.verdict.columns import judge_column, judge_mismatch
from ipmkit.tables.verdict.comparison import Comparison
from ipmkit.tables.verdict.evidence import gather_evidence
from ipmkit.tables.verdict.settings import Settings

SIDES = ("reference", "current")
FEWEST_ROWS = 8
"""With fewer on a side, finding nothing says nothing."""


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
        across = look_across(columns, evidence, paired, settings, rng, threads)
    scheme = evidence.scheme
    tested = replace(
        untested,
        pvalue=min(float(evidence.pvalues.min()), evidence.joint_pvalue),
        columns=untested.columns + across.columns,
        joint=across.joint,
        changed_rows=across.rows,
        swapped=scheme.name,
        notes=paired.notes + (scheme.sentence,) * bool(scheme.sentence),
    )
    return _concluded(tested, "too few rows" if min(paired.sizes) < FEWEST_ROWS else evidence.doubt)


def _concluded(result: Comparison, doubt: str) -> Comparison:
    """With its verdict and headline. ``doubt`` says why finding nothing would mean nothing."""
    moved = [column.name for column in result.columns if column.changed]
    settings = result.settings
    if moved:
        share = f"{len(moved):,} of {counted(len(result.columns), 'column')}"
        sentence = f"Changed in {share}: {listed(moved)}."
        if result.joint and (
            others := [each for each in result.joint.columns if each not in moved]
        ):
            sentence += f" Also jointly in {listed(others)}."
        return replace(result, changed=True, sentence=sentence)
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
