"""A test's statistic against what chance alone gives."""

from matplotlib.axes import Axes

from ipmkit.inference.closer import Closer
from ipmkit.inference.result import TestResult
from ipmkit.plots.curves import null_outline
from ipmkit.plots.style import QUIET_COLOUR, WITNESS_COLOUR, share_tick, tidy


def draw_null(ax: Axes, test: TestResult) -> None:
    x, y, _ = null_outline(test.null_distribution)
    what = "splits" if test.exact else "resamples"
    label = f"{len(test.null_distribution):,} {what}"
    ax.fill_between(x, y, color=QUIET_COLOUR, alpha=0.5, linewidth=0, label=label)
    ax.axvline(test.statistic, color=WITNESS_COLOUR, linewidth=1.6, label="observed")
    ax.set(xlabel="statistic", ylabel=f"share of {what}", ylim=(0, None))
    ax.yaxis.set_major_formatter(share_tick)
    ax.locator_params(nbins=5)
    tidy(ax)


def draw_difference(ax: Axes, test: Closer) -> None:
    """The difference between two distances, against the zero that equal ones would give."""
    ax.axvline(0, color=QUIET_COLOUR, linestyle="--", label="equally near")
    label = "observed ± 2 standard errors"
    error = 2 * test.standard_error
    ax.errorbar(test.difference, 0, xerr=error, fmt="o", color=WITNESS_COLOUR, label=label)
    reach = 1.2 * (abs(test.difference) + error) or 1
    ax.set(xlim=(-reach, reach), yticks=[], xlabel="MMD² to a, less MMD² to b")
    tidy(ax)
    ax.spines["left"].set_visible(False)
