"""Matrix products for jobs too small to wake threads: a training loop keeps PyTorch's awake."""

import os
import threading
from typing import Any

import numpy as np
import torch

from ipmkit.runtime.threads import single_threaded_blas
from ipmkit.runtime.types import Floats

SHARED_FROM_WORK = 2**18
"""Below this many multiplications no library uses threads, and NumPy's call is the cheapest."""

_switch = threading.Lock()
_forked = threading.Event()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked.set)


def multiply(a: Floats, b: Floats, out: Floats) -> Floats:
    if a.size * b.shape[1] <= SHARED_FROM_WORK:
        return np.dot(a, b, out)
    if _forked.is_set():  # PyTorch would wait for ever on the parent's threads
        with single_threaded_blas():
            return np.dot(a, b, out)
    setting: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    with _switch:
        precision = setting.fp32_precision
        if reduced := precision not in ("none", "ieee"):
            setting.fp32_precision = "ieee"
        try:
            torch.mm(torch.from_numpy(a), torch.from_numpy(b), out=torch.from_numpy(out))
        finally:
            if reduced:
                setting.fp32_precision = precision
    return out
