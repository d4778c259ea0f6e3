"""Points pooled on a device, and the one primitive behind every sum there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ipmkit.engine.frame import Frame
from ipmkit.engine.metrics import SINGLE_RANGE
from ipmkit.kernels.kernel import Term
from ipmkit.kernels.radial import Radial
from ipmkit.measures.device_rows import DeviceRows
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.types import Floats, Integers
from ipmkit.tensors.devices.plain_tiles import Geometry, PlainTiles

RUN_COLUMNS = 4096
"""Single precision adds up at most this many terms; runs are added in double."""
CELLS_PER_BLOCK = 2**24


@cache
def runs_triton(device: torch.device) -> bool:
    """Whether this is an NVIDIA GPU that Triton supports, with Triton installed."""
    nvidia = device.type == "cuda" and torch.version.hip is None
    return (
        nvidia and torch.cuda.get_device_capability(device) >= (8, 0) and bool(find_spec("triton"))
    )


def exact(tensor: Tensor) -> Tensor:
    """In double precision, on the CPU if the device has none."""
    return (tensor.cpu() if tensor.is_mps else tensor).double()


def pooled(samples: Sequence[Any], device: torch.device) -> Tensor:
    """The samples end to end on the device."""
    parts = [
        each.tensor.to(device) if isinstance(each, DeviceRows) else _uploaded(each, device)
        for each in samples
    ]
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _uploaded(points: Floats, device: torch.device) -> Tensor:
    dtype = torch.float32 if device.type == "mps" else None
    return torch.tensor(np.ascontiguousarray(points[: len(points)]), dtype=dtype, device=device)


def in_full_precision(device: torch.device) -> Any:
    return torch.autocast(device.type, enabled=False)


@dataclass(frozen=True, eq=False)
class Pool:
    """Weighted points on a device, with their columns cut into bins at ``edges``."""

    points: Tensor
    weights: Tensor
    edges: Integers
    frame: Frame

    @classmethod
    def of(
        cls,
        samples: Sequence[Floats],
        weights: Sequence[Floats],
        frame: Frame | None,
        device: torch.device,
    ) -> "Pool":
        """With one bin for each sample."""
        edges = np.cumsum([0, *map(len, samples)])
        home = "cpu" if device.type == "mps" else device
        masses = [
            torch.full((len(each),), each[0], dtype=torch.float64, device=home)
            if each.min() == each.max()
            else torch.tensor(np.ascontiguousarray(each), dtype=torch.float64, device=home)
            for each in weights
        ]
        frame = frame or Frame.around(*samples)
        return cls(pooled(samples, device), torch.cat(masses), edges, frame)

    def in_double(self) -> "Pool":
        """For the rare sums that overflow single precision."""
        return replace(self, frame=replace(self.frame, single=False))

    def row_sums(
        self, terms: Sequence[Term], rows: slice, upper: bool = False, forces: bool = False
    ) -> Iterator[tuple[slice, Tensor, Tensor | None]]:
        """For each term and block of rows, their sums by bin, shape (bins, rows), and gradients."""
        starts = [np.arange(low, high, RUN_COLUMNS) for low, high in pairwise(self.edges)]
        runs = np.concatenate([*starts, self.edges[-1:]])
        bins = np.repeat(np.arange(len(starts)), list(map(len, starts)))
        gather = None
        if not np.array_equal(runs, self.edges):
            gather = indicator(bins, len(starts), self.points).T

        def by_bin(by_run: Tensor) -> Tensor:
            return exact(by_run) if gather is None else torch.tensordot(gather, exact(by_run), 1)

        cells = max(len(runs), len(starts)) * (self.points.shape[1] if forces else 1)
        for term in terms:
            tiles = self._tiles(term, runs)
            for block in cuts(rows.stop, max(128, CELLS_PER_BLOCK // cells), rows.start):
                with in_full_precision(self.points.device):
                    sums, pulls = tiles.run_sums(block, upper, forces)
                yield block, by_bin(sums), None if pulls is None else by_bin(pulls)

    def _tiles(self, term: Term, runs: Integers) -> Any:
        geometry = Geometry(term, self.frame, self.points)
        scales = geometry.host_scales
        sizes = self.frame.typical_norm(scales) or 1.0, scales.min(), scales.max()
        if (
            self.frame.single
            and runs_triton(self.points.device)
            and not (isinstance(term, Radial) and term.formula.slope is None)
            and all(1 / SINGLE_RANGE < size < SINGLE_RANGE for size in sizes)
        ):
            from ipmkit.tensors.devices.fused_tiles import FusedTiles

            return FusedTiles(geometry, self.frame, self.weights, runs)
        return PlainTiles(geometry, self.weights, runs)


def indicator(labels: Integers, count: int, beside: Tensor) -> Tensor:
    """One row for each label. A product with it adds up in a fixed order, unlike a scatter."""
    device = "cpu" if beside.is_mps else beside.device
    rows = torch.tensor(labels, device=device)[:, None]
    return (rows == torch.arange(count, device=device)).double()
