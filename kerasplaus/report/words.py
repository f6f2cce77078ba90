"""Words shaded by their weights, as text for a terminal or as HTML for a notebook."""

import html
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from kerasplaus.arrays import Array
from kerasplaus.errors import KerasplausError, printable

# One hue from light to dark, so that the order survives colour blindness and a grey printer.
RAMP = ((244, 247, 251), (198, 219, 239), (107, 174, 214), (33, 113, 181), (8, 48, 107))
DARK_FROM = 0.715  # from this shade on, white text has the better contrast


def shades(tokens: Sequence[str], weights: ArrayLike) -> Array:
    """One sentence's weights on a scale from 0 to 1, where 1 is its largest weight.

    The scale starts at zero, or at the smallest weight if that is negative. A weight that is not finite is not shaded.

    >>> shades(["a", "dog", "runs"], [0.0, 0.8, 0.2])
    array([0.  , 1.  , 0.25])
    """
    values = np.asarray(weights, dtype=np.float64)
    if values.shape != (len(tokens),):
        raise KerasplausError(f"{len(tokens)} tokens got weights of shape {values.shape}. Give one weight a token.")
    finite = np.isfinite(values)
    values = np.where(finite, values - values.min(initial=0.0, where=finite), 0.0)
    return values / (values.max(initial=0.0) or 1.0)


def background(shade: float) -> tuple[int, int, int]:
    """The red, green and blue of a shade."""
    red, green, blue = (round(np.interp(shade, np.linspace(0, 1, len(RAMP)), part)) for part in np.transpose(RAMP))
    return red, green, blue


def ansi_words(tokens: Sequence[str], weights: ArrayLike, *, colour: bool) -> str:
    """A sentence for the terminal: words on shades of blue or, without colour, each followed by its weight.

    >>> ansi_words(["dogs", "run"], [0.75, 0.25], colour=False)
    'dogs(0.75) run(0.25)'
    """
    words = []
    for token, weight, shade in zip(tokens, np.asarray(weights, float), shades(tokens, weights), strict=True):
        # Numbers from the 256-colour table, which more terminals have than true colour.
        paper = (231, 195, 153, 117, 75, 32, 25, 18)[round(shade * 7)]
        ink = 231 if paper < 75 else 16
        word = printable(token)
        words.append(f"\x1b[38;5;{ink};48;5;{paper}m{word}\x1b[0m" if colour else f"{word}({weight:.2f})")
    return " ".join(words)


def html_words(tokens: Sequence[str], weights: ArrayLike) -> str:
    """A sentence for a notebook: words on shades of blue, each with its weight as a tooltip."""
    words = []
    for token, weight, shade in zip(tokens, np.asarray(weights, float), shades(tokens, weights), strict=True):
        style = (
            f"background:rgb{background(shade)};color:{'#fff' if shade >= DARK_FROM else '#000'};"
            "padding:2px 4px;border-radius:4px;line-height:2"
        )
        # Jupyter's MathJax leaves alone what has these classes, so dollar signs stay dollar signs.
        words.append(
            f'<span class="tex2jax_ignore mathjax_ignore" title="{weight:.3f}" style="{style}">'
            f"{html.escape(printable(token))}</span>"
        )
    return " ".join(words)
