"""As `vector_math`, in single precision: twice the lanes and half the terms."""

import math
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from ipmkit.engine import vector_math
from ipmkit.engine.vector_math import inlined

single = np.float32
where, sqrt = vector_math.where, vector_math.sqrt

LOG_2_HIGH, LOG_2_LOW, OVER_LOG_2 = (
    single(0.693359375),
    single(-2.12194440e-4),
    single(1 / math.log(2)),
)
ROUNDER, ONE = single(1.5 * 2**23), single(1)
LOWEST, HIGHEST = single(-80), single(88)
EXP_SERIES = tuple(single(1 / math.factorial(power)) for power in range(2, 8))


@cache
def in_single(formula: Callable[..., Any]) -> Callable[..., Any]:
    """A copy whose constants are single, since one double would widen all that it touches."""
    code = formula.__code__
    constants = tuple(
        single(each) if type(each) in (int, float) else each for each in code.co_consts
    )
    return FunctionType(code.replace(co_consts=constants), formula.__globals__)


@inlined
def _split_exp(x: Any) -> tuple[Any, Any]:
    """A power of two and a small excess, with exp(x) = power * (1 + excess)."""
    x = where(x < LOWEST, LOWEST, where(x > HIGHEST, HIGHEST, single(x)))
    rounded = x * OVER_LOG_2 + ROUNDER
    whole = rounded - ROUNDER
    r = (x - whole * LOG_2_HIGH) - whole * LOG_2_LOW
    c, r2 = EXP_SERIES, r * r
    series = (c[0] + c[1] * r) + r2 * ((c[2] + c[3] * r) + r2 * (c[4] + c[5] * r))
    power = np.int32((single(rounded).view(np.int32) + 127) << 23).view(single)
    return power, r + r2 * series


@inlined
def exp(x: Any) -> Any:
    power, excess = _split_exp(x)
    return power * excess + power


@inlined
def expm1(x: Any) -> Any:
    power, excess = _split_exp(x)
    return power * excess + (power - ONE)


@inlined
def log1p(x: Any) -> Any:
    return single(vector_math.log1p(np.float64(x)))
