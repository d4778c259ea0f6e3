"""A way to swap rows between the tables."""

from dataclasses import dataclass

import numpy as np

from ipmkit.runtime.types import Booleans, Integers
from ipmkit.tables.verdict.swapping.days import FewDays


@dataclass(frozen=True, eq=False)
class Scheme:
    """A way to swap rows. ``groups``, ``strata`` and ``kept`` have an entry for each pooled row."""

    name: str = "rows"
    sentence: str = ""
    groups: Integers | None = None
    strata: Integers | None = None
    kept: Booleans | None = None
    too_short: bool = False
    independent: frozenset[str] = frozenset()
    """Columns that need none of this, and keep the power of swapping single rows."""
    copies: Integers | None = None
    """The groups that even those columns need."""
    few_days: FewDays | None = None
    """A second test that every finding must pass."""


def side_counts(codes: Integers, n: int) -> list[Integers]:
    """How often each code stands in either table. Missing ones are -1."""
    return [np.bincount(side + 1, minlength=codes.max() + 2)[1:] for side in np.split(codes, [n])]
