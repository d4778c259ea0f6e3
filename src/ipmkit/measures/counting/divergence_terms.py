"""What one cell adds to a divergence, from its two masses or from two log densities.

Each formula takes the log of the larger mass and log(p / q). The multiple of p - q that sums to
zero is left out, so no built-in term is negative and nothing cancels when p and q nearly agree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ipmkit.measures.callables import evaluate
from ipmkit.runtime.types import Floats

LARGEST_LOG = 700.0
NEGLIGIBLE_LOG = -100.0
EXP_TAIL = [1 / math.factorial(k) for k in range(11, 1, -1)]


@dataclass(frozen=True)
class Divergence:
    """A sum over cells that never passes ``ceiling``."""

    formula: Callable[[Floats, Floats], Floats]
    ceiling: float = math.inf

    def of_masses(self, p: Floats, q: Floats) -> Floats:
        with np.errstate(all="ignore"):
            larger, smaller = np.maximum(p, q), np.minimum(p, q)
            excess = (larger - smaller) / smaller
            size = np.where(np.isinf(excess), np.log(larger) - np.log(smaller), np.log1p(excess))
            return self._terms(np.log(larger), np.copysign(size, p - q))

    def of_logs(self, log_p: Floats, log_q: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self._terms(np.maximum(log_p, log_q), log_p - log_q)

    def _terms(self, log_larger: Floats, log_ratio: Floats) -> Floats:
        terms, used = np.zeros(log_larger.shape), log_larger != -np.inf
        terms[used] = self.formula(log_larger[used], log_ratio[used])
        return terms


def _kl(log_larger: Floats, log_ratio: Floats) -> Floats:
    """p log(p / q) - p + q."""
    p_share, q_share = np.exp(np.minimum(log_ratio, 0)), np.exp(np.minimum(-log_ratio, 0))
    far = np.where(p_share > 0, p_share * log_ratio, 0) - p_share + q_share
    near = p_share * log_ratio**2 * np.polyval(EXP_TAIL, -log_ratio)
    terms = np.exp(log_larger) * np.where(np.abs(log_ratio) < 0.1, near, far)
    return np.where(log_ratio == np.inf, np.inf, terms)


def _chi2(log_larger: Floats, log_ratio: Floats) -> Floats:
    """(p - q)² / q."""
    terms: Floats = np.expm1(-np.abs(log_ratio)) ** 2
    terms *= np.exp(log_larger + np.maximum(log_ratio, 0))
    return terms


def _jensen_shannon(log_larger: Floats, log_ratio: Floats) -> Floats:
    """(p log(p / m) + q log(q / m)) / 2, with m = (p + q) / 2."""
    size = np.minimum(np.abs(log_ratio), LARGEST_LOG)
    share, lean = np.exp(-size), np.tanh(size / 2)
    near = (1 + share) / 2 * (lean * size + np.log1p(-(lean**2)))
    far = (1 + share) * (math.log(2) - np.log1p(share)) - share * size
    terms: Floats = np.exp(log_larger) / 2 * np.where(size < 1, near, far)
    return terms


def _squared_hellinger(log_larger: Floats, log_ratio: Floats) -> Floats:
    """(√p - √q)² / 2."""
    terms: Floats = np.exp(log_larger) / 2 * np.expm1(-np.abs(log_ratio) / 2) ** 2
    return terms


KL = Divergence(_kl)
CHI2 = Divergence(_chi2)
JENSEN_SHANNON = Divergence(_jensen_shannon, ceiling=math.log(2))
SQUARED_HELLINGER = Divergence(_squared_hellinger, ceiling=1.0)


def custom(
    phi: Callable[[Any], Any], at_zero: float | None, slope_at_infinity: float | None
) -> Divergence:
    """q phi(p / q), with the given limits where p or q is zero."""
    below, above = _apply(phi, np.array([1 - 2.0**-17, 1 + 2.0**-17]))
    tilt = float(above - below) * 2.0**16
    return Divergence(
        partial(_custom, phi, at_zero, slope_at_infinity, tilt if math.isfinite(tilt) else 0.0)
    )


def _custom(
    phi: Callable[[Any], Any],
    at_zero: float | None,
    slope_at_infinity: float | None,
    tilt: float,
    log_larger: Floats,
    log_ratio: Floats,
) -> Floats:
    """Less ``tilt`` (p - q), phi's tangent at 1, which sums to zero but would cost digits."""
    # In tails that hold no mass to speak of, a nearer ratio keeps phi from overflowing.
    faint = (log_larger < NEGLIGIBLE_LOG) & np.isfinite(log_ratio)
    log_ratio = np.where(faint, log_ratio.clip(-LARGEST_LOG / 2, LARGEST_LOG / 2), log_ratio)
    shares, within = np.empty(len(log_ratio)), np.abs(log_ratio) <= LARGEST_LOG
    ratios = np.exp(log_ratio[within])
    shares[within] = (_apply(phi, ratios) - tilt * (ratios - 1)) / np.maximum(ratios, 1)
    ends = [
        (-1, at_zero, "at_zero, the limit of phi(t) at 0, since q has mass where p has none"),
        (
            1,
            slope_at_infinity,
            "slope_at_infinity, the limit of phi(t) / t, since p has mass where q has none",
        ),
    ]
    for sign, limit, need in ends:
        beyond = sign * log_ratio > LARGEST_LOG
        if not beyond.any():
            continue
        if limit is None:
            raise ValueError(f"this divergence needs {need}")
        if math.isinf(limit) and np.isfinite(log_ratio[beyond]).all():
            raise ValueError("p / q leaves the range of floats, so phi cannot be evaluated on it")
        shares[beyond] = limit - sign * tilt
    return np.where(np.isinf(shares), shares, np.exp(log_larger) * shares)


def _apply(phi: Callable[[Any], Any], ratios: Floats) -> Floats:
    values = evaluate(phi, ratios.copy(), ratios.tolist, "phi")
    if np.isnan(values).any():
        raise ValueError(f"phi gives NaN at the ratio {ratios[np.isnan(values)][0]:g}")
    return values
