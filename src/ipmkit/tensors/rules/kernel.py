"""MMD and energy. Every gradient is read from the fields of the two samples on each other."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from operator import is_
from typing import Any

import numpy as np
import torch

from ipmkit.engine.finite import require_finite
from ipmkit.engine.frame import Frame
from ipmkit.engine.slopes.fields import Fields
from ipmkit.engine.sums import pair_sums
from ipmkit.kernels.kernel import Kernel, Term
from ipmkit.kernels.polynomial import Polynomial
from ipmkit.measures.sample import Sample, mass_of_distinct_pairs
from ipmkit.measures.tensors import is_tensor
from ipmkit.runtime.offload import offloaded
from ipmkit.runtime.types import Floats
from ipmkit.tensors.loss import Figures, Gradients
from ipmkit.tensors.rules.bandwidths import bandwidth_gradient, bandwidth_sources, by_source
from ipmkit.tensors.rules.call import Call, Side
from ipmkit.tensors.rules.fields import Job, sums_come_free


def rule(call: Call) -> tuple[Any, Figures]:
    measures = call.measures()
    tape = _Tape(call, call.sides(*measures))
    samples = all(isinstance(each, Sample) for each in measures)
    fuse = samples and torch.is_grad_enabled() and any(tape.wanted)
    with offloaded({**call.sums, "pair_sums": tape.pair_sums} if fuse else call.sums):
        result = call.run(*measures)
    gradients = partial(tape.gradients, result.kernel)
    return result, {
        # The root has a corner at 0, where 0 is a subgradient.
        "value": partial(gradients, result.value and 0.5 / result.value, False),
        "squared": partial(gradients, 1.0, False),
        "squared_unbiased": partial(gradients, 1.0, True),
    }


class _Tape:
    """Keeps the fields from the pass that finds the value, or else finds them going backward."""

    def __init__(self, call: Call, sides: list[Side]) -> None:
        self.call, self.sides = call, sides
        self.sources = []  # energy has one term and no bandwidth
        if "kernel" in call.arguments:
            self.sources = bandwidth_sources(call.arguments["kernel"], call.arguments["bandwidth"])
        stretching = any(source is not None for source in self.sources)
        self.moving = [stretching or side.moving for side in sides]
        self.wanted = [stretching or side.moving or side.weighing for side in sides]
        self.found: list[Fields] = []
        self.frame: Frame | None = None

    def pair_sums(
        self,
        kernels: Sequence[Kernel],
        samples: Sequence[Floats],
        weights: Sequence[Floats],
        threads: int | None,
        frame: Frame,
    ) -> Floats:
        """The engine's `pair_sums`, from the fields where it is asked about the user's own rows."""
        self.found, self.frame = [], frame
        own = all(map(is_, samples, (side.rows for side in self.sides)))
        if not (own and sums_come_free(kernels[0], self.call)):
            with offloaded(self.call.sums):
                return pair_sums(kernels, samples, weights, threads, frame)
        sums = np.zeros((1, 2, 2))
        self.found = self._fields(kernels[0], samples, weights)
        for fields in self.found:
            for (i, j), field in fields.items():
                sums[0, i, j] += weights[i].dot(field.potentials)
        return require_finite(sums)

    def gradients(self, kernel: Kernel, slope: float, unbiased: bool, factor: float) -> Gradients:
        """Those of a figure that has this ``slope`` in the squared distance."""
        factor *= slope
        if not self.found:
            rows, masses = [side.rows for side in self.sides], [side.masses for side in self.sides]
            self.found = self._fields(kernel, rows, masses)
        for (source, terms), fields in zip(
            by_source(kernel, self.sources), self.found, strict=True
        ):
            by_points = []
            for i, side in compress(enumerate(self.sides), self.wanted):
                (potentials, forces), across = fields[i, i], fields[i, 1 - i]
                if unbiased:
                    potentials, forces = _without_own_pair(terms, side, potentials, forces)
                by_point = None
                if self.moving[i]:
                    by_point = forces - across.forces
                    by_point *= 2 * factor
                by_points.append(by_point)
                by_mass = (potentials - across.potentials) * (2 * factor) if side.weighing else None
                yield from side.gradients(by_point, by_mass)
            if source is not None:
                rows = [side.rows for side in self.sides]
                yield source, bandwidth_gradient(terms[0], rows, by_points)

    def _fields(
        self, kernel: Kernel, rows: Sequence[Floats], masses: Sequence[Floats]
    ) -> list[Fields]:
        job = Job(
            rows, masses, self.wanted, self.moving, self.frame or Frame.around(*rows), self.call
        )
        return [job.fields(terms) for _, terms in by_source(kernel, self.sources)]


def _without_own_pair(
    terms: list[Term], side: Side, potentials: Floats, forces: Any
) -> tuple[Floats, Any]:
    """A sample's field on itself for the unbiased mean, Σ w w' k / Σ w w' off the diagonal."""
    masses, own = side.masses, np.zeros(len(potentials))
    others = mass_of_distinct_pairs(masses)
    for term in terms:
        if isinstance(term, Polynomial):  # radial terms are 0 and flat on the diagonal
            points = side.rows - term.anchor + term.pivot
            inner = term.scale * np.einsum("ij,ij->i", points, points) + term.shift
            own += term.weight * inner**term.degree
            if forces is not None:
                slopes = term.weight * term.degree * term.scale * inner ** (term.degree - 1)
                surplus = (masses**2 * slopes)[:, None] * points
                forces = forces - (forces.new_tensor(surplus) if is_tensor(forces) else surplus)
    potentials = potentials - masses * own
    mean = masses @ potentials / others
    return (potentials + masses * mean) / others, None if forces is None else forces / others
