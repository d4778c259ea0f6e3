"""The default test's pass over the rows: its own code for the features, run on tensors."""

from collections.abc import Sequence
from copy import copy
from dataclasses import is_dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ipmkit.measures.tensors import on_host
from ipmkit.runtime.cuts import cuts
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.pool import exact, in_full_precision, indicator, pooled

BLOCK_ROWS = 2**15
BLOCK_CELLS = 2**24


def plan_sums(
    device: torch.device, plan: Any, samples: Sequence[Floats], swaps: Any, threads: int | None
) -> Floats:
    """Units by features. Units that never change sides are left at zero."""
    dtype = torch.float32 if device.type == "mps" else torch.float64
    placed = _placed(plan, device, dtype)
    totals: Any = 0
    for points, start in zip(samples, (0, len(samples[0])), strict=True):
        for part in cuts(len(points), max(1, min(BLOCK_ROWS, BLOCK_CELLS // points.shape[1]))):
            with in_full_precision(device):
                rows = pooled([points[part]], device).to(dtype)
                features = exact(torch.hstack(placed.features(rows)))
            units = np.asarray(swaps.dealt[start + part.start : start + part.stop], np.int64)
            totals += indicator(units, len(swaps.moving), features).T @ features
    sums: Floats = np.where(swaps.moving[:, None], on_host(totals), 0.0)
    return sums


def _placed(given: Any, device: torch.device, dtype: torch.dtype) -> Any:
    """A copy of a fitted object, with each array in it on the device."""
    if isinstance(given, np.ndarray):
        wanted = dtype if given.dtype.kind == "f" else None
        return torch.tensor(np.ascontiguousarray(given), dtype=wanted, device=device)
    if given is np.float32 or given is np.float64:
        return dtype
    if isinstance(given, list | tuple):
        return [_placed(each, device, dtype) for each in given]
    if not is_dataclass(given):
        return given
    cached = [name for name, each in vars(type(given)).items() if isinstance(each, cached_property)]
    twin = copy(given)
    for name in {*cached, *vars(given)}:
        vars(twin)[name] = _placed(getattr(given, name), device, dtype)
    return twin
