"""How a number that NumPy has worked out becomes a differentiable tensor."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import torch

Gradients: TypeAlias = Iterable[tuple[Any, Any]]
"""Pairs of an input and a part of its gradient. Inputs that need none are passed over."""
Figures: TypeAlias = Mapping[str, tuple[float, Callable[[], Gradients]]]
"""For each figure of a result, its number and the way to its gradient."""


class Loss:
    """A result on tensors. Its ``value`` is a tensor, as are the squares of a kernel distance.

    Everything else is read from ``plain``, the result as it would be for NumPy input.
    """

    plain: Any
    value: torch.Tensor

    def __init__(
        self,
        plain: Any,
        figures: Figures,
        tensors: Sequence[torch.Tensor],
        dtype: torch.dtype,
        device: torch.device,
    ) -> None:
        inputs = {id(each): each for each in tensors}
        values = _Attach.apply(figures, list(inputs), dtype, device, *inputs.values())
        vars(self).update(zip(figures, values, strict=True), plain=plain)

    def __getattr__(self, name: str) -> Any:
        if name == "plain" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.plain, name)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a result is frozen, so {name!r} cannot be set")

    def __dir__(self) -> list[str]:
        return [*vars(self), *dir(self.plain)]

    def __float__(self) -> float:
        return float(self.plain)

    def __format__(self, spec: str) -> str:
        return format(self.plain, spec)

    def __repr__(self) -> str:
        return repr(self.plain)


class _Attach(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        figures: Figures,
        keys: list[int],
        dtype: torch.dtype,
        device: torch.device,
        *inputs: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        ctx.figures, ctx.keys = figures, keys
        ctx.save_for_backward(*inputs)  # so that PyTorch refuses inputs changed in place since
        ctx.set_materialize_grads(False)
        numbers = (number for number, _ in figures.values())
        return tuple(torch.full((), number, dtype=dtype, device=device) for number in numbers)

    @staticmethod
    def backward(ctx: Any, *factors: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("ipmkit's losses have first derivatives only; drop create_graph")
        inputs = dict(zip(ctx.keys, ctx.saved_tensors, strict=True))
        totals: dict[int, torch.Tensor] = {}
        for (_, gradients), factor in zip(ctx.figures.values(), factors, strict=True):
            for given, gradient in () if factor is None else gradients():
                if (key := id(given)) in inputs and given.requires_grad:
                    # The factor goes on first, so that loss scaling saves a float16 gradient.
                    part = torch.as_tensor(gradient)
                    part = (part * factor.to(part.device)).to(given).reshape(given.shape)
                    totals[key] = totals[key] + part if key in totals else part
        return None, None, None, None, *map(totals.get, inputs)
