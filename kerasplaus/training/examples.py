"""Training pairs as arrays, and the batches that are cut from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kerasplaus.arrays import Array
from kerasplaus.data.examples import Pair
from kerasplaus.data.task import NLI, Task
from kerasplaus.data.texts import Highlights, Texts
from kerasplaus.data.vectors import WordVectors
from kerasplaus.data.vocabulary import Vocabulary
from kerasplaus.maps.heuristic import Similarity


class Batch(NamedTuple):
    """The lists have (batch, time) for each field."""

    labels: Any
    ids: list[Any]
    highlights: list[Any]
    heuristic: list[Any]


@dataclass(frozen=True)
class Examples:
    task: Task
    texts: Texts
    labels: Array
    ids: Array
    marks: Highlights
    highlights: Array  # the share of annotators who marked each token; zeros for a plain example
    heuristic: Array  # zeros for a neutral pair, which no similar word explains

    @classmethod
    def of(
        cls, pairs: Sequence[Pair], texts: Texts, vocabulary: Vocabulary, vectors: WordVectors | None = None
    ) -> "Examples":
        """Without `vectors` the heuristic is left at zero."""
        labels, marks = NLI.numbers(pair.label for pair in pairs), Highlights.of(pairs, texts)
        heuristic = np.zeros(texts.sentences.size, np.float32)
        if vectors is not None:
            wanted = texts.examples.spread(np.isin(labels, NLI.numbers(NLI.explained_labels)))
            heuristic[wanted] = Similarity.of(texts, vectors).heuristic[wanted]
        return cls(
            NLI, texts, labels, vocabulary.encode(texts), marks, marks.share(texts).astype(np.float32), heuristic
        )

    def batch(self, numbers: Array) -> Batch:
        padded = (self.texts.pad(values, numbers) for values in (self.ids, self.highlights, self.heuristic))
        return Batch(self.labels[numbers], *padded)
