"""Which of two samples is nearer to a reference."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipmkit.distances.bandwidth import resolve_kernel
from ipmkit.distances.result import Result
from ipmkit.engine.frame import Frame
from ipmkit.engine.sums import margins, row_sums
from ipmkit.kernels.kernel import Kernel, KernelLike
from ipmkit.measures.inputs import as_samples
from ipmkit.measures.sample import require_rows
from ipmkit.runtime.types import Distribution, Floats
from ipmkit.tensors.door import on_device


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Closer(Result):
    """``difference`` is the unbiased MMD² to a less that to b, so negative where a is nearer."""

    difference: float
    standard_error: float
    pvalue: float
    bandwidth: Any

    @property
    def nearer(self) -> str:
        return "a" if self.difference <= 0 else "b"

    def _figures(self) -> dict[str, Any]:
        names = "nearer", "difference", "standard_error", "pvalue", "bandwidth"
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


@on_device
def closer(
    reference: Distribution,
    a: Distribution,
    b: Distribution,
    kernel: KernelLike = "gaussian",
    bandwidth: Any = "median",
    *,
    device: Any = None,
    threads: int | None = None,
) -> Closer:
    """Whether ``a`` or ``b`` is nearer to ``reference`` by MMD, with a two-sided p-value.

    The p-value is for both being equally far. It rests on a t approximation, which is
    conservative where all three samples come from one distribution.

    Parameters
    ----------
    reference, a, b : sample
        Three independent samples of at least 4 rows.
    kernel, bandwidth, device, threads
        As for `mmd`. The median is that of all three samples pooled.

    Returns
    -------
    Closer
        With ``nearer``, ``difference``, ``standard_error`` and ``pvalue``.

    Examples
    --------
    >>> real, good, bad = np.random.default_rng(0).normal([[0], [0.1], [1]], size=(3, 300))
    >>> result = closer(real, good, bad)
    >>> result.nearer, result.pvalue < 0.001
    ('a', True)
    """
    from scipy.special import stdtr

    samples = as_samples(reference, a, b, names=("reference", "a", "b"), weighted=False)
    require_rows(samples, 4, "closer")
    fitted = resolve_kernel(kernel, bandwidth, samples, threads)
    frame = Frame.shared_by(*(sample.points for sample in samples))
    (own_a, a_to_reference, reference_to_a), (own_b, b_to_reference, reference_to_b) = (
        _kernel_means(fitted, sample.points, samples[0].points, frame, threads)
        for sample in samples[1:]
    )
    difference = float(np.mean(own_a - 2 * a_to_reference) - np.mean(own_b - 2 * b_to_reference))
    influences = own_a - a_to_reference, own_b - b_to_reference, reference_to_b - reference_to_a
    error = 2 * math.sqrt(sum(each.var(ddof=1) / len(each) for each in influences))
    rounding = 1e-14 * max(np.abs(each).max() for each in (own_a, own_b, reference_to_a))
    ratio = abs(difference) / max(error, rounding, 1e-300)
    return Closer(
        "closer",
        difference=difference,
        standard_error=error,
        pvalue=float(2 * stdtr(min(map(len, samples)) - 1, -ratio)),
        bandwidth=fitted.bandwidth,
    )


def _kernel_means(
    kernel: Kernel, points: Floats, reference: Floats, frame: Frame, threads: int | None
) -> tuple[Floats, Floats, Floats]:
    """Each row's mean kernel to the other rows and to the reference, and the reverse."""
    n = len(points)
    own = row_sums(kernel, points, None, np.ones(n), threads, frame) - kernel.diagonal(points)
    outward, inward = margins(kernel, points, reference, threads, frame)
    return own / (n - 1), outward / len(reference), inward / n
