"""One example as a transformer reads it."""

from dataclasses import dataclass

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.texts import Texts
from kerasplaus.maps.pieces import Links

NO_FIELD = -1  # of a special piece, or one of the prompt


@dataclass(frozen=True)
class Encoded:
    """An example's pieces, and where each came from. A tokeniser that is not a fast one tells only the ids."""

    ids: list[int]
    fields: Array | None = None  # each piece's place in the example's fields, or NO_FIELD
    offsets: Array | None = None  # (pieces, 2): its characters in that field's string
    type_ids: list[int] | None = None


def lengths_of(examples: list[Encoded]) -> Array:
    return np.array([len(example.ids) for example in examples], int)


def links_of(examples: list[Encoded], texts: Texts) -> list[Links]:
    """For each example, which of its pieces make which tokens of `texts`."""
    links = []
    for example, tokens_by_field in zip(examples, texts.split(np.arange(texts.sentences.size)), strict=True):
        assert example.offsets is not None
        parts = []
        for field, tokens in enumerate(tokens_by_field):
            pieces = np.flatnonzero(example.fields == field)
            parts.append(Links.by_characters(pieces, example.offsets[pieces], tokens, texts.offsets[tokens]))
        links.append(Links.joined(parts))
    return links


def has_pieces(examples: list[Encoded], texts: Texts) -> Array:
    """A flag for each token of `texts` that has at least one piece in these examples."""
    flags = np.zeros(texts.sentences.size, bool)
    for links in links_of(examples, texts):
        flags[links.tokens] = True
    return flags


def without_surrogates(text: str) -> str:
    """A tokeniser takes no lone surrogate. One character for another keeps the offsets."""
    return text.encode(errors="replace").decode()
