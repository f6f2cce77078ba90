"""Words shaded by their weights, as text for a terminal or as HTML for a notebook."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from kerasplaus.arrays import Array
from kerasplaus.errors import KerasplausError, printable

Offsets = Sequence[Sequence[int]]  # each token's [start, end]

# One hue from light to dark, so that the order survives colour blindness and a grey printer.
RAMP = ((244, 247, 251), (198, 219, 239), (107, 174, 214), (33, 113, 181), (8, 48, 107))
NEGATIVE_RAMP = ((244, 247, 251), (253, 208, 162), (253, 141, 60), (191, 72, 3), (110, 34, 4))
DARK_FROM = 0.715  # from this shade on, white text has the better contrast


def shades(tokens: Sequence[object], weights: ArrayLike) -> Array:
    """One sentence's weights on a scale from -1 to 1, on which the largest in size is at an end.

    A weight that is not finite is not shaded.

    >>> shades(["a", "dog", "runs"], [0.0, 0.8, -0.2])
    array([ 0.  ,  1.  , -0.25])
    """
    values = np.asarray(weights, dtype=np.float64)
    if values.shape != (len(tokens),):
        raise KerasplausError(f"{len(tokens)} tokens got weights of shape {values.shape}. Give one weight a token.")
    values = np.where(np.isfinite(values), values, 0.0)
    return values / (np.abs(values).max(initial=0.0) or 1.0)


def background(shade: float) -> tuple[int, int, int]:
    """The red, green and blue of a shade."""
    ramp = np.transpose(RAMP if shade >= 0 else NEGATIVE_RAMP)
    red, green, blue = (round(np.interp(abs(shade), np.linspace(0, 1, len(RAMP)), part)) for part in ramp)
    return red, green, blue


def weighted_words(tokens: Sequence[str], weights: ArrayLike) -> str:
    """Each token followed by its weight.

    >>> weighted_words(["dogs", "run"], [0.75, 0.25])
    'dogs(0.75) run(0.25)'
    """
    return " ".join(
        f"{printable(word)}({weight:.2f})" for word, weight in zip(tokens, np.asarray(weights), strict=True)
    )


def ansi_text(text: str, offsets: Offsets, weights: ArrayLike, *, colour: bool) -> str:
    """A text as it was written, for the terminal. With `colour`, its words stand on shades of blue."""
    parts = []
    for gap, word, _, shade in _pieces(text, offsets, weights):
        # Numbers from the 256-colour table, which more terminals have than true colour.
        paper = (231, 195, 153, 117, 75, 32, 25, 18)[round(max(shade, 0) * 7)]
        ink = 231 if paper < 75 else 16
        parts += [gap, f"\x1b[38;5;{ink};48;5;{paper}m{word}\x1b[0m" if colour else word]
    return "".join(parts)


def html_text(title: str, texts: Sequence[tuple[str, Offsets, ArrayLike]]) -> str:
    """Texts as they were written, for a notebook: words on shades of blue, each with its weight as a tooltip."""
    from kerasplaus.report.templates import TEMPLATES  # `predict` never needs Jinja

    pieces = [list(_pieces(*text)) for text in texts]
    template = TEMPLATES.get_template("explanation.html")
    return template.render(title=title, texts=pieces, background=background, dark_from=DARK_FROM)


def _pieces(text: str, offsets: Offsets, weights: ArrayLike) -> Iterator[tuple[str, str, float, float]]:
    """For each token: the space before it, its own characters, its weight and its shade."""
    before = offsets[0][0] if offsets else 0
    for (start, end), shade, weight in zip(offsets, shades(offsets, weights), np.asarray(weights), strict=True):
        yield re.sub(r"\s", " ", text[before:start]), printable(text[start:end]), weight, shade
        before = end
