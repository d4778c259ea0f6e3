"""Six distances as two distributions move apart."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from bokeh.models import Label

from ipmkit.distances.divergences import kl
from ipmkit.distances.dudley import dudley
from ipmkit.distances.kolmogorov import kolmogorov
from ipmkit.distances.mmd import mmd
from ipmkit.distances.result import Value
from ipmkit.distances.total_variation import total_variation
from ipmkit.distances.wasserstein import wasserstein
from ipmkit.explorer.chart import FONT, INK, Axis, Chart
from ipmkit.explorer.examples import point_masses, shifted
from ipmkit.explorer.layers import Masses
from ipmkit.explorer.view import Frame, State, View
from ipmkit.explorer.widgets import box, choice, ratio_slider, slider
from ipmkit.measures.inputs import as_measures
from ipmkit.plots.curves import height_name, outlines
from ipmkit.plots.style import RAMP_COLOUR, WITNESS_COLOUR
from ipmkit.plots.wording import number, title_of

PAIRS = {"Gaussians": shifted, "Point masses": point_masses}
FARTHEST = 6.0
SEPARATIONS = np.append([0, 0.001], FARTHEST * np.linspace(0, 1, 21)[2:] ** 2)
SPAN = (-4.0, 10.0)
TOPS: dict[Callable[..., Value], float] = {
    total_variation: 1,
    kolmogorov: 1,
    dudley: 2,
    wasserstein: FARTHEST,
    kl: 20,
    mmd: 1.5,
}


class Panel:
    """One distance against separation. Infinite values lie on a dashed line along the top."""

    def __init__(self, name: str, top: float) -> None:
        x, y = Axis("separation", (-0.15, FARTHEST + 0.15)), Axis("value", (-0.05 * top, 1.1 * top))
        self.top, self.chart = top, Chart(title_of(name), x, y, height=170)
        self.finite, self.infinite = (
            self.chart.line(),
            self.chart.line("", WITNESS_COLOUR, "dashed"),
        )
        self.dot = self.chart.dots("", RAMP_COLOUR, 12)
        look = {"text_font": FONT, "text_font_size": "13px", "text_color": INK}
        self.label = Label(x=3, y=0.8 * top, text="infinite", text_align="center", **look)
        self.label.visible = False
        self.chart.plot.add_layout(self.label)

    def curve(self, values: tuple[float, ...]) -> Frame:
        endless = np.isinf(values)
        return {
            **self.finite.at(SEPARATIONS[~endless], np.array(values)[~endless]),
            **self.infinite.at(SEPARATIONS[endless], np.full(endless.sum(), self.top)),
            self.label: {"visible": bool(endless.any())},
        }

    def marked(self, separation: float, value: float) -> Frame:
        height = self.top if np.isinf(value) else value
        return self.dot.at([separation], [height]) | self.chart.headed(number(value))


class Separation(View[None]):
    title = "Separation"
    advice = (
        "Each curve follows one distance as Q moves away from P. "
        "Narrow the Gaussians, then switch to point masses: total variation, Kolmogorov and KL "
        "jump to their limits at once, while the other three still tell near from far. "
        "The bandwidth sets how far MMD can see."
    )

    def __init__(self) -> None:
        self.pair = Chart("The pair", Axis("outcome", SPAN), Axis("density"), height=130)
        self.masses = Masses(self.pair)
        self.panels = {each: Panel(each.__name__, top) for each, top in TOPS.items()}
        controls = {
            "pair": choice("Distributions", list(PAIRS)),
            "separation": slider("Separation", 0, FARTHEST, 2, 0.05),
            "width": slider("Width", 0.1, 2, 1, 0.05),
            "bandwidth": ratio_slider("MMD bandwidth", 0.1, 10, 1),
        }
        cards = box("cards", *(panel.chart.card for panel in self.panels.values()))
        super().__init__(controls, [self.pair.card, cards])

    def frame(self, state: State, study: None) -> Frame:
        pair, separation, width = PAIRS[state["pair"]], state["separation"], state["width"]
        shapes = outlines(as_measures(*pair(separation, width)), SPAN)
        frame = self.masses.at(shapes)
        frame[self.pair.plot.left[0]] = {"axis_label": height_name(shapes)}
        frame[self.controls["width"].input] = {"disabled": pair is point_masses}
        for distance, panel in self.panels.items():
            rest = distance, pair, width, state["bandwidth"] if distance is mmd else None
            frame |= panel.curve(tuple(_value(each, *rest) for each in SEPARATIONS.tolist()))
            frame |= panel.marked(separation, _value(separation, *rest))
        return frame


@lru_cache(maxsize=20_000)
def _value(
    separation: float, distance: Any, pair: Any, width: float, bandwidth: float | None
) -> float:
    options = {} if bandwidth is None else {"bandwidth": bandwidth}
    return float(distance(*pair(separation, width), **options))
