"""Where a map's weight goes: to stop words and punctuation, and to each part of speech."""

import numpy as np

from kerasplaus.arrays import Array, divide, number_or_none
from kerasplaus.data.parts_of_speech import tag_tokens
from kerasplaus.data.texts import Texts
from kerasplaus.report.scores import Shares


class WordKinds:
    """What kind of word each token is."""

    def __init__(self, texts: Texts) -> None:
        self.is_content, self.tagged = texts.is_content, tag_tokens(texts)

    def shares(self, weights: Array) -> Shares:
        """Shares of the pooled weight. They are undefined for a map of zeros."""
        total, by_tag = weights.sum(), None
        if self.tagged is not None:
            names, tags = self.tagged
            by_tag = dict(zip(names, map(number_or_none, divide(np.bincount(tags, weights), total)), strict=True))
        return {
            "stop_word_share": number_or_none(divide(weights[~self.is_content].sum(), total)),
            "part_of_speech_shares": by_tag,
        }
