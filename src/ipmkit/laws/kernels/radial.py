"""A radial kernel where an input is a continuous law: in closed form for normals if it can be."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ipmkit.engine.sums import row_sums
from ipmkit.kernels.kernel import Kernel
from ipmkit.kernels.radial import Radial
from ipmkit.laws.accuracy import needs_samples
from ipmkit.laws.cdfs import components
from ipmkit.laws.kernels.gaussians import Gaussians, normals
from ipmkit.laws.kernels.polynomial import moments
from ipmkit.laws.kernels.quadrature import Quadrature
from ipmkit.laws.kernels.remainder import split_quadratic
from ipmkit.laws.kernels.term_gap import TermGap, within_sample
from ipmkit.laws.pieces import through_polynomials
from ipmkit.laws.tails import has_mean
from ipmkit.measures.inputs import Measure
from ipmkit.measures.law import Law
from ipmkit.measures.sample import Sample
from ipmkit.runtime.types import Floats

CANCELLED = 1e-6
"""A difference below this share of its terms is left with fewer than ten digits."""
MANY_POINTS = 700
"""From here on, fitting a kernel mean once is cheaper than working it out at every point."""


def radial_gap(term: Radial, p: Measure, q: Measure, threads: int | None) -> TermGap:
    closed = Gaussians.of(term, p.space.dimension)
    if not all(normals(each) for each in (p, q) if isinstance(each, Law)):
        closed = None
    if closed is None and p.space.dimension > 1:
        raise needs_samples(f"MMD with the {term.name} kernel")
    quadrature = Quadrature(term, p, q) if p.space.dimension == 1 else None
    of_laws = partial(_laws_scores, closed, quadrature, p, q)
    if isinstance(p, Law) and isinstance(q, Law):
        return TermGap(*_between_laws(closed, quadrature, p, q), of_laws)

    sample, law, sign = (p, q, 1) if isinstance(p, Sample) else (q, p, -1)
    assert isinstance(sample, Sample) and isinstance(law, Law)
    if closed:
        in_law = closed.between(law, law)
    else:
        assert quadrature is not None
        in_law = quadrature.energies()[sign > 0]
    in_sample = within_sample(term, sample, threads)
    between = -sign * float(sample.masses @ of_laws(sample.points))
    within = (in_sample, in_law) if sign > 0 else (in_law, in_sample)
    squared = (in_sample - between) + (in_law - between)
    if (
        quadrature
        and squared < CANCELLED * abs(between)
        and quadrature.bandwidth > quadrature.spread
    ):
        squared = _without_quadratic(term, p, q, threads, abs(between)) or squared
    scores = partial(_with_sample, of_laws, Kernel.of_terms(term), sample, sign, threads)
    return TermGap(squared, (*within, between), scores)


def _without_quadratic(
    term: Radial, p: Measure, q: Measure, threads: int | None, size: float
) -> float | None:
    """MMD² from the means and the kernel's remainder, if its terms are below this ``size``."""
    split = split_quadratic(term)
    if split is None or not (has_mean(p) and has_mean(q)):
        return None
    curvature, remainder = split
    rest = radial_gap(remainder, p, q, threads)
    shift = moments(p, q, 1)[2].item() / np.ravel(term.bandwidth)[0]
    return float(rest.squared + 2 * curvature * shift**2) if abs(rest.means[2]) < size else None


def _between_laws(
    closed: Gaussians | None, quadrature: Quadrature | None, p: Law, q: Law
) -> tuple[float, tuple[float, float, float]]:
    if closed:
        pp, qq, pq = closed.between(p, p), closed.between(q, q), closed.between(p, q)
        if p.normal and q.normal:
            stretch = p.normal.covariance - q.normal.covariance
            if p.components:  # a difference of rounded squares would lose digits
                ours, theirs = p.components[0].scale, q.components[0].scale
                stretch = np.array([[(ours - theirs) * (ours + theirs)]])
            return closed.squared(p.normal, q.normal, stretch), (pp, qq, pq)
        if (pp - pq) + (qq - pq) > CANCELLED * abs(pq):
            return (pp - pq) + (qq - pq), (pp, qq, pq)
    assert quadrature is not None
    pp, qq, squared = quadrature.energies()
    return squared, (pp, qq, (pp + qq - squared) / 2)


def _laws_scores(
    closed: Gaussians | None, quadrature: Quadrature | None, p: Measure, q: Measure, points: Floats
) -> Floats:
    """The kernel mean of p minus that of q, leaving out whichever is a sample."""

    def means(at: Floats) -> Floats:
        if closed is None:
            assert quadrature is not None
            return quadrature.means(at[:, 0])
        return np.array([closed.at(p, at), closed.at(q, at)])

    points = points.astype(float, copy=False)
    if len(points) < MANY_POINTS or quadrature is None or (closed and len(closed.weights) == 1):
        ours, theirs = means(points)
    else:
        marks = np.concatenate([part.marks for part in components(p, q)])
        ours, theirs = through_polynomials(lambda at: means(at[:, None]), points[:, 0], marks)
    return np.asarray(ours - theirs)


def _with_sample(
    of_laws: Callable[[Floats], Floats],
    kernel: Kernel,
    sample: Sample,
    sign: int,
    threads: int | None,
    points: Floats,
) -> Floats:
    ours, theirs = (each.astype(float, copy=False) for each in (points, sample.points))
    return of_laws(points) + sign * row_sums(kernel, ours, theirs, sample.masses, threads)
