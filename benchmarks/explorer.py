"""Time from a move of the mouse to the explorer's last repaint, with 100,000 rows a file loaded."""

import statistics
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure
from tests.support.explorer import CHROMIUM, blank_page, handle, pick, pixel, running, show, value

ROWS = 100_000
MOVES = 7
WATCH = """() => {
    const note = name => () => { window[name] = performance.now() }
    window.addEventListener("pointermove", event => { window.moved = event.timeStamp }, true)
    window.painted = 0
    for (const view of Bokeh.index.all_views()) view.repainted?.connect(note("painted"))
    Bokeh.documents[0].on_change(note("changed"))
}"""
SETTLED = """async () => {
    const last = () => Math.max(window.painted, window.changed)
    while (window.painted < window.moved || performance.now() - last() < 120) {
        if (performance.now() - window.moved > 5000) throw Error("the move redrew nothing")
        await new Promise(wake => setTimeout(wake, 20))
    }
    return last() - window.moved
}"""
DRAGS = {
    "Judges, the ramp": ("Judges", None, {}),
    "Judges, separation of two humps": ("Judges", "Separation", {"radio": "Two humps"}),
    "Separation, width": ("Separation", "Width", {}),
    "Separation, bandwidth": ("Separation", "MMD bandwidth", {}),
    "Witness, bandwidth": ("Witness", "Bandwidth", {}),
    "Estimators, length scale": ("Estimators", "Length scale", {}),
    "Your data, bandwidth": ("Your data", "Bandwidth ÷ median", {}),
    "Your data, bandwidth of a map": ("Your data", "Bandwidth ÷ median", {"second": "b"}),
}


@contextmanager
def opened():
    generator = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("old.csv", "new.csv")]
        for path, shift in zip(paths, (0, 0.3), strict=True):
            rows = generator.normal(shift, 1, (ROWS, 2))
            np.savetxt(path, rows, "%.6f", ",", header="a,b", comments="")
        with running(*paths) as (_, address), blank_page() as page:
            page.goto(address)
            page.get_by_text("checks passed").wait_for()
            yield page


def drag(session, view, slider, choose):
    """Single moves, and then the last of a burst, which would be late if moves were queued."""
    page = session()
    show(page, view)
    handle(page, slider or "Ramp centre").wait_for()
    if "radio" in choose:
        pick(page, choose["radio"])
    if "second" in choose:
        page.get_by_label("Second column").select_option(label=choose["second"])
        value(page, "Sliced Wasserstein distance").wait_for()
    page.wait_for_timeout(3000 if slider == "Width" else 500)
    page.locator(".stale:visible").first.wait_for(state="detached")
    page.evaluate(WATCH)
    if slider is None:
        x, y = pixel(page, "Judges", 0, 0.5)
    else:
        box = handle(page, slider).bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    times = []
    for step in range(1, MOVES + 1):
        page.mouse.move(x + 11 * step, y)
        times.append(page.evaluate(SETTLED))
    page.mouse.move(x + 15, y, steps=40)
    page.mouse.move(x, y)
    burst = page.evaluate(SETTLED)
    page.mouse.up()
    typical, worst = statistics.median(times), max(times)
    return f"median {typical:.0f} ms, worst {worst:.0f} ms, after a burst {burst:.0f} ms"


def jobs():
    if not (CHROMIUM and find_spec("playwright") and find_spec("bokeh")):
        yield Figure("Input to redraw", lambda: "needs Chromium, Playwright and Bokeh")
        return
    with ExitStack() as stack:
        session = cache(lambda: stack.enter_context(opened()))
        for name, where in DRAGS.items():
            yield Figure(name, partial(drag, session, *where), "under 100 ms")
