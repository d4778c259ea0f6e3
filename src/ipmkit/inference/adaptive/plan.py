"""The first stage: features fitted to a bounded sample of the pooled rows, without labels."""

from dataclasses import dataclass, replace

import numpy as np

from ipmkit.inference.adaptive.family import Family
from ipmkit.inference.adaptive.far_rows import far_families
from ipmkit.inference.adaptive.moments import moment_families
from ipmkit.inference.adaptive.priors import shape_share
from ipmkit.inference.adaptive.rows import Chart, Rows
from ipmkit.inference.adaptive.shapes import shape_families, squared_bandwidths
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Floats

PILOT_ROWS = 2048
PILOT_CELLS = 2**20
HEAD_ROWS = 256


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that a worker needs to turn rows into features."""

    chart: Chart
    families: list[Family]

    def features(self, points: Floats) -> list[Floats]:
        rows = Rows(self.chart, points)
        return [family.features(rows) for family in self.families]


def pilot_size(rows: int, dimension: int) -> int:
    return min(rows, PILOT_ROWS, max(HEAD_ROWS, PILOT_CELLS // dimension))


def make_plan(pilot: Floats, threads: int | None = None) -> Plan:
    """Fit the features. The level is exact if ``pilot`` is a uniform draw, in random order, from
    the rows that can change sides."""
    with single_threaded_blas():
        chart = Chart.fit(pilot)
        head = Rows(chart, pilot[:HEAD_ROWS])
        bandwidths = squared_bandwidths(head)
        # Single precision serves unless the finest detail is tiny beside the landmarks' distance
        # from the centre, as in tight clusters far apart.
        if chart.reach < 1e3 * min(bandwidths, default=1.0):
            chart = replace(chart, precision=np.float32)
        rows = head if len(pilot) <= HEAD_ROWS else Rows(chart, pilot)
        share = shape_share(bandwidths)
        families = far_families(rows) + moment_families(rows, 1 - share)
        return Plan(chart, families + shape_families(rows, head, bandwidths, share, threads))
