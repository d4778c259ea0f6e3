"""The sums of radial kernels over whole numbers, from how much mass stands at each lag."""

from collections.abc import Sequence

import numpy as np

from ipmkit.kernels.kernel import Kernel
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.types import Floats

FEWEST_ROWS = 1000
CELLS_PER_ROW = 32
ROUNDING_SHARE = 1e-14


def lattice_pair_sums(
    kernels: Sequence[Kernel], samples: Sequence[Floats], weights: Sequence[Floats]
) -> Floats | None:
    """As `pair_sums` in n log n time, or None where the points or the rounding do not allow it."""
    rows = sum(map(len, samples))
    if samples[0].shape[1] > 1 or rows < FEWEST_ROWS:
        return None
    radial = [[t for t in kernel.terms if isinstance(t, Radial)] for kernel in kernels]
    if any(len(terms) < len(kernel.terms) for terms, kernel in zip(radial, kernels, strict=True)):
        return None
    start = min(float(each.min()) for each in samples)
    span = max(float(each.max()) for each in samples) - start + 1
    too_wide = span * len(samples) ** 2 > CELLS_PER_ROW * rows
    if too_wide or any((each != np.floor(each)).any() for each in samples):
        return None
    tables = np.array(
        [
            np.bincount((each[:, 0].astype(float) - start).astype(np.intp), masses, int(span))
            for each, masses in zip(samples, weights, strict=True)
        ]
    )
    size = 2 ** int(2 * span - 1).bit_length()
    spectra = np.fft.rfft(tables, size)
    # The real part folds each lag together with its mirror image.
    at_lags = 2 * np.fft.irfft((spectra[:, None] * spectra.conj()).real, size)[..., 1 : int(span)]
    lags = np.arange(1.0, span)
    with np.errstate(all="ignore"):
        values = np.array(
            [sum(t.of_squared(np, (lags / t.bandwidth) ** 2) for t in terms) for terms in radial]
        )
        sums: Floats = (values[:, None, None] * at_lags).sum(axis=-1)
        # The transform spreads its rounding over all lags, even those that hold no mass.
        at_each_lag = np.finfo(float).eps * (tables**2).sum(axis=1).max()
        rounding = at_each_lag * np.sqrt((values**2).sum(axis=1))
    trusted = np.isfinite(rounding) & (rounding <= ROUNDING_SHARE * abs(sums).max(axis=(1, 2)))
    return sums if trusted.all() else None
