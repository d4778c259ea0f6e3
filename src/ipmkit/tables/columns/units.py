"""Columns that write each value in the unit that suits it, as 900 MB beside 1.2 GB."""

from collections.abc import Iterable

_FAMILIES: tuple[dict[str, float], ...] = (
    {"B": 1, "bytes": 1, "kB": 1e3}
    | {f"{prefix}B": 1e3**power for power, prefix in enumerate("KMGT", 1)}
    | {f"{prefix}iB": 1024.0**power for power, prefix in enumerate("KMGT", 1)},
    {"μg": 1e-6, "mg": 1e-3, "g": 1, "kg": 1e3},
    {"μm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3},
    {"ml": 1e-3, "mL": 1e-3, "cl": 1e-2, "l": 1, "L": 1},
    {"ns": 1e-9, "μs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600},
)


def conversions(units: Iterable[str], target: str) -> dict[str, float]:
    """What each of the units is worth in the target. Those of another quantity are left out."""
    family = next((each for each in _FAMILIES if target in each), {target: 1})
    return {unit: family[unit] / family[target] for unit in units if unit in family}
