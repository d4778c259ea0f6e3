"""Sliced Wasserstein, whose gradient is the mean of those on its lines."""

from functools import partial
from typing import Any

import numpy as np
import torch

from ipmkit.measures.inputs import as_measures
from ipmkit.measures.probes import middle_of
from ipmkit.measures.tensors import on_host
from ipmkit.runtime.offload import offloaded
from ipmkit.runtime.types import Floats
from ipmkit.tensors.loss import Figures, Gradients
from ipmkit.tensors.rules.call import Call, Side, needs_gradient
from ipmkit.tensors.rules.transport import witness_scores
from ipmkit.transport.slice_slopes import Slopes, slice_slopes


def rule(call: Call) -> tuple[Any, Figures]:
    measures = as_measures(*call.inputs)
    tape = _Tape(call, call.sides(*measures))
    wanted = tape.turning or any(side.moving for side in tape.sides)
    # Only equal masses add up exactly, which lets the gradient's pass stand in for the value's.
    fuse = wanted and torch.is_grad_enabled() and all(side.weights is None for side in tape.sides)
    with offloaded({"slice_costs": tape.slice_costs} if fuse else {}):
        result = call.run(*measures)
    return result, {"value": partial(tape.gradients, result)}


class _Tape:
    """Keeps the slopes from the pass that finds the value, or else finds them going backward."""

    def __init__(self, call: Call, sides: list[Side]) -> None:
        self.call, self.sides = call, sides
        self.turning = needs_gradient(call.arguments["directions"])
        self.found: Slopes | None = None
        self.unit = 1.0

    def slice_costs(self, points: Floats, n: int, _: None, lines: Floats, *rest: Any) -> Floats:
        m = len(points) - n
        self.unit = 1 / (n * m)
        self.found = self._slopes(points, np.repeat([float(m), -n], [n, m]), lines)
        return self.found.costs * self.unit

    def gradients(self, result: Any, factor: float) -> Gradients:
        (p, q), lines = self.sides, result.directions
        if self.found is None:
            points = np.concatenate([p.rows, q.rows]) - middle_of(p.rows, q.rows)
            signed = np.concatenate([p.masses, -q.masses])
            self.found = self._slopes(points, signed, lines * (result.values[:, None] > 0))
        _, by_point, by_line = self.found
        share = factor * self.unit / len(lines)
        for index, moves in enumerate(np.split(by_point, [len(p.rows)])):
            side = self.sides[index]
            scores = witness_scores(result, side, index, factor)
            yield from side.gradients(share * moves if side.moving else None, scores)
        if self.turning:
            given = self.call.arguments["directions"]
            lengths = np.sum(on_host(given).reshape(lines.shape) * lines, axis=1, keepdims=True)
            across = by_line - lines * np.sum(by_line * lines, axis=1, keepdims=True)
            yield given, share * across / lengths

    def _slopes(self, points: Floats, signed: Floats, lines: Floats) -> Slopes:
        (p, q), threads = self.sides, self.call.arguments["threads"]
        moving = slice(0 if p.moving else len(p.rows), len(points) if q.moving else len(p.rows))
        return slice_slopes(points, signed, lines, moving, self.turning, p.rows.dtype, threads)
