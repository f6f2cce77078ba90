"""What all figures share: colours, the look of their axes, and lettering that is safe for any text."""

from functools import cache

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

from kerasplaus.errors import printable

INK, MUTED, RULE = "#1b2430", "#5b6675", "#dde2e9"
# Okabe and Ito's colours, which stay distinct with every common colour blindness.
BLUE, RED, GREEN, ORANGE, PINK, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"

_FAMILIES = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans Devanagari", "Arial Unicode MS", "Microsoft YaHei")


def font(size: float) -> FontProperties:
    """Matplotlib's own font, backed by whichever fonts for other scripts are installed.

    Figures use no bold: embedding a second face nearly doubles the time that a PDF takes to write.
    """
    return FontProperties(family=list(_installed_families()), size=size)


def lettering(text: str, *, most: int = 40) -> str:
    r"""A user's text as matplotlib must get it: short, never read as mathematics, a box for a letter with no glyph.

    >>> print(lettering("$x^$"), lettering("abcdef", most=4))
    \$x^\$ abc…
    """
    text = printable(text)
    text = text if len(text) <= most else text[: most - 1] + "…"
    return "".join(letter if ord(letter) in _glyphs() else "□" for letter in text).replace("$", r"\$")


def tidy(axes: Axes, *, title: str = "", x: str = "", y: str = "") -> None:
    """Label the axes, and take away the lines that carry nothing."""
    axes.set_title(title, loc="left", fontsize=12, color=INK)
    axes.set_xlabel(x, color=MUTED)
    axes.set_ylabel(y, color=MUTED)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)
    axes.tick_params(color=MUTED, labelcolor=INK, labelsize=9)
    axes.grid(color=RULE, linewidth=0.6)
    axes.set_axisbelow(True)


@cache
def _installed_families() -> tuple[str, ...]:
    installed = {entry.name for entry in font_manager.fontManager.ttflist}
    return tuple(family for family in _FAMILIES if family in installed)


@cache
def _glyphs() -> frozenset[int]:
    files = [font_manager.findfont(FontProperties(family=[family])) for family in _installed_families()]
    return frozenset(code for file in files for code in font_manager.get_font(file).get_charmap())
