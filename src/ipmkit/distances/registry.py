"""Every distance by name, loaded only when it is asked for."""

from collections.abc import Callable, Collection
from functools import partial
from importlib import import_module
from typing import Any

from ipmkit.runtime.arguments import one_of

DISTANCES = {
    "total_variation": "total_variation",
    "kolmogorov": "kolmogorov",
    "wasserstein": "wasserstein",
    "dudley": "dudley",
    "mmd": "mmd",
    "energy": "energy",
    "sliced_wasserstein": "sliced",
}
"""Those with a panel of judges, each with the module that holds it."""
DIVERGENCES = dict.fromkeys(("kl", "chi2", "jensen_shannon", "hellinger"), "divergences")
EVERY = DISTANCES | DIVERGENCES


def by_name(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(import_module(f"ipmkit.distances.{EVERY[name]}"), name)
    return function


def name_of(given: object) -> str | None:
    """The name of one of our own functions; None for anything else."""
    name = getattr(given, "__name__", None)
    return name if name in EVERY and given is by_name(name) else None


def checked_name(given: object, argument: str, choices: Collection[str] = EVERY) -> str:
    """The name of a distance that is given by name or as its function."""
    return one_of(name_of(given) or given, choices, argument)


def unbound(given: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """One of our own functions out of a `partial`, with its keywords among the options."""
    if isinstance(given, partial) and not given.args and name_of(given.func):
        return given.func, given.keywords | options
    return given, options
