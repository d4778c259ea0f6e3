"""Lets a caller swap the engine's sums for others, such as a GPU's, for the length of one call."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")
Substitutes: TypeAlias = Mapping[str, Callable[..., Any]]

_substitutes: ContextVar[Substitutes | None] = ContextVar("substitutes", default=None)


def replaceable(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """Inside `offloaded`, a call goes to the substitute of the same name, if there is one."""

    @wraps(function)
    def call(*args: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        chosen: Callable[..., Outcome] = (_substitutes.get() or {}).get(function.__name__, function)
        return chosen(*args, **options)

    return call


@contextmanager
def offloaded(substitutes: Substitutes) -> Iterator[None]:
    token = _substitutes.set(substitutes)
    try:
        yield
    finally:
        _substitutes.reset(token)
