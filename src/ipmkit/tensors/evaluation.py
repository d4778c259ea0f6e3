"""One call of a loss on tensors or on a device."""

import importlib
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import torch

from ipmkit.judges.derived import Derived
from ipmkit.judges.judge import Judge
from ipmkit.measures.discrete import Discrete, points_of
from ipmkit.measures.tensors import is_tensor, precision_of, stacked
from ipmkit.runtime.offload import Substitutes, offloaded
from ipmkit.runtime.threads import thread_count
from ipmkit.runtime.types import Floats
from ipmkit.tensors.devices.choice import chosen_device, home_device, sums_on
from ipmkit.tensors.door import PLAIN, tensors_by_name
from ipmkit.tensors.loss import Inputs, Loss
from ipmkit.tensors.rules.call import Call


def evaluate(function: Callable[..., Any], rule: str, arguments: dict[str, Any]) -> Any:
    """The plain result of ``function``, wrapped as a `Loss` if it was given tensors."""
    asked = arguments.pop("device", None)
    thread_count(arguments["threads"])
    arguments = _changed(arguments, stacked, rule)
    tensors = tensors_by_name(arguments)
    if any(each.is_inference() for _, each in tensors) and Inputs([e for _, e in tensors]).trained:
        arguments = _changed(arguments, _watchable, rule)
        tensors = tensors_by_name(arguments)
    inputs = [arguments.pop(name) for name in list(arguments)[:2]]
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


def _changed(arguments: dict[str, Any], change: Callable[[Any], Any], rule: str) -> dict[str, Any]:
    """With ``change`` applied wherever points or a setting may stand."""
    changed = dict(arguments)
    for name, given in arguments.items():
        if isinstance(given, Discrete):
            changed[name] = copy(given)
            changed[name].points = change(given.points)
        elif isinstance(given, tuple) and (rule, name) == ("dependence", "bandwidth"):
            changed[name] = tuple(map(change, given))  # one for each side
        elif not isinstance(given, PLAIN):
            changed[name] = change(given)
    return changed


def _watchable(given: Any) -> Any:
    """A change in place to an inference tensor could not be noticed going backward."""
    return given.clone() if is_tensor(given) and given.is_inference() else given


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
