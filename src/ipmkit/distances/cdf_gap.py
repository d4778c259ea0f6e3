"""The gap between two CDFs on the line."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ipmkit.measures.inputs import Measure, as_measures
from ipmkit.measures.law import tabulated
from ipmkit.measures.sample import Sample
from ipmkit.measures.space import Space
from ipmkit.runtime.arguments import real_number
from ipmkit.runtime.types import Distribution
from ipmkit.transport.line.gap import LineGap
from ipmkit.transport.line.sample import SampleGap


def line_gap(p: Measure, q: Measure, threads: int | None = None) -> LineGap:
    """The CDF gap of two checked measures, by the method that suits them."""
    if p.space.dimension != 1:
        raise ValueError(
            f"{p.name} and {q.name} have dimension {p.space.dimension}, but only points on a line "
            "have a CDF; pass one column, or use wasserstein, dudley, energy or mmd"
        )
    p, q = tabulated(p), tabulated(q)
    if isinstance(p, Sample) and isinstance(q, Sample):
        return SampleGap.of(p, q, threads)
    from ipmkit.laws.gap import LawGap

    return LawGap(p, q)


@dataclass(frozen=True, eq=False)
class CdfGap:
    """The function F - G, for the CDFs F of p and G of q. Call it on numbers."""

    _gap: LineGap = field(repr=False)
    _space: Space = field(repr=False)

    def __call__(self, points: Any) -> Any:
        coordinates, shape = self._space.encode(points)
        return self._gap.at(coordinates[:, 0].astype(float)).reshape(shape)[()]

    def area(self, low: float = -math.inf, high: float = math.inf) -> float:
        """The signed area over a window. Over the whole line it is q's mean minus p's."""
        if real_number(low, "low") > real_number(high, "high"):
            raise ValueError(f"low ({low}) must not be above high ({high})")
        return self._gap.area(self._coordinate(low), self._coordinate(high))

    def total_area(self) -> float:
        """The area between the two CDFs, which is the Wasserstein distance."""
        return self._gap.total_area()

    def peak(self) -> tuple[float, float]:
        """Where the gap is widest, and the gap there, whose size is the Kolmogorov distance."""
        location, lead = self._gap.peak()
        return float(self._space.decode(np.array([location]))[0]), lead

    def _coordinate(self, value: float) -> float:
        return float(value if math.isinf(value) else self._space.encode(value)[0][0, 0])


def cdf_gap(p: Distribution, q: Distribution, *, threads: int | None = None) -> CdfGap:
    """The CDF of ``p`` minus the CDF of ``q``: positive where ``p`` lies further left.

    Parameters
    ----------
    p, q : sample, Discrete or SciPy distribution
        On the line.
    threads : int, optional
        By default, all cores.

    Returns
    -------
    CdfGap
        A function of numbers, with ``area``, ``total_area`` and ``peak``.

    Examples
    --------
    >>> lead = cdf_gap([0, 1], [1, 4])
    >>> lead([0.5, 9])
    array([0.5, 0. ])
    >>> lead.area(-1, 2), lead.total_area(), lead.peak()
    (1.0, 2.0, (0.0, 0.5))
    """
    p, q = as_measures(p, q)
    return CdfGap(line_gap(p, q, threads), p.space)
