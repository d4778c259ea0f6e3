"""HSIC and CKA. The derivative in an entry of one kernel matrix is that of the other, centred."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ipmkit.engine.dependence import Moments, moments
from ipmkit.engine.sums import linear_term
from ipmkit.runtime.offload import offloaded
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.paired import PairedGeometry
from ipmkit.tensors.devices.pool import in_full_precision
from ipmkit.tensors.loss import Figures, Gradients
from ipmkit.tensors.rules.bandwidths import bandwidth_gradient, bandwidth_sources
from ipmkit.tensors.rules.call import Call


def rule(call: Call) -> tuple[Any, Figures]:
    result = call.run()
    return result, {"value": partial(_gradients, call, result)}


@dataclass(frozen=True, eq=False)
class _Blend:
    """The value's derivative in one matrix: shares of K and of L, less each row's level."""

    shares: Floats
    levels: Floats
    diagonal: Floats | None
    """For the unbiased value, what the diagonal would hold; it counts as 0."""

    @classmethod
    def of(cls, result: Any, found: Moments, side: int) -> "_Blend":
        n, unbiased = len(result.x), result.unbiased
        shares = np.eye(2)[1 - side]
        if result.name == "cka":
            norms = [float(found.hsic(k, k, unbiased)) for k in range(2)]
            shares /= math.sqrt(norms[0]) * math.sqrt(norms[1])
            shares[side] = -result.value / norms[side]
        shares /= n * (n - 3) if unbiased else n * n
        rows, diagonal = shares @ found.row_sums, shares @ found.diagonals
        if not unbiased:
            return cls(shares, (rows - rows.mean() / 2) / n, None)
        rows -= diagonal
        levels = (rows - rows.sum() / (2 * (n - 1))) / (n - 2)
        return cls(shares, levels, diagonal - 2 * levels)


def _gradients(call: Call, result: Any) -> Gradients:
    sides = call.sides(result.x, result.y)
    rows, kernels = [side.rows for side in sides], result.kernels
    given = [call.arguments[name] for name in ("kernel", "bandwidth")]
    each = zip(*(both if isinstance(both, tuple) else (both, both) for both in given), strict=True)
    sources = [bandwidth_sources(*settings) for settings in each]
    with offloaded(call.sums):
        found = moments(kernels, rows[0], rows[1], result.name == "cka", result.threads)
    blends = {
        index: _Blend.of(result, found, index)
        for index, side in enumerate(sides)
        if side.moving or any(source is not None for source in sources[index])
    }
    with in_full_precision(call.device):
        paired = PairedGeometry(kernels, rows, call.device)
        tall = sum(points.shape[1] for points in rows) <= 2 * len(rows[0])
        route = _by_features if tall and all(map(linear_term, kernels)) else _by_tiles
        forces = route(paired, blends)
    for index, by_term in forces.items():
        for term, source, force in zip(kernels[index].terms, sources[index], by_term, strict=True):
            yield sides[index].points, 2 * force
            if source is not None:
                yield source, bandwidth_gradient(term, [rows[index]], [2 * force])


def _by_tiles(paired: PairedGeometry, blends: dict[int, _Blend]) -> dict[int, list[Tensor]]:
    first = paired.sides[0][0]
    levels = {index: first.put(blend.levels) for index, blend in blends.items()}
    forces = {
        index: [torch.zeros_like(each.points, dtype=each.dtype) for each in paired.sides[index]]
        for index in blends
    }
    for rows, columns, tiles, matrices in paired.tiles():
        for index, blend in blends.items():
            factors = -levels[index][rows, None] - levels[index][columns]
            for share, matrix in zip(blend.shares.tolist(), matrices, strict=True):
                factors.add_(matrix, alpha=share)
            if blend.diagonal is not None and rows == columns:
                factors.fill_diagonal_(0)
            for force, tile in zip(forces[index], tiles[index], strict=True):
                force[rows] += tile.forces(factors)
    return forces


def _by_features(paired: PairedGeometry, blends: dict[int, _Blend]) -> dict[int, list[Tensor]]:
    """Linear kernels are products of thin matrices, so time is linear in the rows."""
    geometries = [geometry for (geometry,) in paired.sides]
    features = [each.centred(slice(None)) * math.sqrt(each.term.weight) for each in geometries]
    features = [each - each.mean(0) for each in features]  # as `moments` took them
    forces = {}
    for index, blend in blends.items():
        own, geometry = features[index], geometries[index]
        force = -geometry.put(blend.levels) @ own
        for share, each in zip(blend.shares.tolist(), features, strict=True):
            force = force + share * (each @ (each.T @ own)) if share else force
        if blend.diagonal is not None:
            force -= geometry.put(blend.diagonal)[:, None] * own
        forces[index] = [force * geometry.scales * math.sqrt(geometry.term.weight)]
    return forces
