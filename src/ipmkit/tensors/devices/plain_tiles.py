"""Tiles in plain PyTorch, for any device, any kernel and double precision."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ipmkit.engine.frame import Frame
from ipmkit.engine.metrics import DOUBT
from ipmkit.kernels.kernel import Term
from ipmkit.kernels.polynomial import Polynomial, around_anchor
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.types import Floats, Integers

CELLS_PER_TILE = {"cpu": 2**18, "other": 2**24}


class Geometry:
    """One term's view of the points: measured from its centre, with each column scaled."""

    def __init__(self, term: Term, frame: Frame, points: Tensor) -> None:
        self.term, self.points = term, points
        # Double precision is out of reach of autocast and TF32. Apple's GPUs have none.
        self.dtype = torch.float32 if points.is_mps else torch.float64
        self.cells = CELLS_PER_TILE["cpu" if points.is_cpu else "other"]
        self.host_centre: Floats = frame.centre if isinstance(term, Radial) else term.anchor
        length = term.bandwidth if isinstance(term, Radial) else term.scale**-0.5
        self.host_scales = np.ones_like(frame.centre) / length

    def put(self, values: Any, dtype: torch.dtype | None = None) -> Tensor:
        return torch.tensor(values, dtype=dtype or self.dtype, device=self.points.device)

    @cached_property
    def centre(self) -> Tensor:
        return self.put(self.host_centre)

    @cached_property
    def scales(self) -> Tensor:
        return self.put(self.host_scales)

    @cached_property
    def pivot(self) -> Tensor:
        """A polynomial's anchor in the user's numbers, scaled."""
        assert isinstance(self.term, Polynomial)
        return self.put(self.term.pivot * self.host_scales)

    def centred(self, rows: slice) -> Tensor:
        return (self.points[rows].to(self.dtype) - self.centre) * self.scales

    def tile(self, rows: slice, columns: slice) -> "RadialTile | PolynomialTile":
        kind = RadialTile if isinstance(self.term, Radial) else PolynomialTile
        return kind(self, rows, columns)


class RadialTile:
    """A radial term on some pairs. Those that are close use their own differences throughout."""

    def __init__(self, geometry: Geometry, rows: slice, columns: slice) -> None:
        self.geometry, self.rows, self.columns = geometry, rows, columns
        self.term: Any = geometry.term
        self.a, self.b = geometry.centred(rows), geometry.centred(columns)
        norms = self.a.square().sum(1)[:, None] + self.b.square().sum(1)
        self.squared = torch.addmm(norms, self.a, self.b.T, alpha=-2)
        doubt = DOUBT[np.float64 if geometry.dtype == torch.float64 else np.float32]
        close = (self.squared > doubt * norms).logical_not_().nonzero()
        self.close = close.split(max(1, geometry.cells // self.a.shape[1]))
        for pairs in self.close:
            self.squared[*pairs.T] = self._differences(pairs).square().sum(1)

    def values(self) -> Tensor:
        return self._formula(self.squared)

    def forces(self, factors: Tensor) -> Tensor:
        """For each row, the sum over the columns of ``factors`` times the kernel's gradient."""
        slopes = self._slopes() * factors
        forces = torch.zeros_like(self.a)
        for pairs in self.close:
            forces.index_put_(
                (pairs[:, 0],),
                slopes[*pairs.T][:, None] * self._differences(pairs),
                accumulate=True,
            )
            slopes[*pairs.T] = 0
        forces += slopes.sum(1, keepdim=True) * self.a - slopes @ self.b
        return forces * (2 * self.geometry.scales)

    def _formula(self, squared: Tensor) -> Tensor:
        try:
            values: Tensor = self.term.of_squared(torch, squared)
        except (TypeError, AttributeError, RuntimeError) as error:
            if self.term.formula.slope is not None or isinstance(error, torch.OutOfMemoryError):
                raise
            raise TypeError(
                "for a gradient or on a device, kernel is called with xp = torch, so it must use "
                f"only xp's functions, as PyTorch has them; it raised {error!r}"
            ) from error
        return values

    def _slopes(self) -> Tensor:
        term = self.term
        if term.formula.slope is not None:
            slopes: Tensor = term.weight * term.formula.slope(torch, self.squared, *term.parameters)
            return slopes
        with torch.enable_grad():
            squared = self.squared.detach().requires_grad_()
            (slopes,) = torch.autograd.grad(self._formula(squared).sum(), squared)
        return slopes.where(self.squared > 0, 0.0)

    def _differences(self, pairs: Tensor) -> Tensor:
        points, dtype = self.geometry.points, self.geometry.dtype
        a, b = points[self.rows][pairs[:, 0]], points[self.columns][pairs[:, 1]]
        return (a.to(dtype) - b.to(dtype)) * self.geometry.scales


class PolynomialTile:
    """A polynomial term on some pairs, around its anchor."""

    def __init__(self, geometry: Geometry, rows: slice, columns: slice) -> None:
        assert isinstance(geometry.term, Polynomial)
        self.geometry, self.coefficients = geometry, geometry.term.coefficients
        a, self.b = geometry.centred(rows), geometry.centred(columns)
        self.products = a @ self.b.T
        self.left, self.right = (a @ geometry.pivot)[:, None], self.b @ geometry.pivot

    def values(self) -> Tensor:
        values: Tensor = around_anchor(self.products, self.left, self.right, self.coefficients)
        return values

    def forces(self, factors: Tensor) -> Tensor:
        """As for a radial tile. The gradient is that of the kernel itself, with no anchor."""
        step = self.products + self.left + self.right
        slopes = torch.zeros_like(step)
        for power in range(len(self.coefficients) - 1, 0, -1):
            slopes.mul_(step).add_(power * self.coefficients[power])
        return (slopes * factors) @ (self.b + self.geometry.pivot) * self.geometry.scales


class PlainTiles:
    """Weighted sums of one term over runs of columns, as `FusedTiles` gives them."""

    def __init__(self, geometry: Geometry, weights: Tensor, edges: Integers) -> None:
        self.geometry, self.weights = geometry, weights.to(geometry.points.device, geometry.dtype)
        self.runs = [slice(*ends) for ends in pairwise(edges.tolist())]
        self.rows_at_once = max(16, geometry.cells // int(np.diff(edges).max()))

    def run_sums(self, rows: slice, upper: bool, forces: bool) -> tuple[Tensor, Tensor | None]:
        """Each row's sum over each run, shape (runs, rows), and if asked its gradient."""
        count, width = rows.stop - rows.start, self.geometry.points.shape[1]
        sums = self.weights.new_zeros(len(self.runs), count)
        pulls = self.weights.new_zeros(len(self.runs), count, width) if forces else None
        for part in cuts(rows.stop, self.rows_at_once, rows.start):
            here = slice(part.start - rows.start, part.stop - rows.start)
            for index, run in enumerate(self.runs):
                columns = slice(max(run.start, part.start), run.stop) if upper else run
                if columns.start >= columns.stop:
                    continue
                weights = self.weights[columns].clone()
                if upper:
                    weights[: max(0, part.stop - columns.start)] /= 2
                tile = self.geometry.tile(part, columns)
                sums[index, here] = tile.values() @ weights
                if pulls is not None:
                    pulls[index, here] = tile.forces(weights)
        return sums, pulls
