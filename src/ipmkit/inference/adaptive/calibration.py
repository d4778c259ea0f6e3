"""The third stage: from the units' sums to a score for every split."""

from dataclasses import dataclass

import numpy as np

from ipmkit.inference.adaptive.family import Family, View
from ipmkit.inference.adaptive.plan import Plan
from ipmkit.inference.pvalues import normal_scores
from ipmkit.inference.swaps.design import Splits
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Booleans, Floats

SHARPNESS = 3.0
"""Views are pooled as a likelihood ratio for a shift of this many standard errors."""
ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Components:
    """A family's unit sums, centred in each pool and scaled to give gaps of variance 1."""

    family: Family
    views: list[View]
    sums: Floats
    factors: Floats

    def coefficients(self, direction: Floats) -> Floats:
        """A combination of the components as one of the family's features."""
        direction = direction * self.factors
        return direction if self.family.axes is None else self.family.axes @ direction


@dataclass(frozen=True, eq=False)
class Calibration:
    components: list[Components]
    view_scores: Floats
    """Views by splits, each on the standard normal scale."""

    @property
    def views(self) -> list[tuple[Components, View]]:
        return [(each, view) for each in self.components for view in each.views]

    @property
    def weighted_scores(self) -> Floats:
        priors = np.array([view.prior for _, view in self.views])
        return np.asarray(self.view_scores + np.log(priors / priors.sum())[:, None] / SHARPNESS)

    @property
    def scores(self) -> Floats:
        """A soft maximum over the views, for each split."""
        weighted = self.weighted_scores
        top = weighted.max(axis=0)
        terms = np.exp(np.maximum(SHARPNESS * (weighted - top), -60))
        return np.asarray(top + np.log(terms.sum(axis=0)) / SHARPNESS)


def calibrate(plan: Plan, sums: Floats, splits: Splits, threads: int | None) -> Calibration:
    """Score every split under every view. Nothing here tells the observed split from the rest."""
    widths = [each.shape[1] for each in plan.features(plan.chart.centre[None])]
    blocks = np.split(sums, np.cumsum(widths)[:-1], axis=1)
    with single_threaded_blas():
        found = [_components(*each, splits) for each in zip(plan.families, blocks, strict=True)]
    found = [each for each in found if each.views]

    # A pool's labels have a fixed sum, so its first unit can be folded into the others.
    _, first, pool = np.unique(splits.pool, return_index=True, return_inverse=True)
    others = np.flatnonzero(first[pool] != np.arange(len(pool)))
    folded = [(each.sums[others] - each.sums[first[pool[others]]]).T for each in found]
    chance = splits.chance[others, None].astype(np.float32)

    def statistics(on_x: Booleans) -> Floats:
        contrasts = on_x[others] - chance
        rows = []
        for each, matrix in zip(found, folded, strict=True):
            squares = np.square(matrix @ contrasts)
            rows += [view.statistic(squares) for view in each.views]
        return np.array(rows)

    return Calibration(found, normal_scores(splits.evaluate(statistics, threads)))


def _components(family: Family, sums: Floats, splits: Splits) -> Components:
    totals, sizes = sums.sum(axis=0), splits.sizes * splits.moving
    noise = ROUNDING**2 * np.einsum("ij,ij->j", sums, sums)
    sums = sums - np.outer(sizes, totals / max(sizes.sum(), 1))
    if family.axes is not None:
        sums, noise = sums @ family.axes, noise @ family.axes**2
    sums = splits.centred(sums)
    variances = splits.variance_weights @ np.square(sums)
    factors = np.where(variances > noise, 1 / np.sqrt(np.maximum(variances, 1e-300)), 0)
    return Components(family, family.views(totals), (sums * factors).astype(np.float32), factors)
