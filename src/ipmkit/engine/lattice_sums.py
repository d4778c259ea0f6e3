"""The sums of radial kernels over whole numbers, from how much mass stands at each lag."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from ipmkit.kernels.kernel import Kernel
from ipmkit.kernels.radial import Radial
from ipmkit.measures.stream import Stream
from ipmkit.runtime.types import Floats

FEWEST_ROWS = 1000
CELLS_PER_ROW = 32
ROUNDING_SHARE = 1e-14


def lattice_pair_sums(
    kernels: Sequence[Kernel], samples: Sequence[Floats], weights: Sequence[Floats]
) -> Floats | None:
    """As `pair_sums` in n log n time, or None where the points or the rounding do not allow it."""
    radial = [[t for t in kernel.terms if isinstance(t, Radial)] for kernel in kernels]
    if any(len(terms) < len(kernel.terms) for terms, kernel in zip(radial, kernels, strict=True)):
        return None
    if (tables := _tables(samples, weights)) is None:
        return None
    at_lags, lags = _masses_at_lags(tables), np.arange(1.0, tables.shape[1])
    # The transform spreads its rounding over all lags, even those that hold no mass.
    at_each_lag = np.finfo(float).eps * (tables**2).sum(axis=1).max()
    sums = np.empty((len(kernels), len(samples), len(samples)))
    for matrix, terms in zip(sums, radial, strict=True):
        with np.errstate(all="ignore"):
            values = np.asarray(sum(t.of_squared(np, (lags / t.bandwidth) ** 2) for t in terms))
            for (i, j), masses in at_lags.items():
                matrix[i, j] = matrix[j, i] = (values * masses).sum()
            rounding = at_each_lag * np.sqrt((values**2).sum())
        if not rounding <= ROUNDING_SHARE * abs(matrix).max() < np.inf:
            return None
    return sums


def _tables(samples: Sequence[Floats | Stream], weights: Sequence[Floats]) -> Floats | None:
    """Each sample's mass on a run of whole numbers, if a short one holds all the points.

    Streams are left to the tiles, which need no memory for each row.
    """
    rows, held = sum(map(len, samples)), [each for each in samples if not isinstance(each, Stream)]
    if len(held) < len(samples) or held[0].shape[1] > 1 or rows < FEWEST_ROWS:
        return None
    start = min(float(each.min()) for each in held)
    span = max(float(each.max()) for each in held) - start + 1
    too_wide = span * len(held) ** 2 > CELLS_PER_ROW * rows
    if too_wide or any((each != np.floor(each)).any() for each in held):
        return None
    places = ((each[:, 0].astype(float) - start).astype(np.intp) for each in held)
    return np.array([np.bincount(*each, int(span)) for each in zip(places, weights, strict=True)])


def _masses_at_lags(tables: Floats) -> dict[tuple[int, int], Floats]:
    """For each two tables, the mass of the pairs that lie 1, 2, ... apart."""
    span = tables.shape[1]
    size = 2 ** (2 * span - 1).bit_length()
    spectra = np.fft.rfft(tables, size)
    # The real part folds each lag together with its mirror image.
    return {
        (i, j): 2 * np.fft.irfft((spectra[i] * spectra[j].conj()).real, size)[1:span]
        for i, j in combinations_with_replacement(range(len(tables)), 2)
    }
