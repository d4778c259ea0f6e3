"""Total variation: the panel of all scores from 0 to 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ipmkit.distances.result import Distance
from ipmkit.judges.indicator import Indicator
from ipmkit.measures.cells import Table, tabulate
from ipmkit.runtime.types import Distribution


@dataclass(frozen=True, eq=False, repr=False)
class TotalVariation(Distance):
    """The largest difference in the probability of one event, and that event."""

    find_best_set: Callable[[], list[Any]] = field(kw_only=True)
    table: Table | None = field(kw_only=True, default=None)
    """The two sides' masses, cell by cell, where there are finitely many cells."""

    @cached_property
    def best_set(self) -> list[Any]:
        """Where p has more mass than q: labels, intervals (low, high), or tuples of those."""
        return self.find_best_set()

    def _figures(self) -> dict[str, Any]:
        return {**super()._figures(), "best_set": _for_json(self.best_set)}


def _for_json(label: Any) -> Any:
    if isinstance(label, list | tuple):
        return [_for_json(each) for each in label]
    return label if isinstance(label, str | int | float | np.number | None) else str(label)


def total_variation(
    p: Distribution, q: Distribution, bins: Any = None, *, threads: int | None = None
) -> TotalVariation:
    """The share of mass that must change place to turn ``p`` into ``q``.

    Parameters
    ----------
    p, q : sample, Discrete or SciPy distribution
        Samples hold labels, whole numbers, or rows of those. Among labels, all that is missing
        counts as the one label None.
    bins : int or sequence of edges, optional
        For each column of numbers, and required for samples with fractions. A count gives bins
        at pooled quantiles. Values outside given edges fall in two further, open bins.
    threads : int, optional
        By default, all cores.

    Returns
    -------
    TotalVariation
        Its witness is 1 on ``best_set``, and 0 elsewhere.

    Examples
    --------
    >>> result = total_variation(["cat", "cat", "cat", "dog"], ["cat", "dog", "dog", "eel"])
    >>> result.value, result.best_set
    (0.5, ['cat'])
    >>> total_variation([0.1, 0.2, 0.7], [0.6, 0.8], bins=[0, 0.5, 1]).best_set
    [(0.0, 0.5)]
    """
    table = tabulate(p, q, bins, threads)
    best = table.cells.take(table.p > table.q)
    return TotalVariation(
        "total_variation",
        min(math.fsum(np.abs(table.p - table.q)) / 2, 1.0),
        p=p,
        q=q,
        find_witness=partial(Indicator, best),
        table=table,
        find_best_set=best.described,
    )
