"""What a statistic is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ipmkit.inference.swaps.design import Swaps
from ipmkit.runtime.types import Distribution, Floats


@dataclass(frozen=True, eq=False)
class Trial:
    """Two samples as the user gave them, since each statistic reads them in its own way."""

    x: Distribution
    y: Distribution
    design: Callable[..., Swaps]
    """Makes the swaps for two sample sizes and, optionally, other settings of `design_swaps`."""
    n_resamples: int
    paired: bool
    rng: np.random.Generator
    threads: int | None
    options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Outcome:
    """The statistic on each split of ``swaps``, the observed one first."""

    swaps: Swaps
    values: Floats
    find_witness: Callable[[], Callable[[Any], Any]]
    settings: dict[str, Any] = field(default_factory=dict)


def witness_of(result: Any) -> Callable[[Any], Any]:
    if not hasattr(type(result), "witness"):
        raise AttributeError("this statistic has no witness; the distances and the default have")
    witness: Callable[[Any], Any] = result.witness
    return witness
