"""Views of the local shape of the data: Gaussian bumps on the landmarks, at several bandwidths."""

from dataclasses import dataclass, field

import numpy as np

from ipmkit.inference.adaptive.family import Family, Total, View, covariance_of, principal_axes
from ipmkit.inference.adaptive.priors import PRIORS
from ipmkit.inference.adaptive.rows import Rows
from ipmkit.runtime.types import Floats

NEIGHBOURHOODS = (0.5, 0.2, 0.07, 0.025)
"""The share of the rows within each bandwidth, which fixes the detail in any dimension."""
RIDGES = (1.0, 0.1)
LANDMARK_RIDGE = 0.01


@dataclass(eq=False)
class Bumps(Family):
    """Nyström features of one Gaussian kernel, along their principal axes."""

    squared_bandwidth: float
    axes: Floats = field()
    variances: Floats

    def features(self, rows: Rows) -> Floats:
        return _gaussian(rows.to_landmarks, self.squared_bandwidth)

    def views(self, totals: Floats) -> list[View]:
        """A large ridge gives plain MMD. A small one lets the fine, faint components count too."""
        shares = self.variances / self.variances[0]
        return [View("shape", PRIORS["shape"], shares / (shares + ridge)) for ridge in RIDGES]

    def blame(self, coefficients: Floats, total: Total) -> Floats:
        def squared_slopes(rows: Rows) -> Floats:
            terms = self.features(rows) * coefficients
            slopes = terms @ rows.chart.landmarks - terms.sum(axis=1)[:, None] * rows.scaled
            return np.asarray(slopes**2)

        return total(squared_slopes)


def squared_bandwidths(pilot: Rows) -> list[float]:
    """From wide to narrow. In many dimensions all distances are alike, and one is left."""
    squared = np.sort(pilot.to_landmarks[len(pilot.chart.landmarks) :][:128], axis=None)
    squared = squared[squared > 1e-12]
    chosen: list[float] = []
    for share in NEIGHBOURHOODS if len(squared) else ():
        candidate = float(squared[int(share * len(squared))]) / 2
        if not chosen or candidate < chosen[-1] / 1.7:
            chosen.append(candidate)
    return chosen


def shape_families(pilot: Rows, bandwidths: list[float]) -> list[Family]:
    families: list[Family] = []
    between = Rows(pilot.chart, pilot.points[: len(pilot.chart.landmarks)]).to_landmarks
    for bandwidth in bandwidths:
        gram = _gaussian(between, bandwidth).astype(float)
        gram[np.diag_indices_from(gram)] = 1 + LANDMARK_RIDGE
        root = np.linalg.inv(np.linalg.cholesky(gram)).T
        covariance = covariance_of(_gaussian(pilot.to_landmarks, bandwidth))
        variances, axes = principal_axes(root.T @ covariance @ root, min(RIDGES) / 20)
        if len(variances):
            families.append(Bumps(bandwidth, root @ axes, variances))
    return families


def _gaussian(squared: Floats, squared_bandwidth: float) -> Floats:
    exponent = squared * np.float32(-0.5 / squared_bandwidth)
    # The floor keeps exp, and products of its results, clear of slow subnormal numbers.
    return np.exp(exponent.clip(-30, 0, out=exponent), out=exponent)
