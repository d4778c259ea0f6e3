"""Rows free of their units, and what several families of features read from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ipmkit.runtime.types import Floats

LANDMARKS = 128
FARTHEST = 1e6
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
        landmarks = Rows(unplaced, pilot[: min(LANDMARKS, -(-len(pilot) // 2))]).scaled
        return replace(unplaced, landmarks=landmarks)

    @cached_property
    def _lifted(self) -> tuple[Floats, Floats]:
        landmarks = self.landmarks.astype(self.precision)
        return np.ascontiguousarray(-2 * landmarks.T), np.einsum("ij,ij->i", landmarks, landmarks)


@dataclass(frozen=True, eq=False)
class Rows:
    """A block of rows on a chart. Each reading is worked out once."""

    chart: Chart
    points: Floats

    @cached_property
    def scaled(self) -> Floats:
        with np.errstate(over="ignore"):
            scaled = np.subtract(self.points, self.chart.centre)
            scaled /= self.chart.scale
            scaled = scaled.astype(self.chart.precision, copy=False)
        return scaled.clip(-FARTHEST, FARTHEST, out=scaled)

    @cached_property
    def bounded(self) -> Floats:
        """The scaled rows with long ones pulled in, so that heavy tails drown nothing."""
        rows = self.scaled.clip(-TYPICAL, TYPICAL).astype(np.float32, copy=False)
        length = np.einsum("ij,ij->i", rows, rows)
        rows *= (1 / np.sqrt(1 + length / (rows.shape[1] + 8)))[:, None]
        return rows

    @cached_property
    def to_landmarks(self) -> Floats:
        """Squared distances. Rounding may leave the least of them a little below zero."""
        across, norms = self.chart._lifted
        squared = np.dot(self.scaled, across)
        squared += norms
        squared += np.einsum("ij,ij->i", self.scaled, self.scaled)[:, None]
        return np.asarray(squared, np.float32)


def _centre_and_scale(pilot: Floats) -> tuple[Floats, Floats]:
    """Medians, and root mean squares around them with the largest tenth of deviations capped."""
    columns = np.array(pilot.T, order="C")
    columns.sort()
    centre = columns[:, len(pilot) // 2].copy()
    with np.errstate(over="ignore"):
        deviations = np.abs(columns - centre[:, None])
    deviations.sort()
    # Counting only rows off the median keeps a scale for columns that are mostly one value.
    beyond = np.count_nonzero(deviations, axis=1) // 10
    limits = np.finfo(pilot.dtype)
    cap = deviations[np.arange(len(centre)), -1 - beyond].clip(4 * limits.tiny, limits.max)
    shares = np.minimum(deviations, cap[:, None]) / cap[:, None]
    return centre, cap * np.maximum(np.sqrt(np.mean(shares * shares, axis=1)), 0.25)
