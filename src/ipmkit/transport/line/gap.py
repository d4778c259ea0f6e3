"""The gap between two CDFs, from which every distance on the line is read."""

from abc import abstractmethod
from typing import NamedTuple

from ipmkit.runtime.types import Floats
from ipmkit.transport.capped import CappedTransport


class Profile(NamedTuple):
    """A continuous function: straight between rising ``knots``, with given slopes beyond them."""

    knots: Floats
    scores: Floats
    end_slopes: tuple[float, float] = (0.0, 0.0)


class Window(NamedTuple):
    """An interval, and the signed area of the CDF gap over it."""

    low: float
    high: float
    area: float


class LineGap(CappedTransport):
    """F - G, for the CDFs F of p and G of q. A judge h earns the integral of -h' (F - G)."""

    @abstractmethod
    def at(self, points: Floats) -> Floats:
        """F - G at each of a vector of coordinates."""

    @abstractmethod
    def area(self, low: float, high: float) -> float:
        """The integral of F - G from ``low`` to ``high``, which may be infinite."""

    @abstractmethod
    def peak(self) -> tuple[float, float]:
        """A coordinate where |F - G| is largest, and F - G there."""

    @abstractmethod
    def total_area(self) -> float:
        """The integral of |F - G|."""

    @abstractmethod
    def steepest_profile(self) -> Profile:
        """A judge of slope at most 1 that earns `total_area`, with scores near 0 amid the mass."""

    @abstractmethod
    def capped_profile(self, cap: float) -> Profile:
        """The best judge of slope at most 1 with scores between -cap / 2 and cap / 2."""

    @abstractmethod
    def best_window(self, width: float) -> Window:
        """The window of this width with the largest |area|."""

    @abstractmethod
    def richest_window(self, overhead: float) -> Window:
        """The window with the largest |area| / (overhead + width)."""
