"""The word prior: how often people highlighted each word elsewhere. It uses no context and no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import Example
from kerasplaus.data.texts import Highlights, Texts
from kerasplaus.errors import KerasplausError
from kerasplaus.reading.corpus import Corpus

SMOOTHING = 2.0  # as if each word had been seen this many more times, at the rate of all words


@dataclass(frozen=True)
class Prior:
    """The annotated examples that the word prior learns from."""

    name: str
    examples: list[Example]
    overlap: int  # how many more were left out, because they are scored

    @classmethod
    def apart_from(cls, scored: Texts, corpus: Corpus) -> "Prior":
        """A baseline that had seen the highlights that it is scored on would be no baseline."""
        annotated = [example for example in corpus.examples if any(example.highlights)]
        if not annotated:
            raise KerasplausError(f"{corpus.name}: --prior needs highlights, and this data has none.")
        taken = {_key(fields) for fields in scored.token_lists()}
        is_other = (_key(fields) not in taken for fields in Texts.of(annotated).token_lists())
        others = list(compress(annotated, is_other))
        return cls(corpus.name, others, len(annotated) - len(others))


def word_prior(texts: Texts, annotated: Sequence[Example]) -> Array:
    """For each token, how often its word is highlighted elsewhere. A rare word is drawn towards the usual rate.

    A word that stands n times in the annotated examples and is highlighted h times gets (h + m·r) / (n + m), where r is
    the rate over all their tokens, and m is `SMOOTHING`. Several annotators count as their mean.
    """
    known = Texts.of(annotated)
    highlights = Highlights.of(annotated, known)
    codes, shares = known.codes[highlights.annotated], highlights.share(known)[highlights.annotated]
    marked, seen = (np.bincount(codes, each, len(known.words)) for each in (shares, None))
    rates = (marked + SMOOTHING * shares.mean()) / (seen + SMOOTHING)
    by_word, usual = dict(zip(known.words, rates.tolist(), strict=True)), float(shares.mean())
    return texts.per_token(lambda word: by_word.get(word, usual), float)


def _key(fields: tuple[list[str], ...]) -> str:
    return "\t".join(map(" ".join, fields))
