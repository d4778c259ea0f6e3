"""Cheap lower bounds on the distances between two clouds, a block of rows at a time.

They are made in single precision, less a proven bound on its rounding. They only rule pairs out:
every distance that counts is measured again, directly and in double precision.
"""

import math

import numpy as np

from ipmkit.runtime.types import Floats
from ipmkit.transport.cloud import middle_of
from ipmkit.transport.metrics import Metric
from ipmkit.transport.scan import LANES, box_floors

UNDERFLOW = 1e-30


class Screen:
    """Lower bounds on (``zoom`` × distance)² from the rows of x to the rows of y."""

    def __init__(self, x: Floats, y: Floats, metric: Metric, diameter: float) -> None:
        self._metric = metric
        self.width = -(-len(y) // LANES) * LANES
        exponent = 0 if metric is Metric.ANGULAR else 40 - math.frexp(diameter)[1]
        self.zoom = math.ldexp(1.0, min(exponent, 1000))
        self._centre = middle_of(x, y)  # rounding grows with the distance from here
        self._rows, columns = self._lifted(x, len(x)), self._lifted(y, self.width)
        if metric.by_products:  # rows (x, 1, |x|²) times columns (-2y, |y|², 1)
            self._rows[:, -2] = 1
            columns[:, :-2] *= -2
            columns[:, -2], columns[:, -1] = columns[:, -1], 1
        self._columns = np.ascontiguousarray(columns.T)

    def _lifted(self, points: Floats, count: int) -> Floats:
        """Centred points, ending in their squared norm less an allowance, or in the allowance."""
        dimension = points.shape[1]
        lifted = np.zeros((count, dimension + 1 + self._metric.by_products), np.float32)
        near, ends = lifted[: len(points), :dimension], lifted[: len(points), -1]
        np.multiply(points - self._centre, self.zoom, out=near)
        rounding = (dimension + 8) * 2.0**-23
        if self._metric.by_products:
            ends[:] = np.einsum("ij,ij->i", near, near, dtype=float) * (1 - rounding) - UNDERFLOW
        elif self._metric is Metric.MANHATTAN:
            ends[:] = np.abs(near).sum(axis=1) * rounding + UNDERFLOW
        else:
            ends[:] = np.abs(near).max(axis=1) * 2.0**-21 + UNDERFLOW
        return lifted

    def fill(self, start: int, out: Floats) -> None:
        """Write the bounds of the rows from ``start`` on."""
        rows = self._rows[start : start + len(out)]
        if not self._metric.by_products:
            box_floors(rows, self._columns, int(self._metric), out)
            return
        np.matmul(rows, self._columns, out=out)
        if self._metric is Metric.ANGULAR:  # from squared chords to squared angles
            np.sqrt(out.clip(0, 4, out=out), out=out)
            out *= 0.5 - 2.0**-23
            np.square(np.arcsin(out, out=out), out=out)
            out *= 4 - 2.0**-17
