"""Matrix products for jobs too small to wake threads: a training loop keeps PyTorch's awake."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ipmkit.engine.slopes.tiles import Multiply
from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Floats

SHARED_FROM_WORK = 2**18
"""Below this many multiplications no library uses threads, and NumPy's call is the cheapest."""

_setting: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
_switch, _forked = threading.Lock(), threading.Event()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked.set)


@contextmanager
def products_for(samples: Sequence[Floats], most_rows: int) -> Iterator[Multiply | None]:
    """What multiplies in full precision, whatever PyTorch is set to; None for a larger job."""
    rows, width = max(map(len, samples)), max(each.shape[1] for each in samples)
    if rows > most_rows:
        yield None
    elif rows * rows * width <= SHARED_FROM_WORK:
        yield np.dot
    elif _forked.is_set():  # PyTorch would wait for ever on the parent's threads
        with single_threaded_blas():
            yield np.dot
    else:
        with _switch:
            precision = _setting.fp32_precision
            if reduced := precision not in ("none", "ieee"):
                _setting.fp32_precision = "ieee"
            try:
                yield _by_torch
            finally:
                if reduced:
                    _setting.fp32_precision = precision


def _by_torch(a: Floats, b: Floats, out: Floats) -> Floats:
    torch.mm(torch.from_numpy(a), torch.from_numpy(b), out=torch.from_numpy(out))
    return out
