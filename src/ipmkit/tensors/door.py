"""The decorators that give public functions their ``batched`` and ``device`` keywords.

The functions themselves only ever see NumPy. Without a tensor or one of those keywords, a call
goes straight through and PyTorch is not imported.
"""

import importlib
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

from ipmkit.kernels.kernel import Kernel
from ipmkit.measures.discrete import Discrete
from ipmkit.measures.sample import Sample
from ipmkit.measures.tensors import is_tensor
from ipmkit.runtime.offload import offloaded
from ipmkit.tensors.batches import over_batch

Function = TypeVar("Function", bound=Callable[..., Any])


def loss(rule: str) -> Callable[[Function], Function]:
    """On tensors, the function gives a `Loss` whose gradient comes from this module of `rules`."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)

        @wraps(function)
        def call(*args: Any, **options: Any) -> Any:
            tensors = "torch" in sys.modules and any(
                True for _ in tensors_in((*args, *options.values()))
            )
            if not (tensors or options.get("batched") or options.get("device") is not None):
                return function(*args, **options)
            bound = signature.bind(*args, **options)
            bound.apply_defaults()
            arguments = bound.arguments
            if arguments.pop("batched"):
                return over_batch(call, arguments)
            if all(isinstance(each, Sample) for each in list(arguments.values())[:2]):
                tensors = False  # a test or a table is asking, and wants plain numbers
            if not tensors and arguments.get("device") is None:
                return function(**arguments)
            return _with_torch("evaluation").evaluate(function, rule, arguments, tensors)

        return cast(Function, call)

    return decorate


def on_device(function: Function) -> Function:
    """The function's kernel sums run on its ``device``, which defaults to that of its tensors."""

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        named = {f"argument {place}": each for place, each in enumerate(args, 1)} | options
        device = named.pop("device", None)
        if device is None and not any(True for _ in tensors_in(tuple(named.values()))):
            return function(*args, **options)
        choice = _with_torch("devices.choice")
        with offloaded(choice.sums_on(choice.chosen_device(device, named))):
            return function(*args, **options)

    return cast(Function, call)


def tensors_in(given: Any) -> Iterator[Any]:
    """The tensors that an argument is or holds."""
    if is_tensor(given):
        yield given
    elif isinstance(given, Discrete):
        yield from tensors_in((given.points, given.given_weights))
    elif isinstance(given, Kernel):
        yield from tensors_in(tuple(getattr(term, "bandwidth", None) for term in given.terms))
    elif isinstance(given, list | tuple) and given:
        # A long list is a sample, of one kind throughout.
        for each in given if len(given) <= 64 or is_tensor(given[0]) else ():
            yield from tensors_in(each)


def _with_torch(module: str) -> Any:
    try:
        importlib.import_module("torch")
    except ImportError as error:
        raise ImportError("device needs PyTorch: pip install 'ipmkit[torch]'") from error
    return importlib.import_module(f"{__package__}.{module}")
