"""A user's formula less its value at zero, worked out without subtracting the two."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ipmkit.kernels.formula import Array, Namespace

NEAR = 1e-3
"""Below this squared distance, the plain difference has lost three digits."""


def less_at_zero(
    function: Callable[..., Array], at_zero: float, xp: Namespace, squared: Array
) -> Array:
    if xp is np and np.max(squared, initial=0) < NEAR:
        # It may use more than `STEPS` has, or pass through a zero or an infinity on its way.
        with suppress(TypeError, AttributeError, ValueError), np.errstate(all="ignore"):
            if np.isfinite(steps := function(np, _Change(0.0, squared)).step).all():
                return steps
    return function(xp, squared) - at_zero


class _Change(NDArrayOperatorsMixin):
    """A value at distance zero, and the steps from it to the values at other distances."""

    def __init__(self, start: Any, step: Array = 0.0) -> None:
        self.start, self.step = start, step

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise TypeError

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *given: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc not in STEPS:
            return NotImplemented
        sides = [each if isinstance(each, _Change) else _Change(each) for each in given]
        start = ufunc(*(each.start for each in sides))
        return _Change(start, STEPS[ufunc](start, *sides))


def _power(start: Any, a: _Change, b: _Change) -> Array:
    if a.start == 0:
        return a.step ** (b.start + b.step) - start
    exponent = (b.start + b.step) * np.log1p(a.step / a.start) + b.step * np.log(abs(a.start))
    return start * np.expm1(exponent)


STEPS: dict[np.ufunc, Callable[..., Array]] = {
    np.add: lambda _, a, b: a.step + b.step,
    np.subtract: lambda _, a, b: a.step - b.step,
    np.negative: lambda _, a: -a.step,
    np.multiply: lambda _, a, b: a.start * b.step + a.step * (b.start + b.step),
    np.divide: lambda start, a, b: (a.step - start * b.step) / (b.start + b.step),
    np.power: _power,
    np.sqrt: lambda start, a: _power(start, a, _Change(0.5)),
    np.square: lambda _, a: a.step * (2 * a.start + a.step),
    np.exp: lambda start, a: start * np.expm1(a.step),
    np.expm1: lambda start, a: (start + 1) * np.expm1(a.step),
    np.log: lambda _, a: np.log1p(a.step / a.start),
    np.log1p: lambda _, a: np.log1p(a.step / (1 + a.start)),
}
