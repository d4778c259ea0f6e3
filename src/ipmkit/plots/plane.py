"""Two distributions in the plane, on a map of their witness."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from ipmkit.judges.gap import AnyJudge
from ipmkit.measures.inputs import Measure
from ipmkit.plots.curves import span_of
from ipmkit.plots.style import MAP_COLOURS, P_COLOUR, Q_COLOUR, tidy
from ipmkit.plots.surfaces import MOST_DOTS, ScoreMap, score_map, thinned


def draw_plane(
    ax: Axes,
    measures: Sequence[Measure],
    witness: AnyJudge | None,
    names: tuple[str, str] = ("P", "Q"),
) -> None:
    """The map takes P's colour where the witness is high, and Q's where it is low."""
    spans = [span_of(measures, column) for column in (0, 1)]
    if witness is not None:
        _draw_map(ax, score_map(witness, spans, measures[0].space))
    for measure, name, colour, marker in zip(
        measures, names, (P_COLOUR, Q_COLOUR), "o^", strict=True
    ):
        dots = thinned(measure, MOST_DOTS)
        sizes = 18 * dots.masses / dots.masses.mean()
        look = {"color": colour, "marker": marker, "edgecolors": "white", "linewidths": 0.4}
        ax.scatter(dots.points[:, 0], dots.points[:, 1], sizes, label=name, **look)  # type: ignore[arg-type]
    ax.set(xlim=spans[0], ylim=spans[1])
    ax.locator_params(nbins=5)
    tidy(ax)


def _draw_map(ax: Axes, scores_on_grid: ScoreMap) -> None:
    x, y, scores, limits = scores_on_grid
    colours = LinearSegmentedColormap.from_list("witness", MAP_COLOURS)
    filled = ax.contourf(x, y, scores, np.linspace(*limits, 22), cmap=colours)
    key = ax.figure.colorbar(filled, ax=ax, label="witness score", format="%.2g")
    key.set_ticks([limits[0], sum(limits) / 2, limits[1]])
    key.outline.set_visible(False)
