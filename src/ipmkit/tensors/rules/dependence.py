"""HSIC and CKA. The derivative in an entry of one kernel matrix is that of the other, centred."""

from functools import partial
from typing import Any

import numpy as np
import torch

from ipmkit.engine import dependence
from ipmkit.engine.finite import require_finite
from ipmkit.engine.linear_moments import TallMoments, WideMoments
from ipmkit.engine.moments import Blend, Moments
from ipmkit.engine.slopes.paired import PairedSlopes
from ipmkit.kernels.kernel import Kernel
from ipmkit.measures.inputs import as_samples
from ipmkit.runtime.offload import offloaded
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.paired import PairedGeometry, tall_forces
from ipmkit.tensors.devices.pool import in_full_precision
from ipmkit.tensors.loss import Figures, Gradients
from ipmkit.tensors.products import products_for
from ipmkit.tensors.rules.bandwidths import bandwidth_gradient, bandwidth_sources
from ipmkit.tensors.rules.call import Call, Side
from ipmkit.tensors.rules.fields import in_one_pass

LINEAR = TallMoments, WideMoments
ONE_TILE_ROWS = 512
ALIGNED = 0.95
"""Above this, the two shares of CKA's blend cancel."""
FAINT = 1e-4
"""A kernel that varies by less than this share of its mean square needs double precision."""


def rule(call: Call) -> tuple[Any, Figures]:
    samples = [
        as_samples(given, names=name, weighted=False)[0]
        for given, name in zip(call.inputs, "xy", strict=True)
    ]
    tape = _Tape(call, call.sides(*samples))
    fuse = tape.wanted and torch.is_grad_enabled() and not call.sums
    with offloaded({"moments": tape.moments} if fuse else call.sums):
        result = call.run(*samples)
    return result, {"value": partial(tape.gradients, result)}


class _Tape:
    """Keeps what the pass that finds the value has prepared, for the pass going backward."""

    def __init__(self, call: Call, sides: list[Side]) -> None:
        self.call, self.sides, self.threads = call, sides, call.arguments["threads"]
        given = [call.arguments[name] for name in ("kernel", "bandwidth")]
        kernels, bandwidths = (each if isinstance(each, tuple) else (each, each) for each in given)
        self.sources = list(map(bandwidth_sources, kernels, bandwidths))
        self.wanted = [
            index
            for index, (side, sources) in enumerate(zip(sides, self.sources, strict=False))
            if side.moving or any(source is not None for source in sources)
        ]
        self.paired: PairedSlopes | None = None

    def moments(
        self,
        kernels: tuple[Kernel, Kernel],
        x: Floats,
        y: Floats,
        norms: bool,
        unbiased: bool,
        threads: int | None,
    ) -> Moments:
        """The engine's `moments`, from the tiles of the gradient where one pass serves a kernel."""
        terms = [in_one_pass(each.terms) for each in kernels]
        if not all(terms) or any(len(set(map(id, each))) > 1 for each in self.sources):
            with offloaded({}):
                return dependence.moments(kernels, x, y, norms, unbiased, threads)
        for single in (x.dtype == y.dtype == np.float32, False):
            with np.errstate(all="ignore"), products_for((x, y), ONE_TILE_ROWS) as multiply:
                self.paired = PairedSlopes(terms, (x, y), single, multiply, threads)
                found = self.paired.moments()
            squares = found.products.diagonal() / found.count**2
            if not self.paired.single or (found.hsic(unbiased).diagonal() >= FAINT * squares).all():
                break
        require_finite(found.products)
        return found

    def gradients(self, result: Any, factor: float) -> Gradients:
        moments, cka, kernels = result.witness.moments, result.name == "cka", result.kernels
        x, y = (side.rows for side in self.sides)
        on_cpu = self.paired or isinstance(moments, LINEAR)
        if cka and result.value > ALIGNED and on_cpu and x.dtype == y.dtype == np.float32:
            x, y = x.astype(float), y.astype(float)
            moments = self.moments(kernels, x, y, True, result.unbiased, self.threads)
        blends = {k: moments.blend(k, result.unbiased, cka, 2 * factor) for k in self.wanted}
        for index, parts in self._forces(kernels, [x, y], moments, blends).items():
            side, terms = self.sides[index], kernels[index].terms
            sources = self.sources[index] or [None] * len(terms)
            for source, term, force in zip(sources, terms, parts, strict=False):
                yield side.points, force
                if source is not None:
                    yield source, bandwidth_gradient(term, [side.rows], [force])

    def _forces(
        self,
        kernels: tuple[Kernel, Kernel],
        rows: list[Floats],
        moments: Moments,
        blends: dict[int, Blend],
    ) -> dict[int, list[Any]]:
        """For each side, those of each term, or of all terms at once where they are alike."""
        device = self.call.device
        if isinstance(moments, TallMoments) and self.call.sums:
            held = [side.resident_rows for side in self.sides]
            return {k: [tall_forces(moments, held, k, each, device)] for k, each in blends.items()}
        if isinstance(moments, LINEAR):
            return {k: [moments.forces(rows, k, each, self.threads)] for k, each in blends.items()}
        if self.paired:
            with products_for(rows, ONE_TILE_ROWS):
                return {k: [each] for k, each in self.paired.forces(blends).items()}
        with in_full_precision(device):
            return PairedGeometry(kernels, rows, device).forces(blends)
