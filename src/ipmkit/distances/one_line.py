"""A distance between multivariate normals, from the one line along which they differ."""

from dataclasses import replace
from functools import partial
from typing import TypeVar

from ipmkit.distances.result import Distance
from ipmkit.judges.judge import Judge
from ipmkit.judges.law_witnesses import Projected
from ipmkit.measures.inputs import Measure
from ipmkit.measures.law import Law
from ipmkit.measures.space import Space
from ipmkit.runtime.types import Floats

AnyDistance = TypeVar("AnyDistance", bound=Distance)


def has_multivariate_law(p: Measure, q: Measure) -> bool:
    return p.space.dimension > 1 and (isinstance(p, Law) or isinstance(q, Law))


def lifted(on_line: AnyDistance, direction: Floats, p: Measure, q: Measure) -> AnyDistance:
    """The same result for ``p`` and ``q`` themselves."""
    return replace(on_line, p=p, q=q, find_witness=partial(_projected, on_line, direction, p.space))


def _projected(on_line: Distance, direction: Floats, space: Space) -> Projected:
    assert isinstance(on_line.witness, Judge)
    return Projected(on_line.witness, direction, space)
