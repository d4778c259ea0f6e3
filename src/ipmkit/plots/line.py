"""Two distributions on the line, and a witness over them."""

from collections.abc import Callable
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import PercentFormatter

from ipmkit.plots.style import P_COLOUR, Q_COLOUR, WITNESS_COLOUR, legend_above, tidy
from ipmkit.runtime.types import Floats

MOST_BARS = 40
WITNESS_POINTS = 400


def draw_samples(
    ax: Axes,
    samples: tuple[Floats, Floats],
    weights: tuple[Floats | None, Floats | None] = (None, None),
    names: tuple[str, str] = ("P", "Q"),
) -> None:
    """Both histograms on shared bars. Far outliers are counted in the end bars."""
    edges = bar_edges(np.concatenate(samples))
    for points, masses, name, colour in zip(
        samples, weights, names, (P_COLOUR, Q_COLOUR), strict=True
    ):
        if len(points):
            totals = np.histogram(points.clip(edges[0], edges[-1]), edges, weights=masses)[0]
            look = {"facecolor": to_rgba(colour, 0.4), "edgecolor": colour, "linewidth": 1.2}
            ax.stairs(totals / totals.sum(), edges, fill=True, label=name, **look)
    ax.set_xlim(edges[0], edges[-1])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylabel("share")
    tidy(ax)
    legend_above(ax)


def draw_witness(ax: Axes, witness: Callable[[Floats], Floats], name: str = "witness") -> Axes:
    """The witness across the span of ``ax``, on a second vertical axis, which is returned."""
    points = np.linspace(*ax.get_xlim(), WITNESS_POINTS)
    twin = cast(Axes, ax.twinx())
    twin.plot(
        points, witness(points), color=WITNESS_COLOUR, linewidth=1.4, label=name, scalex=False
    )
    twin.set_ylabel("witness score")
    tidy(twin)
    twin.spines["right"].set_visible(True)
    legend_above(ax, twin)
    return twin


def bar_edges(points: Floats) -> Floats:
    """Even bars over the bulk of ``points``; values on a coarse grid get whole steps."""
    least, low, high, most = np.quantile(points, [0, 0.01, 0.99, 1])
    reach = (high - low) / 2 if high > low else most - least
    low, high = max(least, low - reach), min(most, high + reach)
    distinct = np.unique(points[(points >= low) & (points <= high)])
    if len(distinct) < 2:
        return np.asarray(low + max(abs(low) / 10, 0.5) * np.array([-3, -1, 1, 3]))
    step = np.diff(distinct).min()
    width = (high - low) / min(MOST_BARS, max(10, 1.5 * len(points) ** 0.5))
    if step * 20 < width:
        step = width
    width = (
        step * np.ceil(width / step)
        if len(distinct) > MOST_BARS
        else max(min(step, 4 * width), width)
    )
    count = int((high - low + min(step, width) / 2) / width) + 1
    return np.asarray(low - min(step, width) / 2 + width * np.arange(count + 1))
