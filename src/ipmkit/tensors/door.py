"""The decorators that give public functions their ``batched`` and ``device`` keywords.

The functions themselves only ever see NumPy. Without a tensor or one of those keywords, a call
goes straight through and PyTorch is not imported.
"""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

from ipmkit.kernels.kernel import Kernel
from ipmkit.measures.discrete import Discrete
from ipmkit.measures.lazy import is_lazy
from ipmkit.measures.sample import Sample
from ipmkit.measures.tensors import is_tensor
from ipmkit.runtime.arguments import truth
from ipmkit.runtime.extras import import_extra
from ipmkit.runtime.offload import offloaded
from ipmkit.tensors.batches import over_batch
from ipmkit.tensors.untraced import untraced

Function = TypeVar("Function", bound=Callable[..., Any])
PLAIN = type(None), str, float, int, np.ndarray


def loss(rule: str) -> Callable[[Function], Function]:
    """On tensors, the function gives a `Loss` whose gradient comes from this module of `rules`."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        defaults = {name: each.default for name, each in signature.parameters.items()}
        positional = inspect.getfullargspec(function).args

        @untraced
        @wraps(function)
        def call(*args: Any, **options: Any) -> Any:
            batched = "batched" in options and truth(options["batched"], "batched")
            if not (batched or _involves_torch(args, options)):
                return function(*args, **options)
            # Binding is slow beside a small batch, and the usual call can do without.
            given = dict(zip(positional, args, strict=False))
            if not (2 <= len(args) == len(given) and given.keys().isdisjoint(options)):
                given = signature.bind(*args, **options).arguments
            arguments = defaults | given | options
            if arguments.pop("batched"):
                return over_batch(call, arguments)
            return _with_torch("evaluation").evaluate(function, rule, arguments)

        return cast(Function, call)

    return decorate


def on_device(function: Function) -> Function:
    """The function's kernel sums run on its ``device``, which defaults to that of its tensors."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if not _involves_torch(args, options):
            return function(*args, **options)
        if options.get("device") is not None and any(map(is_lazy, (*args, *options.values()))):
            raise TypeError("device does not apply to Dask input, which runs on its workers' cores")
        choice = _with_torch("devices.choice")
        home = choice.home_device(tensors_by_name(signature.bind(*args, **options).arguments))
        with offloaded(choice.sums_on(choice.chosen_device(options.get("device"), home))):
            return function(*args, **options)

    return cast(Function, call)


def tensors_by_name(arguments: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(name, each) for name, given in arguments.items() for each in _tensors_in(given)]


def _involves_torch(args: tuple[Any, ...], options: dict[str, Any]) -> bool:
    if options.get("device") is not None:
        return True
    if args and isinstance(args[0], Sample):  # a test or a table, which wants plain numbers
        return False
    return "torch" in sys.modules and any(map(_tensors_in, (*args, *options.values())))


def _tensors_in(given: Any) -> list[Any]:
    """The tensors that an argument is or holds."""
    if isinstance(given, PLAIN):
        return []
    if is_tensor(given):
        return [given]
    if isinstance(given, Discrete):
        given = given.points, given.given_weights
    elif isinstance(given, Kernel):
        given = [getattr(term, "bandwidth", None) for term in given.terms]
    # A long list is a sample, of one kind throughout.
    if isinstance(given, list | tuple) and (len(given) <= 16 or _tensors_in(given[0])):
        return [tensor for each in given for tensor in _tensors_in(each)]
    return []


@cache
def _with_torch(module: str) -> Any:
    import_extra("torch", "torch", "device")
    return importlib.import_module(f"{__package__}.{module}")
