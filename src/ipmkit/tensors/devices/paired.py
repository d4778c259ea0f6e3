"""The same tiles under two kernels, for HSIC and CKA."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ipmkit.engine.finite import require_finite
from ipmkit.engine.frame import Frame
from ipmkit.engine.linear_moments import TallMoments
from ipmkit.engine.moments import Blend, Moments
from ipmkit.kernels.kernel import Kernel
from ipmkit.measures.tensors import on_host
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.plain_tiles import Geometry
from ipmkit.tensors.devices.pool import exact, pooled


class PairedGeometry:
    """For each of two paired samples, the geometry of each term of its kernel."""

    def __init__(
        self, kernels: Sequence[Kernel], samples: Sequence[Floats], device: torch.device
    ) -> None:
        self.kernels, self.samples = kernels, samples
        self.sides = []
        for kernel, points in zip(kernels, samples, strict=True):
            frame, tensor = Frame.around(points), pooled([points], device)
            self.sides.append([Geometry(term, frame, tensor) for term in kernel.terms])

    def tiles(self) -> Iterator[tuple[slice, slice, list[list[Any]], list[Tensor]]]:
        """Rows, columns, each side's tile for each term, and each side's kernel values."""
        parts = cuts(len(self.samples[0]), math.isqrt(self.sides[0][0].cells // 4))
        for rows, columns in product(parts, repeat=2):
            tiles = [[each.tile(rows, columns) for each in side] for side in self.sides]
            values = [sum((t.values() for t in rest), first.values()) for first, *rest in tiles]
            yield rows, columns, tiles, values

    def moments(self) -> Moments:
        products: Any = 0
        row_sums = exact(self.sides[0][0].put(np.zeros((2, len(self.samples[0])))))
        for rows, _, _, values in self.tiles():
            both = exact(torch.stack(values))
            products += both.flatten(1) @ both.flatten(1).T
            row_sums[:, rows] += both.sum(2)
        diagonals = [k.diagonal(each) for k, each in zip(self.kernels, self.samples, strict=True)]
        return Moments(
            row_sums.shape[1],
            require_finite(on_host(products)),
            on_host(row_sums),
            np.array(diagonals),
        )

    def forces(self, blends: dict[int, Blend]) -> dict[int, list[Tensor]]:
        """For each side in ``blends`` and each term, the rows' sums of blend times gradient."""
        levels = {index: self.sides[0][0].put(blend.levels) for index, blend in blends.items()}
        forces = {
            index: [torch.zeros_like(each.points, dtype=each.dtype) for each in self.sides[index]]
            for index in blends
        }
        for rows, columns, tiles, matrices in self.tiles():
            for index, blend in blends.items():
                factors = -levels[index][rows, None] - levels[index][columns]
                for share, matrix in zip(blend.shares.tolist(), matrices, strict=True):
                    factors.add_(matrix, alpha=share)
                if blend.diagonal is not None and rows == columns:
                    factors.fill_diagonal_(0)
                for force, tile in zip(forces[index], tiles[index], strict=True):
                    force[rows] += tile.forces(factors)
        return forces


def tall_forces(
    moments: TallMoments, samples: Sequence[Any], side: int, blend: Blend, device: torch.device
) -> Tensor:
    """`TallMoments.forces` on a device, in double precision so that no TF32 setting applies."""
    features = []
    for points, each, mean in zip(samples, moments.sides, moments.means, strict=True):
        rows = exact(pooled([points], device))
        rows = rows - rows.new_tensor(0.0 if each.shift is None else each.shift[0])
        features.append(rows.div_(each.unit).sub_(rows.new_tensor(mean)))
    put, steepness = features[side].new_tensor, moments.sides[side].steepness
    forces = torch.zeros_like(features[side])
    for k, matrix in moments.force_maps(side, blend).items():
        forces.addmm_(features[k], put(matrix))
    if blend.diagonal is not None:
        forces -= put(steepness * blend.levels) @ features[side]
        forces.addcmul_(put(-steepness * blend.diagonal)[:, None], features[side])
    return forces
