"""What the default test returns."""

from dataclasses import dataclass
from typing import Any

from ipmkit.inference.adaptive.finding import Finding
from ipmkit.inference.result import TestResult


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptiveResult(TestResult):
    """A `TestResult` that also says what kind of difference is strongest, how large, and where.

    These describe a real difference only where the p-value is small.
    """

    finding: Finding

    @property
    def view(self) -> str:
        """One of "mean", "spread", "correlation", "shape" and "far rows"."""
        return self.finding.view

    @property
    def effect(self) -> float:
        """The witness's gap in standard deviations of its scores, on rows that it never saw."""
        return self.finding.effect()

    @property
    def columns(self) -> list[Any]:
        """Up to ten columns that matter most to the witness: names for frames, else positions."""
        names = self.finding.space.columns
        return [column if names is None else names[column] for column in self.finding.columns]

    def _findings(self) -> dict[str, Any]:
        return {"view": self.view, "effect": self.effect}
