"""The engine's sums, under the same names, on one device. Only their answers return to the host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from ipmkit.engine import sums as engine
from ipmkit.engine.dependence import moments
from ipmkit.engine.finite import require_finite
from ipmkit.engine.frame import Frame
from ipmkit.engine.linear_moments import is_tall
from ipmkit.engine.linear_sums import linear_term
from ipmkit.engine.moments import Moments
from ipmkit.kernels.kernel import Kernel
from ipmkit.measures.tensors import on_host
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.offload import Substitutes, offloaded
from ipmkit.runtime.types import Floats, Integers
from ipmkit.tensors.devices.features import plan_sums
from ipmkit.tensors.devices.paired import PairedGeometry
from ipmkit.tensors.devices.plain_tiles import Geometry
from ipmkit.tensors.devices.pool import RUN_COLUMNS, Pool, in_full_precision, pooled

NAMES = "pair_sums", "bin_sums", "row_sums", "margins", "kernel_matrix", "moments"


@dataclass(frozen=True)
class DeviceSums:
    device: torch.device

    def substitutes(self) -> Substitutes:
        return {name: getattr(self, name) for name in NAMES} | {
            "plan_sums": partial(plan_sums, self.device)
        }

    def pair_sums(
        self,
        kernels: Sequence[Kernel],
        samples: Sequence[Floats],
        weights: Sequence[Floats],
        threads: int | None = None,
        frame: Frame | None = None,
    ) -> Floats:
        if len(kernels) == 1 and linear_term(kernels[0]):
            with offloaded({}):  # that needs no pairs
                return engine.pair_sums(kernels, samples, weights, threads, frame)
        pool = Pool.of(samples, weights, frame, self.device)
        return np.array([_finite(_by_bins, kernel, pool) for kernel in kernels])

    def bin_sums(
        self,
        kernel: Kernel,
        points: Floats,
        edges: Integers,
        threads: int | None = None,
        frame: Frame | None = None,
    ) -> Floats:
        pool = Pool.of([points], [np.ones(len(points))], frame, self.device)
        return _finite(_by_bins, kernel, replace(pool, edges=np.asarray(edges)))

    def row_sums(
        self,
        kernel: Kernel,
        a: Floats,
        b: Floats | None,
        weights: Floats,
        threads: int | None = None,
        frame: Frame | None = None,
    ) -> Floats:
        if linear_term(kernel):
            with offloaded({}):
                return engine.row_sums(kernel, a, b, weights, threads, frame)
        samples, masses = ([a], [weights]) if b is None else ([a, b], [np.zeros(len(a)), weights])
        pool = Pool.of(samples, masses, frame, self.device)
        return _finite(_by_rows, kernel, replace(pool, edges=pool.edges[-2:]), len(a))

    def margins(
        self,
        kernel: Kernel,
        a: Floats,
        b: Floats,
        threads: int | None = None,
        frame: Frame | None = None,
    ) -> tuple[Floats, Floats]:
        down = self.row_sums(kernel, a, b, np.ones(len(b)), threads, frame)
        return down, self.row_sums(kernel, b, a, np.ones(len(a)), threads, frame)

    def kernel_matrix(
        self, kernel: Kernel, a: Floats, b: Floats, threads: int | None = None
    ) -> Floats:
        matrix, points, frame = (
            np.zeros((len(a), len(b))),
            pooled([a, b], self.device),
            Frame.around(a, b),
        )
        for term in kernel.terms:
            geometry = Geometry(term, frame, points)
            for across in cuts(len(b), RUN_COLUMNS):
                columns = slice(len(a) + across.start, len(a) + across.stop)
                for rows in cuts(len(a), max(1, geometry.cells // (across.stop - across.start))):
                    with in_full_precision(self.device):
                        matrix[rows, across] += on_host(geometry.tile(rows, columns).values())
        return matrix

    def moments(self, kernels: tuple[Kernel, Kernel], x: Floats, y: Floats, *rest: Any) -> Moments:
        if all(map(linear_term, kernels)) and is_tall(x, y):
            with offloaded({}):
                return moments(kernels, x, y, *rest)
        with in_full_precision(self.device):
            return PairedGeometry(kernels, [x, y], self.device).moments()


def _by_bins(kernel: Kernel, pool: Pool) -> Floats:
    edges = torch.tensor(pool.edges, device=pool.weights.device)
    upper: Any = 0
    for rows, sums, _ in pool.row_sums(kernel.terms, slice(0, len(pool.weights)), upper=True):
        places = torch.arange(rows.start, rows.stop, device=edges.device)[:, None]
        upper += sums @ (((edges[:-1] <= places) & (places < edges[1:])) * pool.weights[rows, None])
    total: Floats = on_host(upper + upper.T)
    return total


def _by_rows(kernel: Kernel, pool: Pool, count: int) -> Floats:
    totals = np.zeros(count)
    for rows, sums, _ in pool.row_sums(kernel.terms, slice(0, count)):
        totals[rows] += on_host(sums[0])
    return totals


def _finite(add_up: Callable[..., Floats], kernel: Kernel, pool: Pool, *args: Any) -> Floats:
    sums = add_up(kernel, pool, *args)
    if pool.frame.single and not np.isfinite(sums).all():
        sums = add_up(kernel, pool.in_double(), *args)
    return require_finite(sums)
