"""The fields of two samples on each other, by the quickest route for each term."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch

from ipmkit.engine.frame import Frame
from ipmkit.engine.slopes.fields import Field, Fields, radial_fields
from ipmkit.engine.tiles import sharing_a_metric
from ipmkit.kernels import distance
from ipmkit.kernels.kernel import Kernel, Term
from ipmkit.kernels.polynomial import Polynomial
from ipmkit.kernels.radial import Radial
from ipmkit.measures.tensors import is_tensor, on_host
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.pool import Pool
from ipmkit.tensors.products import products_for
from ipmkit.tensors.rules.call import Call

ONE_TILE_ROWS = 300
"""Up to this many rows, as in a training batch, planning a sweep takes as long as the sums."""


def sums_come_free(kernel: Kernel, call: Call) -> bool:
    """Whether the compiled pass that finds the fields can stand in for the engine's own."""
    return not call.sums and all(map(_is_compiled, kernel.terms))


def in_one_pass(terms: Sequence[Term]) -> Sequence[Term]:
    """The terms, shortest first, if one compiled pass over one tile serves them all; else none."""
    first, *others = sharing_a_metric(terms) if len(terms) > 1 else [terms]
    return first if not others and all(map(_is_compiled, terms)) else ()


def _is_compiled(term: Term) -> bool:
    return isinstance(term, Radial) and term.formula.slope is not None


class Job(NamedTuple):
    """Fields are needed at the ``wanted`` samples, and forces at the ``moving`` ones."""

    rows: Sequence[Floats]
    masses: Sequence[Floats]
    wanted: list[bool]
    moving: list[bool]
    frame: Frame
    call: Call

    def fields(self, terms: Sequence[Term]) -> Fields:
        total, *others = self._parts(terms)
        for fields in others:
            total = {
                cell: Field(*map(_added, total[cell], fields[cell]))
                for cell in total.keys() & fields
            }
        return total

    def _parts(self, terms: Sequence[Term]) -> Iterator[Fields]:
        compiled = []
        for term in terms:
            if isinstance(term, Polynomial) and term.degree == 1:
                yield {cell: self._linear(term, *cell) for cell in self._cells()}
            elif isinstance(term, Polynomial):
                yield self._without_anchor(term, self._by_tiles(term))
            elif term.formula is distance.FORMULA and len(self.frame.centre) == 1:
                yield {cell: self._on_the_line(*cell) for cell in self._cells()}
            elif self.call.sums or not _is_compiled(term):
                yield self._by_tiles(term)
            else:
                compiled.append(term)
        threads = self.call.arguments["threads"]
        for group in sharing_a_metric(compiled):
            radial = [term for term in group if isinstance(term, Radial)]
            with products_for(self.rows, ONE_TILE_ROWS) as multiply:
                job = self.rows, self.masses, self.moving, threads, self.frame, multiply
                fields = radial_fields(radial, *job)
            yield fields

    def _cells(self) -> list[tuple[int, int]]:
        return [(i, j) for i, j in product(range(2), repeat=2) if self.wanted[i]]

    def _by_tiles(self, term: Term, pool: Pool | None = None) -> Fields:
        pool = pool or Pool.of(self.rows, self.masses, self.frame, self.call.device)
        fields: Fields = {}
        for i in np.flatnonzero(self.wanted).tolist():
            rows = slice(*pool.edges[i : i + 2].tolist())
            blocks: list[Any] = list(pool.row_sums([term], rows, forces=self.moving[i]))
            potentials = on_host(torch.cat([sums for _, sums, _ in blocks], dim=1))
            finite, forces = np.isfinite(potentials).all(), [None, None]
            if self.moving[i]:
                pulls = torch.cat([pulls for _, _, pulls in blocks], dim=1)
                pulls *= pool.weights[rows, None]
                finite, forces = finite and pulls.isfinite().all(), list(pulls)
            if pool.frame.single and not finite:
                return self._by_tiles(term, pool.in_double())
            fields |= {(i, j): Field(potentials[j], forces[j]) for j in range(2)}
        return fields

    def _without_anchor(self, term: Polynomial, fields: Fields) -> Fields:
        bases = [term.base(points) for points in self.rows]
        return {
            (i, j): Field(potentials + bases[i] + self.masses[j] @ bases[j], forces)
            for (i, j), (potentials, forces) in fields.items()
        }

    def _linear(self, term: Polynomial, i: int, j: int) -> Field:
        mean = self.masses[j] @ (self.rows[j] - term.anchor) + term.pivot
        pull = term.weight * term.scale * mean
        potentials = (self.rows[i] - term.anchor + term.pivot) @ pull + term.weight * term.shift
        return Field(potentials, np.outer(self.masses[i], pull) if self.moving[i] else None)

    def _on_the_line(self, i: int, j: int) -> Field:
        """For -|x - y|, what lies below each point and what lies above it settle everything."""
        here, there = (self.rows[k][:, 0].astype(float) for k in (i, j))
        order = there.argsort()
        there, masses, centre = there[order], self.masses[j][order], self.frame.centre[0]
        reach, moment = (
            np.append(0, each.cumsum()) for each in (masses, masses * (there - centre))
        )
        below, through = (there.searchsorted(here, side) for side in ("left", "right"))
        slopes = reach[-1] - reach[through] - reach[below]
        potentials = slopes * (here - centre) - (moment[-1] - moment[through] - moment[below])
        return Field(potentials, (self.masses[i] * slopes)[:, None])


def _added(first: Any, second: Any) -> Any:
    """Forces from a device's tiles are tensors, and the others are arrays."""
    if is_tensor(first) != is_tensor(second):
        return on_host(first) + on_host(second)
    return None if first is None else first + second
