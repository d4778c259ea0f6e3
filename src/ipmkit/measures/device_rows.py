"""A stand-in for the points of a sample that lie on an accelerator."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from ipmkit.measures.tensors import is_dense, on_host, refuse_vast_view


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
        if not (is_dense(data) and data.ndim == 2 and data.numel() and data.is_floating_point()):
            return data
        refuse_vast_view(data, "the input")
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
