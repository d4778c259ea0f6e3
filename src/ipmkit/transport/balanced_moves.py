"""The one plan, among those that tie at Dudley's best cap, that proves the cap is best."""

from collections.abc import Callable

import numpy as np

from ipmkit.runtime.types import Floats, Integers

NUDGE = 1e-9


def balanced_moves(
    moves_at: Callable[[float], tuple[Integers, Integers, Floats]], moved: float, cap: float
) -> tuple[Integers, Integers, Floats]:
    """The blend of the plans just below and just above ``cap`` that moves this much mass."""
    lazy, eager = moves_at(cap * (1 - NUDGE)), moves_at(cap * (1 + NUDGE))
    least, most = lazy[2].sum(), eager[2].sum()
    share = np.clip((moved - least) / (most - least), 0, 1) if most > least else 1.0
    masses = np.append((1 - share) * lazy[2], share * eager[2])
    real = masses > 0
    return np.append(lazy[0], eager[0])[real], np.append(lazy[1], eager[1])[real], masses[real]
