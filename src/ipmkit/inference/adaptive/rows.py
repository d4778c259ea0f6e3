"""Rows free of their units, and what several families of features read from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ipmkit.measures.tensors import namespace_of
from ipmkit.runtime.types import Floats

LANDMARKS = 128
FARTHEST = 1e4
TYPICAL = 3.0


@dataclass(frozen=True, eq=False)
class Chart:
    """A robust centre and scale for each column, and landmarks among the scaled rows."""

    centre: Floats
    scale: Floats
    landmarks: Floats
    precision: type[np.floating[Any]] = np.float64

    @classmethod
    def fit(cls, pilot: Floats) -> "Chart":
        """From pooled rows in random order."""
        centre, scale = _centre_and_scale(pilot)
        unplaced = cls(centre, scale, np.empty((0, len(centre))))
        count = min(LANDMARKS if len(centre) > 1 else LANDMARKS // 2, -(-len(pilot) // 2))
        return replace(unplaced, landmarks=Rows(unplaced, pilot[:count]).scaled)

    @property
    def reach(self) -> float:
        """The largest squared length of a landmark, which sets the rounding error of distances."""
        return max(float(self._lifted[1].max()), 1.0)

    @cached_property
    def _lifted(self) -> tuple[Floats, Floats]:
        landmarks = self.landmarks.astype(self.precision)
        return np.ascontiguousarray(-2 * landmarks.T), np.einsum("ij,ij->i", landmarks, landmarks)


@dataclass(frozen=True, eq=False)
class Rows:
    """A block of rows on a chart. Each reading is worked out once.

    On a device, the points and the chart hold tensors, so readings and features go through `xp`.
    """

    chart: Chart
    points: Floats

    @cached_property
    def xp(self) -> Any:
        return namespace_of(self.points)

    def as_features(self, values: Any) -> Floats:
        """In float32, or on a device in the chart's precision, which TF32 cannot touch."""
        dtype = np.float32 if self.xp is np else self.chart.precision
        cast: Floats = self.xp.asarray(values, dtype=dtype, device=values.device)
        return cast

    @cached_property
    def scaled(self) -> Floats:
        with np.errstate(over="ignore"):
            moved = self.points - self.chart.centre
            moved /= self.chart.scale
            scaled: Floats = self.xp.asarray(moved, dtype=self.chart.precision, device=moved.device)
        self.xp.clip(scaled, -FARTHEST, FARTHEST, out=scaled)
        return scaled

    @cached_property
    def bounded(self) -> Floats:
        """The scaled rows with long ones pulled in, so that heavy tails drown nothing."""
        rows = self.as_features(self.scaled.clip(-TYPICAL, TYPICAL))
        length = self.xp.einsum("ij,ij->i", rows, rows)
        rows *= (1 / self.xp.sqrt(1 + length / (rows.shape[1] + 8)))[:, None]
        return rows

    @cached_property
    def ends(self) -> Floats:
        """The least and the greatest scaled value of each column."""
        return np.array([self.scaled.min(axis=0), self.scaled.max(axis=0)])

    @cached_property
    def to_landmarks(self) -> Floats:
        """Squared distances. Rounding may leave the least of them a little below zero."""
        across, norms = self.chart._lifted
        squared = self.scaled @ across
        squared += norms
        squared += self.xp.einsum("ij,ij->i", self.scaled, self.scaled)[:, None]
        return self.as_features(squared)


def _centre_and_scale(pilot: Floats) -> tuple[Floats, Floats]:
    """Medians, and root mean squares around them with the largest tenth of deviations capped."""
    columns = np.array(pilot.T, order="C")
    columns.sort()
    centre = columns[:, len(pilot) // 2].copy()
    with np.errstate(over="ignore"):
        deviations = np.minimum(np.abs(columns - centre[:, None]), np.finfo(pilot.dtype).max / 2)
    deviations.sort()
    # Counting only rows off the median keeps a scale for columns that are mostly one value.
    off = np.count_nonzero(deviations, axis=1)
    high, middle = deviations[np.arange(len(centre)), [-1 - off // 10, -1 - off // 3]]
    # The second bound holds where a code for "missing", like 1e9, fills over a tenth of the rows.
    cap = (4 * np.minimum(high / 4, middle)).clip(4 * np.finfo(pilot.dtype).tiny)
    shares = np.minimum(deviations, cap[:, None]) / cap[:, None]
    return centre, cap * np.maximum(np.sqrt(np.mean(shares * shares, axis=1)), 0.25)
