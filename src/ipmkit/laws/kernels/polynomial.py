"""A polynomial kernel where an input is a law: it compares moments."""

import math
from functools import partial

import numpy as np

from ipmkit.kernels.polynomial import Polynomial
from ipmkit.laws.accuracy import needs_samples
from ipmkit.laws.cdfs import components
from ipmkit.laws.expectation import expectation
from ipmkit.laws.kernels.term_gap import TermGap, within_sample
from ipmkit.measures.inputs import Measure
from ipmkit.measures.law import shifted
from ipmkit.measures.sample import Sample
from ipmkit.runtime.types import Floats, Integers


def polynomial_gap(term: Polynomial, p: Measure, q: Measure, threads: int | None) -> TermGap:
    """The kernel is a weighted sum of x^j y^j, or in several dimensions of x_j y_j."""
    if term.degree > 1 and p.space.dimension > 1:
        raise needs_samples("MMD with a polynomial kernel")
    powers = np.arange(1, term.degree + 1)
    factors = np.array([math.comb(term.degree, j) for j in powers], dtype=float)
    factors *= term.weight * term.scale**powers * term.shift ** (term.degree - powers)
    ours, theirs, lead = moments(p, q, term.degree)
    constant = term.weight * term.shift**term.degree
    bases = [
        float(each.masses @ term.base(each.points)) if isinstance(each, Sample) else 0.0
        for each in (p, q)
    ]
    pp, qq = (
        within_sample(term, each, threads)
        if isinstance(each, Sample)
        else constant + float((factors * own**2).sum())
        for each, own in ((p, ours), (q, theirs))
    )
    pq = constant + float((factors * ours * theirs).sum()) - sum(bases)
    scores = partial(_scores, factors * lead, powers)
    return TermGap(float((factors * lead**2).sum()), (pp, qq, pq), scores)


def moments(p: Measure, q: Measure, degree: int) -> tuple[Floats, Floats, Floats]:
    """The moments of p and of q, and their difference, taken near the mass to keep its digits."""
    if p.space.dimension > 1:
        return _mean(p), _mean(q), _mean(p) - _mean(q)
    centre, orders = components(p, q)[0].median, range(1, degree + 1)
    ours, theirs = (np.array([_moment(each, centre, j) for j in orders]) for each in (p, q))
    expand = np.array([[math.comb(j, i) * centre ** max(j - i, 0) for i in orders] for j in orders])
    of_centre = centre ** np.array(orders)
    return of_centre + expand @ ours, of_centre + expand @ theirs, expand @ (ours - theirs)


def _mean(measure: Measure) -> Floats:
    if isinstance(measure, Sample):
        return measure.masses @ measure.points
    assert measure.normal is not None
    return measure.normal.mean


def _moment(measure: Measure, centre: float, power: int) -> float:
    if isinstance(measure, Sample):
        return float(measure.masses @ (measure.points[:, 0].astype(float) - centre) ** power)
    try:
        return expectation(lambda points: points[:, 0] ** power, shifted(measure, -centre))
    except ValueError as error:
        raise ValueError(f"this kernel needs moment {power} of {measure.name}: {error}") from None


def _scores(coefficients: Floats, powers: Integers, points: Floats) -> Floats:
    return np.asarray(points.astype(float) ** powers @ coefficients)
