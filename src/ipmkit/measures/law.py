"""SciPy distributions behind one interface."""

from dataclasses import dataclass
from typing import Any

from ipmkit.measures.space import Space


@dataclass(frozen=True, eq=False)
class Law:
    """A named distribution."""

    distribution: Any
    space: Space
    name: str


def is_law(data: Any) -> bool:
    """Whether ``data`` is a SciPy distribution, decided without importing SciPy."""
    return any(kind.__module__.startswith("scipy.stats") for kind in type(data).__mro__)


def as_law(data: Any, name: str) -> Law:
    return Law(data, Space(getattr(data, "dim", 1)), name)
