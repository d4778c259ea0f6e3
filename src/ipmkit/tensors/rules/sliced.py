"""Sliced Wasserstein, whose gradient is the mean of those on its lines."""

from functools import partial
from typing import Any

import numpy as np

from ipmkit.engine.frame import Frame
from ipmkit.measures.tensors import on_host
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.threads import in_order
from ipmkit.runtime.types import Floats
from ipmkit.tensors.loss import Figures, Gradients
from ipmkit.tensors.rules.call import Call, needs_gradient
from ipmkit.tensors.rules.transport import witness_scores
from ipmkit.transport.slice_slopes import shadows_to_slopes

SHADOWS_PER_TASK = 2**17


def rule(call: Call) -> tuple[Any, Figures]:
    result = call.run()
    return result, {"value": partial(_gradients, call, result)}


def _gradients(call: Call, result: Any, factor: float) -> Gradients:
    p, q = sides = call.sides(result.p, result.q)
    points = np.concatenate([p.rows, q.rows]) - Frame.around(p.rows, q.rows).centre
    signed, lines = np.concatenate([p.masses, -q.masses]), result.directions
    given = call.arguments["directions"]

    def along(part: slice) -> tuple[Floats, Floats]:
        slopes = lines[part] @ points.T
        shadows_to_slopes(slopes, signed)
        # A line on which the samples coincide is at a corner, where 0 is a subgradient.
        shares = (result.values[part, None] > 0) * (factor / len(lines))
        turns = shares * (slopes @ points) if needs_gradient(given) else lines[part]
        return slopes.T @ (shares * lines[part]), turns

    parts = cuts(len(lines), max(16, SHADOWS_PER_TASK // len(points)))
    by_point, by_line = np.zeros_like(points), np.empty_like(lines)
    found = in_order(along, parts, call.arguments["threads"], label="Slicing")
    for part, (moves, turns) in zip(parts, found, strict=True):
        by_point += moves
        by_line[part] = turns
    for index, (side, moves) in enumerate(
        zip(sides, np.split(by_point, [len(p.rows)]), strict=True)
    ):
        yield from side.gradients(moves, witness_scores(result, side, index, factor))
    if needs_gradient(given):
        lengths = np.sum(on_host(given).reshape(lines.shape) * lines, axis=1, keepdims=True)
        yield given, (by_line - lines * np.sum(by_line * lines, axis=1, keepdims=True)) / lengths
