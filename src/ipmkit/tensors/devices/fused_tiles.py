"""Prepares points for the Triton kernels and launches them."""

import math
from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor

from ipmkit.engine.frame import Frame
from ipmkit.engine.metrics import DOUBT
from ipmkit.kernels.radial import Radial
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.types import Integers
from ipmkit.tensors.devices import triton_math
from ipmkit.tensors.devices.plain_tiles import Geometry
from ipmkit.tensors.devices.triton_kernels import by_differences, by_products

NARROW = 6
"""Up to this many columns, differences cost less than products."""
FEW_CELLS = 2**26
"""Up to this many pairs times columns, preparing the products would take longer than the job."""
ORDINARY_LENGTH = 2.0**7
"""An ordinary row is scaled to this, which leaves half precision room above and below."""
LONGEST = 2.0**15
NEAR = 2.0**-4
"""Below this squared distance, exp(x) - 1 starts to cancel."""
TINY = 1e-300
CELLS_PER_PASS = 2**24


class FusedTiles:
    """Weighted sums of one built-in term over runs of columns, in single precision."""

    def __init__(self, geometry: Geometry, frame: Frame, weights: Tensor, edges: Integers) -> None:
        self.geometry, term = geometry, geometry.term
        self.points = geometry.points.float().contiguous()
        count, self.width = self.points.shape
        self.typical = frame.typical_norm(geometry.host_scales)
        # Equal weights become exactly 1, and the others are rounded with no change in their total.
        sizes = weights.abs()
        rounded = (weights / sizes.max().clamp(min=TINY)).float()
        self.factor = sizes.sum() / rounded.abs().sum(dtype=torch.float64).clamp(min=1)
        self.shared: dict[str, Any] = {
            "weights": rounded,
            "edges": geometry.put(edges, torch.int32),
            "WIDTH": self.width,
            "DROP": None,
            "SLOPE": None,
            "XP": None,
            "parameters": (),
        }
        radial = isinstance(term, Radial)
        direct = radial and (self.width <= NARROW or count**2 * self.width <= FEW_CELLS)
        self.chunk = min(64, triton.next_power_of_2(max(self.width, 1 if direct else 16)))
        self.products = {} if direct else self._for_products()
        self.differences = self._for_differences() if direct or self.products["CHECK"] else {}
        if isinstance(term, Radial):
            self.factor *= term.weight
            self.shared |= {
                "DROP": triton_math.jitted(term.formula.drop),
                "SLOPE": triton_math.jitted(term.formula.slope),
                "XP": triton_math.CAREFUL if self.typical < NEAR else triton_math.QUICK,
                "parameters": term.parameters,
            }
        self.steepness = self.factor * (2 if radial else 1)

    def run_sums(self, rows: slice, upper: bool, forces: bool) -> tuple[Tensor, Tensor | None]:
        """Each row's sum over each run, shape (runs, rows), and if asked its gradient."""
        runs, count = len(self.shared["edges"]) - 1, rows.stop - rows.start
        chunks = triton.cdiv(self.width, self.chunk) if forces else 1
        sums = self.points.new_empty(runs, count, chunks, dtype=torch.float64)
        pulls = self.points.new_empty(runs, count, self.width) if forces else None
        tile_rows = 128 if self.products else 64
        grid = runs * triton.cdiv(count, tile_rows), chunks
        shared = self.shared | {
            "sums": sums,
            "forces": pulls,
            "first_row": rows.start,
            "row_count": count,
            "UPPER": upper,
            "FORCES": forces,
            "CHUNK": self.chunk,
            "ROWS": tile_rows,
            "num_warps": tile_rows // 16,
            "enable_fp_fusion": True,
        }
        with torch.cuda.device(self.points.device if self.points.is_cuda else -1):
            if self.products:
                launch(by_products, grid, **shared, **self.products, COLUMNS=64, num_stages=2)
            if self.differences:
                columns = 32 if forces else 64  # the gradient needs the registers
                launch(by_differences, grid, **shared, **self.differences, COLUMNS=columns)
        if pulls is not None:
            pulls = pulls * (self.geometry.scales * self.steepness)
        return sums[..., 0] * self.factor, pulls

    def _for_differences(self) -> dict[str, Any]:
        scales = self.geometry.host_scales
        scale = float(scales.max())
        shape = None if scales.min() == scale else self.geometry.put(scales / scale, torch.float32)
        return {
            "points": self.points,
            "scale": scale,
            "shape": shape,
            "REPAIR": bool(self.products),
        }

    def _for_products(self) -> dict[str, Any]:
        geometry, term, width = self.geometry, self.geometry.term, self.width
        unit = 2.0 ** round(math.log2(math.sqrt(self.typical or 1.0) / ORDINARY_LENGTH))
        padded = triton.cdiv(width, self.chunk) * self.chunk
        high, low = self.points.new_zeros(2, len(self.points), padded, dtype=torch.float16)
        norms = self.points.new_empty(len(self.points))
        centre, scales = geometry.centre.float(), (geometry.scales / unit).float()
        for part in cuts(len(self.points), max(1, CELLS_PER_PASS // width)):
            rows = (self.points[part] - centre).mul_(scales)
            if isinstance(term, Radial):
                # A row too far out for half precision gets a norm that no distance is trusted by.
                lengths = rows.square().sum(1)
                norms[part] = lengths.where(lengths < LONGEST**2, math.inf) * (unit * unit)
                rows.clamp_(-LONGEST, LONGEST)
            else:
                norms[part] = rows.double() @ geometry.pivot * unit
            high[part, :width] = rows
            low[part, :width] = rows.sub_(high[part, :width])
        settings = {
            "high": high,
            "low": low,
            "norms": norms,
            "PADDED": padded,
            "unit": unit,
            "doubt": DOUBT[np.float32],
            "floor": 0.0,
            "CHECK": False,
            "DEGREE": 0,
            "pivot": None,
            "coefficients": None,
        }
        if isinstance(term, Radial):
            floor = min(1.0, self.typical) if term.formula.smooth else 0.0
            safe = 2 * DOUBT[np.float32] * float(norms.max()) < floor
            return settings | {"floor": floor, "CHECK": not safe}
        largest = max(term.coefficients[1:]) or 1.0
        self.factor *= largest
        coefficients = geometry.put([0, *np.divide(term.coefficients[1:], largest)], torch.float32)
        pivot = geometry.pivot.float()
        return settings | {"DEGREE": term.degree, "pivot": pivot, "coefficients": coefficients}


def launch(kernel: Any, grid: tuple[int, int], **arguments: Any) -> None:
    kernel[grid](**arguments)
