"""Prepares points for the Triton kernels and launches them."""

import math
from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor

from ipmkit.engine.frame import Frame
from ipmkit.engine.metrics import DOUBT
from ipmkit.engine.plan import cuts
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.types import Floats, Integers
from ipmkit.tensors.devices import triton_math
from ipmkit.tensors.devices.plain_tiles import Geometry
from ipmkit.tensors.devices.triton_kernels import by_differences, by_products

NARROW = 8
"""Up to this many columns, differences cost less than products and their checks."""
FEW_CELLS = 2**26
"""Up to this many pairs times columns, preparing the products would take longer than the job."""
ORDINARY_LENGTH = 2.0**8
"""An ordinary row is scaled to this, which leaves half precision room above and below."""
NEAR = 2.0**-4
"""Below this squared distance, exp(x) - 1 starts to cancel."""
CELLS_PER_PASS = 2**24


class FusedTiles:
    """Weighted sums of one built-in term over runs of columns, in single precision."""

    def __init__(self, geometry: Geometry, frame: Frame, weights: Floats, edges: Integers) -> None:
        self.geometry, term = geometry, geometry.term
        self.points = geometry.points.float().contiguous()
        count, self.width = self.points.shape
        self.runs, self.edges = len(edges) - 1, geometry.put(edges, torch.int32)
        # Equal weights become exactly 1, and the others are rounded with no change in their total.
        rounded = (weights / (np.abs(weights).max() or 1.0)).astype(np.float32)
        self.factor = np.abs(weights).sum() / (np.abs(rounded).sum(dtype=float) or 1.0)
        self.weights = geometry.put(rounded, torch.float32)
        self.scales = geometry.put(geometry.host_scales, torch.float32)
        self.typical = frame.typical_norm(geometry.host_scales)
        self.formula: dict[str, Any] = {"DROP": None, "SLOPE": None, "XP": None, "parameters": ()}
        if isinstance(term, Radial):
            self.factor *= term.weight
            self.formula = {
                "DROP": triton_math.jitted(term.formula.drop),
                "SLOPE": triton_math.jitted(term.formula.slope),
                "XP": triton_math.CAREFUL if self.typical < NEAR else triton_math.QUICK,
                "parameters": term.parameters,
            }
        direct = self.width <= NARROW or count**2 * self.width <= FEW_CELLS
        self.radial = isinstance(term, Radial)
        self.products = None if self.radial and direct else self._prepare_products()

    def run_sums(self, rows: slice, upper: bool, forces: bool) -> tuple[Tensor, Tensor | None]:
        """Each row's sum over each run, shape (runs, rows), and if asked its gradient."""
        count = rows.stop - rows.start
        chunk = min(64, triton.next_power_of_2(max(self.width, 16 if self.products else 1)))
        chunks = triton.cdiv(self.width, chunk) if forces else 1
        sums = self.points.new_empty(self.runs, count, chunks, dtype=torch.float64)
        pulls = self.points.new_empty(self.runs, count, self.width) if forces else None
        tile_rows = 128 if self.products else 64
        grid = self.runs * triton.cdiv(count, tile_rows), chunks
        shared = {
            "weights": self.weights,
            "edges": self.edges,
            "sums": sums,
            "forces": pulls,
            "first_row": rows.start,
            "row_count": count,
            **self.formula,
            "UPPER": upper,
            "FORCES": forces,
            "WIDTH": self.width,
            "CHUNK": chunk,
            "ROWS": tile_rows,
        }
        with torch.cuda.device(self.points.device if self.points.is_cuda else -1):
            if self.products:
                columns = 32 if forces else 64
                launch(by_products, grid, **shared, **self.products, COLUMNS=columns, num_stages=2)
            if self.radial:
                own = {"points": self.points, "scales": self.scales, "REPAIR": bool(self.products)}
                launch(by_differences, grid, **shared, **own, COLUMNS=32 if self.products else 64)
        if pulls is not None:
            pulls = pulls * (self.geometry.scales * (self.factor * (2 if self.radial else 1)))
        return sums[..., 0] * self.factor, pulls

    def _prepare_products(self) -> dict[str, Any]:
        geometry, term = self.geometry, self.geometry.term
        ordinary = self.typical or 1.0
        unit = 2.0 ** round(math.log2(math.sqrt(ordinary) / ORDINARY_LENGTH))
        depth = min(64, triton.next_power_of_2(max(self.width, 16)))
        padded = triton.cdiv(self.width, depth) * depth
        high, low = self.points.new_zeros(2, len(self.points), padded, dtype=torch.float16)
        norms = self.points.new_empty(len(self.points))
        for part in cuts(len(self.points), max(1, CELLS_PER_PASS // self.width)):
            centred = geometry.centred(part)
            norms[part] = centred.square().sum(1) if self.radial else centred @ geometry.pivot
            # A row too far out becomes infinite here, and so NaN in the sums, which asks for repair.
            high[part, : self.width] = centred.div_(unit)
            low[part, : self.width] = centred.sub_(high[part, : self.width])
        settings = {
            "high": high,
            "low": low,
            "norms": norms,
            "PADDED": padded,
            "DEPTH": depth,
            "unit": unit,
            "doubt": DOUBT[np.float32],
            "least": unit * unit,
            "floor": 0.0,
        }
        if isinstance(term, Radial):
            floor = min(1.0, self.typical) if term.formula.smooth else 0.0
            return settings | {"floor": floor, "DEGREE": 0, "pivot": None, "coefficients": None}
        largest = max(term.coefficients[1:])
        self.factor *= largest
        coefficients = geometry.put([0, *np.divide(term.coefficients[1:], largest)], torch.float32)
        pivot = geometry.pivot.float()
        return settings | {"DEGREE": term.degree, "pivot": pivot, "coefficients": coefficients}


def launch(kernel: Any, grid: tuple[int, int], **arguments: Any) -> None:
    kernel[grid](**arguments)
