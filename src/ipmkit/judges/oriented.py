"""Any callable, turned so that it favours the first distribution."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipmkit.judges.derived import Scaled
from ipmkit.judges.judge import Judge
from ipmkit.measures.tensors import is_tensor


@dataclass(frozen=True)
class Negated:
    """Minus a user's ``judge``."""

    judge: Callable[[Any], Any]

    def __call__(self, points: Any) -> Any:
        scores = self.judge(points)
        return -1.0 * scores if is_tensor(scores) else -np.asarray(scores, float)


def oriented(judge: Callable[[Any], Any], lead: float) -> Callable[[Any], Any]:
    """The judge, or its negative where its signed gap ``lead`` is below zero."""
    if lead >= 0:
        return judge
    return Scaled(judge, -1.0) if isinstance(judge, Judge) else Negated(judge)
