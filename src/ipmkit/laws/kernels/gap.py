"""A whole kernel where an input is a continuous law: the sum over its terms."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ipmkit.kernels import distance
from ipmkit.kernels.kernel import Kernel, Term
from ipmkit.kernels.polynomial import Polynomial
from ipmkit.laws.kernels.energy import energy_gap
from ipmkit.laws.kernels.polynomial import polynomial_gap
from ipmkit.laws.kernels.radial import radial_gap
from ipmkit.laws.kernels.term_gap import TermGap
from ipmkit.measures.inputs import Measure
from ipmkit.runtime.types import Floats


def kernel_gap(kernel: Kernel, p: Measure, q: Measure, threads: int | None) -> TermGap:
    """Each input is a sample or a continuous law."""
    squares, means, scores = zip(*(_of_term(t, p, q, threads) for t in kernel.terms), strict=True)
    pp, qq, pq = np.sum(means, axis=0).tolist()
    return TermGap(max(sum(squares), 0.0), (pp, qq, pq), partial(_summed, scores))


def _of_term(term: Term, p: Measure, q: Measure, threads: int | None) -> TermGap:
    if isinstance(term, Polynomial):
        return polynomial_gap(term, p, q, threads)
    if term.formula is distance.FORMULA and p.space.dimension == 1:
        return energy_gap(p, q)
    return radial_gap(term, p, q, threads)


def _summed(parts: Sequence[Callable[[Floats], Floats]], points: Floats) -> Floats:
    return sum((part(points) for part in parts), np.zeros(len(points)))
