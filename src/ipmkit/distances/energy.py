"""The energy distance: MMD for the kernel -|x - y|."""

from ipmkit.distances.bandwidth import energy_kernel
from ipmkit.distances.kernel_distance import KernelDistance, kernel_distances
from ipmkit.measures.inputs import as_measures
from ipmkit.runtime.types import Distribution


def energy(p: Distribution, q: Distribution, *, threads: int | None = None) -> KernelDistance:
    """The root of 2 E|x - y| - E|x - x'| - E|y - y'|. It needs no bandwidth.

    On the line it costs one sort; in more dimensions, time grows with the square of the rows.

    Parameters
    ----------
    p, q
        Samples, `Discrete` or SciPy distributions.
    threads
        By default, the cores that the process may use. The result does not depend on it.

    Examples
    --------
    >>> energy([0, 1], [1, 2]).squared
    1.0
    """
    measures = as_measures(p, q)
    return kernel_distances("energy", [energy_kernel(measures)], measures, threads)[0]
