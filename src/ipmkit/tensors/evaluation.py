"""One call of a loss on tensors or on a device."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import torch

from ipmkit.judges.derived import Derived
from ipmkit.judges.judge import Judge
from ipmkit.measures.discrete import points_of
from ipmkit.measures.tensors import is_tensor, precision_of, stacked
from ipmkit.runtime.offload import Substitutes, offloaded
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.choice import chosen_device, home_device, sums_on
from ipmkit.tensors.door import tensors_by_name
from ipmkit.tensors.loss import Inputs, Loss
from ipmkit.tensors.rules.call import Call


def evaluate(function: Callable[..., Any], rule: str, arguments: dict[str, Any]) -> Any:
    """The plain result of ``function``, wrapped as a `Loss` if it was given tensors."""
    asked, (first, second, *_) = arguments.pop("device", None), arguments
    inputs = arguments[first], arguments[second] = [
        stacked(arguments[first]),
        stacked(arguments[second]),
    ]
    tensors = tensors_by_name(arguments)
    del arguments[first], arguments[second]
    home = home_device(tensors)
    device = chosen_device(asked, home)
    call = Call(function, inputs, arguments, device, sums_on(device))
    result, figures = _rule(rule)(call)
    if call.sums and rule == "kernel":
        result = replace(result, find_witness=partial(_bound, result.find_witness, call.sums))
    if not tensors:
        return result
    # The points set the value's precision, where they are tensors.
    every = [tensor for _, tensor in tensors]
    deciding = list(filter(is_tensor, map(points_of, inputs))) or every
    dtype = torch.float64 if torch.float64 in map(precision_of, deciding) else torch.float32
    return Loss(result, figures, Inputs(every), dtype, home)


@cache
def _rule(name: str) -> Any:
    return importlib.import_module(f"{__package__}.rules.{name}").rule


@dataclass(frozen=True, eq=False, repr=False)
class _Offloaded(Derived):
    """A witness that keeps to the device on which its distance was found."""

    sums: Substitutes

    def score(self, points: Floats) -> Floats:
        with offloaded(self.sums):
            return self.judge.score(points)

    def __repr__(self) -> str:
        return repr(self.judge)


def _bound(find_witness: Callable[[], Judge], sums: Substitutes) -> Judge:
    return _Offloaded(find_witness(), sums)
