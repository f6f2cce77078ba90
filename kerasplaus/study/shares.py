"""Where a map's weight goes: to stop words and punctuation, and to each part of speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kerasplaus.arrays import Array, divide, figure
from kerasplaus.data.examples import Pair
from kerasplaus.data.parts_of_speech import tag_sentences
from kerasplaus.data.texts import TokenizedPairs
from kerasplaus.study.result import Scores


@dataclass(frozen=True)
class WordKinds:
    """What kind of word each token is."""

    is_content: Array
    tags: list[str] | None  # the parts of speech that occur; None without spaCy
    tag_of_token: Array

    @classmethod
    def of(cls, pairs: Sequence[Pair], tokens: TokenizedPairs) -> "WordKinds":
        tagged = tag_sentences([text for pair in pairs for text in (pair.premise, pair.hypothesis)])
        if tagged is None:
            return cls(tokens.is_content, None, np.empty(0, int))
        tags, tag_of_token = np.unique(list(chain.from_iterable(tagged)), return_inverse=True)
        return cls(tokens.is_content, tags.tolist(), tag_of_token)

    def shares(self, weights: Array) -> Scores:
        """Shares of the pooled weight. They are undefined for a map of zeros."""
        total, by_tag = weights.sum(), None
        if self.tags is not None:
            shares = divide(np.bincount(self.tag_of_token, weights), total)
            by_tag = dict(zip(self.tags, map(figure, shares), strict=True))
        return {
            "stop_word_share": figure(divide(weights[~self.is_content].sum(), total)),
            "part_of_speech_shares": by_tag,
        }
