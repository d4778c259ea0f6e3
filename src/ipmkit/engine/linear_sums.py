"""The sums of a linear kernel, from the samples' means rather than from pairs of rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ipmkit.engine.finite import require_finite
from ipmkit.engine.plan import BLOCK_CELLS
from ipmkit.kernels.kernel import Kernel
from ipmkit.kernels.polynomial import Polynomial
from ipmkit.measures.stream import Stream, per_row
from ipmkit.runtime.cuts import cuts_by_cells
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Floats


def linear_term(kernel: Kernel) -> Polynomial | None:
    """The kernel's only term, where that is linear and so needs no pairs."""
    term, *others = kernel.terms
    return term if isinstance(term, Polynomial) and term.degree == 1 and not others else None


def linear_pair_sums(
    term: Polynomial, samples: Sequence[Floats], weights: Sequence[Floats]
) -> Floats:
    means = np.array([_moment(term, *each) for each in zip(samples, weights, strict=True)])
    return require_finite(term.weight * term.scale * (means @ means.T)[None])


def linear_row_sums(term: Polynomial, a: Floats, b: Floats, weights: Floats) -> Floats:
    moment = term.weight * term.scale * _moment(term, b, weights)
    return require_finite(per_row(partial(_along, term, moment), a))


def _along(term: Polynomial, moment: Floats, points: Floats) -> Floats:
    sums = np.empty(len(points))
    with single_threaded_blas():
        for part in cuts_by_cells(points.shape, BLOCK_CELLS // 16):
            sums[part] = (points[part] - term.anchor) @ moment
    return sums


def _moment(term: Polynomial, points: Floats | Stream, weights: Floats) -> Floats:
    """The weighted sum of the points around the anchor."""
    if isinstance(points, Stream):
        return np.asarray(sum(points.map(partial(_moment, term), weights)))
    with single_threaded_blas():
        parts = cuts_by_cells(points.shape, BLOCK_CELLS // 128)
        moment: Floats = np.sum([(points[p] - term.anchor).T @ weights[p] for p in parts], axis=0)
    return moment
