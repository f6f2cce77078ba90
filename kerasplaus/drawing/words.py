"""Words shaded by their weights, as text for a terminal or as HTML for a notebook."""

import re
from collections.abc import Iterable, Iterator, Sequence, Sized

import numpy as np
from numpy.typing import ArrayLike

from kerasplaus.arrays import Array
from kerasplaus.errors import KerasplausError, printable

Offsets = Sequence[Sequence[int]]  # each token's [start, end]

# One hue from light to dark, so that the order survives colour blindness and a grey printer.
RAMP = ((244, 247, 251), (198, 219, 239), (107, 174, 214), (33, 113, 181), (8, 48, 107))
NEGATIVE_RAMP = ((244, 247, 251), (253, 208, 162), (253, 141, 60), (191, 72, 3), (110, 34, 4))
DARK_FROM = 0.715  # from this shade on, white text has the better contrast

# The two ramps in the 256-colour table, which more terminals have than true colour.
_BLUE_PAPERS = (231, 195, 153, 117, 75, 32, 25, 18)
_ORANGE_PAPERS = (231, 230, 223, 216, 209, 166, 130, 52)
_FIRST_DARK_PAPER = 5


def shades(sentences: Sequence[Sized], weights: Sequence[ArrayLike], *, signed: bool = False) -> list[Array]:
    """One example's weights, sentence by sentence, on a scale from -1 to 1. One that is not finite is not shaded.

    Attention is shared out within a sentence, so each has its own scale. A signed map's weights are all effects on one
    probability, so they share a scale.

    >>> shades([["a", "dog"], ["it"]], [[0.8, -0.2], [0.1]])
    [array([ 1.  , -0.25]), array([0.125])]
    """
    rows = [np.asarray(each, dtype=np.float64) for each in weights]
    for tokens, row in zip(sentences, rows, strict=True):
        if row.shape != (len(tokens),):
            raise KerasplausError(f"{len(tokens)} tokens got weights of shape {row.shape}. Give one weight a token.")
    rows = [np.where(np.isfinite(row), row, 0.0) for row in rows]
    largest = [np.abs(row).max(initial=0.0) for row in rows]
    if signed or any((row < 0).any() for row in rows):
        largest = [max(largest)] * len(rows)
    return [row / (scale or 1.0) for row, scale in zip(rows, largest, strict=True)]


def background(shade: float) -> tuple[int, int, int]:
    """The red, green and blue of a shade."""
    ramp = np.transpose(RAMP if shade >= 0 else NEGATIVE_RAMP)
    red, green, blue = (round(np.interp(abs(shade), np.linspace(0, 1, len(RAMP)), part)) for part in ramp)
    return red, green, blue


def weighted_words(tokens: Sequence[str], weights: ArrayLike, *, signed: bool = False) -> str:
    """Each token followed by its weight.

    >>> weighted_words(["dogs", "run"], [0.75, 0.25])
    'dogs(0.75) run(0.25)'
    >>> weighted_words(["awful", "fun"], [-0.0031, 0.0012], signed=True)
    'awful(-0.0031) fun(+0.0012)'
    """
    form = number_format(weights, signed=signed)
    pairs = zip(tokens, np.asarray(weights), strict=True)
    return " ".join(f"{printable(word)}({weight:{form}})" for word, weight in pairs)


def ansi_text(text: str, offsets: Offsets, row: Iterable[float], *, colour: bool) -> str:
    """A text as it was written, for the terminal. With `colour`, its words stand on their `row` of shades."""
    parts = []
    for (gap, word), shade in zip(_pieces(text, offsets), row, strict=True):
        parts += [gap, _painted(word, shade) if colour else word]
    return "".join(parts)


def ansi_key(label: str, *, colour: bool) -> str:
    """What the signs or the colours of a signed map mean.

    >>> ansi_key("positive", colour=False)
    '- against positive, + for positive'
    """
    against, in_favour = f"against {printable(label)}", f"for {printable(label)}"
    if colour:
        return f"{_painted(against, -0.6)} {_painted(in_favour, 0.6)}"
    return f"- {against}, + {in_favour}"


def html_text(
    title: str,
    texts: Sequence[tuple[str, Offsets, ArrayLike]],
    *,
    spans: Sequence[Offsets] | None = None,
    method: str = "",
    label: str | None = None,
    check: str | None = None,
) -> str:
    """Texts as they were written, for a notebook: words on their shades, each with its weight as a tooltip.

    The words in each text's `spans` are underlined. With the `label` of a signed map, a key explains the colours.
    """
    from kerasplaus.drawing.templates import templates_in  # `predict` never needs Jinja

    shown, signed = [], label is not None
    rows = shades([offsets for _, offsets, _ in texts], [weights for *_, weights in texts], signed=signed)
    for (text, offsets, weights), row, marked in zip(texts, rows, spans or [[]] * len(texts), strict=True):
        form = number_format(weights, signed=signed, digits=3)
        inside = {place for start, end in marked for place in range(start, end)}
        pieces = zip(_pieces(text, offsets), np.asarray(weights), row, offsets, strict=True)
        shown.append([(*piece, format(weight, form), shade, at[0] in inside) for piece, weight, shade, at in pieces])
    template = templates_in("kerasplaus.drawing").get_template("explanation.html")
    return template.render(
        title=title, texts=shown, method=method, label=label, check=check, background=background, dark_from=DARK_FROM
    )


def number_format(weights: ArrayLike, *, signed: bool, digits: int = 2) -> str:
    """How to print a sentence's weights: with so many decimals, or more if the largest would show fewer digits."""
    largest, decimals = np.abs(np.asarray(weights, np.float64)).max(initial=0), digits
    if 0 < largest < 0.1:  # gradients can be tiny
        decimals = min(digits - 1 - int(np.floor(np.log10(largest))), 9)
    return f"{'+' if signed else ''}z.{decimals}f"


def _painted(word: str, shade: float) -> str:
    papers = _BLUE_PAPERS if shade >= 0 else _ORANGE_PAPERS
    step = round(abs(shade) * (len(papers) - 1))
    ink = 231 if step >= _FIRST_DARK_PAPER else 16
    return f"\x1b[38;5;{ink};48;5;{papers[step]}m{word}\x1b[0m"


def _pieces(text: str, offsets: Offsets) -> Iterator[tuple[str, str]]:
    """For each token: the space before it, and its own characters."""
    before = offsets[0][0] if offsets else 0
    for start, end in offsets:
        yield re.sub(r"\s", " ", text[before:start]), printable(text[start:end])
        before = end
