"""Users' functions, whether they were written for whole arrays or for one point at a time."""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import numpy as np

from ipmkit.runtime.types import Floats


def require_callable(function: object, name: str) -> None:
    if not callable(function):
        raise TypeError(f"{name} must be callable, not {function!r:.60}")


def evaluate(
    function: Callable[[Any], Any], whole: Any, singly: Callable[[], Iterable[Any]], name: str
) -> Floats:
    """One number for each row: from a call on the ``whole``, or else from a call on each row."""
    count = len(whole)
    if isinstance(whole, np.ndarray) and whole.shape == (count, count):
        # A function of one point could return a row, and pass for a function of many.
        whole = np.concatenate((whole, whole[:1]))
    try:
        values = np.asarray(function(whole))
    except Exception:  # a fault of the function's own shows again below, on a single point
        values = np.empty(0)
    if values.shape not in ((len(whole),), (len(whole), 1)):
        values = np.array([function(point) for point in singly()])
        if values.size != count:
            raise ValueError(f"{name} must give one number for each point")
    if values.dtype == object and all(isinstance(each, Real) for each in values.flat):
        values = values.astype(float)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must give real numbers, not {values.item(0)!r:.60}")
    return values.ravel()[:count].astype(float, copy=False)
