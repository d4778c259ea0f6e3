"""What one term of a kernel makes of two inputs."""

from collections.abc import Callable
from typing import NamedTuple

from ipmkit.engine.sums import pair_sums
from ipmkit.kernels.kernel import Kernel, Term
from ipmkit.measures.sample import Sample
from ipmkit.runtime.types import Floats


class TermGap(NamedTuple):
    squared: float
    means: tuple[float, float, float]
    """Within p, within q and between them, less what `Kernel.base` gives a sample."""
    scores: Callable[[Floats], Floats]
    """The kernel mean of p minus that of q, at (n, d) coordinates."""


def within_sample(term: Term, sample: Sample, threads: int | None) -> float:
    points = sample.points.astype(float, copy=False)
    return pair_sums([Kernel.of_terms(term)], [points], [sample.masses], threads).item()
