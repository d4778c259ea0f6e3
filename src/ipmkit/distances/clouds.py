"""Transport between two samples in many dimensions: prepare it, solve it, and check the proof."""

import math
from functools import partial

import numpy as np

from ipmkit.engine.distinct import distinct_rows
from ipmkit.judges.cones import Cones
from ipmkit.measures.sample import Sample, pooled_weights
from ipmkit.runtime.progress import Progress
from ipmkit.runtime.threads import thread_count
from ipmkit.runtime.types import Floats, Integers
from ipmkit.transport.capped import BestCap, CappedTransport, PartialPlan
from ipmkit.transport.flow.balance import Balance
from ipmkit.transport.flow.cloud import Cloud
from ipmkit.transport.flow.network import Plan
from ipmkit.transport.flow.screen import Screen
from ipmkit.transport.flow.simplex import ROUNDING
from ipmkit.transport.flow.solver import Potentials, Problem, Solution, are_few
from ipmkit.transport.metrics import Metric

FEW_COLUMNS = 16
MOST_POINTS = 500_000
MOST_PAIRS = 50_000**2
MOST_PRODUCTS = 10**12
"""Pairs times dimensions. A tenth of it applies to metrics that no matrix product gives."""


class CloudTransport(CappedTransport):
    """Two samples, solved once at one cap. `judge` and `moves` then describe that solution."""

    def __init__(
        self,
        p: Sample,
        q: Sample,
        metric: Metric,
        rtol: float,
        threads: int | None,
        *,
        may_seek_cap: bool = False,
    ) -> None:
        self._space, self._metric, self._rtol = p.space, metric, rtol
        self._threads = threads if threads is None else thread_count(threads)
        sides = [each.points for each in (p, q)]
        if metric is Metric.ANGULAR:
            sides = [metric.placed(p.space.decode(each.points), each.name) for each in (p, q)]
        weights = pooled_weights(p, q)
        self._balance = Balance.of((len(p), len(q)), weights, *_places(sides))
        n, m = map(len, self._balance.places)
        _refuse_too_large(n, m, p.space.dimension, metric)
        cloud = partial(Cloud.of, toured=not are_few(n * m, seeking_cap=may_seek_cap))
        clouds, self._orders = zip(
            *map(cloud, sides, self._balance.rows(), self._balance.surpluses), strict=True
        )
        self._flipped = len(clouds[0].points) < len(clouds[1].points)
        self._sources, self._sinks = clouds[::-1] if self._flipped else clouds
        nothing, zeros = np.empty(0, int), np.empty(0)
        plan = Plan(nothing, nothing, zeros, 0.0, 0.0)
        self._solution = Solution(
            plan, Potentials(0.0, zeros, zeros, 0.0, 0.0), 0.0, converged=True
        )
        self._margins = 1.0, 1.0

    def capped(self, cap: float) -> PartialPlan:
        """Here the cap may be infinite, and the cost is all that `judge` earns."""
        return PartialPlan(self._solve(cap, None), 0.0)

    def best_cap(self, scale: float) -> BestCap:
        value = self._solve(math.inf, scale)
        cap = self._solution.potentials.cap
        return BestCap(cap, PartialPlan(value * (cap / 2 + scale), 0.0), value)

    def bounds(self, value: float) -> tuple[float, float]:
        """The proven bounds on the solution's value, or on any multiple of it."""
        return value * self._margins[0], value * self._margins[1]

    def _solve(self, cap: float, scale: float | None) -> float:
        (x, supply), (y, demand) = self._sources[:2], self._sinks[:2]
        if len(y) == 0:
            return 0.0
        with Progress("Solving transport", None) as progress:
            screen = Screen(x, y, self._metric)
            screen.keep(self._threads)
            problem = Problem(
                self._sources, self._sinks, screen, self._threads, progress, cap, scale
            )
            solution = problem.solve(self._rtol)
        self._solution = solution
        lower, upper = problem.bounds(solution)
        whole = self._balance.whole
        if not problem.proves(solution, self._rtol):
            raise ArithmeticError(
                f"the transport solver could only prove that the value is between "
                f"{lower / whole!r} and {upper / whole!r}; pass a larger rtol to accept that"
            )
        value = upper
        if not solution.converged:  # the value is always what the witness earns
            judge = self.judge(cap if scale is None else solution.potentials.cap)
            earned = judge.sign * float(supply @ judge.score(x) - demand @ judge.score(y))
            value = min(max(problem.bounds(solution._replace(earned=earned))[0], lower), upper)
        if value:
            self._margins = min(lower / value, 1.0), upper / value * (1 + ROUNDING)
        return value / whole

    def judge(self, cap: float) -> Cones:
        """The solution's judge, of slope 1 and with scores within ±cap / 2."""
        _, high, low, _, _ = self._solution.potentials
        if len(low):  # the least shift that fits, since any shift costs digits
            shift = min(max(0.0, high.max() - cap / 2), low.min() + cap / 2)
            low = np.maximum(low - shift, -cap / 2)
        sign = -1.0 if self._flipped else 1.0
        return Cones(
            self._sinks.points, low, cap / 2, sign, self._metric, self._space, self._threads
        )

    def moves(self, cap: float) -> tuple[Integers, Integers, Floats]:
        """The solution's plan between the rows of p and q."""
        rows, columns, flows, _, _ = self._solution.plan
        origins, ends = (columns, rows) if self._flipped else (rows, columns)
        return self._balance.moves(self._orders[0][origins], self._orders[1][ends], flows)


def _places(sides: list[Floats]) -> tuple[Integers, Integers]:
    """As `distinct_rows`. Wide rows without zeros mostly differ in their first few columns."""
    if sides[0].shape[1] > 16 * FEW_COLUMNS and sides[0][:4, :FEW_COLUMNS].all():
        order, starts = distinct_rows(sides, slice(FEW_COLUMNS))
        if len(starts) == len(order):
            return order, starts
    return distinct_rows(sides)


def _refuse_too_large(n: int, m: int, dimension: int, metric: Metric) -> None:
    products = MOST_PRODUCTS if metric.by_products else MOST_PRODUCTS // 10
    most_pairs = min(MOST_PAIRS, products // dimension)
    if n * m > most_pairs or n + m > MOST_POINTS:
        raise ValueError(
            f"exact transport between {n:,} and {m:,} distinct points is too large: in dimension "
            f"{dimension} the limit is {most_pairs:,} pairs and {MOST_POINTS:,} points; "
            "use sliced_wasserstein or mmd, or pass fewer rows"
        )
