"""How PyTorch tensors enter. Whoever passes one has imported PyTorch, so nothing here does."""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from ipmkit.measures.lazy import refuse_lazy


def is_tensor(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("torch"), "Tensor", ()))


def stacked(data: Any) -> Any:
    """A list of tensors, such as rows, as one tensor; anything else as it is."""
    if isinstance(data, list | tuple) and data and is_tensor(data[0]) and all(map(is_tensor, data)):
        alike = all(each.shape == data[0].shape for each in data)
        return sys.modules["torch"].stack(data) if alike else [on_host(each) for each in data]
    return data


def on_host(data: Any, name: str = "the input") -> Any:
    """A tensor's numbers in NumPy, sharing its memory where they can; anything else as it is."""
    refuse_lazy(data, name)  # NumPy, which comes next, would collect it
    data = stacked(data)
    if not is_tensor(data):
        return data
    if data.is_meta or data.is_nested or data.layout != sys.modules["torch"].strided:
        raise TypeError(f"{name} must be a dense tensor that holds its numbers")
    if data.is_floating_point() and data.itemsize < 4:
        data = data.detach().cpu().float()
    return data.numpy(force=True)


def namespace_of(array: Any) -> Any:
    """NumPy or PyTorch, for code that keeps to the functions that both have."""
    return sys.modules["torch"] if is_tensor(array) else np


def kth_least(rows: Any, k: int) -> Any:
    """Each row's k-th least entry, counting from 1."""
    if is_tensor(rows):
        return rows.kthvalue(k, dim=1).values
    return np.partition(rows, k - 1, axis=1)[:, k - 1]


def scores_like(points: Any, scores: Any) -> Any:
    """Scores as a tensor beside ``points``, where those are a tensor."""
    if not is_tensor(points):
        return scores
    return sys.modules["torch"].tensor(scores, dtype=precision_of(points), device=points.device)


def fed_tensors(function: Callable[..., Any], given: Any) -> Callable[..., Any]:
    """Where a user's data is a tensor, their function gets tensors if it refuses NumPy's arrays."""
    if not is_tensor(given):
        return function
    torch = sys.modules["torch"]

    def call(*points: Any, **options: Any) -> Any:
        with torch.no_grad():
            try:
                return on_host(function(*points, **options))
            except (TypeError, AttributeError):
                return on_host(
                    function(*(torch.tensor(each).to(given) for each in points), **options)
                )

    return call


def precision_of(tensor: Any) -> Any:
    """Single precision for half and single, and double for whatever else its device can hold."""
    torch = sys.modules["torch"]
    single = tensor.is_mps or (tensor.is_floating_point() and tensor.itemsize <= 4)
    return torch.float32 if single else torch.float64


class DeviceRows(NDArrayOperatorsMixin):
    """Points that stay on an accelerator. Like a memory map, they are fetched where indexed.

    The device's sums read ``tensor``. Any other use fetches all the rows, once.
    """

    ndim = 2

    def __init__(self, tensor: Any, low: float, high: float) -> None:
        self.tensor, self.shape, self._range = tensor, tuple(tensor.shape), (low, high)
        self.dtype = np.dtype(np.float32 if tensor.itemsize <= 4 else np.float64)
        self.size, self.itemsize = tensor.numel(), self.dtype.itemsize

    @classmethod
    def of(cls, data: Any) -> Any:
        """Wrap a tensor of finite rows. The rest is left for the usual checks to read or refuse."""
        dense = is_tensor(data) and data.layout == sys.modules["torch"].strided and not data.is_meta
        if not (dense and data.ndim == 2 and data.numel() and data.is_floating_point()):
            return data
        tensor = data.detach()
        ends = on_host(tensor.aminmax())
        return cls(tensor, *ends.tolist()) if np.isfinite(ends).all() else data

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, index: Any) -> Any:
        forward = isinstance(index, slice) and (index.step or 1) > 0
        if forward or (isinstance(index, np.ndarray) and index.dtype.kind == "i"):
            return on_host(self.tensor[index])
        return self._fetched[index]

    def min(self, *args: Any, **options: Any) -> Any:
        return self._fetched.min(*args, **options) if args or options else self._range[0]

    def max(self, *args: Any, **options: Any) -> Any:
        return self._fetched.max(*args, **options) if args or options else self._range[1]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._fetched, dtype, copy=copy)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._fetched, name)

    @cached_property
    def _fetched(self) -> NDArray[Any]:
        values: NDArray[Any] = on_host(self.tensor)
        return values
