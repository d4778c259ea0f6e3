"""One call of a loss on tensors or on a device."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import torch

from ipmkit.judges.judge import Judge
from ipmkit.measures.tensors import precision_of, stacked
from ipmkit.runtime.offload import Substitutes, offloaded
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.choice import chosen_device, home_device, sums_on
from ipmkit.tensors.door import tensors_in
from ipmkit.tensors.loss import Loss
from ipmkit.tensors.rules.call import Call


@torch.compiler.disable
def evaluate(
    function: Callable[..., Any], rule: str, arguments: dict[str, Any], as_loss: bool
) -> Any:
    """The plain result of ``function``, wrapped as a `Loss` if it was given tensors."""
    asked = arguments.pop("device", None)
    for name in list(arguments)[:2]:
        arguments[name] = stacked(arguments[name])
    device = chosen_device(asked, arguments)
    call = Call(function, arguments, device, sums_on(device))
    with offloaded(call.sums):
        result, figures = importlib.import_module(f"{__package__}.rules.{rule}").rule(call)
    if call.sums and rule == "kernel":
        result = replace(result, find_witness=partial(_bound, result.find_witness, call.sums))
    if not as_loss:
        return result
    tensors = list(tensors_in(tuple(arguments.values())))
    dtype = reduce(torch.promote_types, map(precision_of, _deciding(call, tensors)))
    return Loss(result, figures, tensors, dtype, home_device(arguments))


def _deciding(call: Call, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """The points set the value's precision, where they are tensors."""
    points = [getattr(each, "points", each) for each in call.inputs]
    return list(tensors_in(points)) or tensors


@dataclass(frozen=True, eq=False, repr=False)
class _Offloaded(Judge):
    """A witness that keeps to the device on which its distance was found."""

    judge: Judge
    sums: Substitutes

    def __post_init__(self) -> None:
        object.__setattr__(self, "space", self.judge.space)

    @property
    def breakpoints(self) -> Floats:
        return self.judge.breakpoints

    def score(self, points: Floats) -> Floats:
        with offloaded(self.sums):
            return self.judge.score(points)

    def __repr__(self) -> str:
        return repr(self.judge)


def _bound(find_witness: Callable[[], Judge], sums: Substitutes) -> Judge:
    return _Offloaded(find_witness(), sums)
