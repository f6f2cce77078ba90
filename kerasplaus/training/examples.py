"""Training pairs as arrays, and the batches that are cut from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import LABELS, Pair, label_numbers
from kerasplaus.data.texts import Highlights, TokenizedPairs
from kerasplaus.data.vectors import WordVectors
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.maps.heuristic import heuristic_map
from kerasplaus.models.batching import pad_pairs


class Batch(NamedTuple):
    """The lists are [premise, hypothesis], each (batch, time)."""

    labels: Any
    ids: list[Any]
    highlights: list[Any]
    heuristic: list[Any]


@dataclass(frozen=True)
class Examples:
    tokens: TokenizedPairs
    labels: Array
    ids: Array
    marks: Highlights
    highlights: Array  # the share of annotators who marked each token; zeros for a plain pair
    heuristic: Array  # zeros for a neutral pair, which no similar word explains

    @classmethod
    def of(
        cls, pairs: Sequence[Pair], tokens: TokenizedPairs, vocabulary: Vocabulary, vectors: WordVectors | None = None
    ) -> "Examples":
        """Without `vectors` the heuristic is left at zero."""
        labels = label_numbers(pairs)
        heuristic = np.zeros(tokens.sentences.size, np.float32)
        if vectors is not None:
            wanted = tokens.sentences.spread(np.repeat(labels != LABELS.index("neutral"), 2))
            heuristic[wanted] = heuristic_map(tokens, vectors)[wanted]
        marks = Highlights.of(pairs, tokens)
        return cls(tokens, labels, vocabulary.encode(tokens), marks, marks.share(tokens).astype(np.float32), heuristic)

    def batch(self, pairs: Array) -> Batch:
        padded = (pad_pairs(self.tokens, values, pairs) for values in (self.ids, self.highlights, self.heuristic))
        return Batch(self.labels[pairs], *padded)
