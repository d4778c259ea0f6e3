"""A family of features, and its views: the ways to read a difference from the features' gaps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ipmkit.inference.adaptive.rows import Rows
from ipmkit.runtime.types import Floats, Integers

Total = Callable[[Callable[[Rows], Floats]], Floats]
"""Sums a function's columns over all the rows, in one more pass."""

PEAK_SHARPNESS = 0.4


@dataclass(frozen=True, eq=False)
class View:
    """One statistic of a family's standardised gaps."""

    name: str
    prior: float
    """Its weight among the views, which sets its share of the level."""
    weights: Floats
    """How much each component counts."""
    peak: bool = False
    """Whether it looks for one large gap rather than many small ones."""

    def direction(self, gaps: Floats) -> Floats:
        """The combination of components that shows these gaps best."""
        if not self.peak:
            return self.weights * gaps
        squares = gaps * gaps
        # Past the noise, components of similar size all count.
        excess = (squares - squares.max()) / max(1.0, squares.max() / 20)
        return np.asarray(self.weights * gaps * np.exp(PEAK_SHARPNESS * excess))


class Family(ABC):
    """Features of single rows, fitted without labels."""

    axes: Floats | None = None
    """Turns features into uncorrelated components. Without it they are the components."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of features."""

    @abstractmethod
    def features(self, rows: Rows) -> Floats:
        """Float32, one row for each row."""

    @abstractmethod
    def views(self, totals: Floats) -> list[View]:
        """The views, which may depend on the features' sums over both samples together."""

    @abstractmethod
    def blame(self, coefficients: Floats, total: Total) -> Floats:
        """How much each column matters to the witness with these coefficients."""


def principal_axes(covariance: Floats, smallest: float) -> tuple[Floats, Floats]:
    """Variances down to ``smallest`` times the largest, largest first, and their axes."""
    variances, axes = np.linalg.eigh(covariance)
    kept: Integers = np.flatnonzero(variances > max(smallest * variances[-1], 1e-12))[::-1]
    return variances[kept], axes[:, kept]


def covariance_of(features: Floats) -> Floats:
    centred = features - features.sum(axis=0) / len(features)
    return np.asarray(np.divide(centred.T @ centred, len(features), dtype=float))
