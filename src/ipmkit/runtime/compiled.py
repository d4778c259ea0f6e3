"""Numba compilation. Import the modules that use it only when their work is needed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A full disk or a damaged file costs a compilation, and never fails the call."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            loaded = super().load_overload(sig, target_context)
            # Two processes that save at once can leave one's code under the other's types.
            return loaded if loaded is None or loaded.signature.args == tuple(sig) else None
        except Exception:  # unpickling a damaged file can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Compile on first call, free of the GIL, and keep the machine code for later processes.

    Numba's cache watches one source file, so compiled functions that call each other share one.
    """

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # neither the package nor the home folder can be written
            dispatcher._cache = _ForgivingCache(function)  # what enable_caching() sets
        return cast(Function, dispatcher)

    return decorate
