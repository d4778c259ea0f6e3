"""One call of a loss on tensors or on a device."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import Any

import torch

from ipmkit.judges.derived import Derived
from ipmkit.judges.judge import Judge
from ipmkit.measures.tensors import precision_of, stacked
from ipmkit.runtime.offload import Substitutes, offloaded
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.choice import chosen_device, home_device, sums_on
from ipmkit.tensors.door import tensors_by_name
from ipmkit.tensors.loss import Inputs, Loss
from ipmkit.tensors.rules.call import Call


def evaluate(function: Callable[..., Any], rule: str, arguments: dict[str, Any]) -> Any:
    """The plain result of ``function``, wrapped as a `Loss` if it was given tensors."""
    asked = arguments.pop("device", None)
    for name in list(arguments)[:2]:
        arguments[name] = stacked(arguments[name])
    tensors = tensors_by_name(arguments)
    home = home_device(tensors)
    device = chosen_device(asked, home)
    call = Call(function, arguments, device, sums_on(device))
    with offloaded(call.sums):
        result, figures = _rule(rule)(call)
    if call.sums and rule == "kernel":
        result = replace(result, find_witness=partial(_bound, result.find_witness, call.sums))
    if not tensors:
        return result
    # The points set the value's precision, where they are tensors.
    every = [tensor for _, tensor in tensors]
    deciding = [each for each in every if any(each is side for side in call.points)] or every
    dtype = reduce(torch.promote_types, map(precision_of, deciding))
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
