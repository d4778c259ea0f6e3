"""What a rule is given, and how gradients find their way back to the user's inputs."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from ipmkit.measures.device_rows import DeviceRows
from ipmkit.measures.discrete import Discrete
from ipmkit.measures.inputs import as_measures
from ipmkit.measures.sample import Sample
from ipmkit.measures.tensors import is_tensor, on_host
from ipmkit.runtime.offload import Substitutes
from ipmkit.runtime.types import Floats


def needs_gradient(given: Any) -> bool:
    return is_tensor(given) and bool(given.requires_grad)


class Call(NamedTuple):
    """A public function and what it was given."""

    function: Callable[..., Any]
    inputs: list[Any]
    """The two distributions."""
    arguments: dict[str, Any]
    """The rest, by name."""
    device: torch.device
    sums: Substitutes

    def run(self, *data: Any) -> Any:
        """The plain result, on ``data`` in place of the user's where that is given."""
        return self.function(*data or self.inputs, **self.arguments)

    def sides(self, *measures: Any) -> list["Side"]:
        return list(map(Side, self.inputs, measures))

    def measures(self) -> list[Any]:
        """The checked inputs, with points left on their accelerator."""
        return as_measures(*(map(_resident, self.inputs) if self.sums else self.inputs))


def _resident(given: Any) -> Any:
    if isinstance(given, Discrete):
        return Discrete(DeviceRows.of(given.points), given.given_weights)
    return DeviceRows.of(given)


class Side:
    """One input as the user gave it, rows of zero weight included: those have a gradient too."""

    def __init__(self, given: Any, measure: Any) -> None:
        discrete = isinstance(given, Discrete)
        self.points = given.points if discrete else given
        self.weights = given.given_weights if discrete else None
        self.moving, self.weighing = needs_gradient(self.points), needs_gradient(self.weights)
        self._measure = measure

    @property
    def sample(self) -> Sample:
        if not isinstance(self._measure, Sample):
            raise TypeError(
                f"{self._measure.name} is a named distribution, against which there is no "
                "gradient; pass a sample from it"
            )
        return self._measure

    @property
    def rows(self) -> Floats:
        sample = self.sample
        if sample.kept is None:
            return sample.points
        return sample.space.encode(self.points)[0].astype(sample.points.dtype, copy=False)

    @property
    def resident_rows(self) -> Any:
        """The same rows, left where they lie if they are a tensor's."""
        rows = DeviceRows.of(self.points)
        return rows if isinstance(rows, DeviceRows) else self.rows

    @property
    def masses(self) -> Floats:
        sample = self.sample
        if sample.kept is None:
            return sample.masses
        masses = np.zeros(len(sample) + sample.dropped)
        masses[sample.kept] = sample.masses
        return masses

    def gradients(self, by_point: Any, by_mass: Any) -> Iterator[tuple[Any, Any]]:
        """Those that are needed, with the one in the masses taken back through normalising."""
        if self.moving:
            yield self.points, by_point
        if self.weighing:
            total = on_host(self.weights).sum(dtype=float)
            yield self.weights, (by_mass - self.masses @ by_mass) / total
