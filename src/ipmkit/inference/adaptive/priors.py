"""The weight of each view. Any weights keep the level exact; these share out the power."""

import math

PRIORS = {
    "mean": 1.0,
    "unscaled mean": 0.7,
    "whitened mean": 0.15,
    "one mean": 0.07,
    "spread": 0.02,
    "unscaled spread": 0.03,
    "one spread": 0.03,
    "overall spread": 0.04,
    "correlation": 0.02,
    "one correlation": 0.02,
    "smooth shape": 0.35,
    "fine shape": 0.25,
    "relief": 0.4,
    "far rows": 0.025,
    "rows apart": 0.12,
}
"""The first three are scaled by 1 - `shape_share`, and those of shape by the share itself."""


def shape_share(squared_bandwidths: list[float]) -> float:
    """How much of the level goes to the shape of the distribution rather than to its mean.

    Shape can be learnt only where the rows fill few dimensions, and there distances vary widely.
    """
    ratio = max(squared_bandwidths, default=1) / min(squared_bandwidths, default=1)
    odds = min(max(0.04 * math.log(ratio) ** 3, 0.06), 2.4)
    return odds / (1 + odds)
