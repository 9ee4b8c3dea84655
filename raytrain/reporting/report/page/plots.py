"""Plots, as SVG images. Titles and legends are left to the page."""

import base64
import io
from itertools import cycle
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from raytrain.reporting.report.document import Figure, Plot
from raytrain.tasks import TASKS

PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7",
    "#56b4e9", "#5b3f9e", "#8c6d31", "#a6b727", "#b2183c",
)  # fmt: skip
BASELINES = [task.baseline for task in TASKS.values()]
GREY = "#555d68"
MOST_TICKS = 7
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "raytrain",  # the same run gives the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": "#c5cad1",
    "axes.labelcolor": GREY,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebef",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.4,
    "lines.markersize": 2.5,
}


def colours(figures: list[Figure], figure: Figure) -> dict[str, str]:
    """The figure's legend. A name keeps its colour through all `figures`, if there are enough colours."""
    names = list(dict.fromkeys(name for each in figures for name in each.names if name not in BASELINES))
    if len(names) > len(PALETTE):
        names = [name for name in figure.names if name not in BASELINES]
    known = dict(zip(names, cycle(PALETTE))) | dict.fromkeys(BASELINES, GREY)
    levels = [plot.level[0] for plot in figure.plots if plot.level]
    return {name: known[name] for name in (*levels, *figure.names)}


class Painter:
    """Draws every plot on one set of axes, since making axes takes longer than drawing them."""

    def __init__(self) -> None:
        with mpl.rc_context(STYLE):
            self.canvas = Canvas(figsize=(3.1, 2.2))
            self.axes = self.canvas.add_axes((0.2, 0.18, 0.77, 0.78))

    def draw(self, plot: Plot, legend: dict[str, str]) -> str:
        """The image, as a data URI."""
        axes, svg = self.axes, io.BytesIO()
        with mpl.rc_context(STYLE):
            for old in list(axes.lines):
                old.remove()
            for name, line in plot.lines.items():
                xs, dashes = sorted(line), "--" if name in BASELINES else "-"
                axes.plot(xs, [line[x] for x in xs], marker="o", linestyle=dashes, color=legend[name])
            if plot.level is not None:
                axes.axhline(plot.level[1], linestyle="--", color=GREY)
            axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
            self._scale(plot)
            self.canvas.savefig(
                svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        return "data:image/svg+xml;base64," + base64.b64encode(b" ".join(svg.getvalue().split())).decode()

    def _scale(self, plot: Plot) -> None:
        axes = self.axes
        if plot.ticks:
            shown = list(plot.ticks)[:: 1 + (len(plot.ticks) - 1) // MOST_TICKS]
            axes.set_xticks(shown, [plot.ticks[x] for x in shown])
        else:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
            axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], min_n_ticks=3))
        axes.relim()
        axes.autoscale()
        if plot.ticks:
            axes.set_xlim(min(plot.ticks) - 0.3, max(plot.ticks) + 0.3)
