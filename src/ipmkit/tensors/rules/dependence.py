"""HSIC and CKA. The derivative in an entry of one kernel matrix is that of the other, centred."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ipmkit.engine import dependence
from ipmkit.engine.linear_moments import TallMoments, WideMoments
from ipmkit.engine.moments import Blend
from ipmkit.engine.slopes.paired import paired_forces
from ipmkit.measures.inputs import as_samples
from ipmkit.tensors.devices.paired import PairedGeometry
from ipmkit.tensors.devices.pool import in_full_precision
from ipmkit.tensors.loss import Figures, Gradients
from ipmkit.tensors.rules.bandwidths import bandwidth_gradient, bandwidth_sources, by_source
from ipmkit.tensors.rules.call import Call, Side
from ipmkit.tensors.rules.fields import is_one_pass

ALIGNED = 0.95


def rule(call: Call) -> tuple[Any, Figures]:
    samples = [
        as_samples(given, names=name, weighted=False)[0]
        for given, name in zip(call.inputs, "xy", strict=True)
    ]
    result = call.run(*samples)
    return result, {"value": partial(_gradients, call, call.sides(*samples), result)}


def _gradients(call: Call, sides: list[Side], result: Any, factor: float) -> Gradients:
    rows, kernels, moments = [side.rows for side in sides], result.kernels, result.witness.moments
    threads = call.arguments["threads"]
    given = [call.arguments[name] for name in ("kernel", "bandwidth")]
    each = zip(*(both if isinstance(both, tuple) else (both, both) for both in given), strict=True)
    sources = [bandwidth_sources(*settings) for settings in each]
    blends = {
        index: moments.blend(index, result.unbiased, result.name == "cka", 2 * factor)
        for index, side in enumerate(sides)
        if side.moving or any(source is not None for source in sources[index])
    }
    # Near 1, the two shares of CKA's blend cancel.
    aligned = result.name == "cka" and abs(result.value) > ALIGNED
    single = all(each.dtype == np.float32 for each in rows) and not aligned
    groups = list(map(by_source, kernels, sources))
    forces: dict[int, list[Any]]
    if isinstance(moments, TallMoments | WideMoments):
        if aligned and moments.sides[0].dtype is np.float32:
            rows = [each.astype(float) for each in rows]
            moments = dependence.moments(kernels, *rows, True, result.unbiased, threads)
        forces = {
            index: [moments.forces(rows, index, blend, threads)] for index, blend in blends.items()
        }
    elif not call.sums and all(len(each) == 1 and is_one_pass(each[0][1]) for each in groups):
        wanted = {index: (blend.shares, blend.levels) for index, blend in blends.items()}
        found = paired_forces([each[0][1] for each in groups], rows, wanted, single, threads)
        forces = {index: [force] for index, force in found.items()}
    else:
        groups = [
            [(source, [term]) for source, term in zip(each, kernel.terms, strict=True)]
            for each, kernel in zip(sources, kernels, strict=True)
        ]
        with in_full_precision(call.device):
            forces = _by_tiles(PairedGeometry(kernels, rows, call.device), blends)
    for index, parts in forces.items():
        for (source, terms), force in zip(groups[index], parts, strict=True):
            yield sides[index].points, force
            if source is not None:
                yield source, bandwidth_gradient(terms[0], [rows[index]], [force])


def _by_tiles(paired: PairedGeometry, blends: dict[int, Blend]) -> dict[int, list[Tensor]]:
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
