"""HSIC and CKA. The derivative in an entry of one kernel matrix is that of the other, centred."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ipmkit.engine.linear_sums import linear_term
from ipmkit.engine.slopes.paired import paired_forces
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.paired import PairedGeometry
from ipmkit.tensors.devices.pool import in_full_precision
from ipmkit.tensors.loss import Figures, Gradients
from ipmkit.tensors.rules.bandwidths import bandwidth_gradient, bandwidth_sources, by_source
from ipmkit.tensors.rules.call import Call
from ipmkit.tensors.rules.fields import is_one_pass, keeps_digits

ALIGNED = 0.95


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
    def of(cls, result: Any, side: int) -> "_Blend":
        n, unbiased, found = len(result.x), result.unbiased, result.moments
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
    blends = {
        index: _Blend.of(result, index)
        for index, side in enumerate(sides)
        if side.moving or any(source is not None for source in sources[index])
    }
    # Near 1, the two shares of CKA's blend cancel.
    aligned = result.name == "cka" and abs(result.value) > ALIGNED
    single = all(each.dtype == np.float32 for each in rows) and not aligned
    tall = sum(points.shape[1] for points in rows) <= 2 * len(rows[0])
    groups = list(map(by_source, kernels, sources))
    forces: dict[int, list[Any]]
    if not call.sums and all(len(each) == 1 and is_one_pass(each[0][1]) for each in groups):
        wanted = {index: (blend.shares, blend.levels) for index, blend in blends.items()}
        found = paired_forces([each[0][1] for each in groups], rows, wanted, single, result.threads)
        forces = {index: [force] for index, force in found.items()}
    else:
        groups = [
            [(source, [term]) for source, term in zip(each, kernel.terms, strict=True)]
            for each, kernel in zip(sources, kernels, strict=True)
        ]
        with in_full_precision(call.device):
            paired = PairedGeometry(kernels, rows, call.device)
            if tall and all(map(linear_term, kernels)):
                forces = _by_features(paired, blends, single and not call.sums and keeps_digits())
            else:
                forces = _by_tiles(paired, blends)
    for index, parts in forces.items():
        for (source, terms), force in zip(groups[index], parts, strict=True):
            yield sides[index].points, 2 * force
            if source is not None:
                yield source, bandwidth_gradient(terms[0], [rows[index]], [2 * force])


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


def _by_features(
    paired: PairedGeometry, blends: dict[int, _Blend], single: bool
) -> dict[int, list[Tensor]]:
    """Linear kernels are products of thin matrices, so time is linear in the rows."""
    geometries = [geometry for (geometry,) in paired.sides]
    features, lengths = [], []
    for geometry in geometries:
        dtype = torch.float32 if single else geometry.dtype
        centred = geometry.points - geometry.centre.to(dtype)
        centred -= centred.mean(0)  # as the moments took them
        largest = max(abs(float(each)) for each in centred.aminmax()) or 1.0
        features.append(centred.div_(largest))
        lengths.append(largest * geometry.host_scales[0] * math.sqrt(geometry.term.weight))
    forces = {}
    for index, blend in blends.items():
        own, geometry = features[index], geometries[index]
        unit = lengths[index] * geometry.host_scales[0] * math.sqrt(geometry.term.weight)
        force = (geometry.put(-unit * blend.levels, own.dtype) @ own).repeat(len(own), 1)
        for share, each, length in zip(blend.shares, features, lengths, strict=True):
            if share:
                force.addmm_(each, each.T @ own, alpha=float(unit * share * length**2))
        if blend.diagonal is not None:
            force.addcmul_(geometry.put(-unit * blend.diagonal, own.dtype)[:, None], own)
        forces[index] = [force]
    return forces
