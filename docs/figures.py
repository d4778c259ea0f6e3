"""Draw the docs' figures into docs/images/. ``make figures`` runs this."""

from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy import stats

import ipmkit
from ipmkit.explorer.examples import point_masses, shifted, two_humps
from ipmkit.measures.inputs import as_measures
from ipmkit.plots.curves import cdf_curves
from ipmkit.plots.style import P_COLOUR, Q_COLOUR, RAMP_COLOUR, WITNESS_COLOUR, legend_above, tidy
from ipmkit.plots.wording import number, title_of

PAIRS = {
    "two normals": (shifted, "-", WITNESS_COLOUR),
    "two points": (point_masses, "--", RAMP_COLOUR),
}


def canvas(rows, columns, size=(8.4, 3.0), **shared):
    figure = Figure(figsize=size, layout="constrained")
    figure.get_layout_engine().set(wspace=0.06, hspace=0.06)
    return figure, np.ravel(figure.subplots(rows, columns, **shared))


def entitle(ax, title, pad=22):
    ax.set_title(title, loc="left", pad=pad, fontsize="medium", fontweight="bold")


def four_judges():
    p, q = stats.norm(0, 1), stats.norm(1, 1.6)
    results = [each(p, q) for each in (ipmkit.total_variation, ipmkit.wasserstein, ipmkit.dudley)]
    figure, axes = canvas(2, 2, (8.4, 5.6))
    for result, ax in zip([*results, ipmkit.mmd(p, q, bandwidth=1)], axes, strict=True):
        result.plot(ax)
    return figure


def ramp_area():
    p, q = shifted(1, 1)
    best = ipmkit.best_ramp(p, q, height=0.6)
    figure, (left, right) = canvas(1, 2)
    best.plot(left)
    entitle(left, f"A ramp of slope {abs(best.slope):g} earns {number(best.value)}")
    measures, window = as_measures(p, q), best.witness.window
    curves = cdf_curves(measures, left.get_xlim())
    for curve, name, colour in zip(curves, "PQ", (P_COLOUR, Q_COLOUR), strict=True):
        right.plot(*curve, color=colour, label=name)
    (x, under_p), (_, under_q) = cdf_curves(measures, window)
    right.fill_between(x, under_p, under_q, color=RAMP_COLOUR, alpha=0.3, lw=0, label="its window")
    right.set(xlabel="value", ylabel="CDF", xlim=left.get_xlim())
    entitle(right, f"The area over its window is {number(ipmkit.cdf_gap(p, q).area(*window))}")
    tidy(right)
    legend_above(right)
    return figure


def separation():
    apart = np.append([0, 0.001], np.linspace(0.1, 6, 40))
    names = ["total_variation", "kolmogorov", "dudley", "wasserstein", "kl", "mmd"]
    figure, axes = canvas(2, 3, (8.4, 4.6), sharex=True)
    for name, ax in zip(names, axes, strict=True):
        distance, options = getattr(ipmkit, name), {"bandwidth": 1} if name == "mmd" else {}
        for label, (pair, dash, colour) in PAIRS.items():
            values = np.array([distance(*pair(each, 1), **options).value for each in apart])
            ax.plot(apart, values, dash, color=colour, label=label)
            if np.isinf(values).any():
                ax.text(0.05, 0.85, "two points: infinite", color=colour, transform=ax.transAxes)
        entitle(ax, title_of(name), pad=6)
        tidy(ax)
    figure.legend(handles=axes[0].lines, loc="outside upper right", ncols=2, frameon=False)
    figure.supxlabel("separation", fontsize="medium")
    return figure


def ramp_against_humps():
    pair = two_humps(1.5, 0.5)
    figure, axes = canvas(1, 2)
    for distance, ax in zip((ipmkit.dudley, ipmkit.best_ramp), axes, strict=True):
        distance(*pair).plot(ax)
    for twin in figure.axes[2:]:
        twin.set_ylim(-0.6, 0.6)
    return figure


def bandwidths():
    generator = np.random.default_rng(0)
    x, y = (law.sample(400, rng=generator) for law in two_humps(0.9, 0.4))
    figure, axes = canvas(1, 3, (10.5, 3.0))
    for result, ax in zip(ipmkit.mmd_sweep(x, y, [0.03, 0.4, 4]), axes, strict=True):
        result.plot(ax)
        entitle(ax, f"Bandwidth {result.bandwidth:g}: MMD {result.value:.3f}")
    return figure


def main(folder):
    folder.mkdir(exist_ok=True)
    for draw in (four_judges, ramp_area, separation, ramp_against_humps, bandwidths):
        picture = BytesIO()
        draw().savefig(picture, dpi=110)
        path = folder / f"{draw.__name__.replace('_', '-')}.png"
        Image.open(picture).convert("RGB").quantize(128).save(path, optimize=True)
        print(path)


if __name__ == "__main__":
    main(Path(__file__).parent / "images")
