"""A discrete law as a table of the atoms that hold its mass."""

import math

import numpy as np

from ipmkit.measures.named.shape import Shape
from ipmkit.runtime.types import Floats

MOST_ATOMS = 2**22
UNFELT = (1e-17, 1e-12)
"""A tail is cut where it adds this little to the mean: the second where the first is too far."""


def probes(shape: Shape) -> Floats:
    """Whole numbers ever farther from the median, and those at and just past each finite end."""
    steps = np.unique(np.floor(2.0 ** np.arange(0, 50, 0.25)))
    ends = np.add.outer(shape.support, [-1, 0, 1]).ravel()
    around = shape.median + np.concatenate([-steps, [0], steps])
    return np.unique(np.append(around, ends[np.isfinite(ends)]))


def spanned(points: Floats, felt: Floats, name: str) -> Floats:
    """Every whole number from the probe before the first felt one to the probe after the last."""
    first, last = np.searchsorted(points, [felt.min(), felt.max()])
    low, high = points[max(first - 1, 0)], points[min(last + 1, len(points) - 1)]
    if high - low > MOST_ATOMS:
        raise ValueError(
            f"{name} is too wide or heavy-tailed to sum exactly: that takes over {MOST_ATOMS:,} "
            "atoms; pass a sample from it"
        )
    return np.arange(low, high + 1)


@np.errstate(all="ignore")
def atoms(shape: Shape, name: str) -> tuple[Floats, Floats]:
    """Whole numbers and their masses. What is left out would not move the mean."""
    points = probes(shape)
    log_moments = shape.log_density(points) + 2 * np.log1p(abs(points - shape.median))
    deep, shallow = (points[log_moments > math.log(least)] for least in UNFELT)
    points = spanned(points, deep if np.ptp(deep) < MOST_ATOMS / 8 else shallow, name)
    masses = np.exp(shape.log_density(points))
    if abs(masses.sum() - 1) > 1e-12:
        # With large parameters the log mass cancels, and the CDF is the more precise.
        lower, upper = points[points <= shape.median], points[points >= shape.median]
        rises = np.diff(shape.cdf(lower), prepend=0.0), -np.diff(shape.sf(upper))
        masses = np.concatenate(rises)
    if not abs(masses.sum() - 1) < 1e-10:
        raise ValueError(f"{name} has masses that sum to {masses.sum():.12g}, not 1")
    return points[masses > 0], masses[masses > 0] / masses.sum()
