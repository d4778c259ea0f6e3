"""Time one job beside its peers, and measure memory in a fresh process."""

import gc
import math
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

REPEAT_SECONDS = 0.6
TURNS = 2
SETTLE_SECONDS = 0.1
"""The threads of BLAS and OpenMP spin about this long after their work, and would hold a core."""


@dataclass(frozen=True)
class Job:
    """Calls that do the same work. Build large inputs inside them, behind ``functools.cache``."""

    name: str
    ours: Callable[[], object]
    peers: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    target: str = ""
    rtol: float | None = None
    """Where set, every call returns a number and the peers must agree with ours this closely."""
    yardstick: bool = False
    """The peers are a cost to hold ours against, not rivals, so the mean ratio leaves it out."""


@dataclass(frozen=True)
class Figure:
    """A measurement that is not a ratio, such as memory, as text."""

    name: str
    measure: Callable[[], str]
    target: str = ""


def best_time(call, seconds=REPEAT_SECONDS):
    """The shortest of repeated calls, and the call's result. A slow call runs once."""
    times = []
    gc.disable()  # as timeit does: a full collection would land on whoever happened to run
    try:
        while not times or (sum(times) < seconds and len(times) < 200):
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)
    finally:
        gc.enable()
    return min(times), result


def race(job):
    """Our time, and the fastest peer's name and time.

    The contestants take turns, so that a slow spell of the machine does not fall on one alone.
    """
    answer = job.ours()  # builds the inputs and loads compiled code
    calls, timings = {None: job.ours, **job.peers}, {}
    for _ in range(TURNS):
        for name, call in calls.items():
            if name in timings and timings[name] > REPEAT_SECONDS:
                continue
            time.sleep(SETTLE_SECONDS)
            seconds, theirs = best_time(call, REPEAT_SECONDS / TURNS)
            timings[name] = min(seconds, timings.get(name, math.inf))
            if job.rtol is not None and not math.isclose(answer, theirs, rel_tol=job.rtol):
                raise AssertionError(f"{job.name}: {name} gives {theirs}, ipmkit {answer}")
    fastest = min(job.peers, key=timings.get, default=None)
    return timings[None], fastest, fastest and timings[fastest]


def extra_memory(setup, statement):
    """Megabytes by which ``statement`` raises a fresh process's peak above ``setup``'s (Linux)."""
    program = f"""
def kilobytes(field):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0])
{setup}
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
{statement}
print((kilobytes("VmHWM") - before) / 1000)
"""
    return float(subprocess.check_output([sys.executable, "-c", program]).split()[-1])
