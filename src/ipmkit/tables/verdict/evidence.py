"""Every test on a pair of tables, run on shared splits and adjusted to one false-alarm rate."""

from dataclasses import dataclass

import numpy as np

from ipmkit.runtime.threads import in_order
from ipmkit.runtime.types import Floats
from ipmkit.tables.columns.paired import Paired
from ipmkit.tables.verdict.columns import Examined, examine, measure
from ipmkit.tables.verdict.joint import Joint
from ipmkit.tables.verdict.measuring.measured import Measured
from ipmkit.tables.verdict.settings import Settings
from ipmkit.tables.verdict.swapping.design import Design
from ipmkit.tables.verdict.swapping.schemes import Scheme, choose_scheme
from ipmkit.tables.verdict.swapping.scores import adjusted_pvalues

TIER_SHARES = (0.8, 0.2)
"""Of the false-alarm rate, for blocks and for single rows. Blocks never get all of it, since
some dependence is left between them."""
BARELY_OVERLAPPING = 1.7
"""A series too short for sound p-values has changed only with an effect as large as this."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """Tests, but no verdict yet."""

    scheme: Scheme
    design: Design
    """That of the joint test, and of every column but the scheme's independent ones."""
    alpha: float
    """The share of the false-alarm rate that falls to this design."""
    columns: list[Examined]
    pvalues: Floats
    """Columns by two: for values and for missing cells."""
    joint: Joint | None
    joint_pvalue: float

    def shares_design(self, examined: Examined) -> bool:
        return examined.column.name not in self.scheme.independent

    @property
    def too_few(self) -> bool:
        """Whether the design can give no p-value that is both sound and small enough."""
        return self.scheme.too_short or self.design.swaps.smallest_pvalue > self.alpha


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
    schemes = (scheme, Scheme())[: len(shares)]
    designs = [Design.draw(each, paired.sizes, settings.resamples, rng) for each in schemes]
    columns = list(in_order(examine_one, places, threads, label="Testing"))

    joint = Joint.search(columns, paired.sizes, designs[0], settings, rng, threads)
    pvalues, joint_pvalue = np.ones((len(columns), 2)), 1.0
    for tier in np.unique([*tiers, *[0] * bool(joint)]):
        scores = [each.scores for each, its in zip(columns, tiers, strict=True) if its == tier]
        last = [joint.scores(designs[0], rng, threads)] if joint and tier == 0 else []
        adjusted = np.minimum(adjusted_pvalues(np.vstack(scores + last)) / shares[tier], 1)
        pvalues[tiers == tier] = adjusted[: 2 * len(scores)].reshape(-1, 2)
        joint_pvalue = float(adjusted[-1]) if last else joint_pvalue
    if scheme.too_short:
        overlapping = np.array([each.effects < BARELY_OVERLAPPING for each in columns])
        pvalues[overlapping & (tiers == 0)[:, None]], joint_pvalue = 1, 1
    alpha = settings.alpha * shares[0]
    return Evidence(scheme, designs[0], alpha, columns, pvalues, joint, joint_pvalue)
