"""Which device a call runs on."""

from typing import Any

import torch

from ipmkit.runtime.offload import Substitutes

CPU = torch.device("cpu")


def home_device(tensors: list[tuple[str, torch.Tensor]]) -> torch.device:
    """Where the arguments' tensors lie. As in PyTorch, a single number may stay on the CPU."""
    homes = {tensor.device: name for name, tensor in tensors if tensor.ndim or not tensor.is_cpu}
    if len(homes) > 1:
        found = " but ".join(f"{name} has a tensor on {device}" for device, name in homes.items())
        raise ValueError(f"{found}; move them to one device")
    return next(iter(homes), CPU)


def chosen_device(asked: Any, home: torch.device) -> torch.device:
    """The device that was asked for, or else that of the tensors."""
    if asked is None:
        return home
    try:
        device = torch.device(asked)
    except (RuntimeError, TypeError):
        raise ValueError(f"device must be a name such as 'cuda' or 'cpu', not {asked!r}") from None
    if device.type == "cpu":
        return CPU
    present = torch.accelerator.current_accelerator(check_available=True)
    if present is None or present.type != device.type:
        raise ValueError(f"device is {asked!r}, but PyTorch finds no {device.type} device here")
    if (device.index or 0) >= (count := torch.accelerator.device_count()):
        raise ValueError(f"device is {asked!r}, but PyTorch finds only {count} of that kind")
    return home if home.type == device.type and device.index is None else device


def is_accelerator(device: torch.device) -> bool:
    return device != CPU


def sums_on(device: torch.device) -> Substitutes:
    """What replaces the engine's sums there. On the CPU nothing does."""
    if not is_accelerator(device):
        return {}
    from ipmkit.tensors.devices.sums import DeviceSums

    return DeviceSums(device).substitutes()
