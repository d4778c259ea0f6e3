"""Print the table of timings, as Markdown."""

import argparse
import importlib
import statistics
from pathlib import Path

from benchmarks.harness import Figure, race

AREAS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[a-z]*.py")
    if "\ndef jobs(" in path.read_text()
)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def print_area(area, text):
    """Print one area's rows; return the ratios of jobs that take a rival over 1 ms."""
    print(f"\n### {area}\n\n| Job | ipmkit | Beside | Ratio | Target |\n" + "| --- " * 5 + "|")
    ratios = []
    for job in importlib.import_module(f"benchmarks.{area}").jobs():
        if text not in job.name:
            continue
        if isinstance(job, Figure):
            cells = [job.measure(), "", ""]
        else:
            ours, peer, theirs = race(job)
            cells = [duration(ours), "", ""]
            if peer:
                cells[1:] = f"{peer}, {duration(theirs)}", f"{theirs / ours:,.2f}x"
                ratios += [theirs / ours] * (theirs > 1e-3 and not job.yardstick)
        print("| " + " | ".join([job.name, *cells, job.target]) + " |", flush=True)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}")
    parser.add_argument("-k", default="", metavar="TEXT", help="only jobs with this in their name")
    arguments = parser.parse_args()
    areas = arguments.areas or [area for area in AREAS if area != "gpu"]
    ratios = [ratio for area in areas for ratio in print_area(area, arguments.k)]
    if ratios:
        print(
            f"\n{len(ratios)} jobs take a peer over 1 ms: geometric mean "
            f"{statistics.geometric_mean(ratios):.1f}x, lowest {min(ratios):.2f}x."
        )


if __name__ == "__main__":
    main()
