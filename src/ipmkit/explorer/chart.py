"""A Bokeh figure under a heading, with layers that turn arrays into frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from bokeh.models import ColumnDataSource, LinearAxis, PlainText, Range1d
from bokeh.plotting import figure

from ipmkit.explorer import markup
from ipmkit.explorer.view import Frame
from ipmkit.explorer.widgets import box, text
from ipmkit.plots.curves import Span
from ipmkit.plots.style import WITNESS_COLOUR
from ipmkit.runtime.types import Floats

FONT = "system-ui, sans-serif"
INK, FAINT, RULE = "#4b5563", "#eef0f3", "#c5cad3"
BEHIND = "behind"


@dataclass(frozen=True)
class Axis:
    label: str
    span: Span = (0.0, 1.0)
    kind: Literal["linear", "log", "datetime"] = "linear"
    factor: float = 1.0
    """What the library's coordinates are multiplied by, to give the numbers on the axis."""
    ticks: int = 4


class Chart:
    """Curves use the left axis. Distributions use the one ``behind``, at the right, if any."""

    def __init__(
        self,
        title: str,
        x: Axis,
        y: Axis,
        behind: Axis | None = None,
        height: int = 240,
        legend: bool = True,
    ) -> None:
        self.title, self.x, self.y, self._legend = title, x, y, legend
        self.keys: list[markup.Key] = []
        self.plot: Any = figure(
            height=height,
            sizing_mode="stretch_width",
            tools="",
            toolbar_location=None,
            x_axis_type=x.kind,
            y_axis_type=y.kind,
            x_range=Range1d(*np.multiply(x.span, x.factor).tolist()),
            y_range=Range1d(*np.multiply(y.span, y.factor).tolist()),
            outline_line_color=None,
            min_border_left=52,
            min_border_right=12,
            min_border_top=8,
            html_attributes={"role": "img", "aria-label": title},
        )
        self.plot.xaxis.axis_label, self.plot.yaxis.axis_label = map(PlainText, (x.label, y.label))
        if behind is not None:
            self.plot.extra_y_ranges = {BEHIND: Range1d(*behind.span)}
            self.plot.add_layout(LinearAxis(y_range_name=BEHIND, axis_label=behind.label), "right")
        _quieten(self.plot)
        self.plot.xaxis.ticker.desired_num_ticks = x.ticks
        self._heading = text("heading")
        self.card = box("card", self._heading, self.plot)

    def source(self, *columns: str) -> ColumnDataSource:
        return ColumnDataSource({name: [] for name in ("x", "y", *columns)})

    def key(self, label: str, colour: str, shape: str) -> None:
        """Add an entry to the legend, unless ``label`` is empty."""
        self.keys += [markup.Key(label, colour, shape)] * bool(label and self._legend)
        self._heading.update(**self.headed()[self._heading])

    def headed(self, value: str = "", remark: str = "") -> Frame:
        return {self._heading: {"text": markup.heading(self.title, value, remark, self.keys)}}

    def across(self, span: Span) -> Frame:
        return spanned(self.plot.x_range, (span[0] * self.x.factor, span[1] * self.x.factor))

    def upright(self, scores: Floats) -> Frame:
        """The left axis, with room for these scores."""
        low, high = float(scores.min()), float(scores.max())
        margin = 0.08 * (high - low) or 1.0
        return spanned(self.plot.y_range, (low - margin, high + margin))

    def line(
        self, label: str = "", colour: str = WITNESS_COLOUR, dash: str = "solid", width: float = 2
    ) -> "Layer":
        source = self.source()
        self.plot.line(source=source, color=colour, line_dash=dash, line_width=width)
        self.key(label, colour, dash)
        return Layer(source, self.x.factor)

    def dots(self, label: str = "", colour: str = WITNESS_COLOUR, size: int = 9) -> "Layer":
        source = self.source()
        self.plot.scatter(source=source, size=size, fill_color=colour, line_color="white")
        self.key(label, colour, "dot")
        return Layer(source, self.x.factor)


@dataclass(frozen=True)
class Layer:
    source: ColumnDataSource
    factor: float = 1.0

    def at(self, x: Floats | Sequence[float], y: Floats | Sequence[float], **more: Any) -> Frame:
        return {self.source: {"data": {"x": np.multiply(x, self.factor), "y": np.array(y), **more}}}


def spanned(axis_range: Range1d, span: Span) -> Frame:
    return {axis_range: {"start": span[0], "end": span[1]}}


def _quieten(plot: Any) -> None:
    plot.xgrid.visible = False
    plot.ygrid.grid_line_color = FAINT
    for axis in plot.axis:
        axis.ticker.desired_num_ticks = 4
        axis.update(
            axis_line_color=RULE,
            major_tick_line_color=RULE,
            major_tick_in=0,
            minor_tick_line_color=None,
            axis_label_text_font_style="normal",
            axis_label_text_font_size="12px",
            axis_label_text_font=FONT,
            major_label_text_font=FONT,
            axis_label_text_color=INK,
            major_label_text_color=INK,
        )
