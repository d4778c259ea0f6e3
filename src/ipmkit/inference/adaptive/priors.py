"""The weight of each view. Any weights keep the level exact; these share out the power."""

PRIORS = {
    "mean": 1.0,
    "one mean": 0.5,
    "unscaled mean": 1.0,
    "whitened mean": 0.3,
    "spread": 0.2,
    "one spread": 0.2,
    "unscaled spread": 0.2,
    "overall spread": 0.3,
    "correlation": 0.15,
    "one correlation": 0.15,
    "shape": 0.5,
    "far rows": 0.3,
}
