"""Each column's two distributions and witness, as a picture that a page can hold."""

import base64
import io
import warnings
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ipmkit.plots.labels import draw_shares
from ipmkit.plots.line import draw_samples, draw_witness
from ipmkit.tables.columns.dates import DAY
from ipmkit.tables.verdict.findings import ColumnFinding, LabelPicture, LinePicture

NAMES = ("reference", "current")
INCHES = (5.2, 2.6)
LOOK: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ipmkit",
    "font.size": 8.5,
    "text.usetex": False,
    "date.converter": "concise",
}


def picture_address(column: ColumnFinding) -> str | None:
    """A data URL of an SVG image. Inside an ``img`` element it can run and fetch nothing."""
    picture = column.picture
    if picture is None and column.missing and any(column.missing.values()):
        before, after = (np.array([1 - share, share]) for share in column.missing.values())
        picture = LabelPicture(("present", "missing"), (before, after))
    if picture is None:
        return None
    with rc_context(LOOK), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        figure = Figure(INCHES)
        if isinstance(picture, LabelPicture):
            draw_shares(figure.add_axes((0.31, 0.16, 0.66, 0.73)), *picture, NAMES)
        else:
            _draw_line(figure.add_axes((0.125, 0.16, 0.74, 0.73)), picture, column.kind)
        image = io.BytesIO()
        figure.savefig(
            image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _draw_line(ax: Axes, picture: LinePicture, kind: str) -> None:
    largest = float(abs(picture.knots).max())
    unit = DAY if kind == "date" else 1e200 if largest > 1e200 else 1
    x, y = (side / unit for side in picture.samples)
    draw_samples(ax, (x, y), names=NAMES)
    if kind == "vector":
        ax.set_xlabel("witness score")
        return
    draw_witness(ax, lambda points: np.interp(points, picture.knots / unit, picture.scores / unit))
    if kind == "date":
        ax.xaxis_date()
    else:
        ax.locator_params(axis="x", nbins=6)
        ax.set_xlabel("value" if unit == 1 else f"value / {unit:g}")
