"""Lets a caller swap the engine's sums for others, such as a GPU's, for the length of one call."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ClassVar, ParamSpec, TypeAlias, TypeVar

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")
Substitutes: TypeAlias = Mapping[str, Callable[..., Any]]

_substitutes: ContextVar[Substitutes | None] = ContextVar("substitutes", default=None)


class Remote(ABC):
    """Rows that lie elsewhere, such as on a cluster, and bring substitutes of their own."""

    substitutes: ClassVar[Substitutes]

    @abstractmethod
    def block(self, part: slice) -> Any:
        """The task that gives a run of the rows."""

    @abstractmethod
    def total(self, function: Callable[..., Any], beside: Any, parts: Sequence[slice]) -> Any:
        """The sum of ``function(rows[part], beside[part])`` over consecutive parts."""


def replaceable(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """Inside `offloaded`, or on `Remote` rows, a call goes to any substitute of the same name."""

    @wraps(function)
    def call(*args: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        substitutes = _brought(args) or _substitutes.get() or {}
        chosen: Callable[..., Outcome] = substitutes.get(function.__name__, function)
        return chosen(*args, **options)

    return call


def _brought(arguments: tuple[Any, ...]) -> Substitutes | None:
    for given in arguments:
        for each in given if type(given) in (list, tuple) else (given,):
            if Remote in type(each).__mro__:  # isinstance is slow on abstract classes
                brought: Substitutes = each.substitutes
                return brought
    return None


@contextmanager
def offloaded(substitutes: Substitutes) -> Iterator[None]:
    token = _substitutes.set(substitutes)
    try:
        yield
    finally:
        _substitutes.reset(token)
