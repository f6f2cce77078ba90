"""The figure of `compare`."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kerasplaus.report.figures.style import BLUE, INK, MUTED, TITLE, font, lettering, tidy
from kerasplaus.report.tables.comparison import FIGURES, main_differences
from kerasplaus.report.tables.scores import HEADINGS


def draw_differences(comparison: dict[str, Any]) -> Figure:
    """A panel for each difference, with a row for each figure. A filled point's interval leaves out zero."""
    differences = main_differences(comparison)
    keys = [key for key in FIGURES if any(figures.get(key) is not None for figures in differences.values())]
    figure = Figure(figsize=(5.6, 0.8 + len(differences) * (0.35 + 0.22 * len(keys))), layout="constrained")
    panels = figure.subplots(len(differences), sharex=True, squeeze=False)[:, 0]
    for axes, (name, figures) in zip(panels, differences.items(), strict=True):
        for row, key in enumerate(keys):
            interval = figures.get(f"{key}_interval")
            if interval:
                axes.plot(interval, [row, row], color=BLUE, linewidth=2)
            if figures.get(key) is not None:
                clear = interval and (interval[0] > 0 or interval[1] < 0)
                axes.plot(figures[key], row, "o", color=BLUE, markerfacecolor=BLUE if clear else "white")
        axes.axvline(0, color=INK, linewidth=0.8)
        tidy(axes)
        axes.set_title(lettering(name, most=50), fontproperties=font(9), color=INK)
        axes.set_yticks(range(len(keys)), [HEADINGS[key] for key in keys])
        axes.set_ylim(len(keys) - 0.4, -0.6)
        axes.xaxis.set_major_locator(MaxNLocator(6))
    panels[-1].set_xlabel("difference, with its 95% interval", color=MUTED)
    figure.suptitle("Main map minus main map", fontsize=12, color=INK, gid=TITLE)
    return figure
