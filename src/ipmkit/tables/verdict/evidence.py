"""Every test on a pair of tables, run on shared splits and adjusted to one false-alarm rate."""

from dataclasses import dataclass, replace

import numpy as np

from ipmkit.runtime.threads import in_order
from ipmkit.runtime.types import Floats
from ipmkit.tables.columns.paired import Paired
from ipmkit.tables.verdict.columns import Examined, examine, measure
from ipmkit.tables.verdict.joint import Joint
from ipmkit.tables.verdict.measuring.measured import Measured
from ipmkit.tables.verdict.settings import Settings
from ipmkit.tables.verdict.swapping.choice import choose_scheme
from ipmkit.tables.verdict.swapping.days import FewDays
from ipmkit.tables.verdict.swapping.design import Design
from ipmkit.tables.verdict.swapping.scheme import Scheme
from ipmkit.tables.verdict.swapping.scores import adjusted_pvalues

TIER_SHARES = (0.8, 0.2)
"""Of the false-alarm rate, for blocks and for single rows. Blocks never get all of it, since
some dependence is left between them."""
BARELY_OVERLAPPING = 1.7
"""A series too short for sound p-values has changed only with an effect as large as this."""
TELLING_DAYS = 7
"""With fewer in both tables together, a gap that is within the days' spread may still be large."""
TOO_FEW = {
    "groups": "too few groups",
    "blocks": "too few rows for a series whose neighbouring rows are so alike",
    "days": "the tables differ, but so do their own dates, and those are too few to judge by",
}


@dataclass(frozen=True, eq=False)
class Tier:
    """One way of swapping rows, with its share of the false-alarm rate."""

    design: Design
    share: float
    columns: list[Examined]
    """Those tested one by one in this way."""
    together: list[Examined]
    """Those in its joint test: blocks suit every column, single rows only the independent ones."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """Tests, but no verdict yet."""

    scheme: Scheme
    doubt: str
    """Why finding nothing would mean nothing, if it would."""
    columns: list[Examined]
    pvalues: Floats
    """Columns by two: for values and for missing cells."""
    tier: Tier
    """The one whose joint test found the most."""
    joint: Joint | None
    joint_pvalue: float


def gather_evidence(
    paired: Paired, settings: Settings, rng: np.random.Generator, threads: int | None
) -> Evidence:
    own = rng.spawn(len(paired.columns))  # so that the result does not depend on the threads
    places = range(len(paired.columns))

    def measure_one(i: int) -> Measured:
        return measure(paired.columns[i], paired.sizes[0], own[i])

    def examine_one(i: int) -> Examined:
        design = designs[tiers[i]]
        return examine(
            paired.columns[i], measured[i], paired, design, settings.searched_rows, own[i]
        )

    measured = list(in_order(measure_one, places, threads, label="Measuring"))
    names = [column.name for column in paired.columns]
    scheme = choose_scheme(paired, dict(zip(names, measured, strict=True)), settings.alpha, rng)
    tiers = np.array([name in scheme.independent for name in names], int)
    shares = TIER_SHARES[: 1 + tiers.max()] if scheme.name == "blocks" else (1,)
    schemes = (scheme, Scheme(groups=scheme.copies))[: len(shares)]
    designs = [Design.draw(each, paired.sizes, settings.resamples, rng) for each in schemes]
    columns = list(in_order(examine_one, places, threads, label="Testing"))

    pvalues = np.ones((len(columns), 2))
    joints: list[tuple[Tier, Joint | None, float]] = []
    for rank, (design, share) in enumerate(zip(designs, shares, strict=True)):
        tested = [columns[i] for i in np.flatnonzero(tiers == rank)]
        tier = Tier(design, share, tested, tested if rank else columns)
        joint = Joint.search(tier.together, paired.sizes, design, settings, rng, threads)
        scores = [each.scores for each in tested]
        scores += [joint.scores(design, rng, threads)] if joint else []
        adjusted = np.minimum(adjusted_pvalues(np.vstack(scores)) / share, 1) if scores else []
        pvalues[tiers == rank] = np.reshape(adjusted[: 2 * len(tested)], (-1, 2))
        sound = joint and (rank or not scheme.too_short)
        joints.append((tier, joint, float(adjusted[-1]) if sound else 1.0))
    if scheme.too_short:
        overlapping = np.array([each.effects < BARELY_OVERLAPPING for each in columns])
        pvalues[overlapping & (tiers == 0)[:, None]] = 1
    too_few = scheme.too_short or designs[0].swaps.smallest_pvalue > settings.alpha * shares[0]
    doubt = TOO_FEW.get(scheme.name, "too few rows") if too_few else ""
    # Blocks see every column, so they speak unless single rows alone find something.
    speaker = next((each for each in joints if each[2] <= settings.alpha), joints[0])
    evidence = Evidence(scheme, doubt, columns, pvalues, *speaker)
    if scheme.few_days is None:
        return evidence
    return _beyond_days(evidence, scheme.few_days, settings, rng, threads)


def _beyond_days(
    evidence: Evidence,
    test: FewDays,
    settings: Settings,
    rng: np.random.Generator,
    threads: int | None,
) -> Evidence:
    """With each p-value raised to that of the test between days."""
    columns, joint, joint_pvalue = evidence.columns, evidence.joint, evidence.joint_pvalue
    by_days = in_order(
        lambda each: test.pvalues(each.column, each.measured), columns, threads, label="Testing"
    )
    large = np.array([each.effects for each in columns]) >= settings.min_effect
    differ = (large & (evidence.pvalues <= settings.alpha)).any()
    if joint and not (joint_pvalue <= settings.alpha and len(joint.new_rows(rng, threads))):
        differ |= joint_pvalue <= settings.alpha and joint.finding.effect() >= settings.min_effect
        joint_pvalue = max(joint_pvalue, joint.beyond_days(test))
    return replace(
        evidence,
        doubt=TOO_FEW["days"]
        if differ and sum(test.days.counts) < TELLING_DAYS
        else evidence.doubt,
        pvalues=np.maximum(evidence.pvalues, list(by_days)),
        joint_pvalue=joint_pvalue,
    )
