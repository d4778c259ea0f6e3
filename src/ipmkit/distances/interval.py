"""A confidence interval for a squared kernel distance, from the variance of its U-statistic.

The variance has a first-order part that grows with the distance and a second-order part that
remains when there is none. The interval holds every distance that would make the estimate
unsurprising under its own variance; the bootstrap fails here, and so does one fixed variance.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ipmkit.engine.distinct import distinct_rows
from ipmkit.engine.sums import kernel_matrix
from ipmkit.kernels.kernel import Kernel
from ipmkit.measures.sample import Sample, require_rows
from ipmkit.runtime.arguments import probability
from ipmkit.runtime.types import Floats

SECOND_ORDER_ROWS = 512
FEWEST_ROWS = 4
TAIL_SHARES = np.array([0.15, 0.4])
"""Of the allowed misses, for the low and the high end. The estimate is skewed upward, so the
t approximation misses more often than it says at the low end."""


def interval(
    estimate: float, kernel: Kernel, witness: Any, samples: Sequence[Sample], confidence: float
) -> tuple[float, float]:
    """``(low, high)`` around the unbiased ``estimate``, given the witness of unit norm."""
    from scipy.special import stdtrit

    levels = 1 - TAIL_SHARES * (1 - probability(confidence, "confidence"))
    require_rows(samples, FEWEST_ROWS, "an interval")
    scores = [witness.score(sample.points) for sample in samples]
    # One more row at the far end keeps a sample with no spread from claiming certainty.
    reach = max(each.max() for each in scores) - min(each.min() for each in scores)
    growth = 4 * sum((each.var(ddof=1) + (reach / len(each)) ** 2) / len(each) for each in scores)
    floor = _second_order_deviation(kernel, *samples)
    z = stdtrit(min(map(len, samples)) - 1, levels)
    # The roots of (estimate - θ)² = z² (floor² + growth θ).
    seen, lean = max(estimate, 0.0), z * z * growth / 2
    half = np.hypot(z * floor, np.sqrt(lean) * np.sqrt(lean + 2 * seen))
    return float(max(estimate + lean[0] - half[0], 0.0)), float(seen + lean[1] + half[1])


def _second_order_deviation(kernel: Kernel, x: Sample, y: Sample) -> float:
    n, m = len(x), len(y)
    a, b = _spaced_rows(x.points), _spaced_rows(y.points)
    return math.hypot(
        _interaction(kernel, a, a) * math.sqrt(2 / (n * (n - 1))),
        _interaction(kernel, b, b) * math.sqrt(2 / (m * (m - 1))),
        _interaction(kernel, a, b) * math.sqrt(4 / (n * m)),
    )


def _spaced_rows(points: Floats) -> Floats:
    order, _ = distinct_rows([points])
    step = -(-len(points) // SECOND_ORDER_ROWS)
    return points[order[step // 2 :: step]]


def _interaction(kernel: Kernel, a: Floats, b: Floats) -> float:
    """The root mean square of the kernel once what each row adds alone is taken out."""
    matrix = kernel_matrix(kernel, a, b)
    if a is b:
        n = len(a)
        np.fill_diagonal(matrix, 0)
        rows = matrix.sum(axis=1) / (n - 2)
        matrix -= rows[:, None] + rows - rows.sum() / (n - 1)
        np.fill_diagonal(matrix, 0)
        freedom = n * (n - 3)
    else:
        matrix -= matrix.mean(axis=0)
        matrix -= matrix.mean(axis=1, keepdims=True)
        freedom = (len(a) - 1) * (len(b) - 1)
    largest = float(np.abs(matrix).max())
    return largest and largest * math.sqrt(np.sum((matrix / largest) ** 2) / freedom)
