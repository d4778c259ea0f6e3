"""The refusal of kernel sums that have left the range of floats."""

import numpy as np

from ipmkit.runtime.types import Floats


def require_finite(sums: Floats) -> Floats:
    if not np.isfinite(sums).all():
        raise ValueError(
            "the kernel is infinite or NaN for some pairs of points; "
            "rescale very large values, or check the kernel's formula"
        )
    return sums
