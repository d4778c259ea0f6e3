"""Numba compilation. Import the modules that use it only when their work is needed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Compile on first call, free of the GIL, and keep the machine code for later processes.

    Numba's cache watches one source file, so compiled functions that call each other share one.
    """

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        try:
            dispatcher.enable_caching()
        except RuntimeError:  # neither the package nor the home folder can be written
            pass
        return cast(Function, dispatcher)

    return decorate
