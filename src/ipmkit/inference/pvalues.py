"""From a statistic's values on many splits, the observed one first, to p-values and scores."""

import numpy as np

from ipmkit.runtime.types import Floats


def resampled_pvalue(statistics: Floats, tolerance: float = 0.0) -> float:
    """The share of values that reach the first: (b + 1) / (B + 1), or exact over all splits.

    Values within ``tolerance`` are ties. Scale it with the terms that the statistic sums, since
    they set its rounding error.

    >>> resampled_pvalue(np.array([3.0, 1.0, 3.0, 2.0]))
    0.5
    """
    if np.isnan(statistics).any():
        raise ValueError("statistic gave NaN, which cannot be ranked")
    return float(np.mean(statistics >= statistics[0] - tolerance))


def with_ties(statistics: Floats, tolerance: float) -> Floats:
    """The values, with those that differ from the first only by rounding made equal to it."""
    first = statistics[0]
    tied = (statistics >= first - tolerance) & (statistics <= first + tolerance)
    return np.where(tied, first, statistics)


def with_close_ties(statistics: Floats, rtol: float = 1e-12) -> Floats:
    """`with_ties`, where nothing is known of the terms but the size of a typical value."""
    finite = np.abs(statistics[np.isfinite(statistics)])
    return with_ties(statistics, rtol * float(finite.mean()) if len(finite) else 0.0)


def normal_scores(statistics: Floats) -> Floats:
    """Each statistic (a row) as standard normal scores, by a curve fitted to its upper tail.

    Unlike ranks, the scores go on growing past the largest resampled value, so many statistics
    can be compared. The curve is a shifted gamma with the row's first three moments, made normal
    by a cube root. It treats all splits alike, so a test built on the scores stays exact. A row
    that is constant up to rounding scores 0.
    """
    values = np.asarray(statistics, dtype=float)
    count = values.shape[-1]
    # A real change, and its mirror image among the splits, must not stretch its own yardstick.
    body = values
    if count >= 100:
        body = np.minimum(values, np.partition(values, count - 3, axis=-1)[..., -3, None])
    floor = 1e-9 * np.abs(values).max(axis=-1, keepdims=True)
    mean = body.mean(axis=-1, keepdims=True)
    body = body - mean
    spread = np.sqrt(np.mean(body * body, axis=-1, keepdims=True))
    varies = np.ptp(values, axis=-1, keepdims=True) > floor
    spread = np.where(varies, np.maximum(spread, floor), 1.0)
    body /= spread
    skew = np.clip(np.mean(body * body * body, axis=-1, keepdims=True), 0.01, 6.0)
    root = np.cbrt(np.maximum(1 + (values - mean) * (skew / (2 * spread)), 0))
    return np.where(varies, (root - 1) * (6 / skew) + skew / 6, 0.0)
